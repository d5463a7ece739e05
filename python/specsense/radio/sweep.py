"""Plans the center frequencies of a sweep and their order."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import ConfigError, SettingRejectedError
from .tuning import format_mhz

DEFAULT_DWELL = 2


@dataclass(frozen=True)
class Sweep:
    low_hz: float
    high_hz: float
    dwell: int = DEFAULT_DWELL  # frames per step
    passes: int = 0  # 0 repeats indefinitely
    max_step_fraction: float = 0.75  # of the usable bandwidth; the overlap keeps each band edge inside a step

    def __post_init__(self) -> None:
        if not 0 <= self.low_hz < self.high_hz < math.inf:
            raise ConfigError(f"sweep needs 0 <= low < high, not {self.low_hz:g} to {self.high_hz:g} Hz")
        if self.dwell < 1 or self.passes < 0:
            raise ConfigError(f"sweep needs dwell >= 1 and passes >= 0, not {self.dwell} and {self.passes}")

    def plan_centers(
        self, usable_bandwidth_hz: float, tuning_range: tuple[float, float] = (0, math.inf)
    ) -> list[float]:
        """Return the center frequency of each step in Hz, ascending and clamped to `tuning_range`."""
        min_hz, max_hz = tuning_range
        if self.low_hz < min_hz - usable_bandwidth_hz / 2 or self.high_hz > max_hz + usable_bandwidth_hz / 2:
            raise SettingRejectedError(
                f"this radio tunes from {format_mhz(min_hz)} to {format_mhz(max_hz)} MHz, "
                f"so it cannot sweep {format_mhz(self.low_hz)} to {format_mhz(self.high_hz)} MHz"
            )
        span_hz = self.high_hz - self.low_hz
        step_count = math.ceil(span_hz / (self.max_step_fraction * usable_bandwidth_hz))
        centers_hz = (round(self.low_hz + (i + 0.5) * span_hz / step_count, -3) for i in range(step_count))
        return sorted({min(max(center_hz, min_hz), max_hz) for center_hz in centers_hz})

    def iterate_frame_centers(self, centers_hz: list[float]) -> Iterator[float]:
        """Yield the center frequency of each frame, over all passes."""
        for _ in range(self.passes) if self.passes else itertools.count():
            for center_hz in centers_hz:
                yield from itertools.repeat(center_hz, self.dwell)
