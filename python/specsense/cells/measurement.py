"""SSS power and noise power of each canceled cell."""

from dataclasses import dataclass

import numpy as np

from .arrays import compute_power
from .cancellation import CanceledCell
from .config import CancellationConfig
from .ofdm import OfdmDemodulator


@dataclass(frozen=True)
class CellMeasurement:
    pci: int
    duplex: str | None
    sss_power: float  # linear, relative to full scale
    noise_power: float  # in the SSS subcarriers, after all cells are canceled


def measure_cell(demodulator: OfdmDemodulator, cell: CanceledCell) -> CellMeasurement:
    """Estimate the noise from the residual, and remove its contribution from the channel energy."""
    detection, channel = cell
    subcarrier_count, rank = demodulator.signal.channel_basis.shape
    channel_energy = float(compute_power(channel).sum())
    residual_energy = float(compute_power(demodulator.demodulate_symbols(detection.sss.starts)).sum())
    noise_per_dimension = max(residual_energy, 1e-6 * channel_energy) / (subcarrier_count - rank)
    signal_energy = max(channel_energy - rank * noise_per_dimension, 0.1 * channel_energy)
    scale = demodulator.scale**2 / np.count_nonzero(channel.any(axis=1))
    noise_power = subcarrier_count * noise_per_dimension * scale
    return CellMeasurement(detection.pci, detection.duplex, signal_energy * scale, noise_power)


def select_strongest_cells(
    measurements: list[CellMeasurement], config: CancellationConfig
) -> list[CellMeasurement]:
    """Return the strongest beam of each PCI within the dynamic range, sorted by descending power."""
    measurements = sorted(measurements, key=lambda measurement: -measurement.sss_power)
    min_power = measurements[0].sss_power * 10 ** (-config.dynamic_range_db / 10)
    strongest_by_pci: dict[int, CellMeasurement] = {}
    for measurement in measurements:
        if measurement.sss_power > min_power:
            strongest_by_pci.setdefault(measurement.pci, measurement)
    return list(strongest_by_pci.values())[: config.max_cell_count]
