"""The energy detector, through `analyze`, on signals that reach the ends of the capture."""

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.detection.model import SegmentationModel
from support import generate_noise

FRAME_S = 0.04
NOISE_POWER = 0.005  # of generate_noise
MODEL = SegmentationModel()


def compute_times(rate):
    return np.arange(round(rate * FRAME_S)) / rate


def detect_bands(signal, rate):
    """Add noise to one frame of `signal`, whose unit is the noise amplitude, and return the bands."""
    samples = (generate_noise(len(signal)) / NOISE_POWER**0.5 + signal) * 1e-3
    return specsense.analyze(samples.astype(np.complex64), rate, model=MODEL, cells=False)[0].bands


@pytest.mark.parametrize("rate", [2.4e6, 7.68e6])
@pytest.mark.parametrize(("period_s", "snr_db"), [(1e-3, 30), (3.1e-3, 30), (1e-3, 12)])
def test_chirp_across_the_capture_gives_one_band(rate, period_s, snr_db):
    phases = np.pi * rate / period_s * (compute_times(rate) % period_s - period_s / 2) ** 2
    (band,) = detect_bands(10 ** (snr_db / 20) * np.exp(1j * phases), rate)
    assert band.label == "Unknown"
    assert band.span_hz == pytest.approx((-rate / 2, rate / 2), abs=0.02 * rate)
    assert (band.snr_db, band.duty) == (pytest.approx(snr_db, abs=1.5), 1)


@pytest.mark.parametrize("offset_hz", [1.95e6, 1.97e6, 1.99e6, -1.996e6, -1.99e6])
def test_tone_near_nyquist_gives_no_band_at_the_other_end(offset_hz):
    (band,) = detect_bands(100 * np.exp(2j * np.pi * offset_hz * compute_times(4e6)), 4e6)
    assert band.center_hz == pytest.approx(offset_hz, abs=1e3)


def test_tones_at_both_ends_stay_separate():
    times = compute_times(4e6)
    signal = 100 * np.exp(2j * np.pi * 1.99e6 * times) + 30 * np.exp(-2j * np.pi * 1.95e6 * times)
    centers_hz = [band.center_hz for band in detect_bands(signal, 4e6)]
    assert any(abs(hz + 1.95e6) < 25e3 for hz in centers_hz)
    assert centers_hz[-1] == pytest.approx(1.99e6, abs=1e3)
