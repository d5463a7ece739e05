"""Files from GNU Radio's File Meta Sink: segments with inline headers, or with the headers in FILE.hdr."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import RecordingError
from .pmt_parser import read_pmt_dict
from .raw import parse_value_type
from .recording import NS_PER_S, Capture, Recording
from .signatures import FILE_META, PREFIX_BYTES, identify_file, identify_prefix

_HEADER_SUFFIX = ".hdr"
_FIXED_HEADER_BYTES = 149  # the dictionary of extra tags follows
_VALUE_TYPES = {0: "i1", 1: "<i2", 2: "<i4", 5: "<f4", 6: "<f8"}  # by gr_file_types


@dataclass(frozen=True)
class _Segment:
    first_byte: int
    byte_count: int
    item_size: int
    file_type: int
    is_complex: bool
    sample_rate: float
    time_ns: int
    center_hz: float
    gain_db: float | None


def _get_number(tags: dict[str, Any], key: str) -> float | None:
    value = tags.get(key)
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def _read_header(file: BinaryIO) -> _Segment:
    """Leave `file` after the header, which is also `first_byte` of the result."""
    offset = file.tell()
    header = read_pmt_dict(file)
    if not _FIXED_HEADER_BYTES <= header["strt"] < 2**32 or header["size"] <= 0 or header["bytes"] < 0:
        raise ValueError("invalid size")
    tags = read_pmt_dict(file) if header["strt"] > _FIXED_HEADER_BYTES else {}
    integer_s, fraction_s = header["rx_time"]
    return _Segment(
        first_byte=file.seek(offset + header["strt"]),
        byte_count=int(header["bytes"]),
        item_size=int(header["size"]),
        file_type=int(header["type"]),
        is_complex=bool(header["cplx"]),
        sample_rate=float(header["rx_rate"]),
        time_ns=int(integer_s) * NS_PER_S + round(fraction_s * NS_PER_S),
        center_hz=_get_number(tags, "rx_freq") or 0.0,
        gain_db=_get_number(tags, "rx_gain"),
    )


def _is_at_header(file: BinaryIO) -> bool:
    prefix = file.read(PREFIX_BYTES)
    file.seek(-len(prefix), 1)
    return identify_prefix(prefix) == FILE_META


def _iterate_segments(header_path: Path, data_path: Path, warnings: list[str]) -> Iterator[_Segment]:
    is_inline = header_path == data_path
    header_size, data_size, data_offset = header_path.stat().st_size, data_path.stat().st_size, 0
    with header_path.open("rb") as file:
        while (offset := file.tell()) < header_size:
            try:
                segment = _read_header(file)
            except (ValueError, KeyError, TypeError, OverflowError):
                if not offset or header_size - offset > PREFIX_BYTES:
                    raise RecordingError(
                        f"{header_path} has an invalid File Meta Sink header at byte {offset}"
                    ) from None
                warnings.append(f"{header_path} ends inside a header, and may be truncated")
                return
            first_byte = segment.first_byte if is_inline else data_offset
            available_bytes, byte_count = max(data_size - first_byte, 0), segment.byte_count
            # The sink writes a segment's size at its end, so an interrupted recording has 0 in the last one.
            if not byte_count and not _is_at_header(file):
                byte_count = available_bytes
            yield replace(segment, first_byte=first_byte, byte_count=min(byte_count, available_bytes))
            if byte_count > available_bytes:
                warnings.append(f"{data_path} is shorter than its headers declare, and may be truncated")
                return
            data_offset = first_byte + byte_count
            if is_inline:
                file.seek(data_offset)
    if data_offset < data_size:
        warnings.append(f"{data_path} is longer than its headers declare; the remainder is not analyzed")


def _select_value_type(path: Path, segment: _Segment, format: str | None) -> np.dtype:
    if format:
        return parse_value_type(format)
    if segment.file_type in _VALUE_TYPES:
        value_type = np.dtype(_VALUE_TYPES[segment.file_type])
        if segment.is_complex and segment.item_size == 2 * value_type.itemsize:
            return value_type
    raise RecordingError(
        f"{path} has {'complex' if segment.is_complex else 'real-valued'} items of {segment.item_size} "
        "bytes, which are not single IQ samples; if they are interleaved IQ, pass their type with --format"
    )


def _is_time_jump(previous: _Segment, segment: _Segment) -> bool:
    """The sink advances rx_time after a full segment, but repeats it in a segment that another tag starts."""
    elapsed_items = (segment.time_ns - previous.time_ns) / NS_PER_S * segment.sample_rate
    expected_items = previous.byte_count / previous.item_size
    return segment.time_ns != previous.time_ns and abs(elapsed_items - expected_items) > 1


def _add_captures(recording: Recording, segments: list[_Segment]) -> None:
    time_ns = segments[0].time_ns or None  # 0 is the sink's default for a stream without rx_time
    center_hz = next((segment.center_hz for segment in segments if segment.center_hz), 0.0)
    for previous, segment in zip([None, *segments], segments, strict=False):
        is_jump = previous is None or _is_time_jump(previous, segment)
        if previous and is_jump:
            time_ns = segment.time_ns
        elif previous and time_ns is not None:
            time_ns += round(previous.byte_count / previous.item_size / previous.sample_rate * NS_PER_S)
        center_hz = segment.center_hz or center_hz
        if segment.byte_count % recording.sample_size and segment is not segments[-1]:
            raise RecordingError(f"{recording.name} has a segment that ends inside a sample; check --format")
        sample_count = segment.byte_count // recording.sample_size
        capture = Capture(segment.first_byte, sample_count, center_hz, time_ns, segment.gain_db)
        last = None if is_jump else recording.captures[-1]
        if last and (last.center_hz, last.gain_db) == (capture.center_hz, capture.gain_db):
            last.append_segment(capture, recording.sample_size)
        else:
            recording.captures.append(capture)


def find_detached_header(data_path: Path) -> Path | None:
    header_path = data_path.with_name(data_path.name + _HEADER_SUFFIX)
    return header_path if identify_file(header_path) == FILE_META else None


def open_file_meta_recording(path: Path, format: str | None) -> Recording:
    """`path` is a file with inline headers, a detached header file, or its data file."""
    if identify_file(path) == FILE_META:
        header_path, data_path = path, path.with_suffix("") if path.suffix == _HEADER_SUFFIX else path
    else:
        header_path, data_path = find_detached_header(path) or path, path
    warnings: list[str] = []
    segments = [item for item in _iterate_segments(header_path, data_path, warnings) if item.byte_count]
    if not segments:
        raise RecordingError(f"{data_path} contains no samples")
    sample_rates = sorted({segment.sample_rate for segment in segments})
    if not all(0 < sample_rate < math.inf for sample_rate in sample_rates):
        raise RecordingError(f"{header_path} has a File Meta Sink header with an invalid rx_rate")
    if len(sample_rates) > 1:
        raise RecordingError(
            f"{data_path} changes its sample rate between {sample_rates[0]:g} and {sample_rates[-1]:g} S/s; "
            "split it into one recording for each rate"
        )
    value_type = _select_value_type(data_path, segments[0], format)
    recording = Recording(data_path, value_type, [], sample_rates[0], warnings=warnings)
    recording.sidecar_path = None if header_path == data_path else header_path
    _add_captures(recording, segments)
    return recording
