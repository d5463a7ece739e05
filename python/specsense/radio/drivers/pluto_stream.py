"""A GNU Radio source that outputs the frames of a PlutoReceiver as tagged bursts."""

import atexit
import queue
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from gnuradio import gr

from ...errors import ConfigError
from ...guard import catch_failure
from ..pluto import FULL_SCALE
from ..pluto_receiver import PlutoReceiver, ReceivedFrame
from ..request import Notify, RadioRequest
from .stream_tags import BUFFER_ITEMS, add_tags

_WORK_DONE = -1
# Stream type -> item dtype, dtype of one I or Q value, and scale factor from ADC codes.
_OUTPUT_FORMATS: dict[str, tuple[Any, Any, Any]] = {
    "cf32": (np.complex64, np.float32, np.float32(1 / FULL_SCALE)),
    "ci16": ((np.int16, 2), np.int16, np.int16(2**15 // FULL_SCALE)),
}


@dataclass(frozen=True)
class PlutoStreamConfig:
    queue_timeout_s: float = 0.05  # bounds the latency of `stop`
    queue_frame_count: int = 1  # lets the next transfer overlap with downstream processing


class PlutoStream(gr.sync_block):
    def __init__(
        self, request: RadioRequest, stream_type: str, notify: Notify, config: PlutoStreamConfig | None = None
    ) -> None:
        if stream_type not in _OUTPUT_FORMATS:
            raise ConfigError(f"type must be cf32 or ci16, not '{stream_type}'")
        item_type, self._value_type, self._scale = _OUTPUT_FORMATS[stream_type]
        gr.sync_block.__init__(self, name="pluto_source", in_sig=None, out_sig=[item_type])
        self.set_min_output_buffer(0, BUFFER_ITEMS)
        self.receiver = PlutoReceiver(request, notify)
        self._config, self._stop_event = config or PlutoStreamConfig(), threading.Event()
        self._reader_thread: threading.Thread | None = None
        atexit.register(self.stop)  # restores the device even if the flowgraph never starts

    def start(self) -> bool:
        # None marks the end of the stream.
        self._queue: queue.Queue[ReceivedFrame | Exception | None] = queue.Queue(
            self._config.queue_frame_count
        )
        self._pending_samples = np.empty((0, 2), np.int16)
        self._stop_event.clear()
        self._reader_thread = threading.Thread(target=self._read_frames, daemon=True)
        self._reader_thread.start()
        return True

    def stop(self) -> bool:
        self._stop_event.set()
        if self._reader_thread:
            self._reader_thread.join()
        self.receiver.close()
        return True

    def _enqueue_item(self, item: ReceivedFrame | Exception | None) -> None:
        while not self._stop_event.is_set():
            with suppress(queue.Full):
                return self._queue.put(item, timeout=self._config.queue_timeout_s)

    def _read_frames(self) -> None:
        try:
            for frame in self.receiver.iterate_frames(self._stop_event):
                self._enqueue_item(frame)
            self._enqueue_item(None)
        except Exception as error:
            self._enqueue_item(error)  # `work` raises it after the earlier frames

    def work(self, _: Any, output_items: Any) -> int:
        with catch_failure(self, self._stop_event.set):
            if not len(self._pending_samples):
                try:
                    item = self._queue.get(timeout=self._config.queue_timeout_s)
                except queue.Empty:
                    return 0
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    return _WORK_DONE
                self._start_burst(item)
            out = output_items[0].view(self._value_type).reshape(-1, 2)
            chunk, self._pending_samples = np.split(self._pending_samples, [len(out)])
            np.multiply(chunk, self._scale, out=out[: len(chunk)])
            return len(chunk)
        return _WORK_DONE

    def _start_burst(self, frame: ReceivedFrame) -> None:
        self._pending_samples = frame.samples
        add_tags(
            self,
            self.nitems_written(0),
            frame.unix_time,
            rx_freq=frame.center_hz,
            rx_rate=frame.sample_rate,
            rx_gain=frame.gain_db,
            rx_bandwidth=frame.usable_bandwidth_hz,
            packet_len=len(frame.samples),
        )
