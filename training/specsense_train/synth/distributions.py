"""Sampling from the probability distributions of scene parameters.

The number and order of draws define the seeded data sets: changing either changes the test splits.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np
from gnuradio.specsense.phy.baseband import Samples, compute_phasors
from numpy.random import Generator

T = TypeVar("T")


def draw_bernoulli(rng: Generator, probability: float) -> bool:
    return bool(rng.random() < probability)


def draw_choice(rng: Generator, options: Iterable[T]) -> T:
    option_list = list(options)
    return option_list[rng.integers(len(option_list))]


def draw_weighted_choice(rng: Generator, weights: Mapping[T, float]) -> T:
    cumulative_weights = np.cumsum(list(weights.values()))
    index = np.searchsorted(cumulative_weights, rng.random() * cumulative_weights[-1], side="right")
    return list(weights)[index]


def draw_integer(rng: Generator, low: int, high: int) -> int:
    """Draw uniformly from `low` to `high`, inclusive."""
    return int(rng.integers(low, high + 1))


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_complex_gaussian(rng: Generator, *shape: int) -> Samples:
    """Draw unit-power noise with the Box-Muller transform, which is faster than `standard_normal`."""
    power_quantiles, phase_cycles = rng.random((2, *shape), np.float32)
    noise = compute_phasors(phase_cycles)
    noise *= np.sqrt(-np.log(1 - power_quantiles))
    return noise
