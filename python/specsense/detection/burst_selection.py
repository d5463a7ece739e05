"""Measures the burst groups of a frame, and rejects those that are a product of something stronger."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..geometry import BINS_PER_COLUMN
from ..intervals import compute_iou, compute_overlap
from .bursts import BurstGroup
from .cfar import from_db
from .measurement import Detection, SignalMeter, merge_detections, to_columns
from .noise_floor import NoiseFloor
from .spurious import SpuriousConfig, find_common_bursts, is_leakage, is_skirt

_SKIRT_COLUMN_COUNT = 3
_WINDOW_ROW_COUNT = 4


@dataclass(frozen=True)
class SelectionConfig:
    max_group_count: int = 200  # per frame; the strongest are measured
    max_modulation_db: float = 8  # over a continuous signal; a weaker burst inside it is its modulation
    min_contained_fraction: float = 0.7  # of a fragment's bandwidth and rows
    max_fragment_db: float = 6  # of a fragment's PSD over that of the burst that contains it
    max_pulse_duty: float = 0.1  # below it, coincidence in time is evidence of one signal
    min_channel_iou: float = 0.5  # for two groups to be one signal
    max_common_ratio: float = 3  # of the rise in a burst's columns to that in all columns, for a gain change
    min_sweep_db: float = 6  # of a column's mean rise over the rise that all columns share in one row
    min_gain_change: float = 0.5  # peak to peak, for the stopband rule below
    min_stopband_db: float = 5  # below the passband's noise
    max_stopband_residue_db: float = 15
    max_constant_ratio: float = 1.15


class BurstSelector:
    """`is_searched` marks the columns in which bursts were sought. `carriers` are ranges of columns."""

    def __init__(
        self,
        meter: SignalMeter,
        floor: NoiseFloor,
        is_searched: NDArray[np.bool_],
        carriers: list[slice],
        config: SelectionConfig,
        spurious: SpuriousConfig,
    ) -> None:
        self._meter, self._background, self._floor = meter, meter.background, floor
        self._is_searched, self._carriers = is_searched, carriers
        self._config, self._spurious = config, spurious
        self._common_gain = self._background.gain.copy()

    def _is_modulation(self, group: BurstGroup, bins: slice) -> bool:
        """Return whether `group` is a fluctuation of the continuous signal in `bins`."""
        columns = to_columns(bins)
        margin = 2 + (columns.stop - columns.start) // 4
        if group.columns.start < columns.start - margin or group.columns.stop > columns.stop + margin:
            return False
        power = self._meter.compute_envelope(group.columns)[group.is_active].mean()
        return bool(power < from_db(self._config.max_modulation_db) * self._background.columns[columns].sum())

    def _is_skirt(self, group: BurstGroup) -> bool:
        count, column_count = _SKIRT_COLUMN_COUNT, len(self._is_searched)
        # Aliasing makes the capture's two ends adjacent.
        columns = np.arange(group.columns.start - count, group.columns.stop + count) % column_count
        if len(columns) > column_count:
            return False
        power = np.sort(self._meter.power[group.is_active].take(columns, axis=1), axis=0)
        excess = power[len(power) // 2] - self._background.columns[group.columns].min()
        return is_skirt(excess, slice(count, len(columns) - count), self._spurious)

    def _is_fragment(self, group: BurstGroup, power: float, detection: Detection) -> bool:
        """Return whether `group` lies inside the stronger `detection`, or is its splatter."""
        config = self._config
        span_hz = self._meter.to_frequencies((group.columns.start, group.columns.stop))
        width_hz, (low_hz, high_hz) = span_hz[1] - span_hz[0], detection.support_hz
        min_overlap_hz = config.min_contained_fraction * width_hz
        if (
            compute_overlap((low_hz - detection.width_hz, high_hz + detection.width_hz), span_hz)
            < min_overlap_hz
        ):
            return False
        is_active = group.is_active
        is_concurrent = is_active & detection.is_active_row
        if is_concurrent.sum() <= config.min_contained_fraction * is_active.sum():
            # A detection window of several rows spreads the splatter of a short pulse in time.
            is_pulse = detection.is_on.mean() < config.max_pulse_duty
            if not (is_pulse and is_concurrent.any() and is_active.sum() <= _WINDOW_ROW_COUNT):
                return False
            is_active = is_concurrent
        columns = self._meter.get_columns(detection.span_hz)
        concurrent_power = float(self._meter.power[is_active, columns].sum(axis=1).mean())
        if compute_overlap(detection.support_hz, span_hz) >= min_overlap_hz:
            max_density = (
                from_db(config.max_fragment_db) * concurrent_power / max(detection.width_hz, width_hz)
            )
            return power / width_hz < max_density
        is_splatter = power * from_db(self._spurious.min_splatter_db) < concurrent_power
        return bool(is_splatter and detection.is_on.mean() < 0.5)

    def _is_gain_residue(self, group: BurstGroup, envelope: NDArray) -> bool:
        """Return whether `group` results from dividing the frame by a gain that varies with time."""
        width, config = group.columns.stop - group.columns.start, self._config
        if not self._background.gain_variance:
            return False
        # The ADC's noise does not follow an AGC, and dominates in the stopband.
        if (
            envelope[group.is_active].mean()
            < config.max_constant_ratio * np.sort(envelope)[len(envelope) // 4]
        ):
            return True
        floor_db = self._floor.floor_db[(group.columns.start + width // 2) * BINS_PER_COLUMN]
        is_in_stopband = floor_db < self._floor.passband_db - config.min_stopband_db
        if is_in_stopband and np.ptp(self._background.gain) > config.min_gain_change:
            return group.row_power < width * from_db(config.max_stopband_residue_db)
        return bool(group.is_active.sum() <= 2 and group.row_power < width)  # a gain step inside a row

    def _is_common_mode(self, detection: Detection) -> bool:
        """Return whether the other columns rise nearly as much as the detection's, as in a gain change."""
        background, max_ratio = self._background, self._config.max_common_ratio
        ratios = background.power[detection.is_active_row].mean(axis=0) / background.columns
        inside = np.sort(ratios[self._meter.get_columns(detection.span_hz)])
        searched = np.sort(ratios[self._is_searched])
        rise, common = inside[len(inside) * 3 // 4], max(searched[len(searched) // 8], 1)
        return bool(rise - 1 < max_ratio * (common - 1)) and not self._is_sweep(detection, float(rise))

    def _is_sweep(self, detection: Detection, rise: float) -> bool:
        """Return whether the columns rise in turn. A gain change raises all of them in the same row."""
        background, min_ratio = self._background, from_db(self._config.min_sweep_db)
        if rise < min_ratio:
            return False
        ratios = (background.power[detection.is_active_row] / background.columns)[:, self._is_searched]
        concurrent_rise = np.sort(ratios, axis=1)[:, ratios.shape[1] // 8].mean()
        return bool(rise > min_ratio * concurrent_rise)

    def _mark_free_columns(self, group: BurstGroup, stronger: list[Detection]) -> NDArray[np.bool_]:
        """Exclude the columns of concurrent `stronger` bursts that overlap only an end of `group`."""
        is_free = self._is_searched.copy()
        span = group.columns.start, group.columns.stop
        for other in stronger:
            columns = self._meter.get_columns(other.support_hz)
            overlap = compute_overlap(span, (columns.start, columns.stop))
            if 0 < overlap < (span[1] - span[0]) / 4 and other.is_active_row[group.is_active].any():
                is_free[max(columns.start - 1, 0) : columns.stop + 1] = False
        return is_free

    def _list_references(self) -> tuple[list[NDArray], list[float]]:
        """Return the envelopes that leakage may follow, and their power-weighted mean powers."""
        envelopes = [self._meter.compute_envelope(columns) for columns in self._carriers]
        if self._background.gain_variance:  # clipping spreads the noise while the gain is high
            envelopes.append(self._background.gain * self._background.columns.sum())
        return envelopes, [float(np.dot(each, each) / (each.sum() + 1e-12)) for each in envelopes]

    def select_bursts(self, groups: list[BurstGroup], continuous_bins: list[slice]) -> list[Detection]:
        """From the strongest down, so that each group is tested against the ones that could cause it."""
        meter, config, background = self._meter, self._config, self._background
        groups = [
            group
            for group in groups
            if not any(self._is_modulation(group, bins) for bins in continuous_bins)
            and not self._is_skirt(group)
        ]
        if not groups:
            return []
        references, reference_powers = self._list_references()
        envelopes = [meter.compute_envelope(group.columns) for group in groups]
        powers = [
            float(envelope[group.is_active].mean() - background.columns[group.columns].sum())
            for group, envelope in zip(groups, envelopes, strict=True)
        ]
        accepted: list[Detection] = []
        group_indexes: list[int] = []
        merged_indexes: set[int] = set()
        for index in np.argsort(powers)[::-1][: config.max_group_count]:
            group, envelope, power = groups[index], envelopes[index], powers[index]
            if (
                any(self._is_fragment(group, power, other) for other in accepted)
                or is_leakage(envelope, group.is_active, power, references, reference_powers, self._spurious)
                or self._is_gain_residue(group, envelope)
            ):
                continue
            is_free = self._mark_free_columns(group, accepted)
            if not (detection := meter.measure_bursts(group.columns, group.is_active, is_free)):
                continue
            ious = [compute_iou(other.span_hz, detection.span_hz) for other in accepted]
            if self._is_common_mode(detection):
                rows = detection.is_active_row
                self._common_gain[rows] *= (background.power[rows] / background.columns).mean(axis=1)
            elif max(ious, default=0) > config.min_channel_iou:
                match = ious.index(max(ious))
                accepted[match] = merge_detections(accepted[match], detection)
                merged_indexes.add(match)
            else:
                accepted.append(detection)
                group_indexes.append(int(index))
                references.append(meter.compute_envelope(meter.get_columns(detection.span_hz)))
                reference_powers.append(detection.power)
        # A merge adds rows to a detection, so it can contain a group that was accepted in the meantime.
        return [
            accepted[position]
            for position, index in enumerate(group_indexes)
            if position in merged_indexes
            or not any(
                other < position and self._is_fragment(groups[index], powers[index], accepted[other])
                for other in merged_indexes
            )
        ]

    def select_common_bursts(self, accepted: list[Detection], unknown_scores: NDArray) -> Detection | None:
        """Return the bursts that fill the capture. Call this after `select_bursts`, with its result."""
        if self._carriers or self._common_gain.max() < from_db(self._spurious.min_common_rise_db):
            return None
        is_active = find_common_bursts(self._common_gain, unknown_scores.mean(axis=1), self._spurious)
        is_active &= self._background.is_valid_row
        for other in accepted:
            is_active &= ~np.convolve(other.is_active_row, np.ones(3, bool), "same")
        if not is_active.any():
            return None
        columns = slice(0, len(self._is_searched))
        return self._meter.measure_bursts(columns, is_active, self._is_searched, is_common=True)
