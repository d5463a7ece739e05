"""Plots the spectrogram and the tracks of a complete run to an image file."""

from os import PathLike

from ..analysis import Analysis
from ..display.figure import FORMATS, Tile, render_figure
from ..display.image import compute_pixels
from ..display.waterfall import WaterfallBuffer
from ..errors import OutputError
from ..files import write_atomically
from ..tracking.history import TrackHistory
from . import Output
from .paths import check_writable


class Plot(Output):
    """Writes the file in `close`. The suffix of `path` selects the format."""

    def __init__(
        self, path: str | PathLike[str], title: str = "", history: TrackHistory | None = None
    ) -> None:
        self._path, self._title = check_writable(path), title
        self._format = self._path.suffix[1:].lower()
        if self._format not in FORMATS:
            raise OutputError(f"unsupported plot format: {self._path} must end in .{', .'.join(FORMATS)}")
        self._tiles: dict[tuple[float, float], Tile] = {}
        self._history = history or TrackHistory()

    def write_analysis(self, analysis: Analysis) -> None:
        frame = analysis.frame
        if (tuning := (frame.center_hz, frame.sample_rate)) not in self._tiles:
            self._tiles[tuning] = Tile(*tuning, WaterfallBuffer(frame.columns))
        self._tiles[tuning].waterfall.append_pixels(compute_pixels(frame.image, analysis.scores))
        self._history.add_analysis(analysis)

    def close(self) -> None:
        if self._tiles:
            content = render_figure(list(self._tiles.values()), self._history, self._title, self._format)
            write_atomically(self._path, content)
