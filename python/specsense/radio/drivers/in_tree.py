"""Base class for GNU Radio's in-tree sources, which cannot sweep and do not report why a stream ends."""

from collections.abc import Callable
from typing import Any

from ...errors import RadioError
from . import Driver
from .retuner import Retuner
from .stream_tagger import SourceState, StreamTagger
from .stream_tags import IN_TREE_BUFFER_ITEMS


class InTreeDriver(Driver):
    _source: Any
    _tagger: StreamTagger
    _has_failed = False

    def _retune_source(self, center_hz: float) -> tuple[SourceState, int]:
        """Return the read-back settings, and the offset of the first sample captured at `center_hz`."""
        raise NotImplementedError

    def _create_blocks(
        self,
        state: SourceState,
        frame_samples: int,
        settling_time_s: float = 0,
        report_loss: Callable[[float], None] | None = None,
    ) -> None:
        self._source.set_min_output_buffer(0, IN_TREE_BUFFER_ITEMS)
        if self.request.sweep:
            centers_hz = self.request.sweep.iterate_frame_centers(self.centers_hz)
            self._tagger = Retuner(
                state, frame_samples, report_loss, centers_hz, self._retune_source, settling_time_s
            )
        else:
            self._tagger = StreamTagger(state, frame_samples, report_loss)
        self.blocks = [self._source, self._tagger]
        self.settings = {"sample_rate": state.rx_rate, "center_freq": state.rx_freq, "when_busy": "drop"}

    @property
    def gain_db(self) -> float:
        return self._tagger.state.rx_gain

    def check_end(self) -> None:
        if not self._tagger.is_finished:
            self._has_failed = True
            raise RadioError(f"{self.request.address} stopped sending samples; check the cable and the power")
