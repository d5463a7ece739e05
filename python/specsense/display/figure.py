"""Renders the spectrogram and the track table with matplotlib. Tunings are stitched along frequency."""

import io
import warnings
from dataclasses import dataclass

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from ..classes import CLASSES
from ..report import Band
from ..tracking.history import TrackHistory
from . import labels
from .image import BACKGROUND_COLOR, FOREGROUND_COLOR, PALETTE, compute_span_mhz, get_class_color
from .waterfall import WaterfallBuffer

FORMATS = ("png", "jpg", "jpeg", "pdf", "svg")
_MAX_ROW_COUNT = 24
_COLUMN_FRACTIONS = (0.08, 0.09, 0.095, 0.13, 0.095, 0.11, 0.08, 0.06, 0.26)  # of the width, per heading

# Lengths are in inches.
_FIGURE_WIDTH, _LEFT_MARGIN, _RIGHT_MARGIN, _TOP_MARGIN = 12, 0.8, 0.3, 0.95
_AXES_WIDTH = _FIGURE_WIDTH - _LEFT_MARGIN - _RIGHT_MARGIN
_IMAGE_HEIGHT, _TABLE_GAP, _ROW_HEIGHT, _FOOTER_HEIGHT = 4.2, 0.7, 0.23, 0.345
_CHARACTER_WIDTH = 0.08  # of a 9-point digit

_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # file names and emitter names may contain "$"
    "axes.formatter.useoffset": False,
    **dict.fromkeys(("figure.facecolor", "axes.facecolor"), BACKGROUND_COLOR),
    **dict.fromkeys(
        ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), FOREGROUND_COLOR
    ),
}


@dataclass(frozen=True)
class Tile:
    """The accumulated spectrogram of one tuning."""

    center_hz: float
    sample_rate: float
    waterfall: WaterfallBuffer


def _draw_tiles(axes: Axes, tiles: list[Tile]) -> None:
    """Adjacent tiles meet at the midpoint of their overlap, which excludes the filter roll-off."""
    spans_mhz = [
        compute_span_mhz(tile.center_hz, tile.sample_rate, tile.waterfall.pixels.shape[1]) for tile in tiles
    ]
    for index, (tile, (low_mhz, high_mhz)) in enumerate(zip(tiles, spans_mhz, strict=True)):
        pixels = tile.waterfall.pixels
        column_mhz = (high_mhz - low_mhz) / pixels.shape[1]
        overlap_mhz = max(0, spans_mhz[index - 1][1] - low_mhz) if index else 0
        first_column = min(int(overlap_mhz / 2 / column_mhz), pixels.shape[1] // 2)
        extent = (low_mhz + first_column * column_mhz, high_mhz, tile.waterfall.duration_ms, 0)
        axes.imshow(PALETTE[pixels[:, first_column:]], extent=extent, aspect="auto")
    axes.set_xlim(min(span[0] for span in spans_mhz), max(span[1] for span in spans_mhz))
    axes.set_ylim(max(tile.waterfall.duration_ms for tile in tiles), 0)
    axes.set_xlabel(labels.format_frequency_label(any(tile.center_hz for tile in tiles)))
    axes.set_ylabel("Time (ms)" if len(tiles) == 1 else "Observation time at each tuning (ms)")


def _draw_captions(axes: Axes, bands: list[Band]) -> None:
    low_mhz, high_mhz = axes.get_xlim()
    captions = labels.arrange_captions(bands, low_mhz, high_mhz, _AXES_WIDTH / _CHARACTER_WIDTH)
    for band, center_mhz, text in captions:
        color = get_class_color(band.label)
        axes.text(center_mhz, 1.015, text, color=color, ha="center", transform=axes.get_xaxis_transform())
        for edge_hz in band.span_hz:
            axes.axvline(edge_hz / 1e6, color=color, linewidth=0.8)


def _draw_table(axes: Axes, bands: list[Band]) -> None:
    headings, rows = labels.format_table(bands)
    table = axes.table(
        [headings, *rows], cellLoc="left", colWidths=_COLUMN_FRACTIONS, bbox=Bbox.unit(), edges="open"
    )
    table.auto_set_font_size(False)
    for column_index in range(len(labels.HEADINGS)):
        table[0, column_index].set_text_props(weight="bold")
    for row_index, band in enumerate(bands, 1):
        table[row_index, 0].set_text_props(color=get_class_color(band.label))
    axes.set_axis_off()


def _format_footer(history: TrackHistory, signal_count: int, table_bands: list[Band]) -> list[str]:
    row_count, omitted_track_count = len(table_bands), history.omitted_track_count
    sentences = (
        "" if signal_count else "Nothing found.",
        f"{signal_count - row_count} of {signal_count} rows did not fit." if signal_count > row_count else "",
        labels.format_omitted_count(omitted_track_count) if omitted_track_count else "",
        labels.format_reference_gain(history.gain_db, table_bands),
    )
    warning_lines = labels.format_warnings(history.warning_frames, history.passband_hz)
    return list(filter(None, (" ".join(filter(None, sentences)), *warning_lines)))


def render_figure(tiles: list[Tile], history: TrackHistory, title: str, file_format: str) -> bytes:
    """Return the content of the image file. `file_format` is one of `FORMATS`."""
    bands = [entry.track.band for entry in history.list_entries()]
    table_bands = labels.select_rows(bands, _MAX_ROW_COUNT)
    table_height = _ROW_HEIGHT * (1 + len(table_bands))
    footer_lines = _format_footer(history, len(bands), table_bands)
    footer_height = _FOOTER_HEIGHT + _ROW_HEIGHT * max(len(footer_lines) - 1, 0)
    height = _TOP_MARGIN + _IMAGE_HEIGHT + _TABLE_GAP + table_height + footer_height
    left, width = _LEFT_MARGIN / _FIGURE_WIDTH, _AXES_WIDTH / _FIGURE_WIDTH
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # `title` may have characters that the font lacks
        figure = Figure((_FIGURE_WIDTH, height))
        image_bottom = 1 - (_TOP_MARGIN + _IMAGE_HEIGHT) / height
        image_axes = figure.add_axes((left, image_bottom, width, _IMAGE_HEIGHT / height))
        _draw_tiles(image_axes, sorted(tiles, key=lambda tile: tile.center_hz))
        _draw_captions(image_axes, bands)
        if table_bands:
            table_axes = figure.add_axes((left, footer_height / height, width, table_height / height))
            _draw_table(table_axes, table_bands)
        for index, line in enumerate(reversed(footer_lines)):
            figure.text(left, (index + 0.5) * _ROW_HEIGHT / height, line)
        figure.text(left, 1 - 0.3 / height, title, size=11, weight="bold")
        handles = [
            Patch(facecolor=get_class_color(label), edgecolor=FOREGROUND_COLOR, lw=0.3, label=label)
            for label in CLASSES
        ]
        figure.legend(handles=handles, loc="upper right", ncol=len(handles), frameon=False)
        content = io.BytesIO()
        figure.savefig(content, format=file_format, dpi=120)
    return content.getvalue()
