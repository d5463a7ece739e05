import weakref
from dataclasses import replace

import pytest

pytest.importorskip("gnuradio.gr")

from factories import make_analysis, make_band
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.display.widget import Display
from gnuradio.specsense.report import Cell
from PyQt5 import QtWidgets
from support import DEMO_RATE


@pytest.fixture(scope="module")
def application():
    return QtWidgets.QApplication(["test", "-platform", "offscreen"])


def read_table(display):
    """Return the label, low edge and identity in each row."""
    table = display.table
    return [[table.item(row, column).text() for column in (0, 1, 8)] for row in range(table.rowCount())]


def test_display_draws_latest_frame_and_follows_retune(application):
    display = Display()
    display.show()
    display.submit_analysis(make_analysis(make_band(), make_band("Unknown")))
    display.update_display()
    for frame in (1, 2):
        band = make_band("NR", center_hz=3.5e9, cells=(Cell(frame),))
        display.submit_analysis(make_analysis(band, frame=frame, center_hz=3.5e9))
    display.update_display()
    application.processEvents()
    assert read_table(display) == [["NR", "3499.50", "PCI 2"]]
    span_mhz, span_ms = display.spectrogram.viewRange()
    assert (*span_mhz, *span_ms) == pytest.approx((3499.04, 3500.96, 0, 40), abs=0.01)
    image = display.spectrogram.grab().toImage()
    left, right = (image.pixelColor(int(image.width() * x), image.height() // 2) for x in (0.2, 0.9))
    assert (left.red() > left.blue() + 30, right.red() == right.blue()) == (True, True)
    display.close()


def test_display_lists_hopping_emitter_once(application):
    display = Display()
    hops = [make_band("Unknown", low_hz, low_hz + 0.1e6, emitter="Hopper") for low_hz in (-0.5e6, 0.5e6)]
    display.submit_analysis(make_analysis(*hops))
    display.update_display()
    assert read_table(display) == [["Unknown", "799.50", "Hopper"]]


def test_display_releases_frame(application):
    display, analysis = Display(), make_analysis()
    frame_reference = weakref.ref(analysis.frame)
    display.submit_analysis(analysis)
    del analysis
    assert frame_reference() is None


def test_display_sink_applies_no_backpressure_without_event_loop(application):
    source, sink = specsense.recording_source(repeat=True), specsense.display_sink()
    flowgraph, sense = gr.top_block(), specsense.spectrum_sense(DEMO_RATE, type="ci8", cells=False)
    flowgraph.connect(source, blocks.head(2, 15 * 2457600), sense)  # more frames than the pool has
    flowgraph.msg_connect(sense, "analysis", sink, "analysis")
    flowgraph.run()
    sink.qwidget().update_display()
    assert sink.qwidget().displayed_report.frame == 14


def test_display_reports_failure_of_own_flowgraph_only(application):
    class CompanionProgram(gr.top_block, QtWidgets.QWidget):
        def __init__(self, callback):
            gr.top_block.__init__(self)
            QtWidgets.QWidget.__init__(self)
            self.source, self.sink = specsense.recording_source(), specsense.analysis_sink(callback)
            self.sense = specsense.spectrum_sense(DEMO_RATE, type="ci8", cells=False)
            self.connect(self.source, self.sense)
            self.msg_connect(self.sense, "analysis", self.sink, "analysis")

    def has_failure_status(display):
        display.update_display()
        return "failed" in display.status_label.text()

    failing, working = CompanionProgram(lambda _: 1 / 0), CompanionProgram(lambda _: None)
    try:
        for program in (failing, working):
            program.run()
        assert [has_failure_status(Display(parent=program)) for program in (failing, working)] == [
            True,
            False,
        ]
        assert [has_failure_status(Display(flowgraph=program)) for program in (failing, working)] == [
            True,
            False,
        ]
        assert has_failure_status(Display())
    finally:
        with pytest.raises(ZeroDivisionError):
            guard.raise_failure()


def test_display_shows_gain_dbm_and_warning_of_skipped_frame(application):
    display, analysis = Display(), make_analysis(make_band(power_dbm=-77))
    for warnings in (("noise_floor_change",), ()):
        report = replace(analysis.report, warnings=warnings, gain_db=40)
        display.submit_analysis(replace(analysis, report=report))
    display.update_display()
    assert "noise floor changed" in display.warning_label.text()
    assert "gain 40 dB" in display.status_label.text()
    table = display.table
    assert (table.horizontalHeaderItem(5).text(), table.item(0, 5).text()) == ("Power (dBm)", "-77")
