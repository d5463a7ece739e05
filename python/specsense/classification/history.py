"""A sliding window of the bursts detected in consecutive frames."""

import math

from .._core import Frame
from ..geometry import STFT_FRAME_S
from .bursts import Bursts, concatenate_bursts, create_bursts
from .config import HistoryConfig
from .detection import detect_bursts
from .noise_floor import NoiseFloorTracker


class BurstHistory:
    """The window restarts after a retune or a gap, because burst intervals cannot be measured across one."""

    def __init__(self, config: HistoryConfig | None = None) -> None:
        self._config = config or HistoryConfig()
        self.reset()

    def reset(self) -> None:
        self._tuning: tuple[float, float] | None = None
        self._expected_time_s = self._expected_rx_time = math.nan
        self._floor_tracker = NoiseFloorTracker(self._config.detection)
        self.bursts = create_bursts()

    def _is_contiguous(self, frame: Frame) -> bool:
        rx_time_error_s = 0.0 if frame.rx_time is None else abs(frame.rx_time - self._expected_rx_time)
        has_rx_time_gap = rx_time_error_s > self._config.rx_time_tolerance_s
        return abs(frame.time_s - self._expected_time_s) < STFT_FRAME_S and not has_rx_time_gap

    def add_frame(self, frame: Frame) -> Bursts:
        """Detect the bursts of `frame`, and return all bursts in the window."""
        if self._tuning != (tuning := (frame.center_hz, frame.sample_rate)):
            self.reset()
            self._tuning = tuning
        detection_config = self._config.detection
        bursts = detect_bursts(frame, self._floor_tracker.update_floor(frame), detection_config)
        duration_s = frame.sample_count / frame.sample_rate
        if self._is_contiguous(frame):
            is_recent = self.bursts["stop_s"] > frame.time_s + duration_s - self._config.window_s
            bursts = concatenate_bursts(self.bursts[is_recent], bursts, detection_config.max_merge_distance)
        self._expected_time_s = frame.time_s + duration_s
        self._expected_rx_time = math.nan if frame.rx_time is None else frame.rx_time + duration_s
        self.bursts = bursts
        return bursts
