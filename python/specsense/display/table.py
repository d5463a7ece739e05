"""Renders a TrackHistory as a terminal table, with hints."""

import math
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ..phy.band_plan import find_allocation
from ..tracking.history import HistoryEntry, TrackHistory
from . import labels

_STALE_FRAME_COUNT = 10  # without a detection, after which a live table dims the row
_WARNING_FRAME_COUNT = 100  # for which a live table shows a warning

Renderables = list[Text]


class _Column(NamedTuple):
    heading: str
    values: list[str]
    is_numeric: bool = False


def _align_decimal_points(values: list[str]) -> list[str]:
    fraction_widths = [len(value) - value.index(".") if "." in value else 0 for value in values]
    max_width = max(fraction_widths)
    return [value + " " * (max_width - width) for value, width in zip(values, fraction_widths, strict=True)]


def _format_lines(columns: list[_Column], heading_line_count: int, gap_width: int) -> list[str]:
    """Return the heading lines, a horizontal rule, and one line for each signal."""
    padded_columns = []
    for heading, values, is_numeric in columns:
        heading_lines = ["", *heading.split(" ", 1)][-2:] if heading_line_count == 2 else [heading]
        texts = [*heading_lines, *(_align_decimal_points(values) if is_numeric else values)]
        width = max(map(cell_len, texts))
        padded_columns.append(
            [text.rjust(width) if is_numeric else text + " " * (width - cell_len(text)) for text in texts]
        )
    lines = [(" " * gap_width).join(texts) for texts in zip(*padded_columns, strict=True)]
    lines.insert(heading_line_count, "─" * cell_len(lines[0]))
    return [line.rstrip() for line in lines]


def _render_table(
    entries: list[HistoryEntry], allocations: list[str], is_live: bool, max_width: float
) -> Renderables:
    """Use the first layout that fits. The narrowest ones move the text columns to a second line."""
    headings, rows = labels.format_table([entry.track.band for entry in entries])
    *columns, identity_column = (
        _Column(heading, [row[index] for row in rows], is_numeric=0 < index < len(headings) - 1)
        for index, heading in enumerate(headings)
    )
    columns.append(_Column("Presence", [f"{entry.presence:.0%}" for entry in entries], is_numeric=True))
    text_columns = [
        column for column in (_Column("Band, ARFCN", allocations), identity_column) if any(column.values)
    ]
    layouts = (True, 1, 2), (True, 2, 2), (True, 2, 1), (False, 2, 2), (False, 2, 1)
    for is_text_inline, heading_line_count, gap_width in layouts:
        lines = _format_lines(columns + text_columns * is_text_inline, heading_line_count, gap_width)
        if max(map(cell_len, lines)) <= max_width:
            break

    renderables = [Text(line, "bold") for line in lines[:heading_line_count]]
    renderables.append(Text(lines[heading_line_count]))
    for index, (entry, line) in enumerate(zip(entries, lines[heading_line_count + 1 :], strict=True)):
        style = "dim" if is_live and entry.undetected_frame_count >= _STALE_FRAME_COUNT else ""
        renderables.append(Text(line, style))
        details = [f"  {heading}: {values[index]}" for heading, values, _ in text_columns if values[index]]
        if details and not is_text_inline:
            renderables.append(Text(" ".join(details), style))
    return renderables


def render_history(
    history: TrackHistory, preferred_band: str | None = None, live_console: Console | None = None
) -> Renderables:
    """Render for stdout, or for `live_console`. A live table omits expired tracks and dims stale ones."""
    is_live, console = live_console is not None, live_console or Console()
    entries = [entry for entry in history.list_entries() if not (is_live and entry.track.is_expired)]
    allocations = [
        str(find_allocation(entry.track.band, preferred_band)) if history.has_center else ""
        for entry in entries
    ]
    duration = f"{history.observed_s:.3g} s ({history.frame_count} frame{'s' * (history.frame_count != 1)})"
    summary = (
        f"Analyzed {duration}." if entries else f"Nothing found in {duration}.",
        labels.format_reference_gain(history.gain_db, [entry.track.band for entry in entries]),
        f"Up to {history.max_clipped:.1%} of the samples clipped."
        if "clipping" in history.warning_frames and not is_live
        else "",
    )
    lines = [" ".join(filter(None, summary))]
    if history.omitted_track_count:
        lines.append(labels.format_omitted_count(history.omitted_track_count))
    if entries and not history.has_center:
        lines.append("Frequencies are offsets from the center frequency, which is unknown; --freq sets it.")
    if not entries and history.max_floor_dbfs < labels.HintConfig().min_floor_dbfs:
        lines.append("The input is nearly silent; check the antenna, the gain and the sample type.")
    min_frame = history.frame_count - _WARNING_FRAME_COUNT if is_live else 0
    codes = [code for code, frame in history.warning_frames.items() if frame > min_frame]
    lines += labels.format_warnings(
        codes, history.passband_hz if history.passband_frame > min_frame else None
    )
    max_width = console.width if console.is_terminal else math.inf
    return [*(_render_table(entries, allocations, is_live, max_width) if entries else []), *map(Text, lines)]


def render_clipping_hint(clipped_fraction: float) -> Renderables:
    hint = labels.WARNING_SENTENCES["clipping"]
    return [Text(hint)] if clipped_fraction > labels.HintConfig().max_clipped_fraction else []


def print_renderables(renderables: Renderables) -> None:
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(*renderables, sep="\n", soft_wrap=not console.is_terminal)
    # Unlike Console.print, the built-in print raises BrokenPipeError on a closed pipe.
    print(capture.get(), end="", flush=True)
