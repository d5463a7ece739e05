import numpy as np
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard
from support import DEMO_CENTER, DEMO_RATE, load_demo_pairs, make_tag


@pytest.mark.parametrize(
    ("parameter_hz", "tag_hz", "expected_hz"),
    [(0, 0, None), (20e6, 0, 20e6), (0, 20e6, 20e6), (20e6, 50e6, 20e6)],
)
def test_spectrum_sense_prefers_usable_bandwidth_parameter_to_tag(parameter_hz, tag_hz, expected_hz):
    values = load_demo_pairs()[:614_400].view(np.uint8).ravel().tolist()
    source = blocks.vector_source_b(values, vlen=2, tags=[make_tag(0, "rx_bandwidth", float(tag_hz))])
    sense = specsense.spectrum_sense(DEMO_RATE, DEMO_CENTER, "ci8", cells=False)
    sense.set_usable_bandwidth(parameter_hz)
    flowgraph, reports = gr.top_block(), []
    sink = specsense.analysis_sink(lambda analysis: reports.append(analysis.report))
    flowgraph.connect(source, sense)
    flowgraph.msg_connect(sense, "analysis", sink, "analysis")
    flowgraph.run()
    guard.raise_failure(flowgraph)
    (report,) = reports
    assert report.usable_bandwidth_hz == expected_hz
    is_outside = min(band.low_hz for band in report.bands) < DEMO_CENTER - 10e6
    assert is_outside == (expected_hz is None)
