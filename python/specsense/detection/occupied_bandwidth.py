"""The occupied bandwidth: the interval that holds 99% of a signal's power (ITU-R SM.443)."""

import numpy as np
from numpy.typing import NDArray

from ..intervals import Interval, find_runs

_TAIL_FRACTION = 0.005


def find_support(is_significant: NDArray[np.bool_], core: slice, max_gap: int) -> slice:
    """Extend `core` over the significant bins that adjoin it, across gaps of up to `max_gap` bins."""
    start, stop = core.start, core.stop
    runs = find_runs(is_significant)
    for run in runs:
        if run.stop > stop and run.start <= stop + max_gap:
            stop = run.stop
    for run in reversed(runs):
        if run.start < start and run.stop >= start - max_gap:
            start = run.start
    return slice(start, stop)


def measure_occupied_bins(excess: NDArray) -> Interval:
    """Return the fractional bin edges between which 99% of the noise-subtracted PSD `excess` lies."""
    values = np.maximum(excess, 0) + 1e-30
    cumulative = np.concatenate([[0], np.cumsum(values, dtype=float)])
    targets = _TAIL_FRACTION * cumulative[-1], (1 - _TAIL_FRACTION) * cumulative[-1]
    low, high = (min(int(np.searchsorted(cumulative, target)) - 1, len(values) - 1) for target in targets)
    # A partly filled edge bin holds its power next to the signal, at the density of the adjacent bin.
    low_density = max(values[low], values[min(low + 1, high)])
    high_density = max(values[high], values[max(high - 1, low)])
    return (
        float(low + 1 - (cumulative[low + 1] - targets[0]) / low_density),
        float(high + (targets[1] - cumulative[high]) / high_density),
    )
