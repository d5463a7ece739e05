"""The base class of blocks that receive frames as messages."""

from typing import Any

import pmt
from gnuradio import gr

from ..analysis import SegmentedFrame
from ..guard import catch_failure
from ..specsense_python import unwrap_message


class MessageBlock(gr.basic_block):
    """Calls `handle_message` with each object of `input_type` that arrives on `input_port`."""

    def __init__(self, name: str, input_port: str, input_type: type) -> None:
        gr.basic_block.__init__(self, name=name, in_sig=None, out_sig=None)
        self._input_type, self._has_failed, self._has_warned = input_type, False, False
        self._previous_detail: Any = None
        self.message_port_register_in(pmt.intern(input_port))
        self.set_msg_handler(pmt.intern(input_port), self.receive_message)

    def start(self) -> bool:
        # unlock() reuses the block's detail, whereas the top block's start() allocates a new one.
        if (detail := self.detail()) is not self._previous_detail:
            self._previous_detail, self._has_failed = detail, False
            self.reset_state()
        # A "done" message left over from the previous run would end this run immediately.
        while self.nmsgs(system_port := pmt.intern("system")):
            self.delete_head_nowait(system_port)
        return True

    def reset_state(self) -> None:
        """Called when a run starts, but not when it resumes after `unlock`."""

    def receive_message(self, message: Any) -> None:
        content: Any = unwrap_message(message)
        if not isinstance(content, self._input_type):
            if not self._has_warned:
                self._has_warned = True
                gr.logger(self.name()).warn(
                    f"ignoring messages that are not of type {self._input_type.__name__}"
                )
            return
        frame: Any = content.frame if isinstance(content, SegmentedFrame) else content

        def mark_failed() -> None:
            self._has_failed = True

        if not self._has_failed:
            with catch_failure(self, mark_failed):
                self.handle_message(content)
        # After a failure, each message ends its own stream, and its frame returns to the pool.
        if self._has_failed:
            frame.halt_stream()

    def handle_message(self, content: Any) -> None:
        raise NotImplementedError
