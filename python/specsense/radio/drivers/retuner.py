"""Sweeps an in-tree source, which does not mark the samples that were captured before a retune."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from .stream_tagger import WORK_DONE, SourceState, StreamTagger


class Retuner(StreamTagger):
    """Outputs `frame_samples` tagged samples for each item of `frame_centers_hz`.

    `retune_source` returns the read-back settings and the stream offset of the first sample captured with
    them. It runs on this block's thread, so no input is consumed during a retune. Earlier samples are
    discarded, and so are those that arrive within `settling_time_s`.
    """

    def __init__(
        self,
        state: SourceState,
        frame_samples: int,
        report_loss: Callable[[float], None] | None,
        frame_centers_hz: Iterator[float],
        retune_source: Callable[[float], tuple[SourceState, int]],
        settling_time_s: float,
    ) -> None:
        super().__init__(state, frame_samples, report_loss)
        self._frame_centers_hz, self._retune_source = frame_centers_hz, retune_source
        self._settling_time_s = settling_time_s
        self._requested_hz: float | None = None
        self._settling_end_s = 0.0
        self._first_valid_offset = self._remaining_count = 0

    def _process_samples(self, samples: Any, output: Any) -> int:
        if not self._remaining_count and not self._start_frame():
            self.is_finished = True
            return WORK_DONE
        is_settling = time.monotonic() < self._settling_end_s
        stale_count = len(samples) if is_settling else self._first_valid_offset - self.nitems_read(0)
        if (stale_count := min(stale_count, len(samples))) > 0:
            self._find_gaps(stale_count)  # a reported overflow must not count as unreported loss
            self.consume(0, stale_count)
            return 0
        sample_count = super()._process_samples(samples, output[: self._remaining_count])
        self._remaining_count -= sample_count
        return sample_count

    def _handle_loss(self) -> None:
        """Every frame has its own rx_time, so no tag is needed."""

    def _start_frame(self) -> bool:
        """Return False after the last frame of the sweep."""
        if (center_hz := next(self._frame_centers_hz, None)) is None:
            return False
        if center_hz != self._requested_hz:
            self._requested_hz, start_time_s = center_hz, time.monotonic()
            self.state, self._first_valid_offset = self._retune_source(center_hz)
            self._paused_s += time.monotonic() - start_time_s  # a radio can pause its stream to retune
            self._settling_end_s = time.monotonic() + self._settling_time_s
        self._remaining_count, self._is_tag_pending = self._frame_samples, True
        return True
