"""The table, the signal list, the plot and the annotations show the same tracks."""

import json
import re
import signal
from dataclasses import replace

import pytest
from factories import (
    CENTER_HZ,
    FRAME_SAMPLE_COUNT,
    SAMPLE_RATE,
    copy_demo,
    get_annotation_span,
    get_sample_range,
    make_band,
    read_generated_annotations,
    read_plot_rows,
)
from gnuradio import gr, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.cli.main import main
from gnuradio.specsense.intervals import compute_iou
from gnuradio.specsense.recordings.sigmf_writer import write_recording
from gnuradio.specsense.stages import ExtractionStage
from support import generate_noise

INTERFACES = ["command_line", "spectrum_sense", "stages_with_tracker", "stages_without_tracker"]


def run_blocks(interface, meta_path, list_path, plot_path):
    flowgraph, source = gr.top_block(), specsense.recording_source(meta_path)
    if interface == "spectrum_sense":
        stages = [specsense.spectrum_sense(source.recording.sample_rate, type=source.type, cells=False)]
    else:
        spectrogram = specsense.spectrogram(source.recording.sample_rate, type=source.type)
        stages = [spectrogram, specsense.segmenter(), specsense.band_extractor()]
        stages += [specsense.signal_tracker()] if interface == "stages_with_tracker" else []
    flowgraph.connect(source, stages[0])
    for upstream, downstream, port in zip(stages, stages[1:], ("frames", "scores", "analysis"), strict=False):
        flowgraph.msg_connect(upstream, port, downstream, port)
    sinks = [
        specsense.survey_sink(list_path, usable=1),
        specsense.plot_sink(plot_path),
        specsense.annotation_sink(meta_path),
    ]
    for sink in sinks:
        flowgraph.msg_connect(stages[-1], "analysis", sink, "analysis")
    flowgraph.run()
    guard.raise_failure(flowgraph)


def get_track_id(annotation):
    return int(re.search(r"track (\d+)", annotation["core:comment"])[1])


@pytest.fixture
def compare_outputs(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # keep pytest's handlers

    def run_and_compare_outputs(interface, meta_path):
        """Assert that the outputs agree, and return the signal list and the annotations."""
        list_path, plot_path = tmp_path / "list.json", tmp_path / "plot.svg"
        if interface == "command_line":
            options = "--no-cells", "--annotate", "--list", list_path, "--plot", plot_path
            assert main([str(meta_path), *map(str, options)]) == 0
        else:
            run_blocks(interface, meta_path, list_path, plot_path)
        table_rows = [tuple(line.split()[:4]) for line in capsys.readouterr().out.splitlines()[2:-1]]
        signals = json.loads(list_path.read_text())["signals"]
        annotations = read_generated_annotations(meta_path)

        assert read_plot_rows(plot_path) == table_rows
        for (label, low, high, _), item in zip(table_rows, signals, strict=True):
            decimal_count = max(len(low.split(".")[1]), 2)
            edges = [f"{item[name] / 1e6:.{decimal_count}f}" for name in ("low_hz", "high_hz")]
            assert [label, low, high] == [item["label"], *edges]
        signals_by_id = {item["id"]: item for item in signals}
        assert set(map(get_track_id, annotations)) == set(signals_by_id)
        for annotation in annotations:
            item = signals_by_id[get_track_id(annotation)]
            assert annotation["core:label"] == item["label"]
            if item["label"] != "Unknown":  # the annotation of a burst has the edges of that burst
                expected_span = item["low_hz"], item["high_hz"]
                assert get_annotation_span(annotation) == pytest.approx(expected_span, rel=0, abs=1)
        return signals, annotations

    return run_and_compare_outputs


@pytest.fixture
def inject_bands(tmp_path, monkeypatch):
    def write_recording_with_bands(*frames):
        """Write a noise recording, for which the extractor returns one list of bands for each frame."""
        process_frame = ExtractionStage.process_frame

        def process_with_injected_bands(stage, message):
            analysis = process_frame(stage, message)
            bands = tuple(frames[analysis.report.frame])
            return replace(analysis, report=replace(analysis.report, bands=bands))

        monkeypatch.setattr(ExtractionStage, "process_frame", process_with_injected_bands)
        samples = generate_noise(len(frames) * FRAME_SAMPLE_COUNT)
        write_recording(tmp_path / "noise", samples, SAMPLE_RATE, CENTER_HZ)
        return tmp_path / "noise.sigmf-meta"

    return write_recording_with_bands


@pytest.mark.parametrize("interface", INTERFACES)
def test_outputs_agree_on_demo(interface, compare_outputs, tmp_path):
    signals, _ = compare_outputs(interface, copy_demo(tmp_path, 3))
    assert [item["label"] for item in signals] == ["LTE", "NR", "Unknown"]


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize(
    "keywords",
    [{"label": "LTE"}, {"label": "LTE", "channel_hz": 1.4e6}, {"label": "Unknown", "bursts_ms": [(0, 40)]}],
    ids=["idle_carrier", "carrier", "burst"],
)
def test_outputs_join_successive_bands_at_iou_of_0_4(interface, keywords, compare_outputs, inject_bands):
    first = make_band(low_hz=-0.75e6, high_hz=0.3e6, **keywords)
    second = make_band(low_hz=-0.3e6, high_hz=0.75e6, frame=1, **keywords)
    assert compute_iou(first.span_hz, second.span_hz) == pytest.approx(0.4)
    signals, annotations = compare_outputs(interface, inject_bands([first], [second]))
    assert len(signals) == 1
    assert list(map(get_sample_range, annotations)) == [(0, 2 * FRAME_SAMPLE_COUNT)]


@pytest.mark.parametrize("interface", INTERFACES)
def test_outputs_agree_on_merged_transient_and_hopping_signals(interface, compare_outputs, inject_bands):
    def make_burst(low_hz, frame, **fields):
        return make_band("Unknown", low_hz, low_hz + 0.1e6, frame, [(5, 1)], **fields)

    emitter = {"emitter": "Hopper", "emitter_confidence": 0.9}
    meta_path = inject_bands(
        [make_band("LTE", -0.9e6, -0.6e6), make_band("LTE", -0.4e6, -0.1e6), make_burst(0.3e6, 0)],
        [make_band("LTE", -0.9e6, -0.1e6, 1), make_burst(-0.5e6, 1), make_burst(0.3e6, 1, **emitter)],
        [make_band("LTE", -0.9e6, -0.1e6, 2), make_burst(0.7e6, 2, **emitter)],
    )
    signals, annotations = compare_outputs(interface, meta_path)
    expected = [("LTE", None), ("Unknown", None), ("Unknown", "Hopper")]
    assert [(item["label"], item["emitter"]) for item in signals] == expected
    assert [list(map(get_track_id, annotations)).count(item["id"]) for item in signals] == [1, 1, 3]
