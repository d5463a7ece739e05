"""The ground truth of a frame, and its rasterization to training targets."""

from dataclasses import dataclass, field

import numpy as np
from gnuradio.specsense.classes import CARRIER_LABELS, CLASSES, NOISE, UNKNOWN
from gnuradio.specsense.geometry import ROW_S, STFT_FRAMES_PER_ROW, compute_column_edges
from gnuradio.specsense.intervals import Interval
from numpy.typing import NDArray


@dataclass(frozen=True)
class Truth:
    """One carrier or burst. Frequencies are relative to the center frequency, times to the frame start."""

    label: str
    low_hz: float
    high_hz: float
    start_s: float
    stop_s: float
    snr_db: float | None = None
    facts: dict[str, float | str] = field(default_factory=dict)  # generator parameters, such as the PCI

    @property
    def span_hz(self) -> Interval:
        return self.low_hz, self.high_hz


def _compute_bin_overlaps(bin_edges: NDArray, low: float, high: float) -> NDArray:
    return np.maximum(0, np.minimum(bin_edges[1:], high) - np.maximum(bin_edges[:-1], low))


def _merge_intervals(intervals: list[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for low, high in sorted(intervals):
        if merged and low <= merged[-1][1]:
            previous_low, previous_high = merged.pop()
            low, high = previous_low, max(previous_high, high)
        merged.append((low, high))
    return merged


def rasterize_truth(
    truth: list[Truth], sample_rate: float, stft_frame_count: int, column_count: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Return the class mask, [rows, columns], and each class's fraction of each column, [classes, columns].

    The fractions ignore time. A carrier covers all rows, and overwrites any burst in its columns.
    """
    row_count = stft_frame_count // STFT_FRAMES_PER_ROW
    column_edges_hz = compute_column_edges(sample_rate, column_count)
    row_edges_s = np.arange(row_count + 1) * ROW_S
    mask = np.full((row_count, column_count), NOISE, np.uint8)
    fractions = np.zeros((len(CLASSES), column_count), np.float32)

    def compute_column_coverage(low_hz: float, high_hz: float) -> NDArray:
        reference_hz = min(column_edges_hz[1] - column_edges_hz[0], high_hz - low_hz)
        return _compute_bin_overlaps(column_edges_hz, low_hz, high_hz) / reference_hz

    burst_spans = []
    for burst in (signal for signal in truth if signal.label == CLASSES[UNKNOWN]):
        min_overlap_s = 0.499 * min(ROW_S, burst.stop_s - burst.start_s)
        is_active = _compute_bin_overlaps(row_edges_s, burst.start_s, burst.stop_s) >= min_overlap_s
        if is_active.any():
            mask[np.ix_(is_active, compute_column_coverage(*burst.span_hz) >= 0.5)] = UNKNOWN
            burst_spans.append(burst.span_hz)
    # Adjacent signals, such as GSM channels, add their coverage of a shared column.
    fractions[UNKNOWN] = np.minimum(
        1, sum(compute_column_coverage(*span) for span in _merge_intervals(burst_spans))
    )
    for carrier in (signal for signal in truth if signal.label in CARRIER_LABELS):
        class_index, coverage = CLASSES.index(carrier.label), compute_column_coverage(*carrier.span_hz)
        mask[:, coverage >= 0.5] = class_index
        fractions *= 1 - coverage
        fractions[class_index] = np.maximum(fractions[class_index], coverage)
    fractions /= np.maximum(1, fractions.sum(axis=0))
    fractions[NOISE] = np.maximum(0, 1 - fractions.sum(axis=0))
    return mask, fractions
