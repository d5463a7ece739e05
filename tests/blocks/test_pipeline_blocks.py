"""The pipeline's blocks, compared with `analyze`."""

import json

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.samples import to_complex
from support import (
    DEMO_RATE,
    LTE_CENTER,
    LTE_RATE,
    generate_noise,
    load_demo_pairs,
    make_tag,
    render_lte_pairs,
)


def test_separate_blocks_publish_reports_of_analyze():
    samples = np.concatenate([load_demo_pairs(), load_demo_pairs()[:1000]])
    flowgraph, store = gr.top_block(), blocks.message_debug()
    spectrogram, segmenter = specsense.spectrogram(DEMO_RATE, 2e9, "ci8"), specsense.segmenter()
    extractor, tracker = specsense.band_extractor(5), specsense.signal_tracker()
    flowgraph.connect(blocks.vector_source_b(samples.view(np.uint8).ravel(), vlen=2), spectrogram)
    flowgraph.msg_connect(spectrogram, "frames", segmenter, "frames")
    flowgraph.msg_connect(segmenter, "scores", extractor, "scores")
    flowgraph.msg_connect(extractor, "analysis", tracker, "analysis")
    flowgraph.msg_connect(tracker, "reports", store, "store")
    segmenter.to_basic_block()._post(pmt.intern("frames"), pmt.intern("not a frame"))
    flowgraph.run()
    guard.raise_failure()
    expected = [
        report.to_dict() for report in specsense.analyze(samples, DEMO_RATE, 2e9, average=5, cells=False)
    ]
    assert [pmt.to_python(store.get_message(index)) for index in range(store.num_messages())] == expected


def create_flowgraph(sources, sample_rate, callback, center_hz=0.0):
    flowgraph, sense = gr.top_block(), specsense.spectrum_sense(sample_rate, center_hz)
    sink = specsense.analysis_sink(callback)
    flowgraph.connect(*sources, sense)
    flowgraph.msg_connect(sense, "analysis", sink, "analysis")
    flowgraph.python_blocks = sense, sink  # GNU Radio does not keep their Python objects alive
    return flowgraph


def test_flowgraph_restarts_one_hundred_times():
    indexes, head = [], blocks.head(8, 25_000)
    sources = blocks.vector_source_c(generate_noise(10_000), repeat=True), head
    flowgraph = create_flowgraph(sources, 0.25e6, lambda analysis: indexes.append(analysis.report.frame))
    for _ in range(100):
        flowgraph.start()
        flowgraph.stop()
        flowgraph.wait()
    head.reset()
    previous_count = len(indexes)
    flowgraph.run()
    guard.raise_failure()
    assert len(indexes) >= previous_count + 3 and indexes == sorted(set(indexes))


def test_guard_keeps_failure_and_traceback_with_its_flowgraph():
    def divide_by_zero(analysis):
        return analysis.report.frame / 0

    failing, healthy = (
        create_flowgraph([blocks.vector_source_c(generate_noise(30_000))], 0.25e6, callback)
        for callback in (divide_by_zero, repr)
    )
    failing.run()
    healthy.run()
    assert (guard.has_failed(failing), guard.has_failed(healthy), guard.has_failed()) == (True, False, True)
    guard.raise_failure(healthy)
    failing.stop()
    with pytest.raises(ZeroDivisionError) as failure:
        guard.raise_failure(failing)
    assert "divide_by_zero" in str(failure.value.__cause__) and not guard.has_failed()


def round_reports(reports):
    text = json.dumps([report.to_dict() | {"rx_time": None, "utc": None} for report in reports])
    return json.loads(text, parse_float=lambda number: round(float(number), 9))


@pytest.mark.parametrize("seed", range(3))
def test_reports_do_not_depend_on_buffer_sizes_or_redundant_tags(seed):
    rng, frame_size = np.random.default_rng(seed), len(render_lte_pairs())
    samples = to_complex(np.resize(render_lte_pairs(), (700_000, 2)))
    offsets = [0, frame_size - 1, *rng.integers(len(samples), size=20).tolist()]
    tags = [make_tag(offset, "rx_time", (0, offset / LTE_RATE)) for offset in offsets]
    tags += [make_tag(offset, "other", 1) for offset in offsets]
    # Radios repeat these after an overflow, so they end a frame unless they are at its start.
    tags += [make_tag(frame_size, "rx_freq", LTE_CENTER), make_tag(2 * frame_size, "rx_rate", LTE_RATE)]
    tags.sort(key=lambda tag: tag.offset)

    chunker, actual = blocks.copy(gr.sizeof_gr_complex), []
    chunker.set_max_noutput_items(int(rng.integers(100, 9000)))
    sources = blocks.vector_source_c(samples, tags=tags), chunker
    create_flowgraph(sources, LTE_RATE, lambda analysis: actual.append(analysis.report), LTE_CENTER).run()
    guard.raise_failure()
    assert round_reports(actual) == round_reports(specsense.analyze(samples, LTE_RATE, LTE_CENTER))
