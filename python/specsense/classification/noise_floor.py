"""Follows each column's noise across frames, so that a burst longer than a frame is not the floor."""

import numpy as np
from numpy.typing import NDArray

from .._core import FRONT_END, Frame
from ..geometry import STFT_FRAMES_PER_ROW
from ..noise import WIDEBAND_COLUMN_COUNT, count_looks, estimate_column_noise
from .config import BurstDetectionConfig

_MIN_POWER = 10 ** (FRONT_END["lowest_db"] / 10)


class NoiseFloorTracker:
    """Estimates the floor from each frame, and limits its rise under a burst that is longer than a frame."""

    def __init__(self, config: BurstDetectionConfig) -> None:
        self._config = config
        self._previous_floor: NDArray | None = None

    def update_floor(self, frame: Frame) -> NDArray[np.float32]:
        """Return the linear noise power of each column, relative to `frame.floor_dbfs`."""
        config = self._config
        scale, is_wideband = 10 ** (frame.floor_dbfs / 10), frame.columns >= WIDEBAND_COLUMN_COUNT
        noise_power = estimate_column_noise(
            frame.power, count_looks(frame) * STFT_FRAMES_PER_ROW, is_wideband
        )
        floor = np.maximum(noise_power, _MIN_POWER) * scale
        if self._previous_floor is not None:
            rise = floor / self._previous_floor
            is_uniform = rise.max() < config.max_floor_step_ratio * rise.min()
            is_gain_observable = is_wideband or is_uniform
            gain = max(np.sort(rise)[len(rise) // 4], 1) if is_gain_observable else 1
            limited_floor = self._previous_floor * gain * config.floor_slew_ratio
            floor = np.where(rise > config.max_floor_step_ratio * gain, limited_floor, floor)
        if noise_power.max() > _MIN_POWER:  # zero-valued samples give no noise estimate
            self._previous_floor = floor
        return (floor / scale).astype(np.float32)
