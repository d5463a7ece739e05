"""CP-OFDM modulation for LTE (TS 36.211 clause 6.12) and NR (TS 38.211 clause 5.3.1)."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from .baseband import Samples


def modulate_ofdm(
    resource_elements: Samples, subcarrier_indices: NDArray[np.int_], fft_size: int, spacing_khz: int
) -> Samples:
    """Modulate [symbols, subcarriers] with the normal cyclic prefix, which is longer every 0.5 ms.

    The symbols span a multiple of 0.5 ms, and `fft_size` is a multiple of 128. The sample rate is
    `fft_size` * `spacing_khz`. A resource element of amplitude 1 becomes a tone of amplitude 1.
    """
    symbols_per_half_ms = 7 * spacing_khz // 15
    bins = subcarrier_indices % fft_size
    spectra = np.zeros((len(resource_elements), fft_size), np.complex64)
    # Copying contiguous slices is faster than indexing with `bins`.
    for segment in np.split(np.arange(len(bins)), np.flatnonzero(np.diff(bins) != 1) + 1):
        first_bin = bins[segment[0]]
        spectra[:, first_bin : first_bin + len(segment)] = resource_elements[:, segment[0] : segment[-1] + 1]
    symbols = scipy.fft.ifft(spectra, norm="forward", overwrite_x=True)
    symbols = symbols.reshape(-1, symbols_per_half_ms, fft_size)
    prefix_length, extension_length = 9 * fft_size // 128, fft_size * spacing_khz // (15 * 128)
    chunks = [symbols[:, 0, -prefix_length - extension_length : -prefix_length]]
    for index in range(symbols_per_half_ms):
        chunks += [symbols[:, index, -prefix_length:], symbols[:, index]]
    return np.concatenate(chunks, axis=1).ravel()
