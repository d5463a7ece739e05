"""Tags the stream of an in-tree source with the read-back settings and the host time."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ...guard import catch_failure
from ..clock import ArrivalMonitor, to_unix_time
from .stream_tags import IN_TREE_BUFFER_ITEMS, add_tags

WORK_DONE = -1
_DISCONTINUITY_TAGS = ("rx_freq", "rx_rate", "rx_time", "packet_len")
_CHUNKS_PER_FRAME = 4  # limits the rate of Python calls, as a source can produce one small packet at a time


@dataclass(frozen=True)
class SourceState:
    """Read-back settings. The field names are the tag keys."""

    rx_freq: float
    rx_rate: float
    rx_gain: float
    rx_bandwidth: float


class StreamTagger(gr.basic_block):
    """Copies samples, and tags `state` and rx_time at the start and after each gap.

    The source's own tags only mark gaps: their rx_time is the device's clock. If `report_loss` is given, the
    arrival rate is monitored, and it receives the duration in seconds of each loss that has no tag.
    """

    def __init__(
        self, state: SourceState, frame_samples: int, report_loss: Callable[[float], None] | None = None
    ) -> None:
        gr.basic_block.__init__(self, name="stream_tagger", in_sig=[np.complex64], out_sig=[np.complex64])
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_min_output_buffer(0, IN_TREE_BUFFER_ITEMS)
        self.state, self._frame_samples, self._report_loss = state, frame_samples, report_loss
        self._monitor = ArrivalMonitor(state.rx_rate)
        self._paused_s = 0.0  # total time that is excluded from the arrival rate
        self._is_tag_pending = True
        self._anchor_time, self._anchor_offset = 0.0, 0  # Unix time and input offset of the last rx_time
        self.is_finished = False

    def forecast(self, _: int, input_count: int) -> list[int]:
        # A chunk ends at a frame boundary, so that the last complete frame of a stream is not withheld.
        remaining_count = self._frame_samples - self.nitems_written(0) % self._frame_samples
        chunk_samples = min(self._frame_samples // _CHUNKS_PER_FRAME, IN_TREE_BUFFER_ITEMS // 4)
        return [min(remaining_count, chunk_samples)] * input_count

    def general_work(self, input_items: Any, output_items: Any) -> int:
        with catch_failure(self):
            self._check_arrival_rate(len(input_items[0]))
            return self._process_samples(input_items[0], output_items[0])
        return WORK_DONE

    def _process_samples(self, samples: Any, output: Any) -> int:
        sample_count = min(len(samples), len(output))
        gap_indices = self._find_gaps(sample_count)
        if self._is_tag_pending:
            gap_indices.add(0)
            self._is_tag_pending = False
        for index in sorted(gap_indices):
            self._tag_sample(index, len(samples))
        output[:sample_count] = samples[:sample_count]
        self.consume(0, sample_count)
        return sample_count

    def _find_gaps(self, sample_count: int) -> set[int]:
        """Return the indices, among the next `sample_count` input samples, that the source has tagged."""
        tags, input_offset = self.get_tags_in_window(0, 0, sample_count), self.nitems_read(0)
        indices = {tag.offset - input_offset for tag in tags if pmt.to_python(tag.key) in _DISCONTINUITY_TAGS}
        if indices:
            self._monitor.reset_baseline()
        return indices

    def _check_arrival_rate(self, available_count: int) -> None:
        if not self._report_loss:
            return
        received_count = self.nitems_read(0) + available_count
        if loss_s := self._monitor.measure_loss(received_count, time.monotonic() - self._paused_s):
            self._handle_loss()
            self._report_loss(loss_s)

    def _handle_loss(self) -> None:
        self._is_tag_pending = True

    def _tag_sample(self, index: int, available_count: int) -> None:
        sample_rate, input_offset = self.state.rx_rate, self.nitems_read(0) + index
        arrival_time = to_unix_time(time.monotonic()) - (available_count - index) / sample_rate
        # The sample count gives a lower bound, so that jitter cannot make frames overlap.
        min_time = self._anchor_time + (input_offset - self._anchor_offset) / sample_rate
        self._anchor_time, self._anchor_offset = max(arrival_time, min_time), input_offset
        add_tags(self, self.nitems_written(0) + index, self._anchor_time, **asdict(self.state))
