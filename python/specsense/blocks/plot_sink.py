from os import PathLike

from ..outputs.plot import Plot
from ._output_block import OutputBlock


class plot_sink(OutputBlock):
    """Plots the complete run to the image file `path` when the flowgraph stops."""

    def __init__(self, path: str | PathLike[str], title: str = "") -> None:
        plot = Plot(path, title)
        super().__init__("plot_sink", lambda: plot)
