"""Gain control that steps between frames. Hardware AGC steps within a frame, which resembles bursts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class GainControlConfig:
    initial_gain_db: int = 50
    min_gain_db: int = 0  # this range is valid at every frequency of the AD936x
    max_gain_db: int = 62
    high_peak_dbfs: float = -3.0  # one frame above this level decreases the gain
    target_peak_dbfs: float = -12.0
    low_peak_dbfs: float = -18.0
    hold_frame_count: int = 8  # consecutive frames below `low_peak_dbfs` before an increase, as bursts recur
    max_increase_db: float = 6.0


class GainControl:
    """The gain for one center frequency. `full_scale` is the ADC's peak magnitude in LSB."""

    def __init__(self, full_scale: int, config: GainControlConfig | None = None) -> None:
        self._full_scale, self._config = full_scale, config or GainControlConfig()
        self.gain_db = self._config.initial_gain_db
        self._low_peaks_dbfs: list[float] = []
        self._is_settled = False

    def update_gain(self, samples: NDArray[np.int16]) -> bool:
        """Set `gain_db` for the next frame from `samples`, which were captured at its current value.

        Return False if the frame must be captured again, because it clipped during initial convergence.
        """
        config, previous_gain_db, step_db = self._config, self.gain_db, 0.0
        peak = max(int(samples.max()), -int(samples.min()), 1)
        peak_dbfs = 20 * math.log10(peak / self._full_scale)
        self._low_peaks_dbfs = [*self._low_peaks_dbfs, peak_dbfs] if peak_dbfs < config.low_peak_dbfs else []
        if peak_dbfs > config.high_peak_dbfs:
            step_db = config.target_peak_dbfs - peak_dbfs
        elif len(self._low_peaks_dbfs) == config.hold_frame_count:
            step_db = min(config.target_peak_dbfs - max(self._low_peaks_dbfs), config.max_increase_db)
            self._low_peaks_dbfs = []
        self.gain_db = min(max(round(previous_gain_db + step_db), config.min_gain_db), config.max_gain_db)
        self._is_settled |= peak < self._full_scale - 1 or self.gain_db == previous_gain_db
        return self._is_settled
