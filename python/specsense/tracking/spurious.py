"""Identifies tracks that the receiver creates: aliases, IQ images and spurs. It compares tunings.

All levels are at the tracker's reference gain.
"""

import math
from collections.abc import Iterable, Mapping
from itertools import combinations

from ..geometry import COLUMN_HZ
from ..intervals import Interval, compute_iou, compute_overlap
from ..report import Band, Report
from .config import SpuriousConfig
from .frequency_index import FrequencyIndex
from .observation import Dwell, DwellLog, Observation
from .track_state import TrackState


def _compute_psd_db(band: Band) -> float:
    """Return the level in dBFS per hertz."""
    return band.power_dbfs - 10 * math.log10(band.width_hz)


def _shift_span(span_hz: Interval, shift_hz: float) -> Interval:
    return span_hz[0] + shift_hz, span_hz[1] + shift_hz


def _is_from_receiver(report: Report) -> bool:
    """A simulated stream keeps its offsets when its nominal center frequency changes, but has no spurs."""
    return report.gain_db is not None or report.usable_bandwidth_hz is not None


class SpuriousDetector:
    """Reads the tracker's live `states`, `index` and `dwells`."""

    def __init__(
        self,
        states: Mapping[int, TrackState],
        index: FrequencyIndex,
        dwells: DwellLog,
        config: SpuriousConfig,
    ) -> None:
        self._states, self._index, self._dwells, self._config = states, index, dwells, config

    def list_affected_tracks(self, dwell: Dwell) -> list[TrackState]:
        """Return the tracks for which the latest frame of `dwell` may change the result of `is_spurious`."""
        report = dwell.report
        reports = [report, *(dwells[-1].report for dwells in self._dwells.list_neighbors(dwell))]
        ids = {band.id for each in reports for band in each.bands}
        for band in report.bands:
            for shift_hz in (-report.sample_rate, report.sample_rate):
                aliases = self._index.find_ids(_shift_span(band.span_hz, shift_hz))
                ids.update(track_id for track_id in aliases if not self._states[track_id].is_spurious)
        return [self._states[track_id] for track_id in sorted(filter(None, ids)) if track_id in self._states]

    def is_spurious(self, state: TrackState) -> bool:
        observations = list(state.observations.values())
        if state.extent.band.emitter or self._has_equal_levels(observations):
            return False
        if all(self._is_alias(state, observation) for observation in observations):
            return True
        observation, *others = observations
        if others or not (self._is_steady(observation) and _is_from_receiver(observation.dwell.report)):
            return False
        return self._has_fixed_offset(observation) or self._is_absent_at_other_tuning(state, observation)

    def _has_equal_levels(self, observations: Iterable[Observation]) -> bool:
        """An alias keeps its frequency at another tuning, but not its level."""
        return any(
            abs(_compute_psd_db(first.band) - _compute_psd_db(second.band)) < self._config.level_tolerance_db
            for first, second in combinations(observations, 2)
        )

    def _is_steady(self, observation: Observation) -> bool:
        band, min_fraction = observation.band, self._config.min_steady_fraction
        return observation.presence >= min_fraction and (band.is_carrier or band.duty >= min_fraction)

    def _is_alias(self, state: TrackState, observation: Observation) -> bool:
        sample_rate = observation.dwell.report.sample_rate
        return any(
            self._is_alias_of(state, observation, self._states[source_id], shift_hz)
            for shift_hz in (-sample_rate, sample_rate)
            for source_id in self._index.find_ids(_shift_span(observation.band.span_hz, shift_hz))
            if source_id != state.id
        )

    def _is_alias_of(
        self, state: TrackState, observation: Observation, source: TrackState, shift_hz: float
    ) -> bool:
        """`shift_hz` leads from the observed band to the frequencies that fold onto it."""
        config, band, report = self._config, observation.band, observation.dwell.report
        source_band = max((each.band for each in source.observations.values()), key=_compute_psd_db)
        # The anti-aliasing filter's attenuation rises with the distance beyond the Nyquist frequency.
        span_hz = _shift_span(band.span_hz, shift_hz)
        distance = min(abs(edge_hz - report.center_hz) for edge_hz in span_hz) / report.sample_rate - 0.5
        attenuation_db = config.min_edge_attenuation_db + max(distance, 0) * config.attenuation_slope_db
        min_attenuation_db = min(attenuation_db, config.min_stopband_attenuation_db)
        if _compute_psd_db(source_band) - _compute_psd_db(band) < min_attenuation_db:
            return False
        if state.cell_ids.isdisjoint(source.cell_ids) and (
            state.cell_ids and (source.cell_ids or not source_band.is_carrier)
        ):
            return False

        source_span_hz, is_cut = source.extent.band.span_hz, source.extent.is_cut
        possible_span_hz = (
            -math.inf if is_cut[0] else source_span_hz[0] - config.offset_tolerance_hz,
            math.inf if is_cut[1] else source_span_hz[1] + config.offset_tolerance_hz,
        )
        if compute_overlap(span_hz, possible_span_hz) < config.min_alias_overlap_fraction * band.width_hz:
            return False
        if band.snr_db is not None and band.snr_db < config.min_reliable_snr_db:
            return True
        # Well above the noise, an alias has the duty and much of the bandwidth of its source.
        visible_hz = compute_overlap(source_span_hz, _shift_span(report.usable_span_hz, shift_hz))
        return band.duty >= config.min_alias_duty_ratio * source_band.duty and (
            band.cut or band.width_hz >= config.min_alias_width_ratio * visible_hz
        )

    def _is_confirmed(self, band: Band) -> bool:
        state = self._states.get(band.id or 0)
        return bool(state and len(state.observations) > 1)

    def _has_band_at_same_offset(self, observation: Observation, report: Report) -> bool:
        config, band, own_report = self._config, observation.band, observation.dwell.report
        center_hz = band.center_hz + report.center_hz - own_report.center_hz
        tolerance_hz = max(config.offset_tolerance_hz, config.offset_tolerance_fraction * band.width_hz)
        # A spur that arises after the amplifiers has a constant level in dBFS, whatever the gain.
        levels_dbfs = band.power_dbfs, band.power_dbfs + (own_report.gain_db or 0) - (report.gain_db or 0)
        return any(
            abs(other.width_hz - band.width_hz) <= max(config.max_tone_width_hz, band.width_hz / 2)
            and other.duty >= config.min_steady_fraction
            and min(abs(other.power_dbfs - level) for level in levels_dbfs) < config.level_tolerance_db
            and not self._is_confirmed(other)
            for other in report.bands
            if abs(other.center_hz - center_hz) <= tolerance_hz
        )

    def _has_fixed_offset(self, observation: Observation) -> bool:
        """Real signals on a channel raster also have equal offsets, but not at most neighboring tunings."""
        if observation.band.is_carrier:
            return False
        neighbors = self._dwells.list_neighbors(observation.dwell)
        match_count = sum(self._has_band_at_same_offset(observation, each[-1].report) for each in neighbors)
        is_tone = observation.band.width_hz <= self._config.max_tone_width_hz
        return 2 * match_count > len(neighbors) and (match_count > 1 or is_tone)

    def _is_detectable(self, observation: Observation, report: Report) -> bool:
        """Return whether the observed band would be in `report` if it had been at the antenna."""
        config, band = self._config, observation.band
        low_hz, high_hz = report.usable_span_hz
        max_offset_hz = min((high_hz - low_hz) / 2, config.max_covered_offset_fraction * report.sample_rate)
        offset_hz = abs(band.center_hz - report.center_hz)
        snr_db = _compute_psd_db(band) + 10 * math.log10(COLUMN_HZ) - report.floor_dbfs
        return (
            offset_hz + band.width_hz / 2 <= max_offset_hz
            and offset_hz + band.width_hz / 2 > COLUMN_HZ  # DC removal suppresses a narrow signal
            and snr_db >= (config.min_reliable_snr_db if band.is_carrier else config.min_unknown_snr_db)
            and "clipping" not in report.warnings
            and not any(compute_overlap(band.span_hz, other.span_hz) for other in report.bands)
        )

    def _mirrors_stronger_band(self, observation: Observation) -> bool:
        band, report = observation.band, observation.dwell.report
        mirror_hz = 2 * report.center_hz - band.high_hz, 2 * report.center_hz - band.low_hz
        return any(
            other.power_dbfs - band.power_dbfs >= self._config.min_image_rejection_db
            and compute_iou(mirror_hz, other.span_hz) >= self._config.min_alias_width_ratio
            for other in report.bands
        )

    def _is_absent_at_other_tuning(self, state: TrackState, observation: Observation) -> bool:
        config = self._config
        miss_count = sum(
            dwell.report.time_s > state.first_time_s - config.max_miss_interval_s
            and dwell.start_s < state.last_time_s + config.max_miss_interval_s
            and self._is_detectable(observation, dwell.report)
            for dwells in self._dwells.list_neighbors(observation.dwell)
            for dwell in dwells
        )
        if miss_count and (observation.band.is_carrier or self._mirrors_stronger_band(observation)):
            return True
        # Any other signal may have stopped before the retune, so the pattern must repeat.
        return min(miss_count, observation.dwell_count) >= config.min_repeat_count
