"""lock() and unlock() while a flowgraph runs."""

import csv
import gc
import json
import queue
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.blocks._output_block import OutputBlock
from gnuradio.specsense.outputs import Output
from gnuradio.specsense.stages import ExtractionStage
from support import LTE_CENTER, LTE_RATE, generate_noise, make_tag, render_lte_pairs

SAMPLE_RATE, FRAME_SAMPLES, FRAME_COUNT = 0.25e6, 10_000, 60
SAMPLES = generate_noise(FRAME_COUNT * FRAME_SAMPLES + 5000)


class FrameLog(Output):
    def __init__(self):
        self.frames, self.arrivals, self.close_count = [], queue.Queue(), 0

    def write_analysis(self, analysis):
        self.frames.append((analysis.report.first_sample, analysis.report.center_hz, analysis.samples.copy()))
        self.arrivals.put(None)
        time.sleep(0.003)  # exhausts the pool, so that lock() interrupts the wait for a slot

    def close(self):
        self.close_count += 1


def create_flowgraph(intermediate_blocks=(), **sink_options):
    tags = [make_tag(index * FRAME_SAMPLES, "rx_freq", 1e9 + index) for index in range(0, FRAME_COUNT, 3)]
    flowgraph, sense, log = gr.top_block(), specsense.spectrum_sense(SAMPLE_RATE), FrameLog()
    sink = OutputBlock("frame_log", lambda: log, **sink_options)
    flowgraph.connect(blocks.vector_source_c(SAMPLES, tags=tags), *intermediate_blocks, sense)
    flowgraph.msg_connect(sense, "analysis", sink, "analysis")
    flowgraph.python_blocks = sense, sink
    return flowgraph, log


def run_with_reconfigurations(flowgraph, log, reconfiguration_count=5):
    flowgraph.start()
    for _ in range(reconfiguration_count):
        for _ in range(10):
            log.arrivals.get(timeout=20)
        flowgraph.lock()
        flowgraph.unlock()
    flowgraph.wait()
    guard.raise_failure()


def assert_frames_are_aligned(log):
    for first_sample, center_hz, samples in log.frames:
        assert np.array_equal(samples, SAMPLES[first_sample : first_sample + len(samples)])
        assert center_hz == 1e9 + min(first_sample // FRAME_SAMPLES // 3 * 3, FRAME_COUNT - 3)


@pytest.mark.parametrize("has_throttle", [False, True])
def test_unlock_keeps_every_sample_and_tag(has_throttle):
    flowgraph, log = create_flowgraph([blocks.throttle(gr.sizeof_gr_complex, 1e8)] * has_throttle)
    run_with_reconfigurations(flowgraph, log)
    assert [frame[0] for frame in log.frames] == list(range(0, len(SAMPLES), FRAME_SAMPLES))
    assert_frames_are_aligned(log)
    assert flowgraph.python_blocks[0].spectrogram.get_skipped_sample_count() == 0


def test_unlock_counts_samples_that_gnuradio_discards_upstream():
    flowgraph, log = create_flowgraph([blocks.multiply_const_cc(1)])
    run_with_reconfigurations(flowgraph, log, 2)
    assert_frames_are_aligned(log)
    is_analyzed = np.zeros(len(SAMPLES), bool)
    for first_sample, _, samples in log.frames:
        is_analyzed[first_sample : first_sample + len(samples)] = True
    assert (~is_analyzed).sum() == flowgraph.python_blocks[0].spectrogram.get_skipped_sample_count()


def test_unlock_keeps_stage_state_and_open_output(monkeypatch):
    resets = []
    monkeypatch.setattr(ExtractionStage, "reset", lambda stage: resets.append(stage))
    flowgraph, log = create_flowgraph(keep_open=True)
    run_with_reconfigurations(flowgraph, log)
    assert (len(resets), log.close_count) == (1, 1)
    flowgraph.run()
    assert len(resets) == 2


@pytest.mark.parametrize("is_replaced", [False, True])
def test_interrupted_output_closes_when_its_block_is_deleted_or_replaced(is_replaced):
    flowgraph, log = create_flowgraph(keep_open=True)
    flowgraph.start()
    flowgraph.stop()
    flowgraph.wait()
    if is_replaced:
        OutputBlock("frame_log", FrameLog)
    else:
        del flowgraph
        gc.collect()
    assert log.close_count == 1


def test_unlock_unsubscribes_disconnected_reader_of_reports():
    flowgraph, log = create_flowgraph()
    sense, store = flowgraph.python_blocks[0], blocks.message_debug()
    flowgraph.msg_connect(sense, "reports", store, "store")
    flowgraph.start()
    flowgraph.lock()
    flowgraph.msg_disconnect(sense, "reports", store, "store")
    flowgraph.unlock()
    flowgraph.wait()
    assert len(log.frames) == FRAME_COUNT + 1
    assert store.nmsgs(pmt.intern("store")) <= 10  # the frames that were in the pool


def test_unlock_does_not_change_annotations_or_log(tmp_path):
    def run_recording(name, reconfiguration_count):
        np.tile(render_lte_pairs(), (30, 1)).tofile(path := tmp_path / f"{name}.ci16")
        settings = {"format": "ci16", "sample_rate": LTE_RATE, "center_freq": LTE_CENTER}
        flowgraph, log = gr.top_block(), FrameLog()
        source = specsense.recording_source(path, **settings)
        sense = specsense.spectrum_sense(LTE_RATE, type="ci16")
        sinks = [
            specsense.annotation_sink(path, **settings),
            specsense.csv_sink(path.with_suffix(".csv")),
            specsense.analysis_sink(log.write_analysis),
        ]
        flowgraph.connect(source, sense)
        for sink in sinks:
            flowgraph.msg_connect(sense, "analysis", sink, "analysis")
        run_with_reconfigurations(flowgraph, log, reconfiguration_count)
        rows = csv.DictReader(path.with_suffix(".csv").read_text().splitlines())
        annotations = json.loads(path.with_suffix(".sigmf-meta").read_text())["annotations"]
        return [(row["time_s"], row["label"]) for row in rows], annotations

    expected = run_recording("uninterrupted", 0)
    assert all(expected) and run_recording("reconfigured", 2) == expected
