import json
import tarfile

import pytest
import sigmf
from factories import (
    CENTER_HZ,
    FRAME_SAMPLE_COUNT,
    SAMPLE_RATE,
    copy_demo,
    get_annotation_span,
    get_sample_range,
    make_analysis,
    make_band,
    read_generated_annotations,
)
from gnuradio.specsense.errors import OutputError
from gnuradio.specsense.outputs.annotator import Annotator
from gnuradio.specsense.recordings import DEMO, open_recording
from gnuradio.specsense.report import Cell
from gnuradio.specsense.tracking.tracker import SignalTracker
from support import DEMO_CENTER, generate_noise


def annotate_frames(path, *frames):
    """Annotate `path` with one list of bands for each frame, and return the metadata path."""
    annotator, tracker = Annotator(open_recording(path, None, SAMPLE_RATE, CENTER_HZ)), SignalTracker()
    for frame, bands in enumerate(frames):
        annotator.write_analysis(make_analysis(*bands, frame=frame, tracker=tracker))
    annotator.close()
    return annotator.path


def list_annotated_periods(directory, *frames):
    """Return (label, start in ms, stop in ms) of each annotation. A frame lists keywords of make_band."""
    bands = [[make_band(**keywords, frame=index) for keywords in frame] for index, frame in enumerate(frames)]
    periods = []
    for annotation in read_generated_annotations(annotate_frames(copy_demo(directory), *bands)):
        start_ms, duration_ms = (1e3 * count / SAMPLE_RATE for count in get_sample_range(annotation))
        periods.append((annotation["core:label"], round(start_ms), round(start_ms + duration_ms)))
    return periods


def test_annotator_joins_burst_across_frames_but_not_across_gap(tmp_path):
    first = [{"label": "Unknown", "bursts_ms": [(5, 2), (38, 2)]}]
    second = [{"label": "Unknown", "bursts_ms": [(0, 3), (4, 1)]}]
    expected = [("Unknown", 5, 7), ("Unknown", 38, 43), ("Unknown", 44, 45)]
    assert list_annotated_periods(tmp_path, first, second) == expected


def test_annotator_joins_carrier_across_missed_frame_but_not_long_gap_or_other_label(tmp_path):
    lte, nr = [{}], [{"label": "NR"}]
    expected = [("LTE", 0, 120), ("LTE", 240, 280), ("NR", 280, 320)]
    assert list_annotated_periods(tmp_path, lte, [], lte, [], [], [], lte, nr) == expected


def test_annotator_writes_one_annotation_for_merged_tracks(tmp_path):
    fragments = [{"low_hz": -0.5e6, "high_hz": -0.1e6}, {"low_hz": 0.1e6, "high_hz": 0.5e6}]
    assert list_annotated_periods(tmp_path, fragments, [{}]) == [("LTE", 0, 80)]


def test_annotator_keeps_metadata_of_recording_with_same_stem(tmp_path):
    other_path = copy_demo(tmp_path)
    original_content = other_path.read_bytes()
    generate_noise(FRAME_SAMPLE_COUNT).tofile(tmp_path / "copy.cf32")
    for _ in range(2):
        path = annotate_frames(tmp_path / "copy.cf32", [make_band(cells=(Cell(7),))])
    assert (path.name, other_path.read_bytes()) == ("copy.cf32.sigmf-meta", original_content)
    (annotation,) = read_generated_annotations(path)
    assert "PCI 7" in annotation["core:comment"]


def test_annotator_converts_edges_to_stored_rate_and_frequency(tmp_path):
    path = copy_demo(tmp_path, global_fields={"core:sample_rate": 2 * SAMPLE_RATE})
    annotate_frames(path, [make_band(low_hz=0.1e6, high_hz=0.5e6)])
    (annotation,) = read_generated_annotations(path)
    assert get_annotation_span(annotation) == (DEMO_CENTER + 0.2e6, DEMO_CENTER + 1e6)


def test_annotator_rejects_unsupported_recording_on_construction(tmp_path):
    path = copy_demo(tmp_path)
    with tarfile.open(tmp_path / "archive.sigmf", "w") as archive:
        for member in (path, path.with_suffix(".sigmf-data")):
            archive.add(member, member.name)
    for recording, message in (
        (open_recording(tmp_path / "archive.sigmf"), "extract"),
        (open_recording("-", "cf32", SAMPLE_RATE), "stream"),
        (open_recording(path, "ci16"), "core:datatype ci8"),
        (open_recording(DEMO), "copy"),
    ):
        with pytest.raises(OutputError, match=message):
            Annotator(recording)


@pytest.mark.parametrize(
    "content", ['{"global":', "[]", '{"global": 1}', '{"global": {}, "annotations": [1]}']
)
def test_annotator_keeps_metadata_that_became_invalid_during_run(tmp_path, content):
    path = copy_demo(tmp_path)
    annotator = Annotator(open_recording(path))
    annotator.write_analysis(make_analysis(make_band()))
    path.write_text(content)
    with pytest.raises(OutputError, match="invalid SigMF metadata"):
        annotator.close()
    assert path.read_text() == content


def test_annotator_writes_finite_edges_for_capture_with_nan_frequency(tmp_path):
    captures = [{"core:sample_start": 0, "core:frequency": float("nan")}]
    path = copy_demo(tmp_path, captures=captures, global_fields={"core:sample_rate": SAMPLE_RATE})
    annotate_frames(path, [make_band()])
    assert list(map(get_annotation_span, read_generated_annotations(path))) == [(-0.5e6, 0.5e6)]


def test_annotator_rejects_container_with_headers_between_samples(tmp_path):
    generate_noise(FRAME_SAMPLE_COUNT).tofile(tmp_path / "a.cf32")
    recording = open_recording(tmp_path / "a.cf32", None, SAMPLE_RATE)
    recording.captures[0].continuations.append((100, 1000))
    with pytest.raises(OutputError, match="one range of interleaved IQ"):
        Annotator(recording)


def test_annotator_writes_frequency_for_raw_file_without_one(tmp_path):
    generate_noise(FRAME_SAMPLE_COUNT).tofile(tmp_path / "a.cf32")
    annotator = Annotator(open_recording(tmp_path / "a.cf32", None, SAMPLE_RATE))
    annotator.write_analysis(make_analysis(center_hz=0))
    annotator.close()
    assert json.loads(annotator.path.read_text())["captures"][0]["core:frequency"] == 0


@pytest.mark.filterwarnings("ignore:Found undeclared extensions")
def test_annotator_keeps_third_party_metadata_valid(captures, tmp_path):
    def is_valid(metadata):
        try:
            sigmf.validate.validate(metadata)
        except Exception:
            return False
        return True

    validation_results = []
    for original_path in sorted((captures / "other-tools").glob("*_c*.sigmf-meta")):
        path, original = tmp_path / original_path.name, json.loads(original_path.read_text())
        path.write_bytes(original_path.read_bytes())
        path.with_suffix(".sigmf-data").write_bytes(bytes(16 * FRAME_SAMPLE_COUNT))
        annotate_frames(path, [make_band()])
        actual = json.loads(path.read_text())
        assert len(read_generated_annotations(path)) == 1
        *extensions, added_extension = actual["global"].pop("core:extensions")
        assert added_extension["name"] == "specsense"
        assert extensions == (original["global"].pop("core:extensions", None) or [])  # one tool writes null
        assert actual | {"annotations": []} == original | {"annotations": []}
        assert len(actual["annotations"]) == len(original["annotations"]) + 1
        assert all(annotation in actual["annotations"] for annotation in original["annotations"])
        if is_valid(json.loads(original_path.read_text())):
            validation_results.append(is_valid(json.loads(path.read_text())))
    assert validation_results == [True, True]
