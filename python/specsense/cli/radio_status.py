"""Status lines for a live radio: tuning, frame rate and gain hints."""

import math
import time
from collections import deque
from dataclasses import dataclass

from rich.text import Text

from ..display.table import Renderables, render_clipping_hint
from ..geometry import COLUMN_HZ
from ..radio.drivers import Driver
from ..radio.tuning import format_mhz
from ..report import Report


@dataclass(frozen=True)
class RadioStatusConfig:
    min_window_frames: int = 20  # extended to one pass for a sweep
    max_signal_dbfs: float = -30.0  # no low-gain hint above this level, because more gain could clip
    min_noise_rms_lsb: float = 1.5  # of I or Q; below it, ADC noise limits the sensitivity


class RadioStatus:
    """Summarizes a sliding window of reports, so that a hint disappears together with its cause."""

    def __init__(self, radio: Driver, config: RadioStatusConfig | None = None) -> None:
        self._radio, self._config = radio, config or RadioStatusConfig()
        frames_per_pass = len(radio.centers_hz) * radio.request.sweep.dwell if radio.request.sweep else 0
        window_frames = max(self._config.min_window_frames, frames_per_pass)
        self._window: deque[tuple[float, Report]] = deque(maxlen=window_frames)  # with Unix timestamps

    def add_report(self, report: Report) -> None:
        self._window.append((time.time() if report.rx_time is None else report.rx_time, report))

    def render_tuning(self) -> Text:
        """Render the link state, or the center frequency and sweep step."""
        radio = self._radio
        if radio.has_lost_link:
            return Text(f"Lost the link to {radio.request.address}; reconnecting.", style="bold")
        if not self._window:
            return Text(f"Waiting for {radio.request.address}.")
        center_hz = self._window[-1][1].center_hz
        bandwidth_hz = radio.request.usable_bandwidth_hz or radio.usable_bandwidth_hz
        parts = [f"{format_mhz(center_hz)} MHz", f"{bandwidth_hz / 1e6:.3g} MHz wide"]
        if offsets_hz := [abs(step_hz - center_hz) for step_hz in radio.centers_hz]:
            parts.append(f"step {offsets_hz.index(min(offsets_hz)) + 1} of {len(offsets_hz)}")
        return Text(f"{', '.join(parts)}. Ctrl-C stops.")

    def render_statistics(self) -> Renderables:
        """Render the throughput statistics and any gain hint."""
        if not self._window:
            return []
        reports = [report for _, report in self._window]
        statistics = [
            *self._format_throughput(),
            f"{reports[-1].dropped} frames dropped",
            f"gain {self._radio.gain_db:g} dB",
        ]
        if self._radio.antenna:
            statistics.append(f"antenna {self._radio.antenna}")
        if self._radio.lost_duration_s:
            statistics.append(f"{self._radio.lost_duration_s:.2f} s of samples lost")
        hints = render_clipping_hint(max(report.clipped for report in reports))
        if not hints and self._is_gain_too_low(reports):
            hints = [Text("The gain is too low to detect weak signals; raise --gain, or check the antenna.")]
        return [Text(", ".join(statistics) + "."), *hints]

    def _format_throughput(self) -> list[str]:
        (start_time_s, _), *later_entries = self._window
        if not later_entries or later_entries[-1][0] <= start_time_s:
            return []
        elapsed_s = later_entries[-1][0] - start_time_s
        observed_fraction = min(sum(report.duration_s for _, report in later_entries) / elapsed_s, 1)
        frame_rate = len(later_entries) / elapsed_s
        return [f"{frame_rate:.1f} frames/s", f"{observed_fraction:.0%} of the time observed"]

    def _is_gain_too_low(self, reports: list[Report]) -> bool:
        noise_dbfs = max(
            report.floor_dbfs + 10 * math.log10(report.sample_rate / COLUMN_HZ) for report in reports
        )
        full_scale_lsb = 2 ** (self._radio.adc_bits - 1)
        min_noise_dbfs = 20 * math.log10(math.sqrt(2) * self._config.min_noise_rms_lsb / full_scale_lsb)
        signal_dbfs = max((band.power_dbfs for report in reports for band in report.bands), default=-math.inf)
        return noise_dbfs < min_noise_dbfs and signal_dbfs < self._config.max_signal_dbfs
