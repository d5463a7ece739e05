"""SDRangel's .sdriq files: a 32-byte header (FileRecord::Header), then interleaved integers."""

import struct
from pathlib import Path

import numpy as np

from ..errors import RecordingError
from .raw import count_samples
from .recording import NS_PER_S, Capture, Recording
from .signatures import SDRIQ, identify_prefix

_HEADER = struct.Struct("<IQQI8x")  # sample rate, center frequency, start time, bits per value
# Bits per value -> dtype and scale. 24-bit values are in the low bits of 32.
_VALUE_TYPES = {16: ("<i2", 1), 24: ("<i4", 256)}
_MAX_TIMESTAMP_S = 10**11  # older versions write seconds, and newer ones milliseconds


def open_sdriq_recording(path: Path, format: str | None) -> Recording:
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    if identify_prefix(header) != SDRIQ:
        raise RecordingError(
            f"{path} has an .sdriq header with a wrong CRC; repair it with SDRangel's rescuesdriq"
        )
    sample_rate, center_hz, timestamp, bit_depth = _HEADER.unpack(header)
    if bit_depth not in _VALUE_TYPES:
        raise RecordingError(f"{path} has an .sdriq header with {bit_depth} bits per value, not 16 or 24")
    value_type, scale = _VALUE_TYPES[bit_depth]
    recording = Recording(
        path, np.dtype(value_type), [], float(sample_rate), value_scale=scale, is_type_reliable=True
    )
    start_time_ns = timestamp * (NS_PER_S if timestamp < _MAX_TIMESTAMP_S else NS_PER_S // 1000)
    sample_count = count_samples(recording, path.stat().st_size - _HEADER.size)
    recording.captures.append(Capture(_HEADER.size, sample_count, float(center_hz), start_time_ns or None))
    return recording
