"""Random PDCCH, SIB1, TRS and uplink allocations for an NR cell."""

from dataclasses import dataclass

import numpy as np
from gnuradio.specsense.phy.baseband import db_to_amplitude
from gnuradio.specsense.phy.nr_downlink import (
    Allocation,
    CsiRs,
    NrCell,
    Pdcch,
    Pdsch,
    SsbBurst,
    build_nr_grid,
)
from gnuradio.specsense.phy.resource_grid import Amplitudes, ResourceGrid
from numpy.random import Generator

from .distributions import draw_bernoulli, draw_choice, draw_integer
from .traffic_model import draw_uplink_traffic


@dataclass(frozen=True)
class NrSchedulerConfig:
    # CCE-to-REG mapping in slots with traffic: "localized" or "interleaved".
    # "continuous" transmits an interleaved PDCCH in every slot, and "none" transmits no PDCCH.
    pdcch_mode: str = "localized"
    pdsch_symbols: range = range(2, 14)
    pdsch_gain_db: float = 0.0
    sib1_period_ms: int | None = None
    trs_period_ms: int | None = None
    uplink_gain_db: float | None = None


_DEFAULT_CONFIG = NrSchedulerConfig()


def draw_nr_grid(
    rng: Generator, cell: NrCell, prb_amplitudes: Amplitudes, config: NrSchedulerConfig = _DEFAULT_CONFIG
) -> ResourceGrid:
    """`prb_amplitudes` is [slots, PRBs] over complete radio frames."""
    slot_count = len(prb_amplitudes)
    has_downlink = np.resize(list(cell.slot_pattern), slot_count) != "U"
    amplitudes = prb_amplitudes * np.float32(db_to_amplitude(config.pdsch_gain_db)) * has_downlink[:, None]

    allocations: list[Allocation] = [Pdsch(amplitudes, config.pdsch_symbols)]
    if config.pdcch_mode != "none":
        allocations.append(_draw_pdcch(rng, cell, amplitudes, config.pdcch_mode))
    if cell.ssb and config.sib1_period_ms:
        allocations += _draw_sib1(rng, cell, cell.ssb, slot_count, config.sib1_period_ms * cell.slots_per_ms)
    if config.trs_period_ms:
        allocations += _draw_csi_rs(rng, cell, slot_count, config.trs_period_ms * cell.slots_per_ms)
    uplink = draw_uplink_traffic(rng, cell.slot_pattern, slot_count, cell.prb_count, config.uplink_gain_db)
    return build_nr_grid(cell, slot_count, allocations, uplink)


def _draw_pdcch(rng: Generator, cell: NrCell, pdsch_amplitudes: Amplitudes, mode: str) -> Pdcch:
    """Draw one PDCCH candidate per slot in a CORESET of 6-PRB groups (TS 38.211 clause 7.3.2.2)."""
    is_continuous = mode == "continuous"
    slots = np.flatnonzero(pdsch_amplitudes.any(axis=1) | is_continuous)
    prbs_per_cce = 6 // cell.control_symbol_count
    cce_count = cell.prb_count // 6 * cell.control_symbol_count
    aggregation_level = draw_choice(rng, [level for level in (1, 2, 4, 8) if level <= cce_count])
    bundles = np.arange(cce_count)
    if mode != "localized":
        bundles = (np.concatenate([bundles[::2], bundles[1::2]]).argsort() + cell.pci) % cce_count
    amplitudes = np.zeros((len(slots), cell.prb_count), np.float32)
    for row, slot in zip(amplitudes, slots, strict=True):
        first_cce = aggregation_level * draw_integer(rng, 0, cce_count // aggregation_level - 1)
        amplitude = 1 if is_continuous else pdsch_amplitudes[slot].max()
        for bundle in bundles[first_cce : first_cce + aggregation_level]:
            row[bundle * prbs_per_cce : (bundle + 1) * prbs_per_cce] = amplitude
    return Pdcch(slots, amplitudes)


def _draw_sib1(
    rng: Generator, cell: NrCell, ssb: SsbBurst, slot_count: int, period_slots: int
) -> list[Allocation]:
    """Draw a PDCCH and PDSCH per beam in CORESET 0, which overlaps the SSB (TS 38.213 clause 13)."""
    coreset_sizes = (24, 24, 48, 48, 96 if cell.spacing_khz == 15 else 48)
    coreset_size = min(cell.prb_count, draw_choice(rng, coreset_sizes))
    ssb_offset = draw_integer(rng, 0, coreset_size - 20)
    first_prb = int(np.clip(ssb.first_subcarrier // 12 - ssb_offset, 0, cell.prb_count - coreset_size))
    pdcch_mask = np.zeros(cell.prb_count, np.float32)
    is_bundle_used = rng.random(coreset_size) < draw_choice(rng, (0.5, 1.0))
    pdcch_mask[first_prb : first_prb + coreset_size] = np.repeat(is_bundle_used, 6)[:coreset_size]
    pdsch_mask = np.zeros(cell.prb_count, np.float32)
    pdsch_size = coreset_size if draw_bernoulli(rng, 0.4) else draw_integer(rng, 3, coreset_size)
    pdsch_mask[first_prb : first_prb + pdsch_size] = 1

    start_ms = ssb.start_ms + draw_choice(rng, (0, 0, 2, 5, 7, 10, 10))
    first_slot = start_ms * cell.slots_per_ms + draw_integer(rng, 0, 1)
    gain_db = rng.uniform(-6, 2)
    allocations: list[Allocation] = []
    pdsch_amplitudes = np.zeros((slot_count, cell.prb_count), np.float32)
    for beam_index, beam_gain_db in enumerate(ssb.beams_db):
        if beam_gain_db is not None:
            slots = np.arange((first_slot + beam_index) % period_slots, slot_count, period_slots)
            amplitude = db_to_amplitude(beam_gain_db + gain_db)
            pdsch_amplitudes[slots] = pdsch_mask * amplitude
            allocations.append(Pdcch(slots, np.tile(pdcch_mask * amplitude, (len(slots), 1))))
    return [*allocations, Pdsch(pdsch_amplitudes, range(2, draw_choice(rng, (6, 7, 12, 14, 14))))]


def _draw_csi_rs(rng: Generator, cell: NrCell, slot_count: int, period_slots: int) -> list[CsiRs]:
    """Draw a TRS in two symbols of one or two slots, and optionally a CSI-RS of density 1 to 3."""
    prb_count = cell.prb_count if draw_bernoulli(rng, 0.7) else min(52, cell.prb_count)
    first_prb = draw_integer(rng, 0, cell.prb_count - prb_count)
    first_slot, first_symbol = draw_integer(rng, 0, period_slots - 2), draw_integer(rng, 4, 6)
    subcarrier_offset = draw_integer(rng, 0, 3)
    amplitude = db_to_amplitude(rng.uniform(-8, 3))
    positions = [
        (first_slot + slot_offset, first_symbol + symbol_offset, 4)
        for slot_offset in range(draw_integer(rng, 1, 2))
        for symbol_offset in (0, 4)
    ]
    if draw_bernoulli(rng, 0.5):
        positions.append(
            (draw_integer(rng, 0, period_slots - 1), draw_integer(rng, 4, 13), draw_choice(rng, (4, 6, 12)))
        )
    if not draw_bernoulli(rng, 0.85):
        positions = positions[:1]
    prbs = range(first_prb, first_prb + prb_count)
    return [
        CsiRs(np.arange(slot, slot_count, period_slots), symbol, prbs, subcarrier_offset, step, amplitude)
        for slot, symbol, step in positions
    ]
