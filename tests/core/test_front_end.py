import numpy as np
import pytest
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.samples import to_complex
from reference_front_end import compute_reference_features
from support import generate_noise

FEATURE_MAPS = ("image", "power", "spectrum", "lags")


def generate_test_signal(sample_count):
    """Return the sum of amplitude-modulated colored noise, periodic noise and a tone."""
    indices = np.arange(sample_count)
    colored = np.convolve(generate_noise(sample_count), [1, 0.7j, -0.4], "same") * (1 + indices // 700 % 3)
    periodic = np.resize(generate_noise(sample_count // 4, 1), sample_count)
    return (colored + periodic + 0.3 * np.exp(0.9j * indices)).astype(np.complex64)


@pytest.mark.parametrize(
    ("sample_rate", "duration_ms"),
    [
        (0.25e6, 40),
        (1.92e6, 40),
        (2.048e6, 23.4),
        (7.68e6, 2),
        (10e6, 11),
        (19.5e6, 40),
        (61.44e6, 21),
        (250e6, 2.4),
    ],
)
def test_front_end_matches_numpy_reference(sample_rate, duration_ms):
    front_end, samples = FrontEnd(sample_rate), generate_test_signal(round(sample_rate * duration_ms / 1e3))
    frame = front_end.analyze(samples)
    for name, expected in compute_reference_features(
        samples, sample_rate, front_end.geometry.fft_size
    ).items():
        np.testing.assert_allclose(getattr(frame, name), expected, rtol=2e-3, atol=5e-3, err_msg=name)


@pytest.mark.parametrize("dtype", [np.int16, np.int8, np.uint8])
def test_front_end_integer_input_matches_float_input(dtype):
    limits = np.iinfo(dtype)
    pairs = np.random.default_rng(0).integers(limits.min, limits.max, (80_000, 2), dtype)
    front_end = FrontEnd(2e6)
    actual, expected = front_end.analyze(pairs), front_end.analyze(to_complex(pairs))
    for name in (*FEATURE_MAPS, "floor_dbfs"):
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), atol=2e-3)


@pytest.mark.parametrize("gain", [1e-30, 1e-9, 3e4, 1e30])
def test_front_end_gain_changes_only_noise_floor(gain):
    front_end, samples = FrontEnd(1.92e6), generate_test_signal(76_800)
    actual, expected = front_end.analyze(samples * np.float32(gain)), front_end.analyze(samples)
    assert actual.floor_dbfs - expected.floor_dbfs == pytest.approx(20 * np.log10(gain), abs=0.01)
    for name in FEATURE_MAPS:
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-3, atol=2e-3)


def test_front_end_nan_affects_only_its_stft_frame():
    front_end, samples = FrontEnd(1.92e6), generate_noise(76_800)
    original = front_end.analyze(samples)
    samples[128 * 200 + 5] = np.nan
    frame = front_end.analyze(samples)
    assert all(np.isfinite(getattr(frame, name)).all() for name in FEATURE_MAPS)
    assert np.flatnonzero(np.abs(frame.image - original.image).max(1) > 0.02).tolist() == [200]


def test_front_end_lag_features_have_unit_rms_for_noise():
    lags = FrontEnd(30.72e6).analyze(generate_noise(1_228_800)).lags
    np.testing.assert_allclose(np.sqrt((lags**2).sum(0).mean(1)), 1, atol=0.2)


def test_front_end_measures_clipped_fraction():
    # The standard deviation equals the full scale of 128, so 32% of the values clip.
    pairs = np.clip(generate_noise(76_800).view(np.float32) * 2560, -128, 127).astype(np.int8)
    front_end = FrontEnd(1.92e6)
    assert front_end.analyze(pairs).clipped == pytest.approx(0.32, abs=0.03)
    assert front_end.analyze(generate_noise(76_800)).clipped == 0
