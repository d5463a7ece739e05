"""Prints the track table after each sweep pass."""

from os import PathLike

from ..analysis import Analysis
from ..display.table import print_renderables, render_history
from ..tracking.history import TrackHistory
from . import Output
from .signal_list import SignalList


class Survey(Output):
    """A nonempty `path` also saves the tracks as a signal list."""

    def __init__(self, path: str | PathLike[str] = "") -> None:
        self._history = TrackHistory()
        self._signal_list = SignalList(path, TrackHistory()) if path else None
        self._center_hz, self._printed_frame_count = 0.0, 0

    def write_analysis(self, analysis: Analysis) -> None:
        if analysis.report.center_hz < self._center_hz:
            self._print_table()
        self._center_hz = analysis.report.center_hz
        self._history.add_analysis(analysis)
        if self._signal_list:
            self._signal_list.write_analysis(analysis)

    def _print_table(self) -> None:
        if self._history.frame_count != self._printed_frame_count:
            self._printed_frame_count = self._history.frame_count
            print_renderables(render_history(self._history))

    def close(self) -> None:
        if self._signal_list:
            self._signal_list.close()
        self._print_table()
