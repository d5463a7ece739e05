"""Carriers with known PCIs and an ideal receiver, for tests and benchmarks of the cell search."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gnuradio.specsense.cells.search import find_cells
from gnuradio.specsense.geometry import FRAME_S
from gnuradio.specsense.phy.bandwidths import SUBCARRIERS_PER_PRB
from gnuradio.specsense.phy.lte_downlink import LTE_FDD_PATTERN, LTE_TDD_PATTERNS, LteCell
from gnuradio.specsense.phy.nr_downlink import (
    NR_FDD_PATTERN,
    NR_TDD_PATTERNS,
    SSB_SUBCARRIER_COUNT,
    NrCell,
    SsbBurst,
)
from gnuradio.specsense.phy.resource_grid import ResourceGrid
from gnuradio.specsense.report import Band, Cell
from numpy.random import Generator
from numpy.typing import NDArray

from .carriers import CarrierSpec, ReceptionConfig, modulate_carrier
from .channels import Channel
from .emission import Emission
from .lte_scheduler import draw_lte_grid
from .nr_scheduler import draw_nr_grid
from .propagation import LinkConfig
from .receiver import create_ideal_receiver
from .scene import SpectrumBuffer
from .traffic_model import draw_traffic

FRAME_MS = round(FRAME_S * 1e3)
_DEFAULT_SSB = SsbBurst("A", 24)


@dataclass(frozen=True)
class KnownCarrier:
    """One LTE or NR carrier with a cell for each of `pcis`."""

    label: str
    pcis: tuple[int, ...]
    levels_db: tuple[float, ...] = (0,)  # relative power of each cell
    channel_mhz: float = 5
    spacing_khz: int = 15
    offset_khz: float = 0  # of the carrier's center from the receiver's center frequency
    snr_db: float = 10
    load: float = 0.3
    is_tdd: bool = False
    ssb: SsbBurst = _DEFAULT_SSB
    channel: Channel | None = None
    clock_ppm: float = 0
    is_synchronized: bool = True  # all cells have the same frame timing

    @property
    def plan(self) -> CarrierSpec:
        return CarrierSpec(self.label, self.channel_mhz, self.spacing_khz)

    @property
    def subcarrier_count(self) -> int:
        return SUBCARRIERS_PER_PRB * self.plan.prb_count

    @property
    def sync_offset_khz(self) -> float:
        """Offset of the PSS center from the receiver's center frequency."""
        if self.label == "LTE":
            return self.offset_khz
        subcarrier_offset = self.ssb.first_subcarrier + (SSB_SUBCARRIER_COUNT - self.subcarrier_count) // 2
        return self.offset_khz + subcarrier_offset * self.spacing_khz

    def _generate_cell_grid(self, rng: Generator, pci: int) -> ResourceGrid:
        prb_count = self.plan.prb_count
        allocation = draw_traffic(rng, FRAME_MS * self.spacing_khz // 15, prb_count, self.load)
        if self.label == "LTE":
            lte_pattern = LTE_TDD_PATTERNS[1] if self.is_tdd else LTE_FDD_PATTERN
            return draw_lte_grid(rng, LteCell(prb_count, pci, 1 + pci % 2, lte_pattern), allocation)
        nr_pattern = NR_TDD_PATTERNS[1] if self.is_tdd else NR_FDD_PATTERN
        return draw_nr_grid(rng, NrCell(self.spacing_khz, prb_count, pci, self.ssb, nr_pattern), allocation)

    def generate_emission(self, rng: Generator, duration_ms: int = FRAME_MS) -> Emission:
        link = LinkConfig(self.channel, self.clock_ppm)
        cells = [
            (self._generate_cell_grid(rng, pci), link, level_db)
            for pci, level_db in zip(self.pcis, self.levels_db, strict=True)
        ]
        return modulate_carrier(
            rng, self.plan, cells, ReceptionConfig(duration_ms, -1e6, 1e6, self.snr_db), self.is_synchronized
        )[0]

    def to_band(self, rate_khz: int, center_hz: float = 0.0, label: str | None = None) -> Band:
        """Return the band that an error-free detector would report, optionally with another `label`."""
        edges_khz = np.array([-0.5, 0.5]) * self.plan.occupied_khz + self.offset_khz
        low_hz, high_hz = np.clip(edges_khz, -rate_khz / 2, rate_khz / 2) * 1e3 + center_hz
        is_cut = bool(np.abs(edges_khz).max() > rate_khz / 2)
        return create_band(label or self.label, low_hz, high_hz, cut=is_cut)


def create_band(label: str, low_hz: float, high_hz: float, **fields: Any) -> Band:
    """Return a band that is present for one complete frame at an SNR of 10 dB."""
    return Band(label, float(low_hz), float(high_hz), 0.95, -20.0, 10.0, 1.0, 0.0, FRAME_S, **fields)


def receive_emissions(
    rng: Generator,
    rate_khz: int,
    emissions: Iterable[tuple[Emission, float, float]],
    duration_ms: int = FRAME_MS,
) -> NDArray[np.complex64]:
    """Return the sum of (emission, offset in kHz, SNR in dB) entries and noise of power 0.01."""
    spectrum_buffer = SpectrumBuffer(rate_khz, duration_ms, create_ideal_receiver(rate_khz))
    for emission, offset_khz, snr_db in emissions:
        spectrum_buffer.add_emission(rng, emission, offset_khz, snr_db)
    spectrum_buffer.add_noise(rng)
    return spectrum_buffer.to_samples() * np.float32(0.1 / np.sqrt(rate_khz))


def render_carriers(
    rate_khz: int, *carriers: KnownCarrier, seed: int | Generator = 0, duration_ms: int = FRAME_MS
) -> NDArray[np.complex64]:
    rng = np.random.default_rng(seed)
    emissions = [
        (carrier.generate_emission(rng, duration_ms), carrier.offset_khz, carrier.snr_db)
        for carrier in carriers
    ]
    return receive_emissions(rng, rate_khz, emissions, duration_ms)


def find_band_cells(samples: NDArray, rate_khz: float, band: Band, center_hz: float = 0.0) -> list[Cell]:
    """Run `find_cells` on a single band."""
    return find_cells(samples, rate_khz * 1e3, center_hz, [band])[0]
