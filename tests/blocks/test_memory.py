import gc
from pathlib import Path

import pytest
from gnuradio import gr, specsense


def run_demo():
    flowgraph, source = gr.top_block(), specsense.recording_source()
    sense = specsense.spectrum_sense(source.recording.sample_rate, type=source.type, cells=False)
    sink = specsense.analysis_sink(lambda analysis: None)
    flowgraph.connect(source, sense)
    flowgraph.msg_connect(sense, "analysis", sink, "analysis")
    flowgraph.run()


def count_stream_buffers():
    """Count mappings, not resident memory, which varies with the allocator's state."""
    gc.collect()
    return sum("rw-s" in line for line in Path("/proc/self/maps").read_text().splitlines())


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_deleted_flowgraphs_free_their_blocks_and_buffers():
    expected = count_stream_buffers()
    for _ in range(3):
        run_demo()
    assert count_stream_buffers() == expected
