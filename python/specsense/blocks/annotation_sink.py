from os import PathLike

from gnuradio import gr

from ..outputs.annotator import Annotator
from ..recordings import open_recording
from ._output_block import OutputBlock


class annotation_sink(OutputBlock):
    """Writes the tracks to a recording's SigMF metadata when the flowgraph stops.

    The arguments must equal those of the upstream recording_source.
    """

    def __init__(
        self,
        recording: str | PathLike[str],
        format: str | None = None,
        sample_rate: float | None = None,
        center_freq: float | None = None,
    ) -> None:
        warn = gr.logger("annotation_sink").warn
        annotator = Annotator(open_recording(recording, format, sample_rate, center_freq), warn)
        super().__init__("annotation_sink", lambda: annotator)
