import numpy as np
import pytest
from classification.signals import DEVICE_SAMPLE_RATE, add_burst, generate_background, write_device_recording
from gnuradio.specsense.recordings.sigmf_writer import write_recording
from specsense_train.emitters.device_recordings import ChunkConfig, list_device_recordings, read_chunks


def test_read_chunks_excludes_weak_interferer_in_chunk_without_device(tmp_path):
    samples = generate_background(0.24, DEVICE_SAMPLE_RATE)
    for start_s, snr_db in ((0.05, 40), (0.06, 40), (0.17, 12), (0.18, 12)):
        add_burst(samples, np.ones(500), start_s, 40e3, snr_db, DEVICE_SAMPLE_RATE)
    (tmp_path / "remote").mkdir()
    write_recording(tmp_path / "remote" / "capture", samples, DEVICE_SAMPLE_RATE)
    (recording,) = list_device_recordings(tmp_path)
    assert [len(chunk.bursts) for chunk in read_chunks(recording, ChunkConfig(max_duration_s=0.12))] == [2, 0]


def test_augment_samples_applies_snr_and_returned_frequency_offset(tmp_path):
    write_device_recording(tmp_path / "remote" / "capture", 2e-3)
    (chunk,) = read_chunks(*list_device_recordings(tmp_path))
    assert len(chunk.bursts) == 20
    samples, offset_hz = chunk.augment_samples(np.random.default_rng(0), 3)
    pulse_power = np.mean(np.abs(samples[5000:25000].reshape(20, -1)[:, :500]) ** 2)
    assert 10 * np.log10(pulse_power / np.var(samples[:5000]) - 1) == pytest.approx(3, abs=0.5)
    peak_hz = np.abs(np.fft.fft(samples)).argmax() / len(samples) * DEVICE_SAMPLE_RATE
    assert peak_hz == pytest.approx((40e3 + offset_hz) % DEVICE_SAMPLE_RATE, abs=300)
