"""Each block, called as the released GRC templates and the manual call it."""

import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

import pmt
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard

PROVIDER = "CPUExecutionProvider"


def run_flowgraph(source, sense, *sinks):
    """Run `source` through `sense` into `sinks`, and return the reports."""
    reports = []
    flowgraph = gr.top_block()
    flowgraph.connect(source, sense)
    all_sinks = [specsense.analysis_sink(lambda analysis: reports.append(analysis.report)), *sinks]
    for sink in all_sinks:
        flowgraph.msg_connect(sense, "analysis", sink, "analysis")
    flowgraph.run()
    guard.raise_failure()
    return reports


def run_recording(path, *sinks):
    source = specsense.recording_source(str(path))
    sense = specsense.spectrum_sense(source.recording.sample_rate, type=source.type)
    return run_flowgraph(source, sense, *sinks)


def create_tag(offset, key, value):
    return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value})


def get_carrier_labels(report):
    return [band.label for band in report.bands if band.label != "Unknown"]


def wait_until(predicate, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not predicate():
        assert time.monotonic() < deadline, f"condition is still false after {timeout_s} s"
        time.sleep(0.01)


def test_recording_source_defaults_to_demo():
    source = specsense.recording_source()
    assert (source.recording.sample_rate, source.type) == (61.44e6, "ci8")
    (report,) = run_flowgraph(
        source, specsense.spectrum_sense(source.recording.sample_rate, type=source.type)
    )
    assert get_carrier_labels(report) == ["LTE", "NR"]


def test_recording_source_applies_overrides_and_adds_tags(frame_samples, tmp_path):
    frame_samples.tofile(tmp_path / "samples.bin")
    source = specsense.recording_source(
        str(tmp_path / "samples.bin"),
        type="cf32",
        repeat=True,
        real_time=True,
        format="ci8",
        sample_rate=12e6,
        center_freq=806e6,
    )
    source.set_repeat(False)
    source.set_real_time(False)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(source, sink)
    flowgraph.run()
    np.testing.assert_allclose(sink.data(), frame_samples @ [1, 1j] / 128, atol=1e-6)
    tags = {str(tag.key): pmt.to_python(tag.value) for tag in sink.tags()}
    assert (tags["rx_rate"], tags["rx_freq"]) == (12e6, 806e6)


def test_stage_blocks_connect_through_released_ports(
    frame_samples, model_directory, expected_report, assert_compatible
):
    source = blocks.vector_source_b(frame_samples.view(np.uint8).ravel().tolist(), vlen=2)
    spectrogram = specsense.spectrogram(
        1e6, center_freq=0, type="ci8", when_busy="wait", length_tag="packet_len", stale_frames=0
    )
    spectrogram.set_sample_rate(12e6)
    spectrogram.set_center_freq(2140e6)
    segmenter = specsense.segmenter(str(model_directory / "segmenter.onnx"), PROVIDER, 1)
    segmenter.set_model("")
    extractor = specsense.band_extractor(10)
    extractor.set_average(1)
    identifier = specsense.cell_identifier()
    classifier = specsense.emitter_classifier(str(model_directory / "emitters.onnx"))
    classifier.set_model("")

    flowgraph = gr.top_block()
    flowgraph.connect(source, spectrogram)
    flowgraph.msg_connect(spectrogram, "frames", segmenter, "frames")
    flowgraph.msg_connect(segmenter, "scores", extractor, "scores")
    flowgraph.msg_connect(extractor, "analysis", identifier, "analysis")
    flowgraph.msg_connect(identifier, "analysis", classifier, "analysis")
    stores = [blocks.message_debug() for _ in range(3)]
    for stage, store in zip((extractor, identifier, classifier), stores, strict=True):
        flowgraph.msg_connect(stage, "reports", store, "store")
    flowgraph.run()
    guard.raise_failure()

    extracted, identified, classified = (pmt.to_python(store.get_message(0)) for store in stores)
    assert [band["label"] for band in extracted["bands"] if band["label"] != "Unknown"] == ["LTE", "NR"]
    assert_compatible(identified, expected_report)
    assert_compatible(classified, expected_report)


def test_spectrum_sense_accepts_released_keywords_and_setters(frame_samples, model_directory):
    source = blocks.vector_source_c((frame_samples @ [1, 1j] / 128).tolist())
    sense = specsense.spectrum_sense(
        1e6,
        center_freq=0,
        type="cf32",
        when_busy="drop",
        length_tag="packet_len",
        stale_frames=0,
        model="",
        provider=PROVIDER,
        average=10,
        cells=False,
        emitters=True,
        emitter_model="",
    )
    sense.set_sample_rate(12e6)
    sense.set_center_freq(806e6)
    sense.set_average(1)
    sense.set_model(str(model_directory / "segmenter.onnx"))
    (report,) = run_flowgraph(source, sense)
    assert (report.sample_rate, report.center_hz) == (12e6, 806e6)
    assert get_carrier_labels(report) == ["NR", "LTE"]


def test_spectrum_sense_reads_stream_tags_and_publishes_reports(generate_device_samples):
    tags = [
        create_tag(0, "rx_rate", pmt.from_double(1e6)),
        create_tag(0, "rx_freq", pmt.from_double(433.92e6)),
        create_tag(0, "rx_time", pmt.make_tuple(pmt.from_uint64(100), pmt.from_double(0.25))),
        create_tag(0, "packet_len", pmt.from_long(10_000)),
    ]
    source = blocks.vector_source_c(generate_device_samples("Car key")[:30_000].tolist(), tags=tags)
    flowgraph, sense, store = gr.top_block(), specsense.spectrum_sense(2e6), blocks.message_debug()
    flowgraph.connect(source, sense)
    flowgraph.msg_connect(sense, "reports", store, "store")
    flowgraph.run()
    report = pmt.to_python(store.get_message(0))
    actual = [report[key] for key in ("sample_rate", "center_hz", "rx_time", "duration_s")]
    assert actual == pytest.approx([1e6, 433.92e6, 100.25, 0.01])


def test_raise_failure_raises_callback_exception_once(recording_path):
    def raise_error(analysis):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_recording(recording_path, specsense.analysis_sink(raise_error))
    guard.raise_failure()


def test_csv_sink_continues_released_log(recording_path, fixture_directory, read_csv_rows, tmp_path):
    log_path = shutil.copyfile(fixture_directory / "log.csv", tmp_path / "log.csv")
    released_rows = read_csv_rows(log_path)
    run_recording(recording_path, specsense.csv_sink(str(log_path)))
    rows = read_csv_rows(log_path)
    assert all(None not in row and None not in row.values() for row in rows), "row length differs from header"
    for actual, expected in zip(rows[:3], released_rows, strict=True):
        del expected["version"]  # A migration may update it.
        assert expected.items() <= actual.items()
    assert [(row["label"], row["pci"]) for row in rows[3:] if row["pci"]] == [("LTE", "301"), ("NR", "500")]


def test_file_sinks_accept_released_arguments(frame_samples, recording_path, fixture_directory, tmp_path):
    frame_samples.tofile(tmp_path / "raw.bin")
    recorder = specsense.record_sink(str(tmp_path / "frames"), 1.0)
    recorder.set_limit(1e7)
    run_recording(
        recording_path,
        recorder,
        specsense.plot_sink(str(tmp_path / "plot.png"), "Title"),
        specsense.survey_sink(str(tmp_path / "survey.json"), 56 / 61.44),
        specsense.annotation_sink(
            str(tmp_path / "raw.bin"), format="ci8", sample_rate=12e6, center_freq=2140e6
        ),
    )
    (data_path,) = (tmp_path / "frames").glob("*.sigmf-data")
    assert data_path.read_bytes() == (fixture_directory / "frame.sigmf-data").read_bytes()
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    signals = json.loads((tmp_path / "survey.json").read_text())["signals"]
    assert {signal["label"] for signal in signals} == {"LTE", "NR", "Unknown"}
    annotations = json.loads((tmp_path / "raw.sigmf-meta").read_text())["annotations"]
    assert {annotation["core:label"] for annotation in annotations} == {"LTE", "NR", "Unknown"}


def test_zmq_sink_publishes_report(recording_path, start_collector, expected_report, assert_compatible):
    endpoint, message = start_collector()
    run_recording(recording_path, specsense.zmq_sink(endpoint, "roof", True))
    assert_compatible(message.result(), expected_report | {"sensor": "roof", "version": 1})


def test_display_sink_accepts_released_arguments_and_setters():
    # A subprocess keeps the QApplication out of the test process.
    program = """
from gnuradio import specsense
from PyQt5 import QtWidgets

application = QtWidgets.QApplication([])
sink = specsense.display_sink("Title", 0.05)
sink.set_title("Another title")
sink.set_update_time(0.1)
assert isinstance(sink.qwidget(), QtWidgets.QWidget)
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=120)


def test_pluto_source_applies_setters_and_commands(stand_in_uri):
    def get_tag_values(key):
        return [pmt.to_python(tag.value) for tag in sink.tags() if str(tag.key) == key]

    def wait_for_settings(*expected):
        keys = ("rx_freq", "rx_rate", "rx_gain")
        wait_until(lambda: all(get_tag_values(key) for key in keys))
        wait_until(lambda: [get_tag_values(key)[-1] for key in keys] == pytest.approx(expected, abs=10))
        assert get_tag_values("rx_gain")[-1] == expected[2]

    source = specsense.pluto_source(stand_in_uri, 806e6, 1e6, 30)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(source, sink)
    flowgraph.start()
    try:
        wait_for_settings(806e6, 1e6, 30)
        source.set_center_freq(None)
        source.set_gain(10)
        source.set_sample_rate(2e6)
        source.set_center_freq(900e6)
        wait_for_settings(900e6, 2e6, 10)
        command = pmt.to_pmt({"freq": 950e6, "rate": 1e6, "gain": 40})
        source.to_basic_block()._post(pmt.intern("command"), command)
        wait_for_settings(950e6, 1e6, 40)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert get_tag_values("packet_len")[0] == 40_000
    assert get_tag_values("rx_time")


def test_pluto_source_accepts_center_freq_keyword(stand_in_uri):
    source = specsense.pluto_source(
        uri=stand_in_uri, center_freq=806e6, sample_rate=1e6, gain=None, type="cf32", reconnect_s=1
    )
    flowgraph, head, sink = gr.top_block(), blocks.head(gr.sizeof_gr_complex, 1000), blocks.vector_sink_c()
    flowgraph.connect(source, head, sink)
    flowgraph.run()
    (tag,) = (tag for tag in sink.tags() if str(tag.key) == "rx_freq")
    assert pmt.to_python(tag.value) == pytest.approx(806e6, abs=10)


def test_pluto_source_accepts_sweep_keywords(stand_in_uri):
    source = specsense.pluto_source(
        stand_in_uri, sweep=(801e6, 811e6), dwell=1, passes=1, sample_rate=7.68e6, gain=40, type="ci16"
    )
    reports = run_flowgraph(source, specsense.spectrum_sense(7.68e6, type="ci16", cells=False))
    centers_hz = [report.center_hz for report in reports]
    assert len(centers_hz) == len(set(centers_hz)) > 1
    assert all(801e6 <= center_hz <= 811e6 for center_hz in centers_hz)
