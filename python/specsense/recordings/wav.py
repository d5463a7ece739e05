"""Two-channel IQ WAV files from SDR programs: RIFF or RF64, possibly with a placeholder data size."""

import re
import struct
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import RecordingError
from .filenames import list_wav_frequencies, select_wav_center
from .raw import parse_value_type
from .recording import NS_PER_S, Capture, Recording
from .signatures import WAV, identify_prefix

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
# Format tag and bits per value -> dtype.
_VALUE_TYPES = {
    (_PCM, 8): "u1",
    (_PCM, 16): "<i2",
    (_PCM, 32): "<i4",
    (_FLOAT, 32): "<f4",
    (_FLOAT, 64): "<f8",
}
_MAX_CHUNK_COUNT = 64
_CHUNK_PREFIX_BYTES = 8192  # contains every field that is parsed
_UINT32_RANGE = 2**32
_MAX_TRAILER_BYTES = 4096  # of tags and padding that are not RIFF chunks

_Chunks = dict[bytes, bytes]


def _read_chunk(file: BinaryIO, size: int) -> bytes:
    prefix = file.read(min(size, _CHUNK_PREFIX_BYTES))
    file.seek(size + size % 2 - len(prefix), 1)
    return prefix


def _read_header(file: BinaryIO) -> tuple[_Chunks, int]:
    """Return a prefix of each header chunk and the declared data size, with `file` at the first sample."""
    if identify_prefix(file.read(12)) != WAV:
        raise struct.error
    chunks: _Chunks = {}
    for _ in range(_MAX_CHUNK_COUNT):
        chunk_id, size = struct.unpack("<4sI", file.read(8))
        if chunk_id == b"data":
            return chunks, struct.unpack_from("<Q", chunks[b"ds64"], 8)[0] if b"ds64" in chunks else size
        chunks[chunk_id] = _read_chunk(file, size)
    raise struct.error


def _read_trailer(file: BinaryIO, offset: int, file_size: int) -> _Chunks | None:
    """Return the chunks from `offset` to the end of the file, or None if samples continue there."""
    chunks: _Chunks = {}
    file.seek(offset + offset % 2)
    for _ in range(_MAX_CHUNK_COUNT):
        remaining_bytes = file_size - file.tell()
        chunk_id, size = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
        if not re.fullmatch(rb"[\w ]{4}", chunk_id) or size > remaining_bytes:
            return chunks if remaining_bytes <= _MAX_TRAILER_BYTES else None
        chunks[chunk_id] = _read_chunk(file, size)
    return None


def _is_placeholder(size: int) -> bool:
    """A program that cannot seek in its output writes 0, or a size near a 32-bit or 64-bit limit."""
    return size == 0 or any(0 <= 2**bit_count - size <= 2**16 for bit_count in (31, 32, 63, 64))


def _find_data_size(file: BinaryIO, recording: Recording, declared_size: int) -> tuple[int, _Chunks]:
    """Return the size of the samples at the position of `file`, and the chunks that follow them."""
    first_byte, file_size = file.tell(), file.seek(0, 2)
    available_size = file_size - first_byte
    for size in range(declared_size, available_size + 1, _UINT32_RANGE):  # a RIFF size wraps at 4 GiB
        if size and (trailer := _read_trailer(file, first_byte + size, file_size)) is not None:
            return size, trailer
    if not _is_placeholder(declared_size):
        recording.warnings.append(
            f"{recording.name} is shorter than its WAV header declares, and may be truncated"
            if declared_size > available_size
            else f"{recording.name} is longer than its WAV header declares, and is read to its end"
        )
    return available_size, {}


def _parse_auxi_chunk(chunk: bytes) -> tuple[int, int | None]:
    """Return the center frequency in Hz or 0, and the start time in Unix nanoseconds or None."""
    text = chunk.replace(b"\0", b"")  # SDR Console writes XML in UTF-16
    if center := re.search(rb'RadioCenterFreq="(\d{1,12})', text):
        seconds = re.search(rb'UTCSeconds="(\d{1,11})"', text)
        return int(center[1]), int(seconds[1]) * NS_PER_S if seconds else None
    # SpectraVue's layout: the start and stop times as Windows SYSTEMTIME, then the frequency.
    year, month, day, *clock, ms, center_hz = struct.unpack_from("<2H2x5H16xI", chunk.ljust(36, b"\0"))
    if not 1970 <= year < 2200:
        return 0, None
    with suppress(ValueError):
        start = datetime(year, month, day, clock[0], clock[1], clock[2], tzinfo=timezone.utc)
        return center_hz, int(start.timestamp()) * NS_PER_S + ms * NS_PER_S // 1000
    return center_hz, None


def _select_center(recording: Recording, filename: str, auxi_hz: int) -> float:
    frequencies = list_wav_frequencies(filename)
    listed = " or ".join(f"{frequency / 1e6:g} MHz" for frequency in frequencies)
    if not auxi_hz:
        center_hz = select_wav_center(filename, recording.sample_rate)
        if center_hz is None:
            recording.center_warning = (
                f"the name of {recording.name} is ambiguous: {listed} may not be the center frequency, so "
                "frequencies are reported relative to the center; pass --freq"
            )
        return center_hz or 0.0
    # The auxi field has 32 bits. The name supplies the multiple of 2^32 Hz that the field lost.
    for frequency in reversed(frequencies):
        unwrapped_hz = auxi_hz + _UINT32_RANGE * max(round((frequency - auxi_hz) / _UINT32_RANGE), 0)
        if abs(unwrapped_hz - frequency) <= recording.sample_rate:
            return float(unwrapped_hz)
    if select_wav_center(filename, recording.sample_rate):
        recording.center_warning = (
            f"{recording.name} is read at {auxi_hz / 1e6:g} MHz from its auxi chunk, although its name has "
            f"{listed}; --freq overrides both"
        )
    return float(auxi_hz)


def open_wav_recording(path: Path, format: str | None) -> Recording:
    """`format` replaces only the value type."""
    with path.open("rb") as file:
        try:
            chunks, declared_size = _read_header(file)
            format_tag, channel_count, sample_rate, bit_depth = struct.unpack_from("<HHI6xH", chunks[b"fmt "])
            if format_tag == _EXTENSIBLE:
                (format_tag,) = struct.unpack_from("<H", chunks[b"fmt "], 24)
        except (struct.error, KeyError):
            raise RecordingError(f"{path} has a missing or invalid WAV header") from None
        if channel_count != 2:
            raise RecordingError(f"{path} must have two channels, I and Q, not {channel_count}")
        if (format_tag, bit_depth) not in _VALUE_TYPES:
            raise RecordingError(
                f"{path} contains compressed or {bit_depth}-bit samples; save it with 8, 16 or 32 bits"
            )
        value_type = parse_value_type(format) if format else np.dtype(_VALUE_TYPES[format_tag, bit_depth])
        recording, first_byte = Recording(path, value_type, [], float(sample_rate)), file.tell()
        data_size, trailer = _find_data_size(file, recording, declared_size)
    auxi_hz, start_time_ns = _parse_auxi_chunk((trailer | chunks).get(b"auxi", b""))
    center_hz = _select_center(recording, path.name, auxi_hz)
    sample_count = data_size // recording.sample_size
    recording.captures.append(Capture(first_byte, sample_count, center_hz, start_time_ns))
    return recording
