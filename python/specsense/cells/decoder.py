"""The steps that follow a PSS peak: fine timing, SSS detection, CFO correction, SIC and measurement."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .arrays import ComplexArray
from .cancellation import cancel_all_cells
from .cfo import correct_cfo, estimate_cfo, has_integer_cfo
from .config import CellSearchConfig
from .fine_timing import estimate_fine_timing
from .measurement import CellMeasurement, measure_cell, select_strongest_cells
from .ofdm import OfdmDemodulator
from .pss import PssPeak
from .sss import CellDetection, detect_sss
from .sync_signals import SyncSignal


@dataclass(frozen=True)
class DecodeResult:
    cells: list[CellMeasurement]  # sorted by descending power
    cfo_khz: float  # of the cells, relative to 0 Hz in the samples
    drift: float  # relative error of the sample clock; 0 if the PSS repetitions span too short an interval
    detection: CellDetection  # of the first cell


@cache
def _get_drift_grid(max_drift_ppm: float, count: int) -> NDArray[np.float64]:
    return np.linspace(-max_drift_ppm / 1e6, max_drift_ppm / 1e6, count)


def _detect_first_cell(
    demodulator: OfdmDemodulator, peak: PssPeak, drifts: NDArray, config: CellSearchConfig
) -> CellDetection | None:
    timing = estimate_fine_timing(demodulator, peak, drifts, config.fine_timing)
    use_pss_bonus = not demodulator.signal.is_lte  # a high LTE PSS metric may be an ambiguity peak
    return detect_sss(demodulator, timing, peak.sector, use_pss_bonus, config.sss)


def decode_cells(
    signal: SyncSignal, samples: ComplexArray, peak: PssPeak, config: CellSearchConfig
) -> DecodeResult | None:
    """Return all cells on the frequency of `peak`, or None if no SSS confirms the peak.

    `samples` are an integer number of milliseconds at `signal.rate_khz`, centered on `peak`.
    """
    demodulator, timing_config = OfdmDemodulator(signal, samples), config.fine_timing
    drifts = _get_drift_grid(timing_config.max_drift_ppm, timing_config.drift_count)
    detection = _detect_first_cell(demodulator, peak, drifts, config)
    if not detection or has_integer_cfo(demodulator, detection):
        return None

    cfo_khz = 0.0
    for _ in range(config.cfo_iteration_count):
        residual_cfo_khz = estimate_cfo(demodulator, detection)
        correct_cfo(demodulator, residual_cfo_khz)
        cfo_khz += residual_cfo_khz
    corrections = _get_drift_grid(
        timing_config.max_drift_correction_ppm, timing_config.drift_correction_count
    )
    detection = _detect_first_cell(demodulator, peak, detection.drift + corrections, config) or detection

    measurements = [
        measure_cell(demodulator, cell) for cell in cancel_all_cells(demodulator, peak, detection, config)
    ]
    if not (cells := select_strongest_cells(measurements, config.cancellation)):
        return None
    is_drift_measurable = np.ptp(detection.pss.starts) > timing_config.min_drift_baseline_ms * signal.rate_khz
    return DecodeResult(cells, cfo_khz, detection.drift if is_drift_measurable else 0.0, detection)
