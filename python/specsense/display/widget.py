"""The Qt display. Any thread may submit frames; the GUI thread draws the latest one."""

import time
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

# pyqtgraph uses the Qt binding that is already imported, and GNU Radio 3.10 requires Qt 5.
from PyQt5 import QtCore, QtGui, QtWidgets

# isort: split
import pyqtgraph
from numpy.typing import NDArray

from .. import guard
from ..analysis import Analysis, Scores
from ..classes import CLASSES, NOISE
from ..errors import ConfigError, DependencyError
from ..report import Band, Report, Track
from . import labels
from .image import (
    BACKGROUND_COLOR,
    FOREGROUND_COLOR,
    PALETTE,
    STFT_FRAME_MS,
    compute_pixels,
    compute_span_mhz,
    get_class_color,
)

DEFAULT_UPDATE_S = 0.05
# Drawing holds the GIL, which the Python blocks also need, so slow drawing lowers the refresh rate.
_MIN_IDLE_TO_DRAW_RATIO = 3
_MAX_ROW_COUNT = 40
_WARNING_HOLD_S = 3.0  # so that the warning of a single frame can be read
_CAPTION_HEIGHT_LINES = 2.6
_INITIAL_SIZE = QtCore.QSize(1100, 720)


@dataclass(frozen=True)
class _Snapshot:
    """The data to draw. It has no reference to the frame, which can return to its pool."""

    report: Report
    image: NDArray
    scores: Scores
    table_bands: tuple[Band, ...]
    warning_sentences: tuple[str, ...]


class _SpectrogramView(pyqtgraph.PlotWidget):
    def __init__(self) -> None:
        super().__init__(background=BACKGROUND_COLOR, enableMenu=False)
        self._plot, self._view_box = self.getPlotItem(), self.getPlotItem().getViewBox()
        self._image = pyqtgraph.ImageItem(axisOrder="row-major")
        self._image.setLookupTable(PALETTE)
        self._edge_curves = {
            label: pyqtgraph.PlotCurveItem(pen=get_class_color(label)) for label in CLASSES[NOISE + 1 :]
        }
        for item in (self._image, *self._edge_curves.values()):
            self._plot.addItem(item)
        self._caption_items: list[Any] = []
        self._bands: tuple[Band, ...] = ()
        self._span_mhz, self._duration_ms = (0.0, 0.0), 0.0

        self._plot.hideButtons()
        self._view_box.invertY()
        self._view_box.disableAutoRange()
        self._view_box.setMouseEnabled(x=True, y=False)
        for side, label in (("left", "Time (ms)"), ("bottom", labels.format_frequency_label(True))):
            axis = self._plot.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(FOREGROUND_COLOR)
            axis.setTextPen(FOREGROUND_COLOR)
            axis.setLabel(label)
        self._plot.layout.setContentsMargins(4, _CAPTION_HEIGHT_LINES * self.fontMetrics().height(), 16, 4)
        self._view_box.sigXRangeChanged.connect(self._update_captions)
        self._view_box.sigResized.connect(self._update_captions)

    def draw_snapshot(self, snapshot: _Snapshot) -> None:
        report, (stft_frame_count, column_count) = snapshot.report, snapshot.image.shape
        self._image.setImage(compute_pixels(snapshot.image, snapshot.scores), autoLevels=False, levels=None)
        low_mhz, high_mhz = compute_span_mhz(report.center_hz, report.sample_rate, column_count)
        duration_ms = stft_frame_count * STFT_FRAME_MS
        self._image.setRect(QtCore.QRectF(low_mhz, 0, high_mhz - low_mhz, duration_ms))
        if self._span_mhz != (low_mhz, high_mhz):  # a retune resets the zoom
            self._view_box.setLimits(xMin=low_mhz, xMax=high_mhz)
            self._view_box.setXRange(low_mhz, high_mhz, padding=0)
            self._plot.getAxis("bottom").setLabel(labels.format_frequency_label(report.center_hz != 0))
        if self._duration_ms != duration_ms:
            self._view_box.setYRange(0, duration_ms, padding=0)
        self._span_mhz, self._duration_ms, self._bands = (low_mhz, high_mhz), duration_ms, report.bands
        self._update_captions()

    def _update_captions(self, *_: object) -> None:
        (low_mhz, high_mhz), area = self._view_box.viewRange()[0], self._view_box.geometry()
        character_count = area.width() / self.fontMetrics().width("0")
        captions = labels.arrange_captions(self._bands, low_mhz, high_mhz, character_count)
        while len(self._caption_items) < len(captions):
            item = pyqtgraph.TextItem(anchor=(0.5, 1))
            item.setParentItem(self._plot)
            item.textItem.document().setDefaultTextOption(
                QtGui.QTextOption(QtCore.Qt.AlignmentFlag.AlignHCenter)
            )
            self._caption_items.append(item)
        for index, item in enumerate(self._caption_items):
            item.setVisible(index < len(captions))
        for item, (band, center_mhz, text) in zip(self._caption_items, captions, strict=False):
            if item.toPlainText() != text:
                item.setTextWidth(-1)
                item.setText(text, get_class_color(band.label))
                item.setTextWidth(item.textItem.boundingRect().width())  # centering needs a fixed width
            item.setPos(
                area.left() + area.width() * (center_mhz - low_mhz) / (high_mhz - low_mhz), area.top()
            )

        for label, curve in self._edge_curves.items():
            edges_mhz = [hz / 1e6 for band, _, _ in captions if band.label == label for hz in band.span_hz]
            x_values = [edge_mhz for edge_mhz in edges_mhz for _ in range(2)]
            curve.setData(x_values, [0, self._duration_ms] * len(edges_mhz), connect="pairs")


class _BandTable(QtWidgets.QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, len(labels.HEADINGS))
        self.setHorizontalHeaderLabels(labels.HEADINGS)
        self.setEditTriggers(self.NoEditTriggers)
        self.setSelectionBehavior(self.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        # Fixed widths: resizing to the contents on each update would be slow.
        for index, text in enumerate(("■■ Unknown", "00000.0000", "00000.0000", *labels.HEADINGS[3:])):
            self.setColumnWidth(index, self.fontMetrics().width(text + "00"))
        self.horizontalHeader().setStretchLastSection(True)

    def sizeHint(self) -> QtCore.QSize:
        return QtCore.QSize(0, 6 * self.verticalHeader().defaultSectionSize())

    def set_bands(self, bands: tuple[Band, ...]) -> None:
        table_bands = labels.select_rows(bands, _MAX_ROW_COUNT)
        self.setRowCount(len(table_bands))
        headings, rows = labels.format_table(table_bands)
        if rows:
            self.setHorizontalHeaderLabels(headings)
        for row, band in enumerate(table_bands):
            for column, text in enumerate(rows[row]):
                if not self.item(row, column):
                    self.setItem(row, column, QtWidgets.QTableWidgetItem())
                    if 0 < column < self.columnCount() - 1:
                        self.item(row, column).setTextAlignment(QtCore.Qt.AlignmentFlag.AlignCenter)
                self.item(row, column).setText(text)
            color = QtGui.QColor(get_class_color(band.label))
            self.item(row, 0).setData(QtCore.Qt.ItemDataRole.DecorationRole, color)


class Display(QtWidgets.QWidget):
    """The status line reports a failed block of the top block `flowgraph`; see `_find_flowgraph`."""

    def __init__(
        self, title: str = "", update_s: float = DEFAULT_UPDATE_S, parent: Any = None, flowgraph: Any = None
    ) -> None:
        if not QtWidgets.QApplication.instance():
            raise DependencyError("the display needs a QApplication; set Generate Options to QT GUI")
        super().__init__(parent)
        self._flowgraph = flowgraph
        self._pending_snapshots: deque[_Snapshot] = deque(maxlen=1)
        self.displayed_report: Report | None = None
        self.spectrogram, self.table = _SpectrogramView(), _BandTable()
        self._title_label = QtWidgets.QLabel()
        self._title_label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        self._title_label.setStyleSheet("font-weight: bold")
        self.status_label = QtWidgets.QLabel("Waiting for the first frame")
        self.status_label.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Fixed)
        self.warning_label = QtWidgets.QLabel()
        self.warning_label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        self.warning_label.setWordWrap(True)
        self.warning_label.hide()
        self._warning_times_s: dict[str, float] = {}  # of the latest report with each code
        self._timer = QtCore.QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._handle_timeout)
        self.set_title(title)
        self.set_update_time(update_s)
        self._create_layout()
        self._timer.start()

    def showEvent(self, event: Any) -> None:
        """Set the initial size, unless one was set explicitly: Companion's window ignores size hints."""
        window = self.window()
        if not window.testAttribute(QtCore.Qt.WidgetAttribute.WA_Resized) and not window.isMaximized():
            window.resize(_INITIAL_SIZE.boundedTo(self.screen().availableSize()))
        super().showEvent(event)

    def _create_layout(self) -> None:
        legend = (f'<font color="{get_class_color(label)}">■</font> {label}' for label in CLASSES)
        header = QtWidgets.QHBoxLayout()
        header.addWidget(self._title_label)
        header.addWidget(self.status_label, 1)
        header.addWidget(QtWidgets.QLabel("&nbsp;&nbsp; ".join(legend)))
        self.spectrogram.setMinimumSize(400, 220)
        splitter = QtWidgets.QSplitter(QtCore.Qt.Orientation.Vertical)
        splitter.addWidget(self.spectrogram)
        splitter.addWidget(self.table)
        splitter.setStretchFactor(0, 1)
        layout = QtWidgets.QVBoxLayout(self)
        layout.addLayout(header)
        layout.addWidget(splitter, 1)
        layout.addWidget(self.warning_label)

    def set_title(self, title: str) -> None:
        """Thread-safe, because Companion's callbacks may run on any thread."""
        self._title = title

    def set_update_time(self, update_s: float) -> None:
        if not 0 < update_s <= 3600:
            raise ConfigError(f"update_time must be above 0 and at most 3600 seconds, not {update_s}")
        self._update_s = update_s

    def submit_analysis(self, analysis: Analysis) -> None:
        """Replace the frame that is waiting to be drawn, without blocking."""
        report, tracks = analysis.report, analysis.tracks or ()
        # An emitter has one row over all its hops; every other row shows this frame's measurements.
        emitters = [
            _convert_to_frame_gain(track, report)
            for track in tracks
            if track.band.emitter and track.is_detected
        ]
        emitter_ids = {band.id for band in emitters}
        table_bands = (*emitters, *(band for band in report.bands if band.id not in emitter_ids))
        image = analysis.frame.image.copy()
        now_s = time.monotonic()
        self._warning_times_s.update(dict.fromkeys(report.warnings, now_s))
        codes = [code for code, time_s in self._warning_times_s.items() if now_s - time_s < _WARNING_HOLD_S]
        sentences = tuple(labels.format_warnings(codes, report.passband_hz))
        self._pending_snapshots.append(_Snapshot(report, image, analysis.scores, table_bands, sentences))

    def _find_flowgraph(self) -> Any:
        """In a Companion program, the window is also the top block. None selects all flowgraphs."""
        if self._flowgraph is None and hasattr(self.window(), "msg_edge_list"):
            return self.window()
        return self._flowgraph

    def _handle_timeout(self) -> None:
        start_s = time.monotonic()
        self.update_display()
        draw_s = time.monotonic() - start_s
        self._timer.start(round(1e3 * max(self._update_s - draw_s, _MIN_IDLE_TO_DRAW_RATIO * draw_s)))

    def update_display(self) -> None:
        """Draw the title, the latest submitted frame and the status. Call it on the GUI thread."""
        self._title_label.setText(self._title)
        self._title_label.setVisible(bool(self._title))
        if self._pending_snapshots:
            snapshot = self._pending_snapshots.pop()
            self.displayed_report = snapshot.report
            self.spectrogram.draw_snapshot(snapshot)
            self.table.set_bands(snapshot.table_bands)
            self.status_label.setText(_format_status(snapshot))
            self.warning_label.setText("\n".join(snapshot.warning_sentences))
            self.warning_label.setVisible(bool(snapshot.warning_sentences))
            self.spectrogram.viewport().repaint()  # synchronous, so that the drawing time includes it
        if guard.has_failed(self._find_flowgraph()):  # a Companion program prints the error only at exit
            self.status_label.setText("A block has failed; close the window to print the error")


def _convert_to_frame_gain(track: Track, report: Report) -> Band:
    if track.gain_db is None or report.gain_db is None:
        return track.band
    return replace(track.band, power_dbfs=track.band.power_dbfs + report.gain_db - track.gain_db)


def _format_status(snapshot: _Snapshot) -> str:
    report, row_count = snapshot.report, len(snapshot.table_bands)
    is_clipped = report.clipped > labels.HintConfig().max_clipped_fraction
    fields = (
        f"{report.center_hz / 1e6:.10g} MHz" if report.center_hz else "",
        f"{report.sample_rate / 1e6:.6g} MS/s",
        "" if report.gain_db is None else f"gain {report.gain_db:g} dB",
        f"frame {report.frame}",
        f"{report.dropped} dropped" if report.dropped else "",
        f"{report.clipped:.1%} clipped" if is_clipped else "",
        f"{row_count - _MAX_ROW_COUNT} of {row_count} rows did not fit" if row_count > _MAX_ROW_COUNT else "",
    )
    return "  ·  ".join(filter(None, fields))
