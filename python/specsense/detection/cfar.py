"""Thresholds of a constant false alarm rate (CFAR) detector, and the sliding windows that it uses."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri


@cache
def _get_normal_quantile(probability: float) -> float:
    return float(ndtri(probability))


def compute_threshold(relative_variance: ArrayLike, false_alarm_probability: float) -> NDArray:
    """Return the ratio to its mean that gamma-distributed power exceeds with the given probability.

    This is the Wilson-Hilferty approximation, which is slightly conservative in the far tail.
    """
    variance = np.asarray(relative_variance)
    root = 1 - variance / 9 - _get_normal_quantile(false_alarm_probability) / 3 * np.sqrt(variance)
    return root * root * root


def to_db(ratio: ArrayLike) -> NDArray:
    return 10 * np.log10(np.maximum(ratio, 1e-12))


def from_db(decibels: float) -> float:
    return 10 ** (decibels / 10)


def reduce_windows(operation: np.ufunc, values: NDArray, width: int) -> NDArray:
    """Apply np.maximum or np.minimum to each run of `width` values, in log2(`width`) passes."""
    span = 1
    while step := min(span, width - span):
        values, span = operation(values[step:], values[:-step]), span + step
    return values


def pad_edges(values: NDArray, count: int) -> NDArray:
    """Repeat the end values of a 1-D array; np.pad has a much higher call overhead."""
    return np.concatenate([values[:1].repeat(count), values, values[-1:].repeat(count)])


def compute_moving_mean(values: NDArray, radius: int) -> NDArray:
    width = 2 * radius + 1
    return np.convolve(pad_edges(values, radius), np.full(width, 1 / width, values.dtype), "valid")


def compute_reference(values: NDArray, guard_count: int, reference_count: int) -> NDArray:
    """Return the maximum of the reference cells on both sides of each value, beyond its guard cells."""
    maxima = reduce_windows(np.maximum, pad_edges(values, guard_count + reference_count), reference_count)
    return np.maximum(maxima[: len(values)], maxima[-len(values) :])
