import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.samples import to_complex
from support import LTE_CENTER, LTE_RATE, make_tag, render_lte_pairs


def test_every_reports_port_has_gain_and_calibrated_power():
    source = blocks.vector_source_c(to_complex(render_lte_pairs()), tags=[make_tag(0, "rx_gain", 30.0)])
    stages = [specsense.spectrogram(LTE_RATE, LTE_CENTER), specsense.segmenter(), specsense.band_extractor()]
    stages += [specsense.cell_identifier(), specsense.emitter_classifier(), specsense.signal_tracker()]
    stages[2].set_calibration(-5)
    flowgraph, sinks = gr.top_block(), [blocks.message_debug() for _ in stages[2:]]
    flowgraph.connect(source, stages[0])
    for upstream, downstream in zip(stages, stages[1:], strict=False):
        flowgraph.msg_connect(upstream, downstream.input_port, downstream, downstream.input_port)
    for stage, sink in zip(stages[2:], sinks, strict=True):
        flowgraph.msg_connect(stage, "reports", sink, "store")
    flowgraph.run()
    guard.raise_failure(flowgraph)
    for index, sink in enumerate(sinks):
        report = pmt.to_python(sink.get_message(0))
        is_verified = any(band["verified"] for band in report["bands"])
        assert (report["gain_db"], is_verified) == (30, index > 0)
        assert report["bands"]
        assert all(band["power_dbm"] == pytest.approx(band["power_dbfs"] - 35) for band in report["bands"])
