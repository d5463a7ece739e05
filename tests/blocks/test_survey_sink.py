import json
from dataclasses import replace

from factories import make_analysis, make_band
from gnuradio import specsense
from gnuradio.specsense.tracking.tracker import SignalTracker


def test_survey_sink_omits_spur_that_upstream_tracker_removed_from_later_steps(tmp_path):
    sink, tracker = specsense.survey_sink(tmp_path / "list.json"), SignalTracker()
    for frame, center_hz in enumerate((800e6, 801.3e6, 802.6e6)):
        spur = make_band("Unknown", 100e3, 101e3, frame, center_hz=center_hz)
        analysis = make_analysis(spur, frame=frame, center_hz=center_hz)
        report, tracks = tracker.update_tracks(replace(analysis.report, gain_db=40))
        assert bool(report.bands) == (frame == 0)
        sink.handle_message(replace(analysis, report=report, tracks=tracks))
    sink.stop()
    assert json.loads((tmp_path / "list.json").read_text())["signals"] == []
