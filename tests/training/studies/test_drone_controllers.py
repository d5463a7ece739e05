import numpy as np
import pytest
import scipy.signal
from specsense_train.studies.drone_controllers.captures import add_noise_at_snr, estimate_snr_db
from specsense_train.studies.drone_controllers.images import compute_spectrogram_db, render_spectrogram_image
from specsense_train.synth.distributions import draw_complex_gaussian


def test_spectrogram_matches_scipy_up_to_an_offset():
    samples = draw_complex_gaussian(np.random.default_rng(0), 48_000)
    options = {"detrend": False, "return_onesided": False}
    psd = scipy.signal.spectrogram(samples, window="hann", nperseg=128, noverlap=16, **options)[2]
    expected_db = 10 * np.log10(np.fft.fftshift(psd, 0).T[:420])
    assert np.ptp(compute_spectrogram_db(samples) - expected_db) < 0.01


def test_spectrogram_image_discards_only_values_below_cut_off():
    first, second = np.random.default_rng(0).uniform(-20, 9, (2, 420, 128))
    first[:10, :4] = second[:10, :4] = 30
    image = render_spectrogram_image(first, 10)
    assert np.array_equal(image, render_spectrogram_image(second, 10))
    assert not np.array_equal(render_spectrogram_image(first, 5), render_spectrogram_image(second, 5))
    assert image[:, 0, 0].tolist() == [253, 231, 36]  # the last color of viridis


@pytest.mark.parametrize("snr_db", [-5, 10, 30])
def test_snr_estimate_and_added_noise_use_20_mhz_reference_bandwidth(snr_db):
    rng, burst = np.random.default_rng(0), np.zeros(48_000, np.complex64)
    burst[3000:9000] = 1
    noise_power = 10 ** (-snr_db / 10) * 4 / 20
    assert np.var(add_noise_at_snr(rng, burst, snr_db)[9000:]) == pytest.approx(noise_power, rel=0.03)
    samples = burst + draw_complex_gaussian(rng, len(burst)) * np.sqrt(noise_power)
    assert estimate_snr_db(samples) == pytest.approx(snr_db, abs=1)
