"""Extracts LTE and NR carriers from per-column class probabilities."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..classes import CARRIER_LABELS
from ..geometry import compute_column_edges
from ..intervals import Interval, find_runs
from ..phy.bandwidths import match_channel_bandwidth
from .carrier_config import CarrierConfig
from .masking import has_interferer_in_gap, is_one_carrier


@dataclass(frozen=True)
class Carrier:
    """Frequencies are offsets from the center frequency."""

    label: str  # Unknown if a signal is present but its technology is uncertain
    columns: slice
    low_hz: float
    high_hz: float
    confidence: float
    channel_hz: float | None
    cut: bool

    @property
    def span_hz(self) -> Interval:
        return self.low_hz, self.high_hz


def compute_upper_half_mean(values: NDArray) -> float:
    """Ignoring the lower half excludes the edge columns, which are always uncertain at low SNR."""
    upper_half = np.sort(values)[len(values) // 2 :]
    return float(upper_half.sum()) / len(upper_half)


def _select_label(probabilities: NDArray) -> tuple[int, float]:
    """Return the index of the most probable label and its confidence."""
    index = int(probabilities.sum(axis=1).argmax())
    return index, compute_upper_half_mean(probabilities[index])


def _find_cellular_runs(probabilities: NDArray, config: CarrierConfig) -> list[slice]:
    cellular = probabilities.sum(axis=0)
    runs: list[slice] = []
    for run in find_runs((1 + probabilities.argmax(axis=0)) * (cellular > 0.5)):
        if runs and cellular[runs[-1].stop - 1 : run.start].min() > config.min_gap_probability:
            label, confidence = _select_label(probabilities[:, runs[-1]])
            next_label, next_confidence = _select_label(probabilities[:, run])
            if label == next_label or min(confidence, next_confidence) < config.min_split_confidence:
                run = slice(runs.pop().start, run.stop)
        runs.append(run)
    return runs


def _fill_masked_gaps(
    probabilities: NDArray, frame: Frame, runs: list[slice], config: CarrierConfig
) -> list[slice]:
    """Join the runs that an interferer separates, and interpolate `probabilities` between them in place."""
    joined: list[slice] = []
    for run in runs:
        # The network can give the interferer, or a short run beside it, the other label.
        for index in range(max(len(joined) - 2, 0), len(joined)):
            previous = joined[index]
            if not has_interferer_in_gap(frame, previous, run, config.masking):
                continue
            label, confidence = _select_label(probabilities[:, previous])
            next_label, next_confidence = _select_label(probabilities[:, run])
            if label == next_label and is_one_carrier(
                frame, previous, run, CARRIER_LABELS[label], config.masking
            ):
                probabilities[:, previous.stop : run.start] = 0
                probabilities[label, previous.stop : run.start] = max(confidence, next_confidence)
                run = slice(previous.start, run.stop)
                del joined[index:]
                break
        joined.append(run)
    return joined


def _interpolate_edges(probabilities: NDArray, label_index: int, run: slice, edges_hz: NDArray) -> Interval:
    """An edge column's probability is proportional to the fraction of it that the carrier occupies."""
    occupancy = probabilities[label_index].copy()  # outside the run, the other label is an adjacent carrier
    occupancy[run] = probabilities[:, run].sum(axis=0)
    column_hz, inside = edges_hz[1] - edges_hz[0], occupancy[run]
    below = occupancy[max(run.start - 1, 0) : run.start + 1].sum() / inside[:4].max()
    above = occupancy[run.stop - 1 : run.stop + 1].sum() / inside[-4:].max()
    low_hz, high_hz = edges_hz[run.start + 1] - below * column_hz, edges_hz[run.stop - 1] + above * column_hz
    return float(low_hz), float(high_hz)


def _compute_threshold(label: str, width_hz: float, frame_count: float, config: CarrierConfig) -> float:
    is_ssb_free = label == "NR" and width_hz < config.min_ssb_bandwidth_hz
    margin = config.ssb_free_confidence_margin if is_ssb_free else config.confidence_margin_per_frame
    return 1 - min(margin * max(frame_count, 1), config.max_confidence_margin)


def find_carriers(
    frame: Frame,
    probabilities: NDArray,
    frame_counts: NDArray,
    unknown_scores: NDArray,
    config: CarrierConfig,
) -> list[Carrier]:
    """`probabilities` is [CARRIER_LABELS, columns], each column the mean of `frame_counts` frames.

    `unknown_scores` is [rows, columns], of `frame`.
    """
    carriers, edges_hz = [], compute_column_edges(frame.sample_rate, frame.columns)
    capture_hz = edges_hz[-1] - edges_hz[0]
    probabilities, runs = probabilities.copy(), _find_cellular_runs(probabilities, config)
    for run in _fill_masked_gaps(probabilities, frame, runs, config):
        index, confidence = _select_label(probabilities[:, run])
        label, (low, high) = CARRIER_LABELS[index], _interpolate_edges(probabilities, index, run, edges_hz)
        if high - low < min(config.min_bandwidth_hz, config.min_capture_fraction * capture_hz):
            continue
        frame_count = float(frame_counts[run].mean())
        if confidence < _compute_threshold(label, high - low, frame_count, config):
            signal_probability = probabilities[:, run].sum(axis=0) + unknown_scores[:, run].max(axis=0)
            label, confidence = "Unknown", compute_upper_half_mean(signal_probability)
            if confidence < config.min_signal_confidence:
                continue

        is_at_capture_edge = run.start == 0 or run.stop == probabilities.shape[1]
        match = None if is_at_capture_edge else match_channel_bandwidth(label, high - low)
        if match:
            low, high = (low + high - match[0]) / 2, (low + high + match[0]) / 2
        is_in_roll_off = not match and max(-low, high) > (0.5 - config.roll_off_fraction) * capture_hz
        low, high = max(low, -capture_hz / 2), min(high, capture_hz / 2)
        channel_hz, is_cut = match[1] if match else None, bool(is_at_capture_edge or is_in_roll_off)
        carriers.append(Carrier(label, run, float(low), float(high), confidence, channel_hz, is_cut))
    return carriers
