"""Array operations that the search steps share."""

import numpy as np
from numpy.typing import NDArray

ComplexArray = NDArray[np.complex64]

EPSILON = 1e-30  # prevents division by zero for all-zero input


def compute_phasors(cycles: NDArray) -> ComplexArray:
    """Return exp(2j pi cycles). Integer cycles are removed before the conversion to float32."""
    angles = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    return np.cos(angles) + np.complex64(1j) * np.sin(angles)


def compute_power(values: NDArray) -> NDArray[np.float32]:
    magnitudes = np.abs(values)
    return np.square(magnitudes, out=magnitudes)


def get_sliding_windows(values: ComplexArray, size: int) -> ComplexArray:
    """Return NumPy's `sliding_window_view` of the last axis, without its per-call overhead."""
    *leading_shape, length = values.shape
    strides = *values.strides, values.itemsize
    return np.ndarray((*leading_shape, length - size + 1, size), values.dtype, values, strides=strides)


def find_row_maxima(values: NDArray) -> tuple[NDArray, NDArray[np.intp]]:
    """Return the maximum and the argmax along the last axis, in one pass."""
    indices = values.argmax(axis=-1)
    row_offsets = np.arange(0, values.size, values.shape[-1]).reshape(indices.shape)
    return values.ravel()[row_offsets + indices], indices


def find_top_indices(values: NDArray, count: int) -> tuple[NDArray[np.intp], ...]:
    """Return the indices of the `count` largest values in descending order, as one array per axis."""
    negated = -values.ravel()
    indices = np.argpartition(negated, min(count, negated.size) - 1)[:count]
    return np.unravel_index(indices[np.argsort(negated[indices], kind="stable")], values.shape)
