"""Measures a carrier's power, SNR and duty cycle in one frame."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import FRONT_END, Frame
from ..geometry import BINS_PER_COLUMN, STFT_FRAMES_PER_ROW
from .background import Background
from .cfar import from_db

# Standard deviation and bias of the logarithm of noise power in one pixel of the image.
_PIXEL_STD_DB, _PIXEL_BIAS_DB = 1.65, 0.3
_ROW_RELATIVE_STD = (STFT_FRAMES_PER_ROW * BINS_PER_COLUMN) ** -0.5
_NORMAL_90TH_PERCENTILE = 1.28


@dataclass(frozen=True)
class LevelConfig:
    min_snr_db: float = -20
    reference_column_count: int = 8  # noise-only columns on each side of the carrier
    roll_off_fraction: float = 0.06  # of the capture bandwidth at each end, which is no noise reference
    dc_half_width_columns: int = 2
    min_idle_contrast_db: float = 3  # of the strongest symbols over the idle periods, for those to be noise
    max_idle_spread_db: float = 0.6  # between their 5th and 15th percentile, besides the statistical spread
    min_active_ratio: float = 1.1  # of a row's power to the noise, before the statistical margin
    active_margin_std: float = 4


class Levels(NamedTuple):
    power_dbfs: float
    snr_db: float | None
    duty: float


class CarrierMeter:
    """`is_noise` marks the columns without a signal, and `is_excluded` those of interferers."""

    def __init__(
        self,
        frame: Frame,
        background: Background,
        is_noise: NDArray[np.bool_],
        is_excluded: NDArray[np.bool_],
        config: LevelConfig,
    ) -> None:
        self._frame, self._background, self._config = frame, background, config
        margin = round(config.roll_off_fraction * frame.columns)
        self._noise_columns = np.flatnonzero(is_noise[margin : frame.columns - margin]) + margin
        self._noise_levels = background.mean_columns[self._noise_columns].tolist()
        self._is_excluded = is_excluded.copy()
        center, half_width = frame.columns // 2, config.dc_half_width_columns
        self._dc_columns = slice(center - half_width, center + half_width)

    def _select_weights(self, columns: slice) -> NDArray[np.float32]:
        """Return averaging weights that leave out interferers, and the DC spike if the carrier spans it."""
        is_used = ~self._is_excluded
        if columns.start < self._dc_columns.start and columns.stop > self._dc_columns.stop:
            is_used[self._dc_columns] = False
        weights = (
            is_used[columns].astype(np.float32)
            if is_used[columns].any()
            else np.ones(columns.stop - columns.start, np.float32)
        )
        return weights / weights.sum()

    def _estimate_idle_level(self, columns: slice, weights: NDArray) -> tuple[float, bool]:
        """Return the power per column in the quietest symbols, and whether those look like pure noise."""
        levels_db = np.einsum("tc,c->t", self._frame.image[:, columns], weights)
        if (has_samples := levels_db > FRONT_END["lowest_db"] + 0.01).any():
            levels_db = levels_db[has_samples]
        levels_db.sort()
        count, std_db = len(levels_db), _PIXEL_STD_DB / math.sqrt(np.count_nonzero(weights))
        decile_db = float(levels_db[count // 10])
        is_flat = (
            levels_db[count * 15 // 100] - levels_db[count // 20] < self._config.max_idle_spread_db + std_db
        )
        has_contrast = levels_db[-1 - count // 100] - decile_db > self._config.min_idle_contrast_db
        return from_db(decile_db + _PIXEL_BIAS_DB + _NORMAL_90TH_PERCENTILE * std_db), bool(
            is_flat and has_contrast
        )

    def _estimate_noise(self, columns: slice, weights: NDArray) -> float | None:
        """Return the noise per column, or None if neither adjacent columns nor idle periods show it."""
        idle, is_idle_noise = self._estimate_idle_level(columns, weights)
        index, count = (
            int(np.searchsorted(self._noise_columns, columns.start)),
            self._config.reference_column_count,
        )
        sides = self._noise_levels[max(index - count, 0) : index], self._noise_levels[index : index + count]
        # The higher side is used, because the other may lie in the filter's roll-off.
        adjacent = max((sorted(side)[len(side) // 2] for side in sides if len(side) > 1), default=None)
        # A centered carrier may fill the passband, and then its sides are in the stopband.
        is_centered = (
            abs(columns.start + columns.stop - self._frame.columns) < (columns.stop - columns.start) / 4
        )
        if is_idle_noise and (adjacent is None or is_centered):
            return idle
        return adjacent and min(idle, adjacent)

    def measure_levels(self, columns: slice) -> Levels:
        config, width, weights = self._config, columns.stop - columns.start, self._select_weights(columns)
        noise = self._estimate_noise(columns, weights)
        row_power = np.einsum("rc,c->r", self._frame.power[:, columns], weights)[
            self._background.is_valid_row
        ]
        margin = config.active_margin_std * _ROW_RELATIVE_STD / math.sqrt(width)
        is_active = row_power > (noise or 0) * (config.min_active_ratio + margin)
        active = row_power[is_active] if is_active.any() else row_power
        power = max(float(active.mean()), 1e-9)
        snr_db = noise and round(10 * math.log10(max(power / noise - 1, from_db(config.min_snr_db))), 1)
        return Levels(
            round(self._frame.floor_dbfs + 10 * math.log10(power * width), 1),
            snr_db,
            round(len(active) / len(row_power), 3),
        )
