"""Runs one pipeline stage as a block."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pmt
from gnuradio import gr

from .._core import Frame
from ..analysis import Analysis, SegmentedFrame
from ..specsense_python import BoundedPublisher, wrap_message
from ..stages import Stage
from ._message_block import MessageBlock

StageType = TypeVar("StageType", bound=Stage)

_PORT_NAMES: dict[type, str] = {Frame: "frames", SegmentedFrame: "scores", Analysis: "analysis"}


@dataclass(frozen=True)
class ReportQueueConfig:
    max_length: int = 32  # reports per reader; a reader empties its queue before it obeys stop()
    timeout_s: float = 30.0  # a reader whose thread has terminated would otherwise block the stream forever


_CONFIG = ReportQueueConfig()


class StageBlock(MessageBlock, Generic[StageType]):
    """A stage that outputs an Analysis also has port "reports": a PMT dictionary, which holds no frame."""

    def __init__(self, stage: StageType) -> None:
        self.stage, self.input_port = stage, _PORT_NAMES[stage.input_type]
        super().__init__(stage.name, self.input_port, stage.input_type)
        self._output_port = pmt.intern("scores" if stage.input_type is Frame else "analysis")
        self._reports_port = pmt.intern("reports")
        self.message_port_register_out(self._output_port)
        if stage.input_type is not Frame:
            self.message_port_register_out(self._reports_port)
        self._reports = BoundedPublisher(
            self.to_basic_block(), self._reports_port, _CONFIG.max_length, _CONFIG.timeout_s
        )
        self._dropped_report_count = 0

    def start(self) -> bool:
        self._reports.remove_marked_subscribers()
        return super().start()

    def reset_state(self) -> None:
        self.stage.reset()

    def stop(self) -> bool:
        self._reports.mark_subscribers()
        if self._dropped_report_count:
            gr.logger(self.name()).error(f"dropped {self._dropped_report_count} reports for stalled readers")
            self._dropped_report_count = 0
        return True

    def _publish_report(self, analysis: Analysis) -> None:
        aliases = self._reports.publish_message(pmt.to_pmt(analysis.report.to_dict()))
        if aliases and not self._dropped_report_count:
            gr.logger(self.name()).error(
                f"{', '.join(aliases)} read no report for {_CONFIG.timeout_s:g} s; "
                "dropping its reports until it reads one"
            )
        self._dropped_report_count += len(aliases)

    def handle_message(self, content: Any) -> None:
        result = self.stage.process_frame(content)
        if isinstance(result, Analysis) and not pmt.is_null(self.message_subscribers(self._reports_port)):
            self._publish_report(result)
        self.message_port_pub(self._output_port, wrap_message(result))
