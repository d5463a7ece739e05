"""The tracks of an entire run: what the table, the signal list and the plot show."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ..analysis import Analysis
from ..intervals import Interval, compute_overlap
from ..report import Report, Track
from .config import TrackerConfig


class HistoryEntry(NamedTuple):
    track: Track
    presence: float  # fraction of the observation time in which it was detected, at its best tuning
    undetected_frame_count: int  # since its latest detection, at that tuning


class TrackHistory:
    """Keeps the latest snapshot of each track that overlaps `span_hz`."""

    def __init__(
        self, span_hz: Interval = (-math.inf, math.inf), config: TrackerConfig | None = None
    ) -> None:
        self._span_hz, self._config = span_hz, config or TrackerConfig()
        self.frame_count = 0
        self.observed_s = 0.0
        self.omitted_track_count = 0  # the oldest expired tracks beyond `max_expired_tracks`
        self.max_clipped = 0.0
        self.max_floor_dbfs = -math.inf
        self.has_center = False
        self.gain_db: float | None = None  # the reference gain of the tracks' levels
        self.warning_frames: dict[str, int] = {}  # `frame_count` at the latest report with each warning
        self.passband_hz: float | None = None  # the latest
        self.passband_frame = 0  # `frame_count` at that report
        self._tracks: dict[int, Track] = {}
        self._carrier_ids: set[int] = set()  # of the tracks that other tracks lie inside
        self._expired_ids: deque[int] = deque()
        # A tuning is identified by its usable span.
        self._observed_s: dict[Interval, float] = defaultdict(float)
        self._frame_counts: dict[Interval, int] = defaultdict(int)
        self._detected_s: dict[int, dict[Interval, float]] = defaultdict(dict)
        self._last_detections: dict[int, tuple[Interval, int]] = {}

    def add_frame(self, report: Report, tracks: Iterable[Track]) -> None:
        """The arguments are the result of `SignalTracker.update_tracks`."""
        tuning = report.usable_span_hz
        self.frame_count += 1
        self.observed_s += report.duration_s
        self.max_clipped = max(self.max_clipped, report.clipped)
        self.max_floor_dbfs = max(self.max_floor_dbfs, report.floor_dbfs)
        self.has_center |= report.center_hz != 0
        if self.gain_db is None:
            self.gain_db = report.gain_db
        self.warning_frames.update(dict.fromkeys(report.warnings, self.frame_count))
        if report.passband_hz:
            self.passband_hz, self.passband_frame = report.passband_hz, self.frame_count
        self._observed_s[tuning] += report.duration_s
        self._frame_counts[tuning] += 1
        for track in tracks:
            if not track.is_detected:
                self._update_undetected_track(track)
                continue
            if track.gain_db is not None:  # the tracker may be older than this history
                self.gain_db = track.gain_db
            self._tracks[track.id] = track
            if track.band.carrier_id:
                self._carrier_ids.add(track.band.carrier_id)
            self._last_detections[track.id] = tuning, self._frame_counts[tuning]
            detected_s = self._detected_s[track.id]
            for merged_id in track.merged_ids:
                self._replace_carrier_id(merged_id, track.id)
                for other_tuning, duration_s in self._remove_track(merged_id).items():
                    detected_s[other_tuning] = max(detected_s.get(other_tuning, 0.0), duration_s)
            detected_s[tuning] = detected_s.get(tuning, 0.0) + report.duration_s

    def add_analysis(self, analysis: Analysis) -> None:
        assert analysis.tracks is not None, "the analysis has not passed a signal tracker"
        self.add_frame(analysis.report, analysis.tracks)

    def _remove_track(self, track_id: int) -> dict[Interval, float]:
        """Return the track's detection time at each tuning."""
        self._tracks.pop(track_id, None)
        self._last_detections.pop(track_id, None)
        self._carrier_ids.discard(track_id)
        return self._detected_s.pop(track_id, {})

    def _replace_carrier_id(self, previous_id: int, carrier_id: int) -> None:
        if previous_id in self._carrier_ids:
            self._carrier_ids.remove(previous_id)
            self._carrier_ids.add(carrier_id)
            for track in self._tracks.values():
                if track.band.carrier_id == previous_id:
                    self._tracks[track.id] = replace(track, band=replace(track.band, carrier_id=carrier_id))

    def _update_undetected_track(self, track: Track) -> None:
        if track.id not in self._tracks:  # detected before this history began
            return
        self._tracks[track.id] = track
        if not track.is_expired:
            return
        if track.is_spurious:
            self._remove_track(track.id)
            return
        self._expired_ids.append(track.id)
        if len(self._expired_ids) > self._config.max_expired_tracks:
            self._remove_track(self._expired_ids.popleft())
            self.omitted_track_count += 1

    def _create_entry(self, track: Track) -> HistoryEntry:
        carrier = self._tracks.get(track.band.carrier_id or 0)
        if track.band.carrier_id and (not carrier or carrier.is_spurious):
            track = replace(track, band=replace(track.band, carrier_id=None))
        detected_s = self._detected_s[track.id]
        presence = max(duration_s / self._observed_s[tuning] for tuning, duration_s in detected_s.items())
        tuning, frame_count = self._last_detections[track.id]
        return HistoryEntry(track, min(presence, 1.0), self._frame_counts[tuning] - frame_count)

    def list_entries(self) -> list[HistoryEntry]:
        """Return the entries in order of frequency, without the spurious tracks."""
        tracks = [
            track
            for track in self._tracks.values()
            if not track.is_spurious and compute_overlap(track.band.span_hz, self._span_hz)
        ]
        return [self._create_entry(track) for track in sorted(tracks, key=lambda track: track.band.low_hz)]
