import numpy as np
import pytest
import scipy.signal
from gnuradio.specsense.classification.model import EmitterModel
from specsense_train.emitters import renderer
from specsense_train.emitters.controller_model import LIBRARY
from specsense_train.emitters.links import FAMILIES, draw_link
from specsense_train.emitters.modulations import create_fsk, create_lora
from specsense_train.emitters.renderer import BurstRenderer, ReceiverModel, Transmission
from specsense_train.emitters.scenes import ONE_LINK_20_MSPS_PRESET, generate_scene_group
from specsense_train.synth.channels import Channel
from specsense_train.synth.receiver import create_ideal_receiver


def test_shipped_model_has_the_22_library_families():
    library = EmitterModel().library
    assert len(set(FAMILIES)) == 22  # the count that README.md and docs/emitters.md state
    assert library.names == FAMILIES
    assert library == LIBRARY


# Measured on real transmitters by Glüge et al., IEEE J-RFID 8, 2024, table II.
@pytest.mark.parametrize(
    ("family", "burst_ms", "hop_cycle_ms"),
    [("Graupner HoTT", 3.7, 750), ("FrSky D16", 4.4, 420), ("FlySky AFHDS2A", 1.3, 61)],
)
def test_link_timing_matches_real_transmitters(family, burst_ms, hop_cycle_ms):
    rng = np.random.default_rng(0)
    first, *later = draw_link(rng, family).generate_bursts(rng, 1000)
    next_on_channel = next(burst for burst in later if burst.frequency_khz == first.frequency_khz)
    assert first.duration_ms == pytest.approx(burst_ms, rel=0.08)
    assert next_on_channel.start_ms - first.start_ms == pytest.approx(hop_cycle_ms, rel=0.015)


def test_lora_symbols_dechirp_to_tones():
    lora = create_lora(np.random.default_rng(0), 800, 7)
    oversampling = lora.rate_khz / 800
    symbols = lora.generate_waveform(round(40 * 128 * oversampling))[:: round(oversampling)].reshape(40, 128)
    peaks = np.abs(np.fft.fft(symbols * symbols[0].conj(), 1024)).max(axis=1) / 128
    assert oversampling == 3 and peaks[:12].min() > 0.95 and peaks.min() > 0.6
    assert np.abs(np.fft.fft(symbols[0])).max() < 20


@pytest.mark.parametrize("rate_khz", [4000, 61_440])
def test_renderer_produces_requested_time_frequency_and_snr(monkeypatch, rate_khz):
    monkeypatch.setattr(renderer, "draw_receiver", lambda _, rate: create_ideal_receiver(rate))
    monkeypatch.setattr(renderer, "draw_channel", lambda _: Channel())
    monkeypatch.setattr(renderer, "add_spurs", lambda *_: None)
    monkeypatch.setattr(renderer, "digitize_samples", lambda _, samples, *__: samples)
    rng = np.random.default_rng(0)
    burst_renderer = BurstRenderer(rng, ReceiverModel(rng, rate_khz, 10), 2_440_000)
    burst_renderer.add_emitter([Transmission(2, 4, 2_441_200, create_fsk(rng, 100, 50))], 30)
    samples = burst_renderer.digitize_samples()

    power = np.abs(samples) ** 2
    burst_indices = np.flatnonzero(power > power.max() / 3)
    noise_power_in_20_mhz = power[7 * rate_khz :].mean() * 20_000 / rate_khz
    assert burst_indices[[0, -1]] / rate_khz == pytest.approx([2, 6], abs=0.005)
    assert 10 * np.log10(power[burst_indices].mean() / noise_power_in_20_mhz) == pytest.approx(30, abs=0.2)
    frequency_khz, psd = scipy.signal.welch(
        samples[burst_indices], rate_khz, nperseg=2048, detrend=False, return_onesided=False
    )
    assert np.average(frequency_khz, weights=psd**2) == pytest.approx(1200, abs=15)
    assert psd[np.abs(frequency_khz - 1200) > 700].max() < 1e-4 * psd.max()


def test_scenes_are_deterministic_and_differ_between_splits():
    scene, repeated, validation = (
        next(generate_scene_group(split, ONE_LINK_20_MSPS_PRESET, 0))
        for split in ("test", "test", "validation")
    )
    assert np.array_equal(scene.samples, repeated.samples)
    assert scene.emitters[0].bursts[0].start_ms != validation.emitters[0].bursts[0].start_ms
