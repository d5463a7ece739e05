"""Successive interference cancellation (SIC), which detects weaker cells on the frequency of a known cell."""

from typing import NamedTuple

import numpy as np

from .arrays import ComplexArray
from .channel_estimation import estimate_subspace_channel
from .config import CellSearchConfig
from .fine_timing import estimate_fine_timing
from .ofdm import OfdmDemodulator
from .pss import PssPeak, search_pss_over_time
from .sss import CellDetection, detect_sss


class CanceledCell(NamedTuple):
    detection: CellDetection
    sss_channel: ComplexArray  # [repetition, subcarrier]; the total that has been subtracted


def cancel_cell(demodulator: OfdmDemodulator, detection: CellDetection) -> ComplexArray:
    """Subtract the PSS and SSS of `detection`, and return the SSS channel estimate.

    Another cell may transmit the same PSS, so the PSS is subtracted with the phase-aligned SSS estimate.
    """
    pss_channel = estimate_subspace_channel(demodulator, detection.pss)
    sss_channel = estimate_subspace_channel(demodulator, detection.sss)
    phase_rotation = np.exp(1j * np.angle(np.vdot(sss_channel, pss_channel)))
    demodulator.subtract_symbols(detection.pss, sss_channel * phase_rotation)
    demodulator.subtract_symbols(detection.sss, sss_channel)
    return sss_channel


def _search_residual(
    demodulator: OfdmDemodulator, first_peak: PssPeak, drift: float, config: CellSearchConfig
) -> list[PssPeak]:
    """Return the PSS peaks that remain in the samples at zero CFO."""
    signal, start_ms, samples = demodulator.signal, 0, demodulator.samples
    if not signal.is_lte:
        # NR needs a higher sample rate, so search only the SSB period that contains `first_peak`.
        start_ms = int(max(first_peak.start_ms, 0) // signal.period_ms) * signal.period_ms
        samples = samples[start_ms * signal.rate_khz :][: (signal.period_ms + 1) * signal.rate_khz]
    peak_count, threshold = config.cancellation.peak_count, config.pss.min_detection_statistic
    peaks = search_pss_over_time(signal, samples, np.zeros(1, int), peak_count, config.pss, drift)
    return [peak.add_offset(start_ms, 0) for peak in peaks if peak.detection_statistic >= threshold]


def _count_pcis(cells: list[CanceledCell]) -> int:
    return len({cell.detection.pci for cell in cells})


def cancel_all_cells(
    demodulator: OfdmDemodulator,
    first_peak: PssPeak,
    first_detection: CellDetection,
    config: CellSearchConfig,
) -> list[CanceledCell]:
    """Cancel `first_detection`, then detect and cancel cells until a search yields no new PCI."""
    cells = [CanceledCell(first_detection, cancel_cell(demodulator, first_detection))]
    drift = first_detection.drift
    while (pci_count := _count_pcis(cells)) < config.cancellation.max_cell_count:
        for peak in _search_residual(demodulator, first_peak, drift, config):
            timing = estimate_fine_timing(demodulator, peak, np.array([drift]), config.fine_timing)
            if detection := detect_sss(demodulator, timing, peak.sector, False, config.sss):
                cells.append(CanceledCell(detection, cancel_cell(demodulator, detection)))
        if _count_pcis(cells) == pci_count:
            break
        # Earlier channel estimates include interference from the new cells. Iterating removes that bias.
        for _ in range(config.cancellation.refinement_pass_count):
            for detection, sss_channel in cells:
                sss_channel += cancel_cell(demodulator, detection)
    return cells
