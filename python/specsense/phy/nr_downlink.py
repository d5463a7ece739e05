"""NR downlink resource mapping at 15 and 30 kHz subcarrier spacing (TS 38.211 clause 7)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .baseband import Samples, db_to_amplitude
from .resource_grid import (
    SYMBOLS_PER_SLOT,
    Amplitudes,
    ResourceGrid,
    expand_to_subcarriers,
    find_uplink_slots,
)
from .sequences import generate_gold_qpsk, generate_nr_pss, generate_nr_sss

SSB_SUBCARRIER_COUNT = 240
# For each case, the first symbol of each candidate SSB in a half frame (TS 38.213 clause 4.1).
SSB_START_SYMBOLS = {
    "A": [symbol + 14 * n for n in range(4) for symbol in (2, 8)],
    "B": [symbol + 28 * n for n in range(2) for symbol in (4, 8, 16, 20)],
    "C": [symbol + 14 * n for n in range(4) for symbol in (2, 8)],
}
# Common sequences of downlink, special and uplink slots.
NR_TDD_PATTERNS = ("DDDSU", "DDDDDDDSUU", "DDDSUDDSUU", "DDDSUUDDDD", "DDSU", "DDDDDDSUUU")
NR_FDD_PATTERN = "D"


@dataclass(frozen=True)
class SsbBurst:
    case: str  # a key of SSB_START_SYMBOLS
    first_subcarrier: int
    period_ms: int = 20
    start_ms: int = 0
    beams_db: tuple[float | None, ...] = (0.0,)  # the gain of each candidate SSB; None if not transmitted


@dataclass(frozen=True)
class NrCell:
    spacing_khz: int
    prb_count: int
    pci: int
    ssb: SsbBurst | None
    slot_pattern: str = NR_FDD_PATTERN
    special_slot_symbol_count: int = 10  # downlink symbols in a special slot
    control_symbol_count: int = 2  # CORESET duration
    dmrs_symbols: tuple[int, ...] = (2,)
    has_data_in_dmrs_symbols: bool = False

    @property
    def slots_per_ms(self) -> int:
        return self.spacing_khz // 15


def _compute_seed_factors(cell: NrCell, slots: NDArray[np.int_], symbol: int) -> NDArray[np.int_]:
    """Return the factor of c_init that the DM-RS and CSI-RS formulas have in common, for each slot."""
    slots_in_frame = slots % (10 * cell.slots_per_ms)
    return (SYMBOLS_PER_SLOT * slots_in_frame + symbol + 1) * (2 * cell.pci + 1)


def _generate_dmrs(cell: NrCell, slots: NDArray[np.int_], symbol: int, length: int) -> Samples:
    return generate_gold_qpsk(2**17 * _compute_seed_factors(cell, slots, symbol) + 2 * cell.pci, length)


@dataclass(frozen=True)
class Pdsch:
    """A PDSCH allocation with DM-RS configuration type 1 (clause 7.4.1.1)."""

    prb_amplitudes: Amplitudes  # [all slots of the grid, PRBs]
    symbols: range

    def map_to_grid(self, grid: ResourceGrid, cell: NrCell) -> None:
        slots = np.flatnonzero(self.prb_amplitudes.any(axis=1))
        amplitudes = expand_to_subcarriers(self.prb_amplitudes[slots])
        grid.data_amplitudes[slots, self.symbols.start : self.symbols.stop] = amplitudes[:, None]
        for symbol in cell.dmrs_symbols:
            if symbol not in self.symbols:
                continue
            pilots = _generate_dmrs(cell, slots, symbol, 6 * cell.prb_count)
            if not cell.has_data_in_dmrs_symbols:
                grid.data_amplitudes[slots, symbol] = 0
                pilots *= np.sqrt(2)
            grid.map_known_symbols(np.s_[slots, symbol, ::2], pilots * amplitudes[:, ::2])


@dataclass(frozen=True)
class Pdcch:
    """A PDCCH allocation with DM-RS on every fourth subcarrier (clause 7.4.1.3)."""

    slots: NDArray[np.int_]
    prb_amplitudes: Amplitudes  # [len(slots), PRBs]

    def map_to_grid(self, grid: ResourceGrid, cell: NrCell) -> None:
        slots, amplitudes = self.slots, expand_to_subcarriers(self.prb_amplitudes)
        for symbol in range(cell.control_symbol_count):
            pilots = _generate_dmrs(cell, slots, symbol, 3 * cell.prb_count)
            grid.data_amplitudes[slots, symbol] = np.maximum(grid.data_amplitudes[slots, symbol], amplitudes)
            grid.data_amplitudes[slots, symbol, 1::4] *= amplitudes[:, 1::4] == 0
            grid.known_symbols[slots, symbol, 1::4] = pilots * amplitudes[:, 1::4]


@dataclass(frozen=True)
class CsiRs:
    """A single-port CSI-RS resource in one symbol (clause 7.4.1.5). A TRS consists of several."""

    slots: NDArray[np.int_]
    symbol: int
    prbs: range
    subcarrier_offset: int
    subcarrier_step: int
    amplitude: float

    def map_to_grid(self, grid: ResourceGrid, cell: NrCell) -> None:
        start, stop, step = 12 * self.prbs.start, 12 * self.prbs.stop, self.subcarrier_step
        seeds = 1024 * _compute_seed_factors(cell, self.slots, self.symbol) + cell.pci
        pilots = generate_gold_qpsk(seeds, stop // step)[:, start // step :]
        index = np.s_[self.slots, self.symbol, start + self.subcarrier_offset : stop : step]
        grid.map_known_symbols(index, self.amplitude * pilots)


Allocation = Pdsch | Pdcch | CsiRs


def build_nr_grid(
    cell: NrCell,
    slot_count: int,
    allocations: Iterable[Allocation],
    uplink_amplitudes: Amplitudes | None = None,
) -> ResourceGrid:
    """Map `allocations` in order, then apply the TDD pattern and map the SSBs.

    `slot_count` spans an integer number of radio frames. `uplink_amplitudes` is [uplink slots, PRBs].
    """
    grid = ResourceGrid.from_dimensions(cell.spacing_khz, cell.prb_count, slot_count)
    for allocation in allocations:
        allocation.map_to_grid(grid, cell)

    slot_types = np.resize(list(cell.slot_pattern), slot_count)
    grid.map_known_symbols(np.s_[slot_types == "S", cell.special_slot_symbol_count :], 0)
    grid.map_known_symbols(np.s_[slot_types == "U", :], 0)
    if uplink_amplitudes is not None:
        grid.map_uplink(find_uplink_slots(cell.slot_pattern, slot_count), uplink_amplitudes)
    if cell.ssb:
        _map_ssb_bursts(grid, cell, cell.ssb)
    return grid


def build_ssb(pci: int, ssb_index: int) -> tuple[Samples, Amplitudes]:
    """Return the PSS, SSS and DM-RS, and the PBCH amplitudes, of one SSB as [4, 240] (clause 7.4.3.1)."""
    pbch_mask = np.zeros((4, SSB_SUBCARRIER_COUNT), bool)
    pbch_mask[[1, 3]] = pbch_mask[2, :48] = pbch_mask[2, 192:] = True
    dmrs_mask = pbch_mask & (np.arange(SSB_SUBCARRIER_COUNT) % 4 == pci % 4)
    dmrs_seed = 2048 * (ssb_index + 1) * (pci // 4 + 1) + 64 * (ssb_index + 1) + pci % 4
    known_symbols = np.zeros(pbch_mask.shape, np.complex64)
    known_symbols[dmrs_mask] = generate_gold_qpsk(dmrs_seed, 144)
    known_symbols[0, 56:183], known_symbols[2, 56:183] = generate_nr_pss(pci), generate_nr_sss(pci)
    return known_symbols, (pbch_mask & ~dmrs_mask).astype(np.float32)


def _map_ssb_bursts(grid: ResourceGrid, cell: NrCell, ssb: SsbBurst) -> None:
    subcarriers = np.s_[ssb.first_subcarrier : ssb.first_subcarrier + SSB_SUBCARRIER_COUNT]
    for ssb_index, gain_db in enumerate(ssb.beams_db):
        if gain_db is None:
            continue
        slot, symbol = divmod(SSB_START_SYMBOLS[ssb.case][ssb_index], SYMBOLS_PER_SLOT)
        slots = np.s_[ssb.start_ms * cell.slots_per_ms + slot :: ssb.period_ms * cell.slots_per_ms]
        known_symbols, pbch_amplitudes = build_ssb(cell.pci, ssb_index)
        index = np.s_[slots, symbol : symbol + 4, subcarriers]
        grid.known_symbols[index] = known_symbols * db_to_amplitude(gain_db)
        grid.data_amplitudes[index] = pbch_amplitudes * db_to_amplitude(gain_db)
