import math
from types import SimpleNamespace

import numpy as np
import pytest
from classification.signals import (
    NOISE_POWER,
    SAMPLE_RATE,
    add_burst,
    generate_background,
    generate_band_limited_noise,
    generate_fsk,
)
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.classification.config import HistoryConfig
from gnuradio.specsense.classification.history import BurstHistory
from gnuradio.specsense.geometry import split_into_frames


def compute_frames(samples, sample_rate):
    front_end = FrontEnd(sample_rate)
    for frame_slice in split_into_frames(len(samples), front_end.geometry):
        frame = front_end.analyze(samples[frame_slice])
        frame.time_s = frame_slice.start / sample_rate
        yield frame


def detect_sorted_bursts(samples, sample_rate=SAMPLE_RATE):
    history = BurstHistory(HistoryConfig(window_s=math.inf))
    for frame in compute_frames(samples, sample_rate):
        history.add_frame(frame)
    return np.sort(history.bursts, order="start_s")


def get_intervals_ms(bursts):
    return 1e3 * np.column_stack([bursts["start_s"], bursts["stop_s"]])


@pytest.mark.parametrize("snr_db", [-10, 10, 35])
def test_detector_measures_time_frequency_width_and_power(snr_db):
    samples = generate_background(0.04)
    add_burst(samples, generate_fsk(np.random.default_rng(0), 1.4e-3, 1e6, 250e3), 10.03e-3, 3.3e6, snr_db)
    *spurs, burst = np.sort(detect_sorted_bursts(samples), order="power_dbfs")
    assert all(spur["power_dbfs"] < burst["power_dbfs"] - 25 for spur in spurs)
    assert get_intervals_ms(burst) == pytest.approx(np.array([[10.03, 11.43]]), abs=0.04)
    assert burst["offset_hz"] == pytest.approx(3.3e6, abs=40e3)
    assert 0.6e6 < burst["width_hz"] < 1.3e6
    assert burst["power_dbfs"] == pytest.approx(10 * np.log10(NOISE_POWER) + snr_db, abs=0.7)


@pytest.mark.parametrize("sample_rate", [250e3, 2e6, SAMPLE_RATE])
def test_detector_ignores_colored_noise_and_constant_spur(sample_rate):
    samples = generate_background(0.12, sample_rate)
    samples[1:] += 0.6 * samples[:-1]
    add_burst(samples, np.ones(len(samples)), 0, 0.21 * sample_rate, 5, sample_rate)
    assert len(detect_sorted_bursts(samples, sample_rate)) == 0


def test_history_merges_burst_that_spans_several_frames():
    samples = generate_background(0.2, 250e3)
    add_burst(samples, generate_fsk(np.random.default_rng(0), 0.11, 2e3, 20e3, 250e3), 0.03, 50e3, 15, 250e3)
    (burst,) = bursts = detect_sorted_bursts(samples, 250e3)
    assert get_intervals_ms(bursts) == pytest.approx(np.array([[30, 140]]), abs=0.07)
    assert not burst["lacks_start"] and not burst["lacks_stop"]


def test_detector_finds_pulses_that_wrap_around_at_nyquist():
    samples, expected_ms = generate_background(0.04, 250e3), np.array([[5, 5.5], [6, 7.5], [7.9, 8.3]])
    for start_ms, stop_ms in expected_ms:
        add_burst(samples, np.ones(round(250 * (stop_ms - start_ms))), start_ms / 1e3, 124e3, 12, 250e3)
    assert get_intervals_ms(detect_sorted_bursts(samples, 250e3)) == pytest.approx(expected_ms, abs=0.04)


@pytest.mark.parametrize("gain", [0, 0.1])
def test_noise_floor_recovers_from_zeros_or_gain_step_at_low_sample_rate(gain):
    samples, starts_s = generate_background(0.24, 2e6), np.arange(0.083, 0.24, 0.01)
    for start_s in starts_s:
        add_burst(samples, np.ones(4000), start_s, 40e3, 15, 2e6)
    samples[:20_000] *= gain
    bursts = detect_sorted_bursts(samples, 2e6)
    assert bursts["start_s"][bursts["stop_s"] > 0.05] == pytest.approx(starts_s, abs=1e-4)


def test_detector_separates_narrow_hop_from_enclosing_wide_packet():
    samples, rng = generate_background(0.04), np.random.default_rng(0)
    add_burst(samples, generate_band_limited_noise(rng, 6e-3, 12e6), 10e-3, 0, 10)
    add_burst(samples, generate_fsk(rng, 2e-3, 100e3, 70e3), 12e-3, 2e6, 8)
    packet, hop = bursts = detect_sorted_bursts(samples)
    assert get_intervals_ms(bursts) == pytest.approx(np.array([[10, 16], [12, 14]]), abs=0.1)
    assert packet["width_hz"] == pytest.approx(12e6, rel=0.15)
    assert hop["width_hz"] < 0.6e6


def test_detector_removes_iq_image():
    samples = generate_background(0.04)
    add_burst(samples, generate_fsk(np.random.default_rng(0), 2e-3, 100e3, 70e3), 12e-3, 4e6, 25)
    bursts = detect_sorted_bursts(samples + 0.05 * samples.conj())
    assert bursts["offset_hz"] == pytest.approx([4e6], abs=40e3)


@pytest.mark.parametrize(
    ("overrides", "expected_count"),
    [({}, 2), ({"time_s": 0.08}, 1), ({"center_hz": 1e9}, 1), ({"rx_time": 7.041}, 2), ({"rx_time": 7.4}, 1)],
)
def test_history_restarts_after_gap_or_retune(overrides, expected_count):
    samples, history = generate_background(0.08), BurstHistory()
    for start_s in (0.01, 0.05):
        add_burst(samples, np.ones(20_000), start_s, 1e6, 0)
    first, second = (
        SimpleNamespace(**{name: getattr(frame, name) for name in dir(frame) if name[0] != "_"})
        for frame in compute_frames(samples, SAMPLE_RATE)
    )
    first.rx_time = 7.0
    vars(second).update(overrides)
    history.add_frame(first)
    assert len(history.add_frame(second)) == expected_count
