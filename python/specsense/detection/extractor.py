"""Builds a frame's report: carriers from the network's scores, and other signals from the energy detector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..analysis import Scores
from ..classes import UNKNOWN
from ..geometry import BINS_PER_COLUMN, STFT_FRAME_S, STFT_FRAMES_PER_ROW, compute_column_edges
from ..intervals import find_runs
from ..report import Band, Burst, Report
from .background import Background, estimate_background
from .candidates import separate_candidates
from .carrier_config import CarrierConfig
from .carrier_detector import DEFAULT_AVERAGE, CarrierDetector
from .carriers import Carrier
from .energy import EnergyConfig, EnergyResult, FrameDetector
from .floor_monitor import FloorMonitor, FloorMonitorConfig
from .levels import CarrierMeter, LevelConfig, Levels
from .measurement import Detection
from .narrowband import NarrowbandAnalyzer


@dataclass(frozen=True)
class ExtractorConfig:
    carriers: CarrierConfig = field(default_factory=CarrierConfig)
    energy: EnergyConfig = field(default_factory=EnergyConfig)
    levels: LevelConfig = field(default_factory=LevelConfig)
    floor_monitor: FloorMonitorConfig = field(default_factory=FloorMonitorConfig)
    cut_margin_fraction: float = 0.01  # of the capture bandwidth; a signal that ends within it is cut


def _create_unknown_band(
    detection: Detection, frame: Frame, valid_count: int, config: ExtractorConfig
) -> Band:
    half_rate = frame.sample_rate / 2
    low_hz, high_hz = max(detection.span_hz[0], -half_rate), min(detection.span_hz[1], half_rate)
    high_hz = max(high_hz, low_hz + 2)
    snr = detection.power / (detection.noise_density * (high_hz - low_hz))
    on_count = int(detection.is_on.sum())
    bursts = tuple(
        Burst(
            round(frame.time_s + run.start * STFT_FRAME_S, 7), round((run.stop - run.start) * STFT_FRAME_S, 7)
        )
        for run in find_runs(detection.is_on)
    )
    # The energy over its standard deviation in noise; 6.4 is the detection threshold.
    statistic = snr * math.sqrt(max((high_hz - low_hz) * STFT_FRAME_S, 0.1) * on_count)
    return Band(
        "Unknown",
        round(frame.center_hz + low_hz, 0),
        round(frame.center_hz + high_hz, 0),
        confidence=round(max(1 - 3.2 / statistic, 0.5), 3),
        power_dbfs=round(frame.floor_dbfs + 10 * math.log10(detection.power), 1),
        snr_db=round(10 * math.log10(snr), 1),
        duty=round(on_count / valid_count, 4),
        start_s=bursts[0].start_s,
        duration_s=round(bursts[-1].start_s + bursts[-1].duration_s - bursts[0].start_s, 7),
        cut=max(-low_hz, high_hz) > (0.5 - config.cut_margin_fraction) * frame.sample_rate,
        bursts=bursts,
    )


def _create_carrier_band(carrier: Carrier, frame: Frame, levels: Levels) -> Band:
    return Band(
        carrier.label,
        round(frame.center_hz + carrier.low_hz, 0),
        round(frame.center_hz + carrier.high_hz, 0),
        round(min(carrier.confidence, 1.0), 3),
        *levels,
        start_s=frame.time_s,
        duration_s=frame.sample_count / frame.sample_rate,
        channel_hz=carrier.channel_hz,
        cut=carrier.cut,
    )


def _mark_columns(detections: list[Detection], frame: Frame) -> NDArray[np.bool_]:
    edges_hz = compute_column_edges(frame.sample_rate, frame.columns)
    is_marked = np.zeros(frame.columns, bool)
    for low_hz, high_hz in (detection.support_hz for detection in detections):
        is_marked |= (edges_hz[1:] > low_hz) & (edges_hz[:-1] < high_hz)
    return is_marked


class BandExtractor:
    def __init__(self, average: int = DEFAULT_AVERAGE, config: ExtractorConfig | None = None) -> None:
        self._config = config = config or ExtractorConfig()
        self._average = average
        self._thresholds: Mapping[str, Any] = {}
        self._carrier_detector = CarrierDetector(average, config.carriers)
        self._narrowband = NarrowbandAnalyzer(config.energy.narrowband)
        self._floor_monitor = FloorMonitor(config.floor_monitor)
        self._tuning: tuple[float, float, int] | None = None

    def set_average(self, average: int) -> None:
        self._carrier_detector.set_average(average)
        self._average = average

    def set_thresholds(self, thresholds: Mapping[str, Any]) -> None:
        """Override fields of CarrierConfig with a model's. A change discards the averaged scores."""
        if thresholds != self._thresholds:
            self._carrier_detector = CarrierDetector(
                self._average, replace(self._config.carriers, **thresholds)
            )
            self._thresholds = thresholds

    def reset(self) -> None:
        self._carrier_detector.reset()
        self._narrowband.reset()

    def _detect_energy(
        self,
        frame: Frame,
        scores: Scores,
        samples: NDArray | None,
        background: Background,
        carriers: list[slice],
    ) -> EnergyResult:
        narrowband = None if samples is None else self._narrowband
        if samples is not None:
            self._narrowband.begin_frame(
                frame, samples, background.mean_psd, background.is_valid_row.repeat(STFT_FRAMES_PER_ROW)
            )
        try:
            return FrameDetector(
                frame, background, scores[UNKNOWN], carriers, narrowband, self._config.energy
            ).detect_signals()
        finally:
            if narrowband:
                narrowband.end_frame()

    def _create_bands(
        self, frame: Frame, background: Background, carriers: list[Carrier], result: EnergyResult
    ) -> list[Band]:
        config, signals = self._config, result.signals
        is_noise = ~_mark_columns([signal for signal in signals if signal.is_continuous], frame)
        for carrier in carriers:
            is_noise[carrier.columns] = False
        valid_count = int(background.is_valid_row.sum()) * STFT_FRAMES_PER_ROW
        bands = [
            _create_unknown_band(detection, frame, valid_count, config)
            for detection in signals + result.interferers
        ]
        if carriers:
            meter = CarrierMeter(
                frame,
                background,
                is_noise,
                _mark_columns(result.interferers, frame),
                config.levels,
            )
        for carrier in carriers:
            bands.append(_create_carrier_band(carrier, frame, meter.measure_levels(carrier.columns)))
        return sorted(bands, key=lambda band: band.low_hz)

    def extract_bands(self, frame: Frame, scores: Scores, samples: NDArray | None = None) -> Report:
        """Without `samples`, narrow signals are measured only at the front end's resolution."""
        if self._tuning != (tuning := (frame.center_hz, frame.sample_rate, frame.capture)):
            self._tuning = tuning
            self.reset()
        carriers = self._carrier_detector.detect_carriers(frame, scores, samples)
        carrier_columns = [carrier.columns for carrier in carriers if carrier.label != "Unknown"]
        is_free = np.ones(frame.columns, bool)
        for columns in carrier_columns:
            is_free[columns] = False
        bands: list[Band] = []
        warnings, passband_hz = [], None
        if background := estimate_background(frame, is_free):
            result = self._detect_energy(frame, scores, samples, background, carrier_columns)
            bands = self._create_bands(frame, background, carriers, result)
            if is_free.mean() > 0.25:
                level_db = float(np.median(result.floor.floor_db[::BINS_PER_COLUMN][is_free]))
                if self._floor_monitor.detect_change((*tuning, frame.gain_db), frame.floor_dbfs + level_db):
                    warnings.append("noise_floor_change")
            if (bins := result.floor.passband_bins) and is_free[frame.columns // 2]:
                passband_hz = round((bins.stop - bins.start) * frame.sample_rate / len(background.psd), -3)
        bands, candidates = separate_candidates(bands)
        return Report(
            frame=frame.index,
            time_s=frame.time_s,
            duration_s=frame.sample_count / frame.sample_rate,
            center_hz=frame.center_hz,
            sample_rate=frame.sample_rate,
            first_sample=frame.first_sample,
            rx_time=frame.rx_time,
            floor_dbfs=round(frame.floor_dbfs, 1),
            clipped=round(frame.clipped, 4),
            dropped=frame.dropped,
            bands=tuple(bands),
            candidates=tuple(candidates),
            gain_db=frame.gain_db,
            capture=frame.capture,
            warnings=tuple(warnings),
            passband_hz=passband_hz,
        )
