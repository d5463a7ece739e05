"""The running estimate of one track's edges, label, identity and levels."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

from ..intervals import compute_overlap
from ..report import Band, Track
from .config import TrackerConfig
from .extent import Extent, is_narrow, merge_hops, smooth_edges
from .extent_votes import ExtentVotes
from .observation import Dwell, Observation, Tuning

_AVERAGED_FIELDS = ("confidence", "power_dbfs", "duty")


class TrackState:
    def __init__(self, track_id: int, extent: Extent, config: TrackerConfig) -> None:
        self.id, self.extent, self._config = track_id, extent, config
        self.latest_extent, self._edge_votes = extent, ExtentVotes(config)
        self.observations: dict[Tuning, Observation] = {}
        self.is_spurious = False
        self.carrier_id: int | None = None  # of the latest carrier that it lay inside
        self._is_verified = False
        self._dbm_offset_db: float | None = None  # from dBFS at the reference gain
        self.cell_ids: set[tuple[str, int]] = set()  # technology and PCI of every cell decoded so far
        self.first_time_s, self.last_time_s = math.inf, -math.inf
        self.last_frame = -1  # the tracker's frame count at the latest detection
        self.last_clock_s = self.undetected_s = 0.0  # in observation time; see SignalTracker
        self._label_weights: dict[str, float] = defaultdict(float)
        self._sums: dict[str, float] = defaultdict(float)

    def add_detection(self, extent: Extent, frame_count: int, dwell: Dwell) -> None:
        """The level of `extent.band` is at the reference gain."""
        band, sums, frame_duration_s = extent.band, self._sums, dwell.report.duration_s
        self.cell_ids.update((cell.technology, cell.pci) for cell in band.cells)
        if self.last_frame == frame_count and self._is_duplicate_carrier(band):
            cell_band = replace(self.extent.band, label=band.label, cells=band.cells, shared=band.shared)
            self._merge_extent(self.extent._replace(band=cell_band))
            return
        self.latest_extent = extent
        if observation := self.observations.get(dwell.tuning):
            observation.add_detection(band, dwell)
        else:
            self.observations[dwell.tuning] = Observation(band, dwell.start_frame, dwell, dwell.stop_frame)
        self._dbm_offset_db = None if band.power_dbm is None else band.power_dbm - band.power_dbfs
        weight = max(band.width_hz, 1) * frame_duration_s
        sums["weight"] += weight
        sums["on_s"] += band.duty * frame_duration_s
        if self.last_frame != frame_count:
            self.last_frame = frame_count
            sums["detected_s"] += frame_duration_s
        for name in _AVERAGED_FIELDS:
            sums[name] += weight * getattr(band, name)
        if band.snr_db is not None:
            sums["snr_weight"] += weight
            sums["snr_db"] += weight * band.snr_db
        if band.cut and not band.emitter:
            sums["cut_weight"] += weight
            sums["cut_width_db"] += weight * 10 * math.log10(max(band.width_hz, 1))
        self._label_weights[band.label] += weight * band.confidence
        self.first_time_s = min(self.first_time_s, band.start_s)
        self.last_time_s = max(self.last_time_s, band.start_s + band.duration_s)
        self._merge_extent(extent)

    def _is_duplicate_carrier(self, band: Band) -> bool:
        """A weaker band on the same frequencies in one frame measures only part of the same power."""
        overlap_hz = compute_overlap(band.span_hz, self.latest_extent.band.span_hz)
        return band.is_carrier and overlap_hz > self._config.min_contained_fraction * band.width_hz

    def merge_track(self, other: "TrackState") -> None:
        for name, value in other._sums.items():
            self._sums[name] += value
        for label, weight in other._label_weights.items():
            self._label_weights[label] += weight
        self.cell_ids |= other.cell_ids
        self.observations = other.observations | self.observations
        self.first_time_s = min(self.first_time_s, other.first_time_s)
        self.last_time_s = max(self.last_time_s, other.last_time_s)
        self._merge_extent(other.extent)

    def _merge_extent(self, extent: Extent) -> None:
        previous, band = self.extent.band, extent.band
        self._is_verified |= band.verified or bool(band.cells)
        self.carrier_id = band.carrier_id or self.carrier_id
        cell_band = band if band.cells else previous
        emitter_band = max(band, previous, key=lambda each: each.emitter_confidence or 0)
        weights = self._label_weights
        label = cell_band.label if cell_band.cells else max(weights, key=weights.__getitem__)
        if emitter_band.emitter:
            merged = merge_hops(self.extent, extent)
        elif is_narrow(band, self._config) and not previous.is_carrier:
            merged = smooth_edges(self.extent, extent, self._config)
        else:
            merged = self._edge_votes.add_extent(extent, label)
        self.extent = merged._replace(
            band=replace(
                merged.band,
                label=label,
                cells=cell_band.cells,
                shared=cell_band.shared,
                verified=self._is_verified,
                carrier_id=self.carrier_id,
                emitter=emitter_band.emitter,
                emitter_confidence=emitter_band.emitter_confidence,
            )
        )

    def _compute_mean_band(self) -> Band:
        band, sums = self.extent.band, self._sums
        means = {name: sums[name] / sums["weight"] for name in _AVERAGED_FIELDS}
        if band.emitter:  # a hopper's duty is the total over its channels
            means["duty"] = min(sums["on_s"] / sums["detected_s"], 1.0)
        else:  # scale the power of cut bands to the merged bandwidth, assuming a flat PSD
            correction_db = sums["cut_weight"] * 10 * math.log10(max(band.width_hz, 1)) - sums["cut_width_db"]
            means["power_dbfs"] += correction_db / sums["weight"]
        snr_db = sums["snr_db"] / sums["snr_weight"] if sums["snr_weight"] else None
        power_dbm = None if self._dbm_offset_db is None else means["power_dbfs"] + self._dbm_offset_db
        fields: dict[str, Any] = means | {"snr_db": snr_db, "power_dbm": power_dbm}
        return replace(band, id=self.id, carrier_id=self.carrier_id, bursts=(), **fields)

    def to_track(self, gain_db: float | None, **fields: Any) -> Track:
        """`fields` are those of Track that describe the update."""
        band, times_s = self._compute_mean_band(), (self.first_time_s, self.last_time_s)
        return Track(self.id, band, *times_s, gain_db=gain_db, is_spurious=self.is_spurious, **fields)
