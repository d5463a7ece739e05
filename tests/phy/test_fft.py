import numpy as np
import pytest
from gnuradio.specsense.phy.fft import compute_fft, compute_fft_power, compute_ifft, write_spectrum
from gnuradio.specsense.samples import to_complex
from support import generate_noise


def test_row_transforms_match_numpy():
    rows = generate_noise(6 * 1680).reshape(2, 3, -1)
    forward, inverse = np.fft.fft(rows), np.fft.ifft(rows, norm="forward")
    np.testing.assert_allclose(compute_fft(rows.copy()), forward, atol=1e-4)
    np.testing.assert_allclose(compute_ifft(rows.copy()), inverse, atol=1e-4)
    np.testing.assert_allclose(compute_fft_power(rows), np.abs(forward) ** 2, atol=1e-3)
    np.testing.assert_allclose(compute_fft_power(rows, inverse=True), np.abs(inverse) ** 2, atol=1e-3)


@pytest.mark.parametrize("fft_size", [2400, 2437])
@pytest.mark.parametrize("dtype", ["i2", ">i2", "i1", "u1", "u2", "f4", "f8"])
def test_write_spectrum_matches_numpy_for_any_dtype_and_size(dtype, fft_size):
    pairs, actual = np.random.default_rng(0).integers(0, 128, (2001, 2)).astype(dtype), np.empty(900, "c8")
    write_spectrum(pairs, fft_size, 700, actual)
    expected = np.fft.fftshift(np.fft.fft(to_complex(pairs), fft_size, norm="forward"))[700:1600]
    np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())
