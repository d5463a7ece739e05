"""Repeated runs of the Annotator on one recording of four frames."""

import json
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from factories import (
    CENTER_HZ,
    FRAME_SAMPLE_COUNT,
    SAMPLE_RATE,
    get_annotation_span,
    make_analysis,
    make_band,
)
from gnuradio.specsense.outputs.annotator import Annotator
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.report import Cell
from gnuradio.specsense.tracking.tracker import SignalTracker

FRAME_COUNT = 4
LTE, NR = {"cells": (Cell(7),)}, {"label": "NR"}
BURST = {"label": "Unknown", "low_hz": -0.3e6, "high_hz": 0.3e6, "bursts_ms": [(10, 5)]}
VERSION_1_ANNOTATION = {
    "core:sample_start": 0,
    "core:sample_count": FRAME_COUNT * FRAME_SAMPLE_COUNT,
    "core:freq_lower_edge": CENTER_HZ - 0.5e6,
    "core:freq_upper_edge": CENTER_HZ + 0.5e6,
    "core:label": "LTE",
    "core:comment": "PCI 7; confidence 0.50; SNR 3 dB",
    "core:generator": "gr-specsense",
}
EDITS = [
    {"core:label": "LTE, corrected"},
    {"core:label": "NR"},
    {"core:comment": "PCI 8; confidence 0.50; SNR 3 dB"},
    {"core:comment": "the roof antenna"},
    {"core:freq_upper_edge": CENTER_HZ + 0.45e6},
    {"core:generator": "A user"},
    {"checked": True},
]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.ci8").write_bytes(bytes(2 * FRAME_COUNT * FRAME_SAMPLE_COUNT))
    return tmp_path / "a.sigmf-meta"


def annotate_frames(
    path, *bands, frames=range(FRAME_COUNT), center_hz=CENTER_HZ, warn=print, **report_fields
):
    """Each of `bands` has the keywords of make_band, and is in every frame. Return the annotations."""
    recording, tracker = (
        open_recording(path.with_suffix(".ci8"), None, SAMPLE_RATE, center_hz),
        SignalTracker(),
    )
    with closing(Annotator(recording, warn)) as annotator:
        for frame in frames:
            frame_bands = [make_band(**keywords, frame=frame, center_hz=center_hz) for keywords in bands]
            analysis = make_analysis(*frame_bands, frame=frame, center_hz=center_hz, tracker=tracker)
            annotator.write_analysis(replace(analysis, report=replace(analysis.report, **report_fields)))
    return json.loads(path.read_text())["annotations"]


@contextmanager
def edit_annotations(path):
    """Save as a JavaScript editor may: with other key order, and integers for integer-valued floats."""
    metadata = json.loads(path.read_text())
    yield metadata["annotations"]
    path.write_text(json.dumps(metadata, sort_keys=True).replace(".0,", ",").replace(".0]", "]"))


def write_annotation(path, annotation):
    annotate_frames(path)
    with edit_annotations(path) as annotations:
        annotations.append(annotation)


def list_periods(annotations):
    """Return the label, first frame and frame count of each."""
    return [
        (
            fields["core:label"],
            *(fields[f"core:sample_{key}"] / FRAME_SAMPLE_COUNT for key in ("start", "count")),
        )
        for fields in annotations
    ]


def test_merge_replaces_unedited_annotations_after_editor_saved_them(path):
    annotate_frames(path, LTE, BURST)
    with edit_annotations(path):
        pass
    assert list_periods(annotate_frames(path, NR)) == [("NR", 0, 4)]


def test_merge_keeps_annotations_after_partial_run_with_same_result(path):
    original = annotate_frames(path, LTE, BURST)
    assert sorted(map(str, annotate_frames(path, LTE, BURST, frames=[0, 1]))) == sorted(map(str, original))


def test_merge_replaces_only_analyzed_frames(path):
    annotate_frames(path, LTE)
    expected = [("LTE", 0, 1), ("NR", 1, 1), ("LTE", 2, 2)]
    assert list_periods(annotate_frames(path, NR, frames=[1])) == expected
    assert list_periods(annotate_frames(path, frames=[0, 3])) == [("NR", 1, 1), ("LTE", 2, 1)]


def test_merge_keeps_annotations_outside_usable_bandwidth(path):
    annotate_frames(path, {"low_hz": -0.2e6, "high_hz": 0.2e6}, NR | {"low_hz": 0.4e6, "high_hz": 0.9e6})
    assert list_periods(annotate_frames(path, usable_bandwidth_hz=1e6)) == [("NR", 0, 4)]


@pytest.mark.parametrize(
    "edit", [*EDITS, {"core:sample_count": 100}, {"core:freq_upper_edge": CENTER_HZ - 0.4e6}], ids=str
)
def test_merge_keeps_edited_annotation_without_duplicate(path, edit):
    annotate_frames(path, LTE)
    with edit_annotations(path) as expected:
        expected[0] |= edit
    warnings = []
    assert annotate_frames(path, LTE, warn=warnings.append) == expected
    assert len(warnings) == 1 and "kept 1 earlier annotation " in warnings[0]


def test_merge_keeps_bursts_inside_edited_carrier(path):
    annotate_frames(path, LTE, BURST)
    with edit_annotations(path) as expected:
        expected[0]["core:label"] = "NR"
    assert annotate_frames(path, LTE, BURST) == expected and len(expected) == 1 + FRAME_COUNT


def test_merge_annotates_remainder_of_carrier_after_edited_partial_run(path):
    annotate_frames(path, LTE, frames=[0])
    with edit_annotations(path) as annotations:
        annotations[0]["core:label"] = "NR"
    assert list_periods(annotate_frames(path, LTE)) == [("NR", 0, 1), ("LTE", 1, 3)]


def test_merge_converts_unanalyzed_annotations_to_corrected_frequency(path):
    annotate_frames(path, BURST)
    annotations = annotate_frames(path, BURST, frames=[0], center_hz=1e9)
    assert list(map(get_annotation_span, annotations)) == [(1e9 - 0.3e6, 1e9 + 0.3e6)] * FRAME_COUNT
    assert annotate_frames(path, center_hz=1e9) == []


def test_merge_replaces_version_1_annotation_that_run_reproduces(path):
    write_annotation(path, VERSION_1_ANNOTATION)
    (annotation,) = annotate_frames(path, LTE)
    assert "confidence 0.95" in annotation["core:comment"]


@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_merge_keeps_edited_version_1_annotation_without_duplicate(path, edit):
    write_annotation(path, VERSION_1_ANNOTATION | edit)
    assert annotate_frames(path, LTE) == [VERSION_1_ANNOTATION | edit]


def test_merge_keeps_version_1_annotation_that_run_cannot_verify(path):
    write_annotation(path, VERSION_1_ANNOTATION)
    assert annotate_frames(path, LTE, frames=[0]) == annotate_frames(path) == [VERSION_1_ANNOTATION]


def test_merge_adds_annotation_beside_external_one(path):
    write_annotation(
        path, VERSION_1_ANNOTATION | {"core:generator": "A user", "core:comment": "ground truth"}
    )
    assert list_periods(annotate_frames(path, LTE)) == [("LTE", 0, 4)] * 2
