"""Random PDCCH, SIB1 and uplink allocations for an LTE cell."""

import numpy as np
from gnuradio.specsense.phy.baseband import db_to_amplitude
from gnuradio.specsense.phy.lte_downlink import REGS_PER_PRB, LteCell, LteSchedule, build_lte_grid
from gnuradio.specsense.phy.resource_grid import Amplitudes, ResourceGrid
from numpy.random import Generator
from numpy.typing import NDArray

from .distributions import draw_integer
from .traffic_model import draw_uplink_traffic


def draw_lte_grid(
    rng: Generator,
    cell: LteCell,
    prb_amplitudes: Amplitudes,
    pdsch_gain_db: float = 0.0,
    uplink_gain_db: float | None = None,
) -> ResourceGrid:
    """`prb_amplitudes` is [subframes, PRBs] over complete radio frames. Gains are relative to the CRS."""
    pdcch_reg_mask = _draw_pdcch_reg_mask(rng, cell, prb_amplitudes)
    sib1_prb_count = draw_integer(rng, 3, min(8, cell.prb_count))
    sib1_start = draw_integer(rng, 0, cell.prb_count - sib1_prb_count)
    schedule = LteSchedule(
        prb_amplitudes * db_to_amplitude(pdsch_gain_db),
        pdcch_reg_mask,
        range(sib1_start, sib1_start + sib1_prb_count),
        draw_uplink_traffic(rng, cell.subframe_pattern, len(prb_amplitudes), cell.prb_count, uplink_gain_db),
    )
    return build_lte_grid(cell, schedule)


def _draw_pdcch_reg_mask(rng: Generator, cell: LteCell, prb_amplitudes: Amplitudes) -> NDArray[np.bool_]:
    """A subframe with traffic uses 72 random REGs on average, plus a fraction proportional to its load."""
    symbol_count, reg_count = cell.control_symbol_count, REGS_PER_PRB * cell.prb_count
    load = (prb_amplitudes > 0).mean(axis=1)
    probability = np.minimum(1, (load > 0) * 72 / (reg_count * symbol_count) + load * rng.uniform(0.2, 1.2))
    return rng.random((len(prb_amplitudes), symbol_count, reg_count)) < probability[:, None, None]
