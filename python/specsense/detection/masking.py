"""Recognizes a gap in the network's output that an interferer inside one carrier causes."""

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..phy.bandwidths import match_channel_bandwidth
from .carrier_config import MaskingConfig

# The cyclic prefix features of front_end.h. Their phases encode the timing and the CFO.
_TIMING_FEATURES = slice(0, 6)


def _compute_feature_direction(frame: Frame, columns: slice) -> NDArray:
    """Return a unit vector. The median over `columns` excludes the interferer's leakage."""
    vector = np.median(frame.lags[:, _TIMING_FEATURES, columns], axis=2).ravel()
    return vector / (np.linalg.norm(vector) + 1e-9)


def has_interferer_in_gap(frame: Frame, first: slice, second: slice, config: MaskingConfig) -> bool:
    """Return whether a stronger signal, and no guard band, lies between two column ranges."""
    if (second.start - first.stop) * frame.sample_rate / frame.columns > config.max_bandwidth_hz:
        return False
    start = max(first.start, first.stop - config.reference_column_count)
    stop = min(second.stop, second.start + config.reference_column_count)
    power, gap_start, gap_stop = (
        frame.power[:, start:stop].sum(axis=0),
        first.stop - start,
        second.start - start,
    )
    levels = [np.sort(side)[len(side) // 4] for side in (power[:gap_start], power[gap_stop:])]
    gap_power = power[gap_start - 1 : gap_stop + 1]
    return bool(
        gap_power.min() >= config.min_power_ratio * min(levels)
        and gap_power.max() >= config.min_interferer_power_ratio * max(levels)
    )


def is_one_carrier(frame: Frame, first: slice, second: slice, label: str, config: MaskingConfig) -> bool:
    """Return whether two column ranges have the same timing and CFO, and are not two standard channels."""
    column_hz = frame.sample_rate / frame.columns
    correlation = _compute_feature_direction(frame, first) @ _compute_feature_direction(frame, second)
    is_first_standard, is_second_standard, is_union_standard = (
        match_channel_bandwidth(label, (columns.stop - columns.start) * column_hz)
        for columns in (first, second, slice(first.start, second.stop))
    )
    is_width_plausible = is_union_standard or not (is_first_standard and is_second_standard)
    return bool(is_width_plausible and correlation > config.min_feature_correlation)
