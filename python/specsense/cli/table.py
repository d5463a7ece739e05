"""The terminal table of tracks, with live updates for a radio and a progress bar for a recording."""

import threading
import time

from rich.console import Console, Group
from rich.live import Live
from rich.progress import Progress

from ..analysis import Analysis
from ..display.table import Renderables, print_renderables, render_history
from ..outputs import Output
from .radio_status import RadioStatus
from .sources import Source

_MIN_PROGRESS_DURATION_S = 4  # a shorter recording is analyzed too quickly for a progress bar
_REFRESH_INTERVAL_S = 0.25


def _remove_repeats(lines: Renderables, shown: Renderables) -> Renderables:
    """The radio's status and the history can both have the sentence about clipping."""
    return [line for line in lines if line not in shown]


class Table(Output):
    """Draws on stderr during the run, if that is a terminal, and prints the final table to stdout."""

    def __init__(self, source: Source) -> None:
        self._history, self._band = source.create_history(), source.band
        self._status = RadioStatus(source.radio) if source.radio else None
        self._lock, self._draw_time_s = threading.Lock(), 0.0
        self._progress: Progress | None = None
        self._live: Live | None = None
        console = Console(stderr=True, highlight=False)
        sample_count = source.recording.sample_count if source.recording else None
        min_sample_count = _MIN_PROGRESS_DURATION_S * source.settings["sample_rate"]
        if console.is_terminal and self._status:
            self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._live.start()
        elif console.is_terminal and (not sample_count or sample_count > min_sample_count):
            self._progress = Progress(console=console, transient=True)
            self._task_id = self._progress.add_task("Analyzing", total=sample_count)
            self._progress.start()

    def write_analysis(self, analysis: Analysis) -> None:
        with self._lock:
            self._history.add_analysis(analysis)
            if self._status:
                self._status.add_report(analysis.report)
        if self._progress:
            self._progress.update(
                self._task_id, completed=analysis.frame.first_sample + analysis.frame.sample_count
            )

    def process_events(self) -> bool:
        if self._live and self._status and time.monotonic() - self._draw_time_s > _REFRESH_INTERVAL_S:
            with self._lock:
                # The status comes first, because a table taller than the terminal is cropped at the bottom.
                lines = [self._status.render_tuning(), *self._status.render_statistics()]
                if self._history.frame_count:
                    lines += _remove_repeats(
                        render_history(self._history, self._band, self._live.console), lines
                    )
            self._live.update(Group(*lines), refresh=True)
            self._draw_time_s = time.monotonic()
        return True

    def close(self) -> None:
        if self._live:
            self._live.update("")
            self._live.stop()
        if self._progress:
            self._progress.stop()
        if self._history.frame_count:
            lines = render_history(self._history, self._band)
            statistics = self._status.render_statistics() if self._status else []
            print_renderables(lines + _remove_repeats(statistics, lines))
