"""The energy detector: every signal outside the carriers, and interferers inside them."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..geometry import BINS_PER_COLUMN, STFT_FRAMES_PER_ROW
from ..intervals import compute_iou, compute_overlap
from .background import Background
from .burst_selection import BurstSelector, SelectionConfig
from .bursts import SEPARATOR, BurstConfig, BurstGroup, find_burst_groups
from .cfar import compute_threshold, from_db
from .continuous import ContinuousConfig, find_continuous_signals
from .interference import InterferenceConfig, find_interferers
from .measurement import Detection, MeasurementConfig, SignalMeter, merge_detections, to_columns
from .narrowband import NarrowbandAnalyzer, NarrowbandConfig
from .noise_floor import FloorConfig, NoiseFloor, estimate_noise_floor, fill_carriers
from .plateau import PlateauConfig, has_modulated_envelope, has_ripple
from .spurious import SpuriousConfig, is_iq_image


@dataclass(frozen=True)
class EnergyConfig:
    false_alarm_probability: float = 1e-10  # per resolution cell and scale
    floor: FloorConfig = field(default_factory=FloorConfig)
    continuous: ContinuousConfig = field(default_factory=ContinuousConfig)
    bursts: BurstConfig = field(default_factory=BurstConfig)
    spurious: SpuriousConfig = field(default_factory=SpuriousConfig)
    interference: InterferenceConfig = field(default_factory=InterferenceConfig)
    measurement: MeasurementConfig = field(default_factory=MeasurementConfig)
    narrowband: NarrowbandConfig = field(default_factory=NarrowbandConfig)
    plateau: PlateauConfig = field(default_factory=PlateauConfig)
    selection: SelectionConfig = field(default_factory=SelectionConfig)
    min_dc_rise_db: float = 3  # for the frequencies next to DC to be examined
    min_duplicate_iou: float = 0.35  # between a continuous signal and bursts that are one signal
    dynamic_range_db: float = 70  # below the strongest column; the front end's feature maps end there


@dataclass(frozen=True)
class EnergyResult:
    signals: list[Detection]  # outside carriers
    interferers: list[Detection]
    floor: NoiseFloor


class FrameDetector:
    """Detects the signals of one frame. `carriers` are ranges of columns."""

    def __init__(
        self,
        frame: Frame,
        background: Background,
        unknown_scores: NDArray,
        carriers: list[slice],
        narrowband: NarrowbandAnalyzer | None,
        config: EnergyConfig,
    ) -> None:
        self._frame, self._background, self._unknown_scores = frame, background, unknown_scores
        self._carriers, self._narrowband, self._config = carriers, narrowband, config
        self._meter = SignalMeter(frame, background, config.measurement)
        self._is_free = np.ones(frame.columns, bool)
        self._is_searched = self._is_free.copy()  # for bursts; the column next to a carrier holds its skirt
        for columns in carriers:
            self._is_free[columns] = False
            self._is_searched[max(columns.start - 1, 0) : columns.stop + 1] = False
        psd = fill_carriers(background.psd, background.columns, self._is_free)
        self._floor = estimate_noise_floor(
            psd, background.psd_variance, self._is_plateau_signal, config.floor
        )
        self._floor_psd = np.exp(self._floor.floor_db * (np.log(10) / 10))

    def _is_plateau_signal(self, bins: slice, side: int | None) -> bool:
        columns, config, background = to_columns(bins), self._config.plateau, self._background
        if self._is_free[columns].mean() < config.min_free_fraction:
            return False
        if self._unknown_scores[:, columns].mean() > config.min_network_score:
            return True
        if has_ripple(background.mean_psd[bins], background.psd_variance, config):
            return True
        span_hz = self._meter.to_frequencies((bins.start, bins.stop), 1 / BINS_PER_COLUMN)
        edges_hz = span_hz if side is None else (span_hz[side],)
        if not (narrowband := self._narrowband):
            return False
        return all(map(narrowband.is_brick_wall, edges_hz)) or (
            self._frame.clipped < config.max_clipped_fraction
            and has_modulated_envelope(narrowband.samples, background.mean_psd, bins, config)
        )

    def _is_dc_spike(self, bins: slice) -> bool:
        """Return whether `bins` peak at DC, and have neither a signal's edges nor its asymmetry."""
        psd, radius = self._background.psd, self._config.floor.dc_radius + 1
        center = len(psd) // 2
        if abs(bins.start + int(psd[bins].argmax()) - center) > radius:
            return False
        near, far = sorted((center - bins.start, bins.stop - 1 - center))
        is_symmetric = far <= 2 * max(near, 0) + radius + self._floor.smoothing_radius
        return far <= radius + 3 or (is_symmetric and not self._floor.has_centered_signal)

    def _find_continuous_bins(self) -> tuple[list[slice], bool]:
        """Also returns whether the frequencies next to DC need a finer resolution."""
        background, config = self._background, self._config
        signals = find_continuous_signals(
            background.psd,
            background.psd_variance,
            self._floor,
            self._is_free.repeat(BINS_PER_COLUMN),
            config.false_alarm_probability,
            config.continuous,
        )
        center, radius = len(background.psd) // 2, config.floor.dc_radius
        signals = [bins for bins in signals if not self._is_dc_spike(bins)]
        near = slice(center - radius - 1, center + radius + 2)
        is_raised = background.psd[near].max() > from_db(config.min_dc_rise_db) * self._floor_psd[near].min()
        is_covered = any(
            bins.start <= center < bins.stop and bins.stop - bins.start > 4 * radius for bins in signals
        )
        return signals, bool(is_raised and not is_covered and self._is_free[to_columns(near)].all())

    def _find_burst_groups(self, is_occupied: NDArray[np.bool_]) -> list[BurstGroup]:
        background, config = self._background, self._config
        if not len(free := np.flatnonzero(self._is_searched)):
            return []
        # Carriers are left out, except for one separator column that no detection window can span.
        selected = np.union1d(free, np.minimum(free + 1, len(self._is_searched) - 1))
        ratios = background.power.take(selected, axis=1)
        ratios *= 1 / background.columns[selected]
        ratios[:, ~self._is_searched[selected]] = SEPARATOR
        groups = find_burst_groups(
            ratios,
            is_occupied[selected],
            background.row_variance[selected],
            background.estimate_variance,
            background.gain_variance,
            config.false_alarm_probability,
            config.bursts,
        )
        for group in groups:
            group.columns = slice(
                int(selected[group.columns.start]), int(selected[group.columns.stop - 1]) + 1
            )
            group.is_active &= background.is_valid_row
        return [group for group in groups if group.is_active.any()]

    def _is_spurious(self, detection: Detection) -> bool:
        excess = detection.power * float(detection.is_on.mean())
        columns = self._meter.get_columns(detection.span_hz)
        max_power = float(self._background.mean_columns.max())
        if detection.power / (columns.stop - columns.start) < max_power / from_db(
            self._config.dynamic_range_db
        ):
            return True
        return is_iq_image(
            columns, excess, self._background.mean_columns, self._frame.lags, self._config.spurious
        )

    def _measure_continuous(self, bins: slice, bursts: list[Detection]) -> Detection | None:
        background, meter = self._background, self._meter
        columns = to_columns(bins)
        span_hz = meter.to_frequencies((bins.start, bins.stop), 1 / BINS_PER_COLUMN)
        overlapping = [burst for burst in bursts if compute_overlap(burst.support_hz, span_hz)]
        if not overlapping:
            return meter.measure_continuous(bins, background.mean_psd, self._floor_psd)
        # Under bursts, the stationary PSD is a less certain estimate.
        variance = (
            float(background.row_variance[columns].mean())
            * 4
            * background.estimate_variance
            / (columns.stop - columns.start)
        )
        floor = self._floor_psd[columns.start * BINS_PER_COLUMN : columns.stop * BINS_PER_COLUMN].mean()
        if background.columns[columns].mean() < 1.5 * floor * compute_threshold(variance, 1e-6):
            return None
        return meter.measure_continuous(bins, background.psd, self._floor_psd)

    def _measure_interferer(self, bins: slice) -> Detection:
        psd = self._background.mean_psd
        adjacent = np.concatenate(
            [
                psd[max(bins.start - 4 * BINS_PER_COLUMN, 0) : bins.start],
                psd[bins.stop :][: 4 * BINS_PER_COLUMN],
            ]
        )
        detection = self._meter.measure_continuous(bins, psd, np.broadcast_to(np.median(adjacent), len(psd)))
        return replace(detection, is_on=self._background.is_valid_row.repeat(STFT_FRAMES_PER_ROW))

    def _detect_bursts(self, continuous_bins: list[slice]) -> list[Detection]:
        config, is_occupied = self._config, np.zeros(self._frame.columns, bool)
        for bins in continuous_bins:
            columns = to_columns(bins)
            is_occupied[columns] |= self._background.columns[columns] > 2 * self._floor_psd[bins].min()
        selector = BurstSelector(
            self._meter, self._floor, self._is_searched, self._carriers, config.selection, config.spurious
        )
        bursts = selector.select_bursts(self._find_burst_groups(is_occupied), continuous_bins)
        common = selector.select_common_bursts(bursts, self._unknown_scores)
        return [*bursts, common] if common else bursts

    def detect_signals(self) -> EnergyResult:
        continuous_bins, is_dc_raised = self._find_continuous_bins()
        center = len(self._floor_psd) // 2
        bursts = self._detect_bursts(continuous_bins + [slice(center - 2, center + 3)] * is_dc_raised)
        signals = [
            *bursts,
            *filter(None, (self._measure_continuous(bins, bursts) for bins in continuous_bins)),
        ]
        interferer_bins = find_interferers(
            self._frame, self._background, self._carriers, self._config.interference
        )
        interferers = [self._measure_interferer(bins) for bins in interferer_bins]
        signals, interferers = (
            [each for each in detections if not self._is_spurious(each)]
            for detections in (signals, interferers)
        )
        if narrowband := self._narrowband:
            signals, interferers = (
                [each for detection in detections for each in narrowband.refine_detection(detection)]
                for detections in (signals, interferers)
            )
            is_dc_busy = any(compute_overlap(burst.support_hz, (-1.0, 1.0)) for burst in bursts)
            if is_dc_raised and not is_dc_busy:
                noise_density = from_db(self._floor.passband_db) / self._meter.column_hz
                near_dc = narrowband.find_signal_near_dc(noise_density)
                if near_dc and not any(
                    compute_overlap(near_dc.span_hz, other.support_hz) for other in signals
                ):
                    signals.append(near_dc)
        return EnergyResult(_remove_duplicates(signals, self._config), interferers, self._floor)


def _remove_duplicates(signals: list[Detection], config: EnergyConfig) -> list[Detection]:
    """A signal whose level varies widely is detected both as continuous and as bursts."""
    kept: list[Detection] = []
    for signal in sorted(signals, key=lambda each: -each.power * each.is_on.sum()):
        for index, other in enumerate(kept):
            is_same_type = signal.is_continuous == other.is_continuous
            min_iou = config.selection.min_channel_iou if is_same_type else config.min_duplicate_iou
            if compute_iou(signal.span_hz, other.span_hz) > min_iou:
                # A weaker continuous signal is only the residue of the bursts in the stationary PSD.
                kept[index] = other if signal.is_continuous else merge_detections(other, signal)
                break
        else:
            kept.append(signal)
    return kept
