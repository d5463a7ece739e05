"""Coarse time and frequency of NR SS/PBCH blocks (SSBs), from their shape in a spectrogram.

TS 38.211 clause 7.4.3.1: an SSB is 4 symbols by 240 subcarriers, and its first symbol contains only the PSS.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .config import SsbCandidateConfig
from .segment import COLUMN_KHZ, ROWS_PER_MS, Segment
from .sync_signals import CYCLIC_PREFIX_FRACTION, SyncSignal

_SSB_SUBCARRIERS = 240
_PSS_SUBCARRIERS = 128  # 127, rounded up to an integer number of columns
_PADDING_ROWS = 14  # covers the longest averaging offset: 6 symbols at 15 kHz


class SsbCandidate(NamedTuple):
    start_ms: float
    center_khz: float
    uncertainty_khz: float


def _sum_columns(segment: Segment, center_columns: NDArray, column_count: int) -> NDArray:
    """Return the spectrogram summed over `column_count` columns around each of `center_columns`."""
    cumulative = segment.cumulative_spectrogram
    low, high = (
        np.clip(center_columns - 1 + side * column_count // 2, 0, len(cumulative) - 1) for side in (-1, 1)
    )
    return cumulative[high] - cumulative[low]


def _compute_scores(
    segment: Segment, signal: SyncSignal, columns: NDArray, rows_per_symbol: float
) -> tuple[NDArray, NDArray]:
    """Return the shape and energy scores, [column, row], of an SSB that starts at each row."""

    def average_symbols(values: NDArray, start_symbol: int, stop_symbol: int) -> NDArray:
        """Return a moving average over rows. Wrapping into the adjacent column affects only the edge rows."""
        offsets = range(round(start_symbol * rows_per_symbol), round(stop_symbol * rows_per_symbol))
        padded = np.pad(values.ravel(), _PADDING_ROWS)
        total = padded[_PADDING_ROWS + offsets[0] :][: values.size].copy()
        for offset in offsets[1:]:
            total += padded[_PADDING_ROWS + offset :][: values.size]
        return (total / len(offsets)).reshape(values.shape)

    pss_columns = _PSS_SUBCARRIERS * signal.spacing_khz // COLUMN_KHZ
    ssb_columns = _SSB_SUBCARRIERS * signal.spacing_khz // COLUMN_KHZ
    pss_sum = _sum_columns(segment, columns, pss_columns)
    ssb_sum = _sum_columns(segment, columns, ssb_columns)
    pss_level, ssb_level = pss_sum / pss_columns, ssb_sum / ssb_columns
    guard_level = (ssb_sum - pss_sum) / (ssb_columns - pss_columns)

    # In an idle carrier, the four SSB symbols have more energy than the adjacent symbols, even at low SNR.
    background = (average_symbols(ssb_level, -2, 0) + average_symbols(ssb_level, 4, 6)) / 2
    energy_scores = average_symbols(ssb_level, 0, 4) - np.maximum(background, 0.5 * background[::4].std())
    # At any load, the guard subcarriers are empty in the PSS symbol and carry the PBCH in the next symbol.
    occupied_level = np.minimum(average_symbols(pss_level, 0, 1), average_symbols(guard_level, 1, 2))
    return occupied_level - average_symbols(guard_level, 0, 1), energy_scores


def find_ssb_candidates(
    segment: Segment,
    signal: SyncSignal,
    column_mask: NDArray[np.bool_],
    count: int,
    config: SsbCandidateConfig,
) -> list[SsbCandidate]:
    """Return the best candidate by shape, then the best `count` by energy.

    `column_mask` selects the entries of `segment.column_edges_khz` that are valid SSB centers.
    """
    columns = np.flatnonzero(column_mask)
    if not len(columns):
        return []
    rows_per_symbol = ROWS_PER_MS / signal.spacing_khz * (1 + CYCLIC_PREFIX_FRACTION)
    shape_scores, energy_scores = _compute_scores(segment, signal, columns, rows_per_symbol)
    searches = [(shape_scores, config.shape_uncertainty_columns * COLUMN_KHZ)]
    searches += [(energy_scores, config.energy_uncertainty_subcarriers * signal.spacing_khz)] * count

    candidates, centers_khz, row_radius = [], segment.column_edges_khz[columns], round(rows_per_symbol)
    for scores, uncertainty_khz in searches:
        column, row = np.unravel_index(scores.argmax(), scores.shape)
        candidates.append(SsbCandidate(int(row) / ROWS_PER_MS, centers_khz[column], uncertainty_khz))
        # Non-maximum suppression.
        is_neighbor = np.abs(centers_khz - centers_khz[column]) <= uncertainty_khz
        energy_scores[is_neighbor, max(row - row_radius, 0) : row + row_radius + 1] = -np.inf
    return candidates
