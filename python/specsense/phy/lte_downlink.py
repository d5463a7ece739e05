"""LTE downlink resource mapping with the normal cyclic prefix (TS 36.211 clause 6)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .resource_grid import (
    SYMBOLS_PER_SLOT,
    Amplitudes,
    ResourceGrid,
    expand_to_subcarriers,
    find_uplink_slots,
)
from .sequences import generate_gold_qpsk, generate_lte_pss, generate_lte_sss

# Downlink, special and uplink subframes of each uplink-downlink configuration (table 4.2-2).
LTE_TDD_PATTERNS = (
    "DSUUUDSUUU", "DSUUDDSUUD", "DSUDDDSUDD", "DSUUUDDDDD", "DSUUDDDDDD", "DSUDDDDDDD", "DSUUUDSUUD",
)  # fmt: skip
LTE_FDD_PATTERN = "D" * 10
REGS_PER_PRB = 3  # resource element groups of 4 subcarriers

_MAX_PRB_COUNT = 110
# For each antenna port: CRS symbol index in the subframe -> subcarrier offset (clause 6.10.1.2).
_CRS_OFFSETS = (
    {0: 0, 4: 3, 7: 0, 11: 3},
    {0: 3, 4: 0, 7: 3, 11: 0},
    {1: 0, 8: 3},
    {1: 3, 8: 0},
)


@dataclass(frozen=True)
class LteCell:
    prb_count: int
    pci: int
    port_count: int = 1
    subframe_pattern: str = LTE_FDD_PATTERN
    dwpts_symbol_count: int = 10  # downlink symbols in a special subframe
    mbsfn_subframes: tuple[int, ...] = ()  # only their control region is transmitted
    cfi: int = 1  # control format indicator

    @property
    def is_tdd(self) -> bool:
        return self.subframe_pattern != LTE_FDD_PATTERN

    @property
    def control_symbol_count(self) -> int:
        """The length of the control region (table 6.7-1)."""
        return self.cfi + (self.prb_count <= 10)


@dataclass(frozen=True)
class LteSchedule:
    """The allocations of an integer number of radio frames. Amplitudes are relative to the CRS."""

    pdsch_amplitudes: Amplitudes  # [subframes, PRBs]
    pdcch_reg_mask: NDArray[np.bool_]  # [subframes, control symbols, REGs]
    sib1_prbs: range
    uplink_amplitudes: Amplitudes | None = None  # [uplink subframes, PRBs]


def build_lte_grid(cell: LteCell, schedule: LteSchedule) -> ResourceGrid:
    subframe_count = len(schedule.pdsch_amplitudes)
    grid = ResourceGrid.from_dimensions(15, cell.prb_count, subframe_count, skips_dc=True)
    _map_pdsch(grid, schedule)
    _map_control_region(grid, cell, schedule.pdcch_reg_mask)
    _map_pbch(grid, cell)
    _map_crs(grid, cell)
    _map_sync_signals(grid, cell)

    for subframe, subframe_type in enumerate(cell.subframe_pattern):
        downlink_symbol_count = 2 if subframe in cell.mbsfn_subframes else SYMBOLS_PER_SLOT
        first_blank_symbol = {"D": downlink_symbol_count, "S": cell.dwpts_symbol_count, "U": 0}[subframe_type]
        grid.map_known_symbols(np.s_[subframe::10, first_blank_symbol:], 0)
    if schedule.uplink_amplitudes is not None:
        grid.map_uplink(find_uplink_slots(cell.subframe_pattern, subframe_count), schedule.uplink_amplitudes)
    return grid


def _map_pdsch(grid: ResourceGrid, schedule: LteSchedule) -> None:
    """Map user data, and SIB1 in subframe 5 of every second radio frame."""
    grid.data_amplitudes[:] = expand_to_subcarriers(schedule.pdsch_amplitudes)[:, None]
    grid.data_amplitudes[5::20, :, 12 * schedule.sib1_prbs.start : 12 * schedule.sib1_prbs.stop] = 1


def _map_control_region(grid: ResourceGrid, cell: LteCell, pdcch_reg_mask: NDArray[np.bool_]) -> None:
    """Map the PDCCH, and the four REGs of the PCFICH (clause 6.7.4)."""
    grid.data_amplitudes[:, : cell.control_symbol_count] = np.repeat(pdcch_reg_mask, 4, axis=-1)
    for reg_index in range(4):
        first_subcarrier = 6 * ((cell.pci + reg_index * cell.prb_count // 2) % (2 * cell.prb_count))
        grid.data_amplitudes[:, 0, first_subcarrier : first_subcarrier + 6] = 1


def _map_pbch(grid: ResourceGrid, cell: LteCell) -> None:
    """Map the PBCH, which omits the CRS positions of all four antenna ports (clause 6.6.4)."""
    start, stop = 6 * cell.prb_count - 36, 6 * cell.prb_count + 36
    grid.data_amplitudes[::10, 7:11, start:stop] = 1
    grid.data_amplitudes[::10, 7:9, start + cell.pci % 3 : stop : 3] = 0


def _map_crs(grid: ResourceGrid, cell: LteCell) -> None:
    """Map the cell-specific reference signals (clause 6.10.1)."""
    subframes = np.arange(grid.slot_count) % 10
    second_antenna_mask = np.tile(np.arange(12 * cell.prb_count) % 2 == 1, (SYMBOLS_PER_SLOT, 1))
    for port, offsets in enumerate(_CRS_OFFSETS[: cell.port_count]):
        for symbol, offset in offsets.items():
            slots = 2 * np.arange(10) + symbol // 7
            seeds = 1024 * (7 * (slots + 1) + symbol % 7 + 1) * (2 * cell.pci + 1) + 2 * cell.pci + 1
            pilots = generate_gold_qpsk(seeds, _MAX_PRB_COUNT + cell.prb_count)[:, -2 * cell.prb_count :]
            subcarriers = np.s_[(offset + cell.pci) % 6 :: 6]
            grid.map_known_symbols(np.s_[:, symbol, subcarriers], pilots[subframes])
            second_antenna_mask[symbol, subcarriers] = port % 2
    grid.second_antenna_mask = second_antenna_mask if cell.port_count > 1 else None


def _map_sync_signals(grid: ResourceGrid, cell: LteCell) -> None:
    """Map the PSS and SSS with 5 guard subcarriers on each side (clauses 6.11.1.2 and 6.11.2.2)."""
    subcarriers = np.s_[6 * cell.prb_count - 36 : 6 * cell.prb_count + 36]
    sss_symbol, pss_symbol = (13, 2) if cell.is_tdd else (5, 6)
    for subframe in (0, 5):
        sss, pss = generate_lte_sss(cell.pci, subframe), generate_lte_pss(cell.pci)
        grid.map_known_symbols(np.s_[subframe::10, sss_symbol, subcarriers], np.pad(sss, 5))
        grid.map_known_symbols(np.s_[subframe + cell.is_tdd :: 10, pss_symbol, subcarriers], np.pad(pss, 5))
    if grid.second_antenna_mask is not None:
        grid.second_antenna_mask[[sss_symbol, pss_symbol], subcarriers] = False
