from collections.abc import Callable

from ..analysis import Analysis
from ._message_block import MessageBlock


class analysis_sink(MessageBlock):
    """Calls `callback` with each Analysis from port "analysis". A slow callback applies backpressure."""

    def __init__(self, callback: Callable[[Analysis], object]) -> None:
        super().__init__("analysis_sink", "analysis", Analysis)
        self._callback = callback

    def handle_message(self, analysis: Analysis) -> None:
        self._callback(analysis)
