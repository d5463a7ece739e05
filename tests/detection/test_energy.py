"""The energy detector, through `analyze`, on signals that NumPy generates."""

import numpy as np
import pytest
import scipy.fft
import scipy.stats
from gnuradio import specsense
from gnuradio.specsense.detection.cfar import compute_threshold
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.detection.occupied_bandwidth import measure_occupied_bins
from gnuradio.specsense.samples import to_complex
from support import LTE_RATE, generate_noise, render_lte_pairs

RATE, COUNT = 7.68e6, 307_200
TIMES = np.arange(COUNT) / RATE
FREQUENCIES = scipy.fft.fftfreq(COUNT, 1 / RATE)
NOISE_POWER = 0.005  # of generate_noise
MODEL = SegmentationModel()


def analyze_samples(samples, rate=RATE):
    return specsense.analyze(np.asarray(samples, np.complex64), rate, model=MODEL, cells=False)


def detect_bands(signal):
    """Add noise to one frame of `signal`, and return the bands."""
    return analyze_samples(generate_noise(COUNT) + signal)[0].bands


def generate_tone(offset_hz, snr_db):
    """`snr_db` refers to the noise in 15 kHz."""
    return np.exp(2j * np.pi * offset_hz * TIMES) * (NOISE_POWER * 15e3 / RATE * 10 ** (snr_db / 10)) ** 0.5


def generate_flat_signal(offset_hz, width_hz, snr_db, seed=1):
    is_inside = np.abs(FREQUENCIES - offset_hz) < width_hz / 2
    return scipy.fft.ifft(scipy.fft.fft(generate_noise(COUNT, seed)) * is_inside) * 10 ** (snr_db / 20)


def compute_dbfs(signal):
    return 10 * np.log10(np.mean(np.abs(signal) ** 2))


@pytest.mark.parametrize("looks", [5, 36, 600])
def test_threshold_matches_gamma_distribution(looks):
    probability = scipy.stats.gamma.sf(compute_threshold(1 / looks, 1e-10) * looks, looks)
    assert 1e-11 < probability <= 1e-10


def test_occupied_bins_hold_99_percent_of_flat_psd():
    assert measure_occupied_bins(np.r_[0, 0.25, np.ones(99), 0.75, 0]) == pytest.approx((2.25, 101.25))


@pytest.mark.parametrize(
    ("offset_hz", "snr_db"), [(1_234_567, 6), (-2_007_500, 30), (3_111_111, 70), (2000, 30), (-40e3, 25)]
)
def test_tone_gives_one_band_with_its_frequency_and_power(offset_hz, snr_db):
    tone = generate_tone(offset_hz, snr_db)
    (band,) = detect_bands(tone)
    assert band.center_hz == pytest.approx(offset_hz, abs=1e3) and band.width_hz < 4e3
    assert (band.power_dbfs, band.duty) == (pytest.approx(compute_dbfs(tone), abs=1), 1)


@pytest.mark.parametrize(
    ("offset_hz", "width_hz"), [(900e3, 12.5e3), (-2e6, 200e3), (1.5e6, 2e6), (0, 4.5e6), (0, 150e3)]
)
def test_continuous_signal_gives_its_bandwidth_power_and_snr(offset_hz, width_hz):
    signal = generate_flat_signal(offset_hz, width_hz, 20)
    (band,) = detect_bands(signal)
    assert band.span_hz == pytest.approx(
        (offset_hz - width_hz / 2, offset_hz + width_hz / 2), abs=max(1e3, width_hz / 20)
    )
    assert (band.power_dbfs, band.snr_db) == pytest.approx((compute_dbfs(signal), 20), abs=1)


def test_adjacent_narrow_channels_stay_apart():
    bands = detect_bands(generate_flat_signal(1e6, 8e3, 30) + generate_flat_signal(1.0125e6, 8e3, 28, seed=2))
    assert [band.center_hz for band in bands] == pytest.approx([1e6, 1.0125e6], abs=1e3)


def test_bursts_give_one_band_with_their_times():
    starts_s = np.array([0.0031, 0.0172, 0.0305])
    gate = ((starts_s[:, None] <= TIMES) & (starts_s[:, None] + 1e-3 > TIMES)).any(axis=0)
    (band,) = detect_bands(generate_flat_signal(-1.5e6, 1e6, 25) * gate)
    np.testing.assert_allclose(
        [(burst.start_s, burst.duration_s) for burst in band.bursts], np.c_[starts_s, [1e-3] * 3], atol=1e-4
    )
    assert (band.width_hz, band.duty, band.snr_db) == pytest.approx((1e6, 0.075, 25), rel=0.1)


def test_weak_burst_beside_strong_burst_keeps_its_extent():
    strong = generate_flat_signal(-1.2e6, 0.8e6, 35) * (np.abs(TIMES - 0.02) < 5e-4)
    weak = generate_flat_signal(1.4e6, 3.6e6, 3, seed=2) * (np.abs(TIMES - 0.021) < 3e-3)
    np.testing.assert_allclose(
        [band.span_hz for band in detect_bands(strong + weak)],
        [(-1.6e6, -0.8e6), (-0.4e6, 3.2e6)],
        atol=150e3,
    )


@pytest.mark.parametrize("fraction", [0.22, 0.23, 0.24, 0.25, 0.26, 0.27, 0.28])
def test_strong_centered_signal_near_narrowest_filter_width_is_reported(fraction):
    symbols = np.zeros(160_000, complex)
    symbols[::4] = 1j ** np.random.default_rng(0).integers(4, size=40_000)
    pulse = np.sinc(np.arange(-32, 33) * fraction) * np.hamming(65)
    (report,) = analyze_samples(
        0.01 * generate_noise(160_000) + 0.03 * np.convolve(symbols, pulse, "same"), 4e6
    )
    assert len(report.bands) == 1


def test_chirp_gives_one_band():
    frequency_hz = 1.5e6 + 2e6 * ((TIMES + 1e-3) / 7e-3 % 1 - 0.5)
    (band,) = detect_bands(0.1 * np.exp(2j * np.pi * np.cumsum(frequency_hz) / RATE))
    assert band.span_hz == pytest.approx((0.5e6, 2.5e6), abs=100e3)


@pytest.mark.parametrize("gate", [1, TIMES % 0.01 < 0.002])
def test_iq_image_is_not_reported(gate):
    signal = generate_flat_signal(2e6, 600e3, 45) * gate
    assert [round(band.center_hz, -5) for band in detect_bands(signal + 0.03 * signal.conj())] == [2e6]


def test_weaker_signal_at_mirror_frequency_is_reported():
    bands = detect_bands(generate_flat_signal(2e6, 600e3, 45) + generate_flat_signal(-2e6, 600e3, 15, seed=2))
    assert [round(band.center_hz, -5) for band in bands] == [-2e6, 2e6]


def test_receiver_filter_gives_passband_instead_of_band():
    response = (1 + (FREQUENCIES / 2.3e6) ** 60) ** -0.5
    samples = (
        scipy.fft.ifft(scipy.fft.fft(generate_noise(COUNT, 1)) * response) + 0.1 * generate_noise(COUNT) + 0.5
    )
    (report,) = analyze_samples(samples)
    assert report.bands == () and report.passband_hz == pytest.approx(4.7e6, rel=0.05)


def test_gain_steps_and_zero_filled_gaps_give_no_band():
    stepped = generate_noise(COUNT) * np.select([TIMES < 0.011, TIMES < 0.027], [1, 2.4], 0.7)
    gapped = generate_noise(COUNT, 1) * (np.abs(TIMES - 0.02) > 0.012)
    assert [report.bands for report in analyze_samples(np.r_[stepped, gapped, np.zeros(COUNT)])] == [()] * 3


def test_zero_filled_gap_does_not_lower_power_or_duty():
    signal = generate_flat_signal(1e6, 1e6, 20)
    (band,) = analyze_samples((generate_noise(COUNT) + signal) * (np.abs(TIMES - 0.02) > 0.01))[0].bands
    assert (band.power_dbfs, band.duty) == (pytest.approx(compute_dbfs(signal), abs=0.5), 1)


def test_noise_floor_change_gives_warning():
    reports = analyze_samples(np.r_[generate_noise(2 * COUNT), 30 * generate_noise(COUNT, 1)] / 30)
    assert [report.warnings for report in reports] == [(), (), ("noise_floor_change",)]


@pytest.mark.parametrize("width_hz", [0, 150e3])
def test_interferer_is_reported_and_leaves_carrier_snr(width_hz):
    carrier = to_complex(render_lte_pairs())
    interferer = generate_flat_signal(1.7e6, width_hz, 0) if width_hz else generate_tone(1.7e6, 0)
    (clean,) = analyze_samples(carrier, LTE_RATE)[0].bands
    jammed, band = analyze_samples(carrier + interferer * carrier.std() / interferer.std(), LTE_RATE)[0].bands
    assert (jammed.label, band.label, band.carrier_id) == ("LTE", "Unknown", jammed.id)
    assert band.center_hz == pytest.approx(1.7e6, abs=10e3)
    assert jammed.snr_db == pytest.approx(clean.snr_db, abs=0.5)


def test_carrier_that_fills_capture_has_no_snr():
    spectrum = scipy.fft.fft(to_complex(render_lte_pairs()) * np.exp(-2j * np.pi * 0.5e6 * TIMES))
    narrow = scipy.fft.ifft(np.r_[spectrum[: COUNT // 4], spectrum[-COUNT // 4 :]])
    (band,) = analyze_samples(narrow, LTE_RATE / 2)[0].bands
    assert band.label == "LTE" and (band.snr_db is None or band.snr_db == pytest.approx(20, abs=3))


@pytest.mark.parametrize("seed", range(12))
def test_reports_are_finite_for_degenerate_input(seed):
    rng = np.random.default_rng(seed)
    rate = float(rng.choice([0.25e6, 0.3e6, 1e6, 2.4e6, 11.1e6]))
    count = int(rate * rng.choice([0.0021, 0.003, 0.011, 0.04]))
    tone = np.exp(2j * np.pi * rng.choice([0, 0.5, rng.uniform(-0.5, 0.5)]) * np.arange(count))
    impulses = rng.random(count) < 3 / count
    for samples in (
        tone,
        tone * (np.arange(count) % 900 < 300),
        impulses + 0j,
        tone + generate_noise(count) / 1e4,
        np.where(impulses, np.nan, tone + generate_noise(count)),
    ):
        for band in analyze_samples(samples, rate)[0].bands:
            assert -rate / 2 <= band.low_hz < band.high_hz <= rate / 2 + 2
            assert np.isfinite([band.power_dbfs, band.snr_db or 0]).all() and 0 < band.duty <= 1


@pytest.mark.parametrize("samples_per_symbol", [2, 4])
def test_centered_qpsk_is_not_attributed_to_receiver_filter(samples_per_symbol):
    symbols = np.zeros(COUNT, complex)
    symbols[::samples_per_symbol] = 1j ** np.random.default_rng(0).integers(
        4, size=COUNT // samples_per_symbol
    )
    roll_off = np.clip((np.abs(FREQUENCIES) * samples_per_symbol / RATE - 0.325) / 0.35, 0, 1)
    signal = scipy.fft.ifft(scipy.fft.fft(symbols) * np.cos(np.pi / 2 * roll_off))
    (report,) = analyze_samples(0.1 * generate_noise(COUNT) + 0.1 * signal / signal.std())
    (band,) = report.bands
    assert band.width_hz == pytest.approx(1.17 * RATE / samples_per_symbol, rel=0.1)
    assert report.passband_hz is None
