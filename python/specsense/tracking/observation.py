"""What the receiver detected at each tuning: the input of the tests for spurious signals."""

from bisect import bisect_left, insort
from collections import deque
from dataclasses import dataclass

from ..report import Band, Report

Tuning = tuple[float, float]  # center frequency and sample rate

_MAX_TUNING_COUNT = 4096
_MAX_DWELL_COUNT = 4  # per tuning
_NEIGHBOR_RADIUS = 2  # tunings on each side


@dataclass
class Dwell:
    """Consecutive frames at one tuning. The frame indexes count only the frames at that tuning."""

    report: Report  # the latest, with track ids, and levels at the reference gain
    start_s: float
    start_frame: int
    stop_frame: int

    @property
    def tuning(self) -> Tuning:
        return self.report.center_hz, self.report.sample_rate


@dataclass
class Observation:
    """The detections of one track at one tuning."""

    band: Band  # the strongest, at the reference gain
    start_frame: int  # of the first dwell with a detection
    dwell: Dwell  # the latest with a detection
    last_frame: int
    frame_count: int = 1
    dwell_count: int = 1

    def add_detection(self, band: Band, dwell: Dwell) -> None:
        self.band = max(self.band, band, key=lambda each: each.power_dbfs)
        self.frame_count += dwell.stop_frame != self.last_frame
        self.dwell_count += dwell is not self.dwell
        self.dwell, self.last_frame = dwell, dwell.stop_frame

    @property
    def presence(self) -> float:
        """The fraction of frames with a detection, from its first dwell to its latest."""
        return self.frame_count / max(self.dwell.stop_frame - self.start_frame, 1)


class DwellLog:
    """The latest dwells at each tuning."""

    def __init__(self) -> None:
        self._dwells: dict[Tuning, deque[Dwell]] = {}  # least recently used first
        self._sorted_tunings: list[Tuning] = []
        self._current: Dwell | None = None

    def __len__(self) -> int:
        return len(self._dwells)

    def add_frame(self, report: Report) -> Dwell:
        tuning, dwell = (report.center_hz, report.sample_rate), self._current
        if not dwell or (dwell.tuning, dwell.report.capture) != (tuning, report.capture):
            if tuning not in self._dwells:
                insort(self._sorted_tunings, tuning)
            dwells = self._dwells[tuning] = self._dwells.pop(tuning, deque(maxlen=_MAX_DWELL_COUNT))
            frame_count = dwells[-1].stop_frame if dwells else 0
            dwell = self._current = Dwell(report, report.time_s, frame_count, frame_count)
            dwells.append(dwell)
            if len(self._dwells) > _MAX_TUNING_COUNT:
                del self._dwells[oldest := next(iter(self._dwells))]
                self._sorted_tunings.remove(oldest)
        dwell.report = report
        dwell.stop_frame += 1
        return dwell

    def list_neighbors(self, dwell: Dwell) -> list[deque[Dwell]]:
        """Return the dwells at each of the nearest other tunings, if they are of the same capture."""
        index = bisect_left(self._sorted_tunings, dwell.tuning)
        tunings = self._sorted_tunings[max(index - _NEIGHBOR_RADIUS, 0) : index + _NEIGHBOR_RADIUS + 1]
        return [
            self._dwells[tuning]
            for tuning in tunings
            if tuning != dwell.tuning and self._dwells[tuning][-1].report.capture == dwell.report.capture
        ]
