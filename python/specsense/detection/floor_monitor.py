"""Detects a change of the noise floor at one tuning and gain: a wideband jammer, or a failed antenna."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class FloorMonitorConfig:
    min_change_db: float = 6.0
    warning_frame_count: int = 25  # after this many, the new level becomes the reference
    smoothing: float = 0.02  # per frame, so that the reference follows slow drift
    max_tuning_count: int = 4096


class FloorMonitor:
    def __init__(self, config: FloorMonitorConfig) -> None:
        self._config = config
        self._references: OrderedDict[Hashable, tuple[float, int]] = OrderedDict()

    def detect_change(self, tuning: Hashable, floor_dbfs: float) -> bool:
        config = self._config
        reference_dbfs, changed_count = self._references.pop(tuning, (floor_dbfs, 0))
        has_changed = abs(floor_dbfs - reference_dbfs) > config.min_change_db
        changed_count = changed_count + 1 if has_changed else 0
        if changed_count >= config.warning_frame_count:
            reference_dbfs, changed_count = floor_dbfs, 0
        elif not has_changed:
            reference_dbfs += config.smoothing * (floor_dbfs - reference_dbfs)
        self._references[tuning] = reference_dbfs, changed_count
        if len(self._references) > config.max_tuning_count:
            self._references.popitem(last=False)
        return has_changed
