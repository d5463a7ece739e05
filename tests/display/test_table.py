from dataclasses import replace

import pytest
from factories import make_analysis, make_band
from gnuradio.specsense.display.labels import WARNING_SENTENCES
from gnuradio.specsense.display.table import print_renderables, render_history
from gnuradio.specsense.report import Cell, Report
from gnuradio.specsense.tracking.config import TrackerConfig
from gnuradio.specsense.tracking.history import TrackHistory
from gnuradio.specsense.tracking.tracker import SignalTracker
from rich.console import Console
from rich.text import Text

HEADINGS = ("Bandwidth (MHz)", "Confidence", "Power (dBFS)", "Presence")


def make_history(emitter):
    history = TrackHistory()
    carrier = make_band("LTE", -0.9e6, 0.18e6, center_hz=2655e6, channel_hz=1.4e6, cells=(Cell(301),))
    burst = make_band("Unknown", 0.3e6, 0.8e6, center_hz=2655e6, emitter=emitter)
    history.add_analysis(make_analysis(carrier, burst, center_hz=2655e6))
    return history


@pytest.fixture
def print_table(monkeypatch, capsys):
    def capture_lines(history, is_terminal, width):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setattr(Console, "is_terminal", is_terminal)
        print_renderables(render_history(history))
        return Text.from_ansi(capsys.readouterr().out).plain.splitlines()

    return capture_lines


def test_table_has_one_line_per_signal_when_piped(print_table):
    emitter = " ".join(["Long name"] * 20)
    heading, _, carrier, burst, summary = print_table(make_history(emitter), False, 80)
    assert all(expected in heading for expected in HEADINGS)
    assert carrier.split()[:4] == ["LTE", "2654.10", "2655.18", "1.4"] and carrier.endswith("PCI 301")
    assert burst.split()[:4] == ["Unknown", "2655.30", "2655.80", "~0.50"] and burst.endswith(emitter)
    assert summary == "Analyzed 0.04 s (1 frame)."


@pytest.mark.parametrize(("width", "line_count"), [(72, 8), (80, 8), (100, 6), (110, 6), (140, 5)])
def test_table_fits_terminal_without_truncation(print_table, width, line_count):
    lines = print_table(make_history("Hubsan H107"), True, width)
    assert (len(lines), max(map(len, lines)) <= width) == (line_count, True)
    expected_texts = (*" ".join(HEADINGS).split(), "2654.10", "PCI 301", "Hubsan H107")
    assert all(expected in "\n".join(lines) for expected in expected_texts)


def test_table_omits_expired_tracks_only_while_live():
    history, tracker = TrackHistory(), SignalTracker(TrackerConfig(timeout_s=0.1))
    for frame in range(6):
        bands = [make_band()] if frame == 0 else []
        history.add_analysis(make_analysis(*bands, frame=frame, tracker=tracker))
    final_lines, live_lines = render_history(history), render_history(history, live_console=Console())
    assert [any(line.plain.startswith("LTE") for line in lines) for lines in (final_lines, live_lines)] == [
        True,
        False,
    ]


def render_lines(*bands, later_frame_count=0, live_console=None, **report_fields):
    history, tracker = TrackHistory(), SignalTracker()
    report = Report(0, 0, 0.04, 800e6, 1.92e6, 0, None, -60, 0, 0, bands)
    for each in (replace(report, **report_fields), *[report] * later_frame_count):
        history.add_frame(*tracker.update_tracks(each))
    return [line.plain for line in render_history(history, live_console=live_console)]


def test_table_resolves_narrow_signals_and_aligns_decimal_points():
    bands = make_band("Unknown", -0.9e6, -0.5e6), make_band("Unknown", 12e3, 13e3)
    _, _, wide, tone, _ = render_lines(*bands)
    assert tone.split()[:4] == ["Unknown", "800.0120", "800.0130", "~0.0010"]
    assert wide.index(".") == tone.index(".")


def test_table_marks_unverified_carrier_and_interferer_and_leaves_null_snr_blank():
    bands = replace(make_band(), snr_db=None), make_band("Unknown", 0, 0.1e6)
    heading, _, carrier, interferer, _ = render_lines(*bands)
    assert carrier.endswith("unverified") and interferer.endswith("inside carrier")
    snr_columns = slice(heading.index("SNR"), heading.index("Duty"))
    assert (carrier[snr_columns].strip(), interferer[snr_columns].strip()) == ("", "12")


def test_table_states_reference_gain_or_shows_dbm():
    assert render_lines(make_band(), gain_db=40)[-1].endswith("Power is referred to a gain of 40 dB.")
    heading, _, row, summary = render_lines(make_band(power_dbm=-77), gain_db=40)
    assert ("Power (dBm)" in heading, "-77" in row.split(), "gain" in summary) == (True, True, False)


def test_table_explains_each_warning_and_live_table_drops_old_ones():
    fields = {"warnings": tuple(WARNING_SENTENCES), "passband_hz": 1.5e6, "later_frame_count": 200}
    _, *sentences, passband = render_lines(**fields)
    assert sentences == list(WARNING_SENTENCES.values())
    assert "1.5 MHz" in passband and "retune off center" in passband
    assert len(render_lines(live_console=Console(), **fields)) == 1
