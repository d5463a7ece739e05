from os import PathLike

from gnuradio import gr

from ..outputs.recorder import DEFAULT_LIMIT_BYTES, Recorder
from ._output_block import OutputBlock


class record_sink(OutputBlock):
    """Saves each frame that contains a signal as annotated SigMF in `folder`, up to `limit` bytes."""

    def __init__(self, folder: str | PathLike[str], limit: float = DEFAULT_LIMIT_BYTES) -> None:
        self._recorder = recorder = Recorder(folder, limit, gr.logger("record_sink").warn)
        super().__init__("record_sink", lambda: recorder)

    def set_limit(self, limit: float) -> None:
        self._recorder.set_limit(limit)
