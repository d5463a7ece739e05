"""FFTs along the last axis, using the C++ front end's implementation. Neither direction is normalized."""

from functools import lru_cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from .._core import RowFft
from ..samples import STREAM_TYPES, to_complex
from .baseband import Samples

_get_plan = lru_cache(maxsize=32)(RowFft)


def find_fast_size(min_size: int, step: int) -> int:
    """Return the smallest supported FFT size that is a multiple of `step` and at least `min_size`."""
    return next(size for size in count(-(-min_size // step) * step, step) if RowFft.supports_size(size))


def _transform_rows(values: NDArray, inverse: bool) -> Samples:
    values = np.ascontiguousarray(values, np.complex64)
    _get_plan(values.shape[-1]).transform_rows(values, inverse)
    return values


def compute_fft(samples: NDArray) -> Samples:
    """Return the forward FFT. May overwrite `samples`."""
    return _transform_rows(samples, False)


def compute_ifft(spectrum: NDArray) -> Samples:
    """Return the inverse FFT. May overwrite `spectrum`."""
    return _transform_rows(spectrum, True)


def compute_fft_power(values: Samples, inverse: bool = False) -> NDArray[np.float32]:
    """Return the squared magnitude of the forward or inverse FFT."""
    return _get_plan(values.shape[-1]).compute_power(values, inverse)


def write_spectrum(samples: NDArray, fft_size: int, first_bin: int, out: Samples) -> None:
    """Fill `out` with the FFT-shifted spectrum from `first_bin`. A full-scale tone has magnitude 1.

    `samples` have any type that `to_complex` accepts, and are zero-padded to `fft_size`.
    """
    if RowFft.supports_size(fft_size):
        is_stream_type = samples.dtype.kind in "iu" and samples.dtype in STREAM_TYPES.values()
        contiguous = np.ascontiguousarray(samples if is_stream_type else to_complex(samples))
        _get_plan(fft_size).compute_spectrum(contiguous, first_bin, out)
    else:
        import scipy.fft

        spectrum = scipy.fft.fftshift(scipy.fft.fft(to_complex(samples), fft_size, norm="forward"))
        out[:] = spectrum[first_bin : first_bin + len(out)]
