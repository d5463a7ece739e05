"""The base class of sinks that write to an Output."""

import weakref
from collections.abc import Callable

from ..analysis import Analysis
from ..guard import catch_failure
from ..outputs import Output
from ..stages import TrackingStage
from ._message_block import MessageBlock

# The finalizers that close the outputs of interrupted blocks, with the names of those blocks.
_deferred_closes: dict[weakref.finalize, str] = {}


class OutputBlock(MessageBlock):
    """`stop` closes the output, and the next frame calls `open_output` again.

    GNU Radio calls `stop` for `lock` too, and a block cannot distinguish the two. Reopening a socket or pipe
    would disconnect its readers, so with `keep_open` an interrupted output stays open until the stream ends,
    the block is deleted, or another block of the same name is created, which may need the same endpoint.

    Input that has not passed a signal tracker is tracked here, by the same rule.
    """

    def __init__(self, name: str, open_output: Callable[[], Output], keep_open: bool = False) -> None:
        for finalizer, block_name in list(_deferred_closes.items()):
            if block_name == name or not finalizer.alive:
                del _deferred_closes[finalizer]
                finalizer()
        self._open_output, self._keep_open, self._tracking = open_output, keep_open, TrackingStage()
        self._deferred_close: weakref.finalize | None = None
        self._output: Output | None = open_output()  # an invalid parameter must fail before the run
        super().__init__(name, "analysis", Analysis)

    def start(self) -> bool:
        if finalizer := self._deferred_close:
            _deferred_closes.pop(finalizer, None)
            if not finalizer.detach():
                self._output = None
            self._deferred_close = None
        return super().start()

    def handle_message(self, analysis: Analysis) -> None:
        self._output = self._output or self._open_output()
        if analysis.tracks is None:
            analysis = self._tracking.process_frame(analysis)
        self._output.write_analysis(analysis)

    def stop(self) -> bool:
        if self._output and self._keep_open and not (self.finished() or self._has_failed):
            self._deferred_close = weakref.finalize(self, self._output.close)
            _deferred_closes[self._deferred_close] = self.name()
        elif output := self._output:
            self._output = None
            with catch_failure(self):
                output.close()
        return True
