"""LTE and NR carriers with random bandwidths, cell configurations, loads and co-channel cells."""

from dataclasses import replace

import numpy as np
from gnuradio.specsense.phy.bandwidths import LTE_PRB_COUNTS, NR_PRB_COUNTS
from gnuradio.specsense.phy.lte_downlink import LTE_FDD_PATTERN, LTE_TDD_PATTERNS, LteCell
from gnuradio.specsense.phy.nr_downlink import (
    NR_FDD_PATTERN,
    NR_TDD_PATTERNS,
    SSB_SUBCARRIER_COUNT,
    NrCell,
    SsbBurst,
)
from gnuradio.specsense.phy.sequences import LTE_PCI_COUNT, NR_PCI_COUNT
from numpy.random import Generator

from .carriers import CarrierSpec, CellSignal, ReceptionConfig, modulate_carrier
from .channels import draw_channel
from .distributions import draw_bernoulli, draw_choice, draw_integer, draw_log_uniform, draw_weighted_choice
from .emission import Emission
from .lte_scheduler import draw_lte_grid
from .nr_scheduler import NrSchedulerConfig, draw_nr_grid
from .propagation import LinkConfig
from .traffic_model import draw_traffic


def draw_carrier_spec(rng: Generator, label: str, max_channel_mhz: float) -> CarrierSpec:
    """Draw a channel bandwidth up to `max_channel_mhz`, or the narrowest one if all exceed it."""
    spacing_khz = 15 if label == "LTE" or draw_bernoulli(rng, 0.4) or max_channel_mhz < 10 else 30
    prb_counts = LTE_PRB_COUNTS if label == "LTE" else NR_PRB_COUNTS[spacing_khz]
    priors = {1.4: 0.5, 3: 0.5, 5: 2 if spacing_khz == 15 else 0.1, 10: 4, 15: 2, 20: 4, 40: 2, 100: 2}
    limit_mhz = max(max_channel_mhz, min(prb_counts))
    weights = {mhz: priors.get(mhz, 0.5) for mhz in prb_counts if mhz <= limit_mhz}
    return CarrierSpec(label, draw_weighted_choice(rng, weights), spacing_khz)


def _get_grid_duration_ms(reception: ReceptionConfig) -> int:
    return 20 if reception.duration_ms <= 20 else 40


def _draw_link(rng: Generator, reception: ReceptionConfig, slots_per_ms: int) -> LinkConfig:
    bits_per_symbol = draw_choice(rng, (2, 2, 4, 6, 8))
    if reception.is_test_waveform:
        payload_period_slots = draw_weighted_choice(rng, {None: 3, 1: 1, 10 * slots_per_ms: 2})
        return LinkConfig(None, 0, bits_per_symbol, payload_period_slots)
    channel = draw_channel(rng) if draw_bernoulli(rng, 0.92) else None
    return LinkConfig(channel, reception.clock_ppm, bits_per_symbol)


def _draw_cell_gains_db(
    rng: Generator, reception: ReceptionConfig, neighbor_probability: float
) -> list[float]:
    """Return 0 dB for the strongest cell and, with `neighbor_probability`, 1 or 2 co-channel cell gains."""
    has_neighbors = not reception.is_test_waveform and draw_bernoulli(rng, neighbor_probability)
    return [0.0, *rng.uniform(-12, -1, draw_integer(rng, 1, 2) if has_neighbors else 0)]


def _draw_load(rng: Generator, reception: ReceptionConfig, idle_weight: float) -> float:
    if reception.is_test_waveform and draw_bernoulli(rng, 0.65):
        return 1.0
    return draw_weighted_choice(
        rng, {0.0: idle_weight, draw_log_uniform(rng, 0.01, 0.4): 0.5, rng.uniform(0.4, 1): 0.15, 1.0: 0.1}
    )


def _draw_lte_cell(rng: Generator, spec: CarrierSpec, reception: ReceptionConfig) -> LteCell:
    is_tdd = draw_bernoulli(rng, 0.3) or spec.requires_tdd
    pattern = draw_choice(rng, LTE_TDD_PATTERNS + 2 * LTE_TDD_PATTERNS[1:3]) if is_tdd else LTE_FDD_PATTERN
    mbsfn_subframes = tuple(rng.choice([1, 2, 3, 6, 7, 8], draw_integer(rng, 1, 6), replace=False))
    return LteCell(
        spec.prb_count,
        pci=draw_integer(rng, 0, LTE_PCI_COUNT - 1),
        port_count=draw_weighted_choice(rng, {1: 6 if reception.is_test_waveform else 2, 2: 6, 4: 2}),
        subframe_pattern=pattern,
        dwpts_symbol_count=draw_choice(rng, (3, 9, 10, 10, 11, 12)),
        mbsfn_subframes=mbsfn_subframes if not is_tdd and draw_bernoulli(rng, 0.08) else (),
        cfi=draw_integer(rng, 1, 3),
    )


def generate_lte_carrier(rng: Generator, spec: CarrierSpec, reception: ReceptionConfig) -> list[Emission]:
    is_test_waveform = reception.is_test_waveform
    cell = strongest_cell = _draw_lte_cell(rng, spec, reception)
    pdsch_gain_db = 0 if is_test_waveform else draw_choice(rng, (0, 0, -3, -3, -6, 3))
    uplink_gain_db = rng.uniform(-5, 40) if draw_bernoulli(rng, 0.4) and not is_test_waveform else None
    cells: list[CellSignal] = []
    for gain_db in _draw_cell_gains_db(rng, reception, 0.35):
        if cells:
            cell, uplink_gain_db = replace(cell, pci=draw_integer(rng, 0, LTE_PCI_COUNT - 1)), None
        load = min(_draw_load(rng, reception, idle_weight=0.15), spec.max_load)
        amplitudes = draw_traffic(rng, _get_grid_duration_ms(reception), spec.prb_count, load)
        if is_test_waveform and draw_bernoulli(rng, 0.3):
            amplitudes[5::10] = 0  # reference measurement channels have no user data in subframe 5
        grid = draw_lte_grid(rng, cell, amplitudes, pdsch_gain_db, uplink_gain_db)
        cells.append((grid, _draw_link(rng, reception, 1), gain_db))
    emissions = modulate_carrier(rng, spec, cells, reception, cell.is_tdd or draw_bernoulli(rng, 0.5))
    for emission in emissions:
        emission.metadata |= {"pci": strongest_cell.pci, "duplex": "TDD" if cell.is_tdd else "FDD"}
    return emissions


def _draw_ssb_burst(rng: Generator, spec: CarrierSpec, reception: ReceptionConfig) -> SsbBurst | None:
    max_start = 12 * spec.prb_count - SSB_SUBCARRIER_COUNT
    if max_start < 0 or (reception.is_test_waveform and draw_bernoulli(rng, 0.25)):
        return None
    # Receivers are often tuned to the SSB, so half of the draws center it in the capture bandwidth.
    if draw_bernoulli(rng, 0.5):
        centered_start = max_start / 2 + (reception.low_khz + reception.high_khz) / 2 / spec.spacing_khz
        first_subcarrier = int(np.clip(centered_start, 0, max_start))
    else:
        first_subcarrier = draw_integer(rng, 0, max_start)
    beam_count = draw_weighted_choice(rng, {1: 5, 2: 1, 4: 2, 8: 2})
    spread_db = 0 if reception.is_test_waveform else rng.uniform(0, 20)
    gains_db = -rng.uniform(0, spread_db, beam_count)
    beams_db = [None if draw_bernoulli(rng, 0.15) else float(gain_db) for gain_db in gains_db]
    beams_db[rng.integers(beam_count)] = 0.0
    period_ms = draw_weighted_choice(rng, {5: 1, 10: 2, 20: 12, 40: 0.7, 80: 0.2, 160: 0.1})
    case = "A" if spec.spacing_khz == 15 else draw_choice(rng, "BCC")
    start_ms = 5 * draw_integer(rng, 0, min(period_ms, 20) // 5 - 1)
    return SsbBurst(case, first_subcarrier, period_ms, start_ms, tuple(beams_db))


def _draw_nr_cell(
    rng: Generator, spec: CarrierSpec, reception: ReceptionConfig
) -> tuple[NrCell, NrSchedulerConfig]:
    is_test_waveform = reception.is_test_waveform
    control_symbol_count = draw_integer(rng, 1, 3)
    pci = draw_integer(rng, 0, NR_PCI_COUNT - 1)
    ssb = _draw_ssb_burst(rng, spec, reception)
    tdd_probability = (0.8 if spec.spacing_khz == 30 else 0.15) / (3 if is_test_waveform else 1)
    is_tdd = draw_bernoulli(rng, tdd_probability) or spec.requires_tdd
    pattern = draw_choice(rng, NR_TDD_PATTERNS) if is_tdd else NR_FDD_PATTERN
    special_slot_symbol_count = draw_choice(rng, (6, 10))
    pdcch_mode = draw_choice(rng, ("localized", "interleaved", "none" if is_test_waveform else "interleaved"))
    first_pdsch_symbol = 0 if is_test_waveform and draw_bernoulli(rng, 0.4) else control_symbol_count
    pdsch_symbols = range(first_pdsch_symbol, draw_choice(rng, (14, 14, 14, 13, 12)))
    first_dmrs_symbol = max(control_symbol_count, draw_integer(rng, 2, 3))
    cell = NrCell(
        spec.spacing_khz,
        spec.prb_count,
        pci,
        ssb,
        pattern,
        special_slot_symbol_count,
        control_symbol_count,
        dmrs_symbols=(first_dmrs_symbol, *draw_choice(rng, ((), (11,), (7, 11), (5, 8, 11)))),
        has_data_in_dmrs_symbols=draw_bernoulli(rng, 0.35),
    )
    pdsch_gain_db, sib1_period_ms = 0.0, None
    if not is_test_waveform:
        pdsch_gain_db = draw_weighted_choice(rng, {rng.uniform(-3, 6): 2, rng.uniform(-20, -3): 1})
        sib1_period_ms = draw_weighted_choice(rng, {20: 6, 40: 2, 160: 1, None: 1})
    trs_period_ms = draw_weighted_choice(
        rng, {10: 1, 20: 3, 40: 2, 80: 1, None: 20 if is_test_waveform else 3}
    )
    uplink_gain_db = rng.uniform(-5, 35) if draw_bernoulli(rng, 0.25) and not is_test_waveform else None
    return cell, NrSchedulerConfig(
        pdcch_mode, pdsch_symbols, pdsch_gain_db, sib1_period_ms, trs_period_ms, uplink_gain_db
    )


def generate_nr_carrier(rng: Generator, spec: CarrierSpec, reception: ReceptionConfig) -> list[Emission]:
    cell, config = _draw_nr_cell(rng, spec, reception)
    strongest_pci, slot_count = cell.pci, _get_grid_duration_ms(reception) * cell.slots_per_ms
    cells: list[CellSignal] = []
    for gain_db in _draw_cell_gains_db(rng, reception, 0.15):
        if cells:
            cell = replace(cell, pci=draw_integer(rng, 0, NR_PCI_COUNT - 1))
            config = replace(config, uplink_gain_db=None)
        load = min(_draw_load(rng, reception, idle_weight=0.4 if cell.ssb else 0), spec.max_load)
        amplitudes = draw_traffic(rng, slot_count, spec.prb_count, load, spread_db=4)
        if reception.is_test_waveform and draw_bernoulli(rng, 0.3):
            amplitudes[:: 10 * cell.slots_per_ms] = 0  # fixed reference channels have no PDSCH in slot 0
        grid = draw_nr_grid(rng, cell, amplitudes, config)
        cells.append((grid, _draw_link(rng, reception, cell.slots_per_ms), gain_db))
    emissions = modulate_carrier(rng, spec, cells, reception, is_synchronized=True)
    for emission in emissions:
        emission.metadata |= {"pci": strongest_pci}
    return emissions


def generate_carrier(rng: Generator, spec: CarrierSpec, reception: ReceptionConfig) -> list[Emission]:
    generate = generate_lte_carrier if spec.label == "LTE" else generate_nr_carrier
    return generate(rng, spec, reception)
