import json
from dataclasses import replace

import numpy as np
import sigmf
from factories import CENTER_HZ, FRAME_SAMPLE_COUNT, get_sample_range, make_analysis, make_band
from gnuradio.specsense.outputs.recorder import Recorder


def test_recorder_saves_exact_samples_of_frames_with_signal(tmp_path):
    recorder = Recorder(tmp_path / "new", 1e9, print)
    analysis = make_analysis(make_band("Unknown", frame=5, bursts_ms=[(10, 5)]), frame=5)
    recorder.write_analysis(make_analysis())
    recorder.write_analysis(analysis)
    (meta_path,) = (tmp_path / "new").glob("*.sigmf-meta")
    recording = sigmf.fromfile(str(meta_path))
    recording.validate()
    assert np.array_equal(recording.read_samples(), analysis.samples)
    assert recording.get_captures()[0]["core:frequency"] == CENTER_HZ
    (annotation,) = recording.get_annotations()
    assert get_sample_range(annotation) == (FRAME_SAMPLE_COUNT // 4, FRAME_SAMPLE_COUNT // 8)


def test_recorder_limit_includes_earlier_runs_and_warns_once(tmp_path):
    limit_bytes, warnings = 3.5 * 8 * FRAME_SAMPLE_COUNT, []
    for frame_count in (2, 5):
        recorder = Recorder(tmp_path, limit_bytes, warnings.append)
        for _ in range(frame_count):
            recorder.write_analysis(make_analysis(make_band()))
    assert (len(list(tmp_path.glob("*.sigmf-data"))), len(warnings)) == (3, 1)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= limit_bytes


def record_frame(directory, **report_fields):
    """Return the metadata of a frame with one band that has no SNR."""
    analysis = make_analysis(replace(make_band(), snr_db=None))
    recorder = Recorder(directory, 1e9, print)
    recorder.write_analysis(replace(analysis, report=replace(analysis.report, **report_fields)))
    return json.loads(next(directory.glob("*.sigmf-meta")).read_text())


def test_recorder_writes_datetime_and_gain(tmp_path):
    metadata = record_frame(tmp_path, rx_time=1799402400.04, gain_db=0.0)
    sigmf.validate.validate(metadata)
    expected = {"core:datetime": "2027-01-08T10:00:00.040000Z", "specsense:gain_db": 0}
    assert expected.items() <= metadata["captures"][0].items()


def test_recorder_writes_zero_frequency_and_omits_other_unknown_values(tmp_path):
    metadata = record_frame(tmp_path, rx_time=3.0, center_hz=0.0)
    assert metadata["captures"] == [{"core:sample_start": 0, "core:frequency": 0}]
    assert "specsense:snr_db" not in metadata["annotations"][0]
