"""Augmentation of burst tables, which is about a thousand times faster than rendering a new scene."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gnuradio.specsense.classification.bursts import KEYING_LAGS, Bursts, compute_durations_s
from gnuradio.specsense.classification.config import HistoryConfig
from gnuradio.specsense.geometry import FRAME_S
from numpy.random import Generator
from numpy.typing import NDArray

from ..synth.distributions import draw_bernoulli, draw_choice, draw_integer, draw_log_uniform
from .tables import NO_EMITTER, BurstTable

_WINDOW_S = HistoryConfig().window_s


@dataclass(frozen=True)
class BurstAugmentationConfig:
    """Timing changes that preserve an emitter's label, and those that make it out-of-distribution (OOD)."""

    max_clock_ratio: float  # time scaling up to this ratio preserves the label
    min_ood_period_ratio: float
    min_ood_duration_ratio: float
    # A link's period is independent of its burst duration, and it shares a wide band with other emitters.
    is_link: bool
    label_preserving_probability: float = 0.7
    min_periodic_bursts: int = 8  # with fewer bursts, an OOD copy of a device also changes its modulation
    mix_probability: float = 0.25  # of adding a second table; links only
    frequency_crop_probability: float = 0.2  # links only

    def to_checkpoint_settings(self) -> dict[str, Any]:
        """Return the fields that checkpoints store, under their format version 1 keys."""
        return {
            "own_clock": self.max_clock_ratio,
            "other_period": self.min_ood_period_ratio,
            "other_length": self.min_ood_duration_ratio,
            "is_link": self.is_link,
        }


def _draw_ood_ratio(rng: Generator, min_ratio: float) -> float:
    """Draw log-uniformly, so that hard negatives near the decision boundary are the most frequent."""
    return (1 + draw_log_uniform(rng, min_ratio - 1, 1.5)) ** draw_choice(rng, (-1, 1))


def _scale_timing(
    bursts: Bursts,
    indices: NDArray,
    period_ratio: float,
    duration_ratio: float,
    jitter_s: NDArray | float = 0,
) -> None:
    durations_s, starts_s = compute_durations_s(bursts)[indices], bursts["start_s"][indices]
    bursts["start_s"][indices] = starts_s[0] + (starts_s - starts_s[0]) * period_ratio + jitter_s
    bursts["stop_s"][indices] = bursts["start_s"][indices] + durations_s * duration_ratio


def _randomize_keying(rng: Generator, bursts: Bursts, indices: NDArray) -> None:
    """Change the modulation features. Duration is not enough: it may depend on how long a button is held."""
    correlations = rng.uniform(-1, 1, (2, len(KEYING_LAGS)))
    correlations[:, 0] = 1
    bursts["keying"][indices] = (rng.uniform(0, 0.8, (2, 1)) * rng.random() ** 0.5 * correlations).ravel()


def _draw_retimed_table(
    rng: Generator, tables: list[BurstTable], config: BurstAugmentationConfig
) -> BurstTable:
    """Draw a table and change the timing of each emitter. An OOD emitter gets an empty name."""
    table = tables[rng.integers(len(tables))]
    bursts, names = table.bursts.copy(), table.names.copy()
    for emitter_index in range(len(names)):
        indices = np.flatnonzero(table.emitter_indices == emitter_index)
        if not len(indices):
            continue
        if draw_bernoulli(rng, config.label_preserving_probability):
            clock_ratio = config.max_clock_ratio ** rng.uniform(-1, 1)
            _scale_timing(bursts, indices, clock_ratio, clock_ratio)
            continue
        names[emitter_index], ratio = "", _draw_ood_ratio(rng, config.min_ood_duration_ratio)
        variant = draw_integer(rng, 0, 4) if config.is_link else 0
        if not config.is_link and len(indices) < config.min_periodic_bursts:
            _randomize_keying(rng, bursts, indices)
        if variant == 0:
            _scale_timing(bursts, indices, ratio, ratio)
        elif variant == 1:
            _scale_timing(bursts, indices, 1, ratio)
        elif variant == 2:
            jitter_s = rng.normal(0, draw_log_uniform(rng, 5e-4, 1e-2), len(indices))
            _scale_timing(bursts, indices, 1, 1, jitter_s)
        else:
            _scale_timing(bursts, indices, _draw_ood_ratio(rng, config.min_ood_period_ratio), 1)
    return replace(table, bursts=bursts, names=names)


def _merge_tables(first: BurstTable, second: BurstTable) -> BurstTable:
    is_unlabeled = second.emitter_indices == NO_EMITTER
    shifted_indices = np.where(is_unlabeled, NO_EMITTER, second.emitter_indices + len(first.names))
    return BurstTable(
        np.concatenate([first.bursts, second.bursts]),
        np.append(first.emitter_indices, shifted_indices),
        first.names + second.names,
        first.duration_s,
    )


def draw_augmented_crop(
    rng: Generator, tables: list[BurstTable], config: BurstAugmentationConfig
) -> BurstTable:
    """Return 1 to 5 frames around a random burst, optionally mixed with a second table or band-limited."""
    table = _draw_retimed_table(rng, tables, config)
    labeled = np.flatnonzero(table.emitter_indices != NO_EMITTER)
    burst = table.bursts[rng.choice(labeled) if len(labeled) else rng.integers(len(table.bursts))]
    if config.is_link and draw_bernoulli(rng, config.mix_probability):
        table = _merge_tables(table, _draw_retimed_table(rng, tables, config))
    if config.is_link and draw_bernoulli(rng, config.frequency_crop_probability):
        low_hz = burst["offset_hz"] - rng.random() * (width_hz := draw_log_uniform(rng, 5e6, 40e6))
        table = table.select_bursts(np.abs(table.bursts["offset_hz"] - low_hz - width_hz / 2) <= width_hz / 2)
    crop_s = FRAME_S * draw_choice(rng, (1, 2, 3, 4, 5, 5, 5))
    stop_s = rng.uniform(burst["start_s"], burst["stop_s"]) + rng.uniform(0, crop_s)
    if config.is_link:  # link scenes are no longer than the history window
        stop_s = np.clip(stop_s, crop_s, _WINDOW_S)
    # At run time a full history keeps the start of a long burst, even if that precedes the window.
    start_s = min(stop_s - crop_s, burst["start_s"]) if crop_s == _WINDOW_S else stop_s - crop_s
    return table.crop_interval(start_s, stop_s)
