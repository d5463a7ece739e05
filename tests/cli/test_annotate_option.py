import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import scipy.io.wavfile
import sigmf
from factories import copy_demo, get_annotation_span, get_sample_range, read_generated_annotations
from support import DEMO_CENTER, assert_error_message, get_reports, load_demo_pairs, run_app

DEMO_SAMPLE_COUNT = 2457600
EXTERNAL_ANNOTATION = {
    "core:sample_start": 5_000_100,
    "core:label": "LTE",
    "core:comment": "é",
    "core:uuid": "c1a2b3c4-0000-4000-8000-000000000000",
    "custom": [1, None],
}


def test_annotate_writes_each_carrier_per_capture_and_keeps_other_fields(tmp_path):
    first_start, second_start = 5_000_000, 5_000_000 + 2 * DEMO_SAMPLE_COUNT
    captures = [
        {"core:sample_start": first_start, "core:frequency": DEMO_CENTER},
        {"core:sample_start": second_start, "core:frequency": DEMO_CENTER + 1e9, "gain": 3},
    ]
    global_fields = {"core:offset": first_start, "core:author": "é"}
    path = copy_demo(tmp_path, 3, captures, [EXTERNAL_ANNOTATION], global_fields)
    original = json.loads(path.read_text())
    assert run_app(path, "--annotate").returncode == 0

    lte_annotations = read_generated_annotations(path, "LTE")
    expected_ranges = [(first_start, 2 * DEMO_SAMPLE_COUNT), (second_start, DEMO_SAMPLE_COUNT)]
    assert list(map(get_sample_range, lte_annotations)) == expected_ranges
    expected_spans = [(2347e6, 2365e6), (3347e6, 3365e6)]
    assert np.allclose(list(map(get_annotation_span, lte_annotations)), expected_spans, rtol=0, atol=2e5)
    burst_ranges = map(get_sample_range, read_generated_annotations(path, "Unknown"))
    assert pytest.approx((second_start + 2170200, 92655), abs=45000) in burst_ranges  # within two rows

    actual, generated = json.loads(path.read_text()), read_generated_annotations(path)
    sigmf.validate.validate(actual)
    external = [annotation for annotation in actual["annotations"] if annotation not in generated]
    assert [extension["name"] for extension in actual["global"].pop("core:extensions")] == ["specsense"]
    assert actual | {"annotations": external} == original
    assert run_app(path, "--annotate", "--frames", 1).returncode == 0
    assert read_generated_annotations(path, "LTE") == lte_annotations
    assert EXTERNAL_ANNOTATION in json.loads(path.read_text())["annotations"]


def test_annotate_creates_and_corrects_metadata_of_raw_file(tmp_path):
    data_path, meta_path = tmp_path / "raw.ci8", tmp_path / "raw.sigmf-meta"
    load_demo_pairs().tofile(data_path)
    for frequency in ("1G", "2375M"):
        assert run_app(data_path, "--rate", "61.44M", "--freq", frequency, "--annotate").returncode == 0
    recording = sigmf.fromfile(str(meta_path))
    recording.validate()
    assert recording.sample_count == DEMO_SAMPLE_COUNT
    assert recording.get_captures()[0]["core:frequency"] == DEMO_CENTER
    (annotation,) = read_generated_annotations(meta_path, "LTE")
    assert get_annotation_span(annotation) == pytest.approx((2347e6, 2365e6), abs=2e5)
    assert data_path.read_bytes() == load_demo_pairs().tobytes()


def test_annotate_does_not_change_reports_of_wav_file(tmp_path):
    scipy.io.wavfile.write(tmp_path / "a.wav", 61_440_000, load_demo_pairs()[:614_400] / np.float32(128))
    expected = get_reports(tmp_path / "a.wav", "--annotate")
    assert (tmp_path / "a.sigmf-meta").exists() and expected[0]["bands"]
    assert get_reports(tmp_path / "a.wav") == expected


def test_annotate_rejects_demo_as_usage_error():
    assert_error_message(run_app("--demo", "--annotate"), 2, "copy")


def test_annotate_keeps_metadata_if_killed_during_write(tmp_path):
    path = copy_demo(tmp_path, annotations=[EXTERNAL_ANNOTATION | {"core:sample_start": 0}])
    original_content = path.read_bytes()
    # The kernel sends SIGXFSZ when the process writes past byte 500 of any file.
    program = f"""
import resource, signal
from gnuradio.specsense.cli.main import main
from gnuradio.specsense.outputs.annotator import Annotator
def close_with_size_limit(self, close=Annotator.close):
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    close(self)
Annotator.close = close_with_size_limit
main([{str(path)!r}, "--annotate"])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == -signal.SIGXFSZ
    assert [partial_path.stat().st_size for partial_path in tmp_path.glob(".*.partial")] == [500]
    assert path.read_bytes() == original_content
