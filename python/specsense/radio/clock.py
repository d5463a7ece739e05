"""The host clock for rx_time, and detection of sample loss that a radio does not report."""

import math
import time
from dataclasses import dataclass

# Sampled once, so that a change of the system clock cannot reorder timestamps.
_MONOTONIC_TO_UNIX_S = time.time() - time.monotonic()


def to_unix_time(monotonic_s: float) -> float:
    return _MONOTONIC_TO_UNIX_S + monotonic_s


@dataclass(frozen=True)
class ArrivalMonitorConfig:
    window_s: float = 1.0  # a backlog that drains within this time is not counted as loss
    min_loss_s: float = 0.02  # above the jitter of USB transfers and thread scheduling
    max_clock_error_ppm: float = 200.0  # of the sample clock relative to the host clock


class ArrivalMonitor:
    """Compares the received sample count with the host clock.

    Queueing increases the latency temporarily, and loss permanently. The minimum latency of each window is
    therefore compared with that of the earlier windows.
    """

    def __init__(self, sample_rate: float, config: ArrivalMonitorConfig | None = None) -> None:
        self._sample_rate, self._config = sample_rate, config or ArrivalMonitorConfig()
        self.reset_baseline()

    def reset_baseline(self) -> None:
        """Call this after a gap that the radio has reported."""
        self._baseline_s = self._min_latency_s = math.inf
        self._window_start_s: float | None = None

    def measure_loss(self, sample_count: int, time_s: float) -> float:
        """Return the duration of newly detected loss in seconds, or 0. `sample_count` is cumulative."""
        config = self._config
        self._min_latency_s = min(self._min_latency_s, time_s - sample_count / self._sample_rate)
        if self._window_start_s is None:
            self._window_start_s = time_s
        if (elapsed_s := time_s - self._window_start_s) < config.window_s:
            return 0.0
        latency_s, self._min_latency_s, self._window_start_s = self._min_latency_s, math.inf, time_s
        if (loss_s := latency_s - self._baseline_s) >= config.min_loss_s:
            self._baseline_s = latency_s
            return loss_s
        self._baseline_s = min(latency_s, self._baseline_s + elapsed_s * config.max_clock_error_ppm * 1e-6)
        return 0.0
