from typing import Any

from ..analysis import Analysis
from ..display.widget import DEFAULT_UPDATE_S, Display
from ..stages import TrackingStage
from ._message_block import MessageBlock


class display_sink(MessageBlock):
    """Draws the latest frame from port "analysis" in `qwidget()`. Construct it on the GUI thread."""

    def __init__(self, title: str = "", update_time: float = DEFAULT_UPDATE_S, parent: Any = None) -> None:
        self._display = Display(title, update_time, parent)
        self._tracking = TrackingStage()
        super().__init__("display_sink", "analysis", Analysis)

    def qwidget(self) -> Display:
        return self._display

    def set_title(self, title: str) -> None:
        self._display.set_title(title)

    def set_update_time(self, update_time: float) -> None:
        self._display.set_update_time(update_time)

    def handle_message(self, analysis: Analysis) -> None:
        if analysis.tracks is None:
            analysis = self._tracking.process_frame(analysis)
        self._display.submit_analysis(analysis)
