"""Random PRB allocations for LTE and NR cells."""

import numpy as np
from gnuradio.specsense.phy.baseband import db_to_amplitude
from gnuradio.specsense.phy.resource_grid import Amplitudes, find_uplink_slots
from numpy.random import Generator

from .distributions import draw_bernoulli, draw_integer, draw_weighted_choice


def draw_traffic(
    rng: Generator, slot_count: int, prb_count: int, load: float, spread_db: float = 2
) -> Amplitudes:
    """Return amplitudes as [slots, PRBs] for 1 to 5 intermittently active UEs, within +-`spread_db`.

    `load` is 0 for an idle cell and 1 for a full grid.
    """
    if load >= 1:
        return np.ones((slot_count, prb_count), np.float32)
    amplitudes = np.zeros((slot_count, prb_count), np.float32)
    ue_count = draw_integer(rng, 1, 5) if load > 0 else 0
    for _ in range(ue_count):
        prb_fraction = draw_weighted_choice(
            rng, {1.0: 1 + 4 * load, rng.uniform(0.2, 0.9): 1, rng.uniform(0.02, 0.2): 2}
        )
        allocation_size = max(2, round(prb_fraction * prb_count))
        slots_per_grant = draw_weighted_choice(rng, {1: 3, 2: 1, 5: 1, 12: 1})
        is_granted = rng.random(slot_count) < load / prb_fraction / np.sqrt(ue_count)
        is_active = np.repeat(is_granted, slots_per_grant)[:slot_count]
        fixed_start = 0 if draw_bernoulli(rng, 0.3) else draw_integer(rng, 0, prb_count - allocation_size)
        is_hopping, is_distributed = draw_bernoulli(rng, 0.4), draw_bernoulli(rng, 0.15)
        amplitude = db_to_amplitude(rng.uniform(-spread_db, spread_db))
        for slot in np.flatnonzero(is_active):
            if is_distributed:
                amplitudes[slot, np.repeat(rng.random(prb_count) < prb_fraction, 4)[:prb_count]] = amplitude
            else:
                start = draw_integer(rng, 0, prb_count - allocation_size) if is_hopping else fixed_start
                amplitudes[slot, start : start + allocation_size] = amplitude
    return amplitudes


def draw_uplink_traffic(
    rng: Generator, pattern: str, slot_count: int, prb_count: int, max_gain_db: float | None
) -> Amplitudes | None:
    """Return amplitudes as [uplink slots, PRBs], at most `max_gain_db` above the downlink.

    Return None if `max_gain_db` is None or the TDD `pattern` has no uplink slots.
    """
    uplink_slots = find_uplink_slots(pattern, slot_count)
    if max_gain_db is None or not uplink_slots:
        return None
    amplitudes = draw_traffic(rng, len(uplink_slots), prb_count, rng.uniform(0.02, 0.4), spread_db=6)
    return amplitudes * db_to_amplitude(max_gain_db - 6)
