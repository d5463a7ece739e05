import time
from collections.abc import Generator
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..errors import ConfigError
from ..guard import catch_failure
from ..recordings import DEMO, Capture, Recording, open_recording
from ..recordings.reader import CaptureReader
from ..recordings.recording import NS_PER_S
from ..samples import STREAM_TYPES, get_stream_type

_WORK_DONE = -1


@dataclass(frozen=True)
class PlaybackConfig:
    buffer_samples: int = 1 << 20  # each call of a Python block costs as much as copying 200,000 samples
    max_chunk_s: float = 0.02  # output of one call in real time, which bounds the sleep time
    max_lag_s: float = 0.5  # after a longer stall, real-time pacing restarts instead of catching up


_CONFIG = PlaybackConfig()


class recording_source(gr.sync_block):
    """Plays a recording or standard input. Tags each capture with rx_rate, rx_freq, rx_time and rx_gain.

    An empty `recording` selects the demo. `type` is the output stream type: by default the recording's
    native type, which needs no conversion, or cf32. `format`, `sample_rate` and `center_freq` override the
    metadata when `recording` is a path.
    """

    def __init__(
        self,
        recording: Recording | str | PathLike[str] = "",
        type: str | None = None,
        repeat: bool = False,
        real_time: bool = False,
        format: str | None = None,
        sample_rate: float | None = None,
        center_freq: float | None = None,
    ) -> None:
        if not isinstance(recording, Recording):
            recording = open_recording(recording or DEMO, format, sample_rate, center_freq)
        native_type = get_stream_type(recording.value_type)
        if type not in (None, native_type, "cf32"):
            choices = " or ".join(dict.fromkeys((native_type, "cf32")))
            raise ConfigError(f"{recording.name} cannot be played as type {type}; choose {choices}")
        self.recording, self.type = recording, type or native_type
        self.has_ended = False  # True after the last sample has been output
        item_type = np.complex64 if self.type == "cf32" else (STREAM_TYPES[self.type], 2)
        gr.sync_block.__init__(self, name="recording_source", in_sig=None, out_sig=[item_type])
        self.set_min_output_buffer(_CONFIG.buffer_samples)
        self.set_repeat(repeat)
        self.set_real_time(real_time)
        self._readers = self._iterate_readers()

    def set_repeat(self, repeat: bool) -> None:
        if repeat and self.recording.sample_count is None:
            raise ConfigError(f"{self.recording.name} is a stream, and cannot repeat")
        self._repeat = repeat

    def set_real_time(self, real_time: bool) -> None:
        self._real_time, self._deadline_s = real_time, -np.inf

    def _iterate_readers(self) -> Generator[CaptureReader, None, None]:
        """Yield the reader of each capture repeatedly until it is exhausted."""
        is_first_pass = True
        with self.recording.open_data() as file:
            while not self.has_ended:
                for index, capture in enumerate(self.recording.captures):
                    reader = CaptureReader(self.recording, file, capture)
                    if not reader.is_exhausted:
                        self._tag_capture(index, capture, is_first_pass)
                    while not reader.is_exhausted:
                        yield reader
                self.has_ended, is_first_pass = not self._repeat, False

    def _tag_capture(self, index: int, capture: Capture, is_first_pass: bool) -> None:
        tags = {
            "rx_rate": pmt.from_double(self.recording.sample_rate),
            "rx_freq": pmt.from_double(capture.center_hz),
            "capture": pmt.from_long(index),
        }
        if capture.gain_db is not None:
            tags["rx_gain"] = pmt.from_double(capture.gain_db)
        # The spectrogram derives time_s from rx_time, so a repeated timestamp would make time_s decrease.
        if capture.start_time_ns is not None and is_first_pass:
            integer_s, fraction_ns = divmod(capture.start_time_ns, NS_PER_S)
            tags["rx_time"] = pmt.make_tuple(
                pmt.from_uint64(integer_s), pmt.from_double(fraction_ns / NS_PER_S)
            )
        for key, value in tags.items():
            self.add_item_tag(0, self.nitems_written(0), pmt.intern(key), value)

    def _read_in_real_time(self, reader: CaptureReader, out: Any) -> int:
        sample_rate, now = self.recording.sample_rate, time.monotonic()
        if now < self._deadline_s:
            time.sleep(self._deadline_s - now)
        elif now > self._deadline_s + _CONFIG.max_lag_s:
            self._deadline_s = now
        sample_count = reader.read_into(out[: round(_CONFIG.max_chunk_s * sample_rate)])
        self._deadline_s += sample_count / sample_rate
        return sample_count

    def work(self, _: Any, output_items: Any) -> int:
        with catch_failure(self, self._readers.close):
            if reader := next(self._readers, None):
                out = output_items[0].view(STREAM_TYPES[self.type]).reshape(-1, 2)
                return self._read_in_real_time(reader, out) if self._real_time else reader.read_into(out)
        return _WORK_DONE
