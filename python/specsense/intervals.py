"""Arithmetic on closed intervals of frequency or time."""

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]


def compute_overlap(first: Interval, second: Interval) -> float:
    """Return the length of the intersection, or 0 if the intervals are disjoint."""
    if first[1] <= second[0] or second[1] <= first[0]:
        return 0.0
    return min(first[1], second[1]) - max(first[0], second[0])


def compute_iou(first: Interval, second: Interval) -> float:
    """Return the intersection over union."""
    overlap = compute_overlap(first, second)
    return overlap and overlap / (max(first[1], second[1]) - min(first[0], second[0]))


def find_runs(values: NDArray) -> list[slice]:
    """Return the slices of a 1-D array in which a nonzero value repeats."""
    bounds = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [slice(start, stop) for start, stop in zip(bounds, bounds[1:], strict=False) if values[start]]
