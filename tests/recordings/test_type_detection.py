"""Sample type detection for raw files, with and without clipping."""

import json

import numpy as np
import pytest
from gnuradio.specsense.errors import RecordingError
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.type_detection import detect_stream_type
from gnuradio.specsense.samples import STREAM_TYPES

SAMPLE_COUNT = 40_000
# Stream type, and the lower and upper clipping level.
CONVERTERS = [
    ("ci8", -128, 127),
    ("ci8", -127, 127),
    ("ci8", -120, 120),
    ("ci8", -64, 63),
    ("cu8", 0, 255),
    ("cu8", 1, 254),
    ("ci16", -32768, 32767),
    ("ci16", -32768, 32752),
    ("ci16", -16384, 16383),
    ("ci16", -2048, 2047),
    ("cf32", -1, 1),
    ("cf32", -2048, 2047),
]


def generate_waveform(waveform, seed):
    """Return [SAMPLE_COUNT, 2] with an RMS of about 1 while the signal is on."""
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((SAMPLE_COUNT, 2))
    if waveform == "noise":
        return noise
    phase = np.cumsum(np.linspace(*rng.uniform(-1, 1, 2), SAMPLE_COUNT))
    chirp = np.sqrt(2) * np.column_stack([np.cos(phase), np.sin(phase)]) + 1e-3 * noise
    return chirp if waveform == "chirp" else np.where(np.arange(SAMPLE_COUNT)[:, None] % 500 < 450, chirp, 0)


def write_samples(path, values, stream_type, low, high):
    """Map [-1, 1] to [`low`, `high`], clip and quantize."""
    scaled = low + (np.clip(values, -1, 1) + 1) / 2 * (high - low)
    (scaled if stream_type == "cf32" else np.rint(scaled)).astype(STREAM_TYPES[stream_type]).tofile(path)
    return path


@pytest.mark.parametrize("waveform", ["noise", "chirp", "bursts"])
@pytest.mark.parametrize(("stream_type", "low", "high"), CONVERTERS)
def test_open_recording_accepts_clipped_samples(tmp_path, waveform, stream_type, low, high):
    for seed, overdrive in enumerate([0.5, 1, 2, 5, 10, 30, 100, 1e3, 1e6]):
        values = overdrive * generate_waveform(waveform, seed)
        path = write_samples(tmp_path / f"a.{stream_type}", values, stream_type, low, high)
        assert open_recording(path, sample_rate=1e6).warnings == [], overdrive


@pytest.mark.parametrize(("stream_type", "low", "high"), CONVERTERS)
def test_open_recording_accepts_soft_saturation(tmp_path, stream_type, low, high):
    for seed, overdrive in enumerate([1, 3, 10, 30, 100]):
        values = np.tanh(overdrive * generate_waveform("noise", seed))
        path = write_samples(tmp_path / f"a.{stream_type}", values, stream_type, low, high)
        assert open_recording(path, sample_rate=1e6).warnings == [], overdrive


@pytest.mark.parametrize("declared_type", STREAM_TYPES)
@pytest.mark.parametrize(
    ("stream_type", "low", "high", "rms"),
    [
        ("ci8", -128, 127, 0.01),
        ("ci8", -128, 127, 0.1),
        ("cu8", 0, 255, 0.01),
        ("cu8", 0, 255, 0.1),
        ("ci16", -2048, 2047, 0.02),
        ("ci16", -2048, 2047, 1),
        ("cf32", -1, 1, 0.01),
        ("cf32", -1, 1, 1),
    ],
)
def test_detect_stream_type_finds_actual_type_despite_clipped_bursts(
    tmp_path, declared_type, stream_type, low, high, rms
):
    values = rms * generate_waveform("noise", 0)
    values[np.arange(SAMPLE_COUNT) % 1000 < 50] *= 1e3
    path = write_samples(tmp_path / "a.raw", values, stream_type, low, high)
    assert detect_stream_type(np.fromfile(path, np.uint8, 16384), STREAM_TYPES[declared_type]) == stream_type


@pytest.mark.parametrize("declared_type", STREAM_TYPES)
@pytest.mark.parametrize(
    ("stream_type", "std"), [("cf32", 0.01), ("ci16", 300), ("ci8", 9), ("cu8", 9)], ids=str
)
def test_open_recording_rejects_only_wrong_extension(tmp_path, declared_type, stream_type, std):
    path = tmp_path / f"a.{declared_type}"
    values = np.random.default_rng(0).normal(128 * (stream_type == "cu8"), std, 80_000)
    values.astype(STREAM_TYPES[stream_type]).tofile(path)
    if declared_type == stream_type:
        assert open_recording(path, sample_rate=1e6).warnings == []
    else:
        with pytest.raises(RecordingError, match=f"appears to contain {stream_type}"):
            open_recording(path, sample_rate=1e6)


def test_open_recording_accepts_type_of_every_real_recording(tmp_path, captures):
    for meta_path in sorted(captures.rglob("*.sigmf-meta")):
        if meta_path.parent.name != "other-tools":
            datatype = json.loads(meta_path.read_text())["global"]["core:datatype"]
            link = tmp_path / f"{meta_path.parent.name}-{meta_path.stem}.{datatype}"
            link.symlink_to(meta_path.with_suffix(".sigmf-data").resolve())
            assert open_recording(link, datatype, 1e6).warnings == []
