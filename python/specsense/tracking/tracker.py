"""Assigns each band to a track, and expires the tracks that are no longer detected."""

from dataclasses import replace
from itertools import count

from ..intervals import Interval, compute_overlap
from ..report import Band, Report, Track
from .association import compute_similarity
from .config import TrackerConfig
from .extent import Extent, get_extent, is_narrow
from .frequency_index import FrequencyIndex
from .observation import Dwell, DwellLog
from .spurious import SpuriousDetector
from .track_state import TrackState

_EXPIRY_CHECKS_PER_TIMEOUT = 10


class SignalTracker:
    """Timeouts count observation time, so a track does not age while a sweep is tuned elsewhere."""

    def __init__(self, config: TrackerConfig | None = None) -> None:
        self._config = config or TrackerConfig()
        self._ids = count(1)
        self._states: dict[int, TrackState] = {}
        self._emitter_ids: dict[str, int] = {}
        self._index = FrequencyIndex()
        self._dwells = DwellLog()
        self._spurious_detector = SpuriousDetector(
            self._states, self._index, self._dwells, self._config.spurious
        )
        self._gain_db: float | None = None
        self._frame_count = 0
        self._clock_s = self._expiry_check_s = 0.0
        self._usable_span_hz: Interval = (0.0, 0.0)

    def update_tracks(self, report: Report) -> tuple[Report, tuple[Track, ...]]:
        """Return `report` with ids and without spurious bands, and the tracks that this frame changed."""
        usable_span_hz = report.usable_span_hz
        is_check_due = (
            self._clock_s - self._expiry_check_s > self._config.timeout_s / _EXPIRY_CHECKS_PER_TIMEOUT
        )
        expired = self._expire_tracks() if is_check_due or usable_span_hz != self._usable_span_hz else []
        self._usable_span_hz = usable_span_hz
        self._frame_count += 1
        self._clock_s += report.duration_s

        report = report.restore_spurious_bands()
        normalized = self._normalize_levels(report)
        dwell = self._dwells.add_frame(normalized)
        merged_ids = self._assign_bands(dwell)
        changed = self._update_spurious_tracks(dwell)
        updated = [
            self._states[track_id].to_track(self._gain_db, merged_ids=ids)
            for track_id, ids in merged_ids.items()
        ]
        updated += [
            state.to_track(self._gain_db, is_detected=False)
            for state in changed
            if state.id not in merged_ids
        ]
        return self._label_bands(report, dwell.report.bands), (*expired, *updated)

    def _normalize_levels(self, report: Report) -> Report:
        """Convert the levels to the reference gain, which is the first known gain. `gain_db` is kept."""
        if self._gain_db is None:
            self._gain_db = report.gain_db
        if report.gain_db is None or self._gain_db is None or report.gain_db == self._gain_db:
            return report
        offset_db = self._gain_db - report.gain_db
        bands = tuple(replace(band, power_dbfs=band.power_dbfs + offset_db) for band in report.bands)
        return replace(report, bands=bands, floor_dbfs=report.floor_dbfs + offset_db)

    def _get_priority(self, extent: Extent) -> tuple[int, float]:
        """Strong carriers and wide bands go first, so that a fragment cannot take their track.

        Narrow bands go in order of similarity, so that a new one cannot take its neighbor's track.
        """
        if is_narrow(extent.band, self._config):
            return 2, -max((similarity for similarity, _ in self._score_matches(extent)), default=0.0)
        return (0, -extent.band.power_dbfs) if extent.band.is_carrier else (1, -extent.band.width_hz)

    def _find_carrier_id(self, band: Band, carriers: list[Band]) -> int | None:
        min_overlap_hz = self._config.min_interferer_fraction * band.width_hz
        ids = (each.id for each in carriers if compute_overlap(each.span_hz, band.span_hz) >= min_overlap_hz)
        return None if band.is_carrier else next(ids, None)

    def _assign_bands(self, dwell: Dwell) -> dict[int, tuple[int, ...]]:
        """Set the ids in `dwell.report`. Return each updated track's id, with the ids merged into it."""
        bands = list(dwell.report.bands)
        extents = [get_extent(band, self._usable_span_hz, self._config) for band in bands]
        detections: list[tuple[TrackState, Extent]] = []
        carriers: list[Band] = []
        for index in sorted(range(len(bands)), key=lambda index: self._get_priority(extents[index])):
            band = bands[index]
            if (carrier_id := self._find_carrier_id(band, carriers)) != band.carrier_id:
                band = replace(band, carrier_id=carrier_id)
            extent = extents[index]._replace(band=band)
            state = self._find_track(extent) or self._create_track(extent)
            state.add_detection(extent, self._frame_count, dwell)
            state.last_clock_s, state.undetected_s = self._clock_s, 0.0
            self._update_indexes(state)
            bands[index] = replace(band, id=state.id)
            detections.append((state, extent))
            if band.is_carrier:
                carriers.append(bands[index])
        dwell.report = replace(dwell.report, bands=tuple(bands))

        merged_ids: dict[int, tuple[int, ...]] = {}
        for state, extent in detections:
            merged_ids[state.id] = merged_ids.get(state.id, ()) + self._merge_duplicates(state, extent)
        return merged_ids

    def _update_spurious_tracks(self, dwell: Dwell) -> list[TrackState]:
        """Return the tracks whose `is_spurious` changed."""
        if len(self._dwells) == 1:
            return []
        detector = self._spurious_detector
        affected = detector.list_affected_tracks(dwell)
        changed = [state for state in affected if detector.is_spurious(state) != state.is_spurious]
        for state in changed:
            state.is_spurious = not state.is_spurious
        return changed

    def _label_bands(self, report: Report, assigned: tuple[Band, ...]) -> Report:
        """Copy the ids of `assigned` to the bands of `report`, and separate the spurious ones."""
        spurious_ids = {band.id for band in assigned if self._states[band.id or 0].is_spurious}
        bands = [
            replace(band, id=each.id, carrier_id=None if each.carrier_id in spurious_ids else each.carrier_id)
            for band, each in zip(report.bands, assigned, strict=True)
        ]
        return replace(
            report,
            bands=tuple(band for band in bands if band.id not in spurious_ids),
            spurious_bands=tuple(band for band in bands if band.id in spurious_ids),
        )

    def _score_matches(self, extent: Extent) -> list[tuple[float, TrackState]]:
        """Return the tracks without an emitter name that match `extent`, each with its similarity."""
        band, config, matches = extent.band, self._config, []
        cell_ids = {(cell.technology, cell.pci) for cell in band.cells}
        for state in map(self._states.__getitem__, self._index.find_ids(band.span_hz)):
            track_band = state.extent.band
            is_other_cell = cell_ids and state.cell_ids and cell_ids.isdisjoint(state.cell_ids)
            is_narrow_pair = is_narrow(band, config) and is_narrow(track_band, config)
            is_assigned = state.last_frame == self._frame_count and (
                track_band.label != band.label or is_narrow_pair
            )
            if is_other_cell or is_assigned or track_band.emitter or (band.emitter and track_band.is_carrier):
                continue
            similarity = compute_similarity(state.extent, extent, config)
            if is_narrow_pair:  # the smoothed edges lag behind a drifting signal
                similarity = max(similarity, compute_similarity(state.latest_extent, extent, config))
            if similarity:
                matches.append((similarity, state))
        return matches

    def _find_matches(self, extent: Extent) -> list[TrackState]:
        """Return the matching tracks, best first."""
        return [state for _, state in sorted(self._score_matches(extent), key=lambda match: -match[0])]

    def _find_track(self, extent: Extent) -> TrackState | None:
        if extent.band.emitter in self._emitter_ids:
            return self._states[self._emitter_ids[extent.band.emitter]]
        return next(iter(self._find_matches(extent)), None)

    def _create_track(self, extent: Extent) -> TrackState:
        state = TrackState(next(self._ids), extent, self._config)
        self._states[state.id] = state
        return state

    def _update_indexes(self, state: TrackState) -> None:
        band, latest = state.extent.band, state.latest_extent.band
        span_hz = band.span_hz
        if is_narrow(band, self._config):
            drift_hz = self._config.max_drift_hz
            span_hz = min(band.low_hz, latest.low_hz) - drift_hz, max(band.high_hz, latest.high_hz) + drift_hz
        self._index.set_span(state.id, span_hz)
        if emitter := band.emitter:
            self._emitter_ids[emitter] = state.id

    def _remove_track(self, state: TrackState) -> None:
        del self._states[state.id]
        self._index.remove_id(state.id)
        self._emitter_ids.pop(state.extent.band.emitter or "", None)

    def _merge_duplicates(self, state: TrackState, extent: Extent) -> tuple[int, ...]:
        """Merge into `state` the earlier fragments of a carrier, or an emitter's unclassified hops."""
        if not (extent.band.is_carrier or extent.band.emitter):
            return ()
        duplicates = [other for other in self._find_matches(extent) if other.last_frame != self._frame_count]
        if not extent.band.emitter:  # one frame that joins two carriers changes neither track's edges
            duplicates = [other for other in duplicates if other in self._find_matches(state.extent)]
        for duplicate in duplicates:
            self._remove_track(duplicate)
            state.merge_track(duplicate)
            for other in map(self._states.__getitem__, self._index.find_ids(duplicate.extent.band.span_hz)):
                if other.carrier_id == duplicate.id:
                    other.carrier_id = state.id
        self._update_indexes(state)
        return tuple(duplicate.id for duplicate in duplicates)

    def _expire_tracks(self) -> list[Track]:
        """Age the tracks inside the span that was observed since the previous call."""
        expired, (low_hz, high_hz) = [], self._usable_span_hz
        for state in [self._states[track_id] for track_id in self._index.find_ids(self._usable_span_hz)]:
            band = state.extent.band
            if compute_overlap(band.span_hz, (low_hz, high_hz)) > min(band.width_hz, high_hz - low_hz) / 2:
                state.undetected_s += self._clock_s - max(state.last_clock_s, self._expiry_check_s)
            if state.undetected_s > self._config.timeout_s:
                self._remove_track(state)
                expired.append(state.to_track(self._gain_db, is_expired=True, is_detected=False))
        self._expiry_check_s = self._clock_s
        return expired
