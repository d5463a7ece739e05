"""Streams that merge into one sink, and slow readers of port "reports"."""

import threading
import time
from collections import Counter

import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.blocks import _stage_block
from support import generate_noise

SAMPLE_RATE, FRAME_SAMPLES = 0.25e6, 10_000


class ReportReader(gr.basic_block):
    def __init__(self, callback):
        gr.basic_block.__init__(self, name="report_reader", in_sig=None, out_sig=None)
        self.reports, self.max_queue_length, self._callback = [], 0, callback
        self.message_port_register_in(pmt.intern("reports"))
        self.set_msg_handler(pmt.intern("reports"), self.read_report)

    def read_report(self, message):
        self._callback(self)
        self.max_queue_length = max(self.max_queue_length, self.nmsgs(pmt.intern("reports")))
        self.reports.append(pmt.to_python(message))


def run_streams(frame_counts_by_center, sink, port):
    """A frame count of None gives an endless stream."""
    flowgraph, senses = gr.top_block(), []
    for center_hz, frame_count in frame_counts_by_center.items():
        samples = generate_noise(FRAME_SAMPLES * (1 if frame_count is None else frame_count))
        senses.append(specsense.spectrum_sense(SAMPLE_RATE, center_hz, cells=False))
        flowgraph.connect(blocks.vector_source_c(samples, repeat=frame_count is None), senses[-1])
        flowgraph.msg_connect(senses[-1], port, sink, port)
    thread = threading.Thread(target=flowgraph.run)
    thread.start()
    thread.join(20)
    has_ended = not thread.is_alive()
    flowgraph.stop()
    thread.join()
    assert has_ended


@pytest.mark.parametrize("short_count", [0, 2])
@pytest.mark.parametrize("port", ["analysis", "reports"])
def test_sink_receives_every_report_of_two_streams(port, short_count):
    reader, expected = ReportReader(lambda _: None), Counter({1e9: short_count, 2e9: 40})
    sink = specsense.analysis_sink(lambda analysis: reader.reports.append(analysis.report.to_dict()))
    run_streams(expected, sink if port == "analysis" else reader, port)
    assert Counter(report["center_hz"] for report in reader.reports) == expected


def test_failed_sink_ends_both_endless_streams():
    run_streams({1e9: None, 2e9: None}, specsense.analysis_sink(lambda analysis: 1 / 0), "analysis")
    with pytest.raises(ZeroDivisionError):
        guard.raise_failure()


def test_slow_reader_receives_every_report_through_bounded_queue():
    reader = ReportReader(lambda reader: time.sleep(0 if reader.reports else 1))
    run_streams({1e9: 100}, reader, "reports")
    assert [report["frame"] for report in reader.reports] == list(range(100))
    assert reader.max_queue_length <= 32


def test_terminated_reader_does_not_block_stream(monkeypatch):
    messages = []
    monkeypatch.setattr(_stage_block, "_CONFIG", _stage_block.ReportQueueConfig(max_length=4, timeout_s=0.1))
    monkeypatch.setattr(gr.logger, "error", lambda _, message: messages.append(message))
    run_streams({1e9: 20}, ReportReader(lambda _: 1 / 0), "reports")
    assert messages[0].startswith("report_reader") and messages[1].startswith("dropped 15 reports")
