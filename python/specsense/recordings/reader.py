"""Reads the samples of a recording directly into the caller's buffer."""

import fcntl
import select
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import RecordingError
from ..samples import STREAM_TYPES, convert_samples, get_stream_type
from .recording import Capture, Recording
from .signatures import PREFIX_BYTES, identify_prefix


@dataclass(frozen=True)
class ReaderConfig:
    pipe_timeout_s: float = 0.1  # for the first byte of a read
    pipe_buffer_bytes: int = 1 << 20  # the default of 64 KiB limits throughput
    conversion_chunk_samples: int = 1 << 16  # fits in the CPU cache


class CaptureReader:
    """Sequential reader of one capture. `file` is the result of `Recording.open_data`."""

    def __init__(
        self,
        recording: Recording,
        file: Any,
        capture: Capture,
        first_sample: int = 0,
        config: ReaderConfig | None = None,
    ) -> None:
        self._recording, self._file, self._config = recording, file, config or ReaderConfig()
        self._capture, self._sample_index = capture, first_sample
        self._is_pipe = capture.sample_count is None
        self._conversion_buffer = np.empty((self._config.conversion_chunk_samples, 2), recording.value_type)
        self._partial_sample = b""  # a read can end inside a sample
        self._pipe_prefix = b""
        self.is_exhausted = capture.sample_count is not None and first_sample >= capture.sample_count
        if self._is_pipe:
            with suppress(OSError):  # the file is not a pipe
                fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, self._config.pipe_buffer_bytes)

    def read_into(self, out: NDArray) -> int:
        """Read into `out`, [sample_count, 2] of the stream type. Return the count, or 0 on a pipe timeout."""
        sample_count, timeout_s = 0, self._config.pipe_timeout_s
        while (
            sample_count < len(out)
            and not self.is_exhausted
            and self._is_readable(0 if sample_count else timeout_s)
        ):
            sample_count += self._read_chunk(out[sample_count:])
        return sample_count

    def _is_readable(self, timeout_s: float) -> bool:
        return not self._is_pipe or bool(select.select([self._file], [], [], timeout_s)[0])

    def _check_pipe_prefix(self, data: memoryview) -> None:
        """The prefix is shorter than the shortest frame, so this raises before any header is analyzed."""
        if len(self._pipe_prefix) < PREFIX_BYTES:
            self._pipe_prefix += bytes(data[: PREFIX_BYTES - len(self._pipe_prefix)])
            if file_format := identify_prefix(self._pipe_prefix):
                raise RecordingError(
                    f"{self._recording.name} is {file_format}, but a stream must be raw IQ without a header; "
                    "pass the file's path instead"
                )

    def _read_chunk(self, out: NDArray) -> int:
        sample_size, partial_size = self._recording.sample_size, len(self._partial_sample)
        if not self._is_pipe:
            first_byte, available_count = self._capture.locate_sample(self._sample_index, sample_size)
            self._file.seek(first_byte + partial_size)
            out = out[:available_count]
        target = out if self._conversion_buffer.dtype == out.dtype else self._conversion_buffer[: len(out)]
        target_bytes = target.reshape(-1).view(np.uint8).data
        target_bytes[:partial_size] = self._partial_sample
        byte_count = self._file.readinto(target_bytes[partial_size:])
        if self._is_pipe:
            self._check_pipe_prefix(target_bytes[partial_size : partial_size + byte_count])
        elif not byte_count:
            raise RecordingError(f"{self._recording.name} was truncated while it was being read")

        sample_count = (partial_size + byte_count) // sample_size
        self._partial_sample = bytes(target_bytes[sample_count * sample_size : partial_size + byte_count])
        if target is not out:
            convert_samples(target[:sample_count], out[:sample_count])
        if self._recording.value_scale != 1:
            out[:sample_count] *= self._recording.value_scale
        self._sample_index += sample_count
        self.is_exhausted = not byte_count or self._sample_index == self._capture.sample_count
        return sample_count


def read_samples(recording: Recording, file: Any, capture: Capture, sample_slice: slice) -> NDArray:
    """Return a slice of `capture` as complex64, or as [sample_count, 2] of an integer stream type."""
    value_type = STREAM_TYPES[get_stream_type(recording.value_type)]
    pairs = np.empty((sample_slice.stop - sample_slice.start, 2), value_type)
    pairs = pairs[: CaptureReader(recording, file, capture, sample_slice.start).read_into(pairs)]
    return pairs.view(np.complex64)[:, 0] if pairs.dtype.kind == "f" else pairs
