"""Decides in which frames a carrier is present."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..analysis import Scores
from ..classes import CARRIER_LABELS, LTE, NR, UNKNOWN
from ..errors import ConfigError
from ..geometry import FRAME_S, ROW_S
from ..intervals import compute_iou, compute_overlap, find_runs
from .aliases import has_impossible_width, is_wrapped_alias
from .carrier_config import CarrierConfig
from .carrier_verifier import CarrierVerifier
from .carriers import Carrier, compute_upper_half_mean, find_carriers

DEFAULT_AVERAGE = 10
MAX_AVERAGE = 1000
# The network's output is unreliable for noise in so few columns.
_NARROW_CAPTURE_COLUMNS, _NARROW_CAPTURE_MIN_POWER = 8, 2.8


@dataclass(frozen=True)
class _ReportedCarrier:
    carrier: Carrier
    consecutive_frames: int
    hold_frames: int  # remaining frames in which it is reported without a detection


def _has_overlap(first: Carrier, second: Carrier) -> bool:
    return first.columns.start < second.columns.stop and second.columns.start < first.columns.stop


class CarrierDetector:
    def __init__(self, average: int, config: CarrierConfig) -> None:
        self._config = config
        self.reset()
        self.set_average(average)

    def set_average(self, average: int) -> None:
        if not isinstance(average, Integral) or not 1 <= average <= MAX_AVERAGE:
            raise ConfigError(f"average must be an integer from 1 to {MAX_AVERAGE} frames, not {average}")
        self._average: int = int(average)

    def reset(self) -> None:
        # [frame, 3, column]: the sums over rows of the NR and LTE scores, and the row count.
        self._history: NDArray[np.float32] | None = None
        self._verifier: CarrierVerifier | None = None
        self._reported: list[_ReportedCarrier] = []

    def _update_history(self, sums: NDArray[np.float32]) -> NDArray[np.float32]:
        """Append `sums`, after discarding the history of each column in which a carrier starts or ends."""
        config, history = self._config, self._history
        if history is None or self._average == 1:
            self._history = sums[None].copy()
            return self._history
        history = history[1 - self._average :]
        total, current = history.sum(axis=0), sums[:2] / sums[2]
        is_contradicted = np.where(
            2 * total[:2] > total[2], current < config.decisive_margin, current > 1 - config.decisive_margin
        ).any(axis=0)
        cellular = current[0] + current[1]
        for carrier in (reported.carrier for reported in self._reported):
            if compute_upper_half_mean(cellular[carrier.columns]) < config.max_absent_confidence:
                is_contradicted[carrier.columns] = True
        # The adjacent columns are partly occupied, so their probability is never decisive.
        history[:, :, np.convolve(is_contradicted, [True] * 3)[1:-1]] = 0
        self._history = np.concatenate([history, sums[None]])
        return self._history

    def _find_averaged_carriers(self, frame: Frame, scores: Scores) -> list[Carrier]:
        """Return the carriers of the current frame, and those that only the average reveals."""
        config = self._config
        sums = np.full((3, frame.columns), scores.shape[1], np.float32)
        sums[:2] = np.einsum("krc->kc", scores[NR : LTE + 1])
        history = self._update_history(sums)
        if frame.columns <= _NARROW_CAPTURE_COLUMNS and frame.power.max() < _NARROW_CAPTURE_MIN_POWER:
            return []

        def find_in_sums(total: NDArray) -> list[Carrier]:
            frame_counts = total[2] * (ROW_S / FRAME_S)
            return find_carriers(frame, total[:2] / total[2], frame_counts, scores[UNKNOWN], config)

        current = find_in_sums(sums)
        total = history.sum(axis=0)
        is_unexplained = 2 * (total[0] + total[1]) > total[2]
        for carrier in current:
            is_unexplained[max(carrier.columns.start - 1, 0) : carrier.columns.stop + 1] = False
        is_clear = all(carrier.label != "Unknown" for carrier in current)
        widths = [run.stop - run.start for run in find_runs(is_unexplained)]
        if len(history) == 1 or (is_clear and max(widths, default=0) < config.min_averaged_columns):
            return current
        carriers = find_in_sums(total)
        for carrier in current:
            overlapping = [other for other in carriers if _has_overlap(carrier, other)]
            if carrier.label == "Unknown":
                carriers += [carrier] * (not overlapping)
            elif not any(self._is_consistent(carrier, other, sums) for other in overlapping):
                carriers = [other for other in carriers if other not in overlapping] + [carrier]
                history[:-1, :, carrier.columns] = 0
        return carriers

    def _is_consistent(self, current: Carrier, averaged: Carrier, sums: NDArray) -> bool:
        """Return whether `averaged` is a more precise estimate of `current`, not of a predecessor."""
        if current.label != averaged.label:
            return False
        if compute_iou(current.span_hz, averaged.span_hz) >= self._config.min_agreement_iou:
            return not current.channel_hz or current.channel_hz == averaged.channel_hz
        # In one frame, only a part of a weak carrier may reach the threshold.
        probabilities = (sums[CARRIER_LABELS.index(current.label)] / sums[2])[averaged.columns]
        overlap_hz = compute_overlap(current.span_hz, averaged.span_hz)
        is_contained = overlap_hz >= self._config.min_agreement_iou * (current.high_hz - current.low_hz)
        return is_contained and bool(probabilities.min() > self._config.decisive_margin)

    def _is_idle(self, frame: Frame, carrier: Carrier) -> bool:
        row_power = np.sort(frame.power[:, carrier.columns].mean(axis=1))
        max_idle_power = self._config.min_active_power_ratio * max(row_power[len(row_power) // 10], 1)
        return bool(
            np.mean(row_power > max_idle_power) < self._config.max_idle_duty
            and row_power[-1] > max_idle_power
        )

    def _hold_idle_carriers(self, frame: Frame, carriers: list[Carrier]) -> list[Carrier]:
        """Return `carriers`, and the idle NR carriers whose next SSB may be in a later frame."""
        config, reported = self._config, []
        for carrier in carriers:
            previous = [each for each in self._reported if _has_overlap(each.carrier, carrier)]
            count = 1 + max((each.consecutive_frames for each in previous), default=0)
            is_sparse = carrier.label == "NR" and count < config.min_steady_frames and self._average > 1
            can_hold = is_sparse and self._is_idle(frame, carrier)
            hold_frames = round(config.max_ssb_period_s / FRAME_S) - 1 if can_hold else 0
            reported.append(_ReportedCarrier(carrier, count, hold_frames))
        reported += [
            _ReportedCarrier(each.carrier, 0, each.hold_frames - 1)
            for each in self._reported
            if each.hold_frames and not any(_has_overlap(each.carrier, carrier) for carrier in carriers)
        ]
        self._reported = reported
        return sorted((each.carrier for each in reported), key=lambda carrier: carrier.low_hz)

    def detect_carriers(self, frame: Frame, scores: Scores, samples: NDArray | None) -> list[Carrier]:
        """A carrier labeled Unknown is a candidate, which only a decoded cell can confirm."""
        config, carriers = self._config, self._find_averaged_carriers(frame, scores)
        if config.structure:
            carriers = [
                replace(carrier, label="Unknown")
                if has_impossible_width(frame, carrier, config.aliases)
                else carrier
                for carrier in carriers
                if not is_wrapped_alias(frame, carrier, config.aliases)
            ]
            self._verifier = self._verifier or CarrierVerifier(frame.columns, config.structure)
            held = [each.carrier for each in self._reported if each.hold_frames]
            carriers = self._verifier.verify_carriers(frame, carriers, samples, held)
        return self._hold_idle_carriers(frame, carriers)
