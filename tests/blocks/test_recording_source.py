import json
import tarfile
from types import SimpleNamespace

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.blocks import recording_source as module
from gnuradio.specsense.errors import ConfigError, OutputError, RecordingError
from gnuradio.specsense.outputs.annotator import Annotator
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.raw import parse_value_type
from gnuradio.specsense.recordings.sigmf_writer import make_metadata
from gnuradio.specsense.samples import STREAM_TYPES, get_item_size, to_complex
from support import generate_noise, make_tag

RATE = 1e6
JANUARY_1_S, JANUARY_S = 1_767_225_600, 31 * 86400  # the Unix time of 2026-01-01, and the duration of January


@pytest.fixture
def raw_path(tmp_path):
    generate_noise(5000).tofile(tmp_path / "a.cf32")
    return tmp_path / "a.cf32"


def collect_samples(source, sample_count):
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(source, blocks.head(8, sample_count), sink)
    flowgraph.run()
    return sink


def test_recording_source_repeats_complete_tagged_captures(raw_path):
    sink = collect_samples(specsense.recording_source(raw_path, repeat=True, sample_rate=RATE), 15000)
    assert np.array_equal(sink.data(), np.tile(generate_noise(5000), 3))
    assert [tag.offset for tag in sink.tags() if str(tag.key) == "rx_freq"] == [0, 5000, 10000]


def test_recording_source_paces_output_in_real_time(raw_path, monkeypatch):
    clock, progress = [0.0], []

    def advance_clock(seconds):
        clock[0] += seconds
        progress.append((clock[0], source.nitems_written(0) / RATE))

    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock[0], sleep=advance_clock))
    source = specsense.recording_source(raw_path, repeat=True, real_time=True, sample_rate=RATE)
    collect_samples(source, 100_000)
    assert len(progress) >= 19
    assert np.allclose(*np.transpose(progress))


def test_recording_source_rejects_invalid_type_and_repeated_stream():
    with pytest.raises(ConfigError, match="choose ci8 or cf32"):
        specsense.recording_source(type="ci16")
    with pytest.raises(ConfigError, match="cannot repeat"):
        specsense.recording_source("-", repeat=True, format="ci8", sample_rate=RATE)


@pytest.mark.parametrize("byte_order", ["le", "be"])
@pytest.mark.parametrize("value_type", ["f64", "f32", "i32", "u32", "i16", "u16", "i8", "u8"])
@pytest.mark.parametrize("output_type", [None, "cf32"])
def test_recording_source_outputs_every_datatype(tmp_path, value_type, byte_order, output_type):
    datatype = f"c{value_type}_{byte_order}"
    pairs = np.random.default_rng(0).integers(0, 100, (70_000, 2)).astype(parse_value_type(datatype))
    pairs.tofile(tmp_path / "a.raw")
    source = specsense.recording_source(tmp_path / "a.raw", output_type, format=datatype, sample_rate=RATE)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_b(get_item_size(source.type))
    flowgraph.connect(source, sink)
    flowgraph.run()
    actual = np.array(sink.data(), np.uint8).view(STREAM_TYPES[source.type]).reshape(-1, 2)
    assert np.array_equal(to_complex(actual), to_complex(pairs))


def test_recording_source_tags_each_capture_of_an_archive(tmp_path):
    samples = generate_noise(10_000)
    samples.tofile(tmp_path / "a.sigmf-data")
    captures = [
        {"core:sample_start": 0, "core:frequency": 8e8},
        {"core:sample_start": 4000, "core:frequency": 18e8},
    ]
    metadata = make_metadata(np.dtype("f4"), RATE) | {"captures": captures}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(metadata))
    with tarfile.open(tmp_path / "b.sigmf.gz", "w:gz") as archive:
        for name in ("a.sigmf-meta", "a.sigmf-data"):
            archive.add(tmp_path / name, name)
    sink = collect_samples(specsense.recording_source(tmp_path / "b.sigmf.gz"), len(samples))
    assert np.array_equal(sink.data(), samples)
    tags = map(gr.tag_to_python, sink.tags())
    assert [(tag.offset, tag.value) for tag in tags if tag.key == "rx_freq"] == [(0, 8e8), (4000, 18e8)]


def write_captures(directory, *captures):
    """Write SigMF with one capture of 10 ms for each dictionary of fields, each at another frequency."""
    generate_noise(10_000 * len(captures)).tofile(directory / "a.sigmf-data")
    captures = [
        {"core:sample_start": 10_000 * index, "core:frequency": 8e8 + 1e7 * index} | fields
        for index, fields in enumerate(captures)
    ]
    metadata = make_metadata(np.dtype("f4"), RATE) | {"captures": captures}
    (directory / "a.sigmf-meta").write_text(json.dumps(metadata))
    return directory / "a.sigmf-meta"


def test_recording_source_tags_time_and_gain(tmp_path):
    path = write_captures(tmp_path, {"core:datetime": "2026-01-01T00:00:00.25Z", "specsense:gain_db": 30})
    sink = collect_samples(specsense.recording_source(path), 10_000)
    tags = {tag.key: tag.value for tag in map(gr.tag_to_python, sink.tags())}
    assert (tags["rx_time"], tags["rx_gain"]) == ((JANUARY_1_S, 0.25), 30)


@pytest.mark.parametrize(
    ("months", "expected_time_s", "warning_count"),
    [
        ((1, 2), [0, JANUARY_S, JANUARY_S + 0.01, JANUARY_S + 0.02], 0),
        ((1, None), [0, 0.01, 0.02, 0.03], 0),
        ((None, 1), [0, 0.01, 0.02, 0.03], 0),
        ((2, 1), [0, 0.01, 0.02, 0.03], 1),
        ((1, 1), [0, 0.01, 0.02, 0.03], 1),
    ],
)
def test_recording_source_keeps_time_increasing(tmp_path, months, expected_time_s, warning_count):
    captures = [{"core:datetime": month and f"2026-{month:02}-01T00:00:00Z"} for month in months]
    source = specsense.recording_source(write_captures(tmp_path, *captures), repeat=True)
    flowgraph, analyzer, reports = gr.top_block(), specsense.spectrum_sense(RATE), []
    sink = specsense.analysis_sink(lambda analysis: reports.append(analysis.report))
    flowgraph.connect(source, blocks.head(8, 40_000), analyzer)
    flowgraph.msg_connect(analyzer, "analysis", sink, "analysis")
    flowgraph.run()
    assert [report.time_s for report in reports] == pytest.approx(expected_time_s, abs=1e-6)
    assert [report.first_sample for report in reports] == [0, 10_000, 20_000, 30_000]
    assert reports[0].rx_time == (months[0] and JANUARY_1_S + (months[0] - 1) * JANUARY_S)
    assert len(source.recording.warnings) == warning_count


def make_time_tag(offset, integer_s, fraction_s):
    """The sink's fixed-size header requires UHD's exact types."""
    tag = make_tag(offset, "rx_time", 0)
    tag.value = pmt.make_tuple(pmt.from_uint64(integer_s), pmt.from_double(fraction_s))
    return tag


def write_file_meta(path, tags=(), is_detached=False, item_size=8, is_complex=True):
    """Record 30,000 samples in segments of 7,000."""
    extras = pmt.to_pmt({"rx_freq": 8e8, "taps": np.arange(3, dtype="f4"), "name": "a", "pair": (1, 2j)})
    sink = blocks.file_meta_sink(
        item_size, str(path), RATE, 1, blocks.GR_FILE_FLOAT, is_complex, 7000, extras, is_detached
    )
    flowgraph, content = gr.top_block(), generate_noise(30_000).view(np.uint8).tolist()
    flowgraph.connect(blocks.vector_source_b(content, False, item_size, list(tags)), sink)
    flowgraph.run()
    sink.close()
    return path


@pytest.mark.parametrize("is_detached", [False, True])
def test_recording_source_plays_file_meta_sink_recording(tmp_path, is_detached):
    tags = [
        make_time_tag(0, JANUARY_1_S, 0.5),
        make_tag(0, "rx_gain", 20.0),
        make_tag(3000, "burst", True),
        make_tag(12_000, "rx_freq", 9e8),
        make_time_tag(25_000, JANUARY_1_S + 2, 0.0),
    ]
    path = write_file_meta(tmp_path / "a.dat", tags, is_detached)
    source = specsense.recording_source(path)
    assert np.array_equal(collect_samples(source, 40_000).data(), generate_noise(30_000))
    actual = [
        (item.sample_count, item.center_hz, (item.start_time_ns - JANUARY_1_S * 10**9) / 1e9, item.gain_db)
        for item in source.recording.captures
    ]
    assert actual == [(12_000, 8e8, 0.5, 20), (13_000, 9e8, 0.512, 20), (5000, 9e8, 2, 20)]
    assert (source.recording.sample_rate, source.recording.warnings) == (RATE, [])
    if is_detached:
        assert open_recording(tmp_path / "a.dat.hdr", "cf32").captures == source.recording.captures


@pytest.mark.parametrize("is_detached", [False, True])
def test_file_meta_reads_last_segment_of_interrupted_recording(tmp_path, is_detached):
    path = write_file_meta(tmp_path / "a.dat", is_detached=is_detached)
    header_path = tmp_path / "a.dat.hdr" if is_detached else path
    final_size = b"bytes\x0b" + (8 * 2000).to_bytes(8, "big")
    assert final_size in header_path.read_bytes()
    header_path.write_bytes(header_path.read_bytes().replace(final_size, b"bytes\x0b" + bytes(8)))
    (capture,) = open_recording(path).captures
    assert (capture.sample_count, capture.start_time_ns) == (30_000, None)


def test_file_meta_rejects_real_items_and_rate_change(tmp_path):
    path = write_file_meta(tmp_path / "a.dat", item_size=4, is_complex=False)
    with pytest.raises(RecordingError, match="real-valued"):
        open_recording(path)
    assert [capture.sample_count for capture in open_recording(path, "cf32").captures] == [30_000]
    with pytest.raises(RecordingError, match="changes its sample rate"):
        open_recording(write_file_meta(path, [make_tag(9000, "rx_rate", 2e6)]))


def test_annotator_accepts_only_detached_file_meta_headers(tmp_path):
    Annotator(open_recording(write_file_meta(tmp_path / "a.dat", is_detached=True))).close()
    with pytest.raises(OutputError, match="interleaved"):
        Annotator(open_recording(write_file_meta(tmp_path / "b.dat")))
