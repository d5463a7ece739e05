"""Converts the capture segments of SigMF metadata to contiguous captures."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..errors import RecordingError
from .recording import NS_PER_S, Capture, Recording

GAIN_KEY = "specsense:gain_db"

Segment = dict[str, Any]


@dataclass(frozen=True)
class ContiguityConfig:
    max_rounding_s: float = 1e-3  # a coarser core:datetime cannot show that no samples were lost
    max_clock_error_s: float = 1.0  # of core:datetime, if core:global_index shows that none were lost


_CONFIG = ContiguityConfig()


def get_sample_start(segment: Segment) -> int:
    return int(segment.get("core:sample_start", 0))


def _get_finite_number(segment: Segment, key: str) -> float | None:
    value = segment.get(key)
    try:
        return float(value) if value is not None and math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        raise ValueError(f"{key} is {value!r}") from None


def resolve_frequencies(segments: list[Segment]) -> list[float]:
    """A segment without a finite core:frequency takes the previous one, or else the first one, or else 0."""
    stated = [_get_finite_number(segment, "core:frequency") for segment in segments]
    center_hz, frequencies = next((value for value in stated if value is not None), 0.0), []
    for value in stated:
        center_hz = center_hz if value is None else value
        frequencies.append(center_hz)
    return frequencies


def _parse_datetime(value: Any) -> tuple[int | None, float]:
    """Return the Unix time in nanoseconds or None, and its resolution in seconds. The default zone is UTC."""
    # The fraction is parsed separately, because datetime has a resolution of only 1 us.
    match = re.fullmatch(
        r"(.{10}[T ]\d\d:\d\d:\d\d)(?:[.,](\d+))?Z?(?:([-+]\d\d):?(\d\d)?)?", str(value).strip().upper()
    )
    if not match:
        return None, 0.0
    try:
        moment = datetime.fromisoformat(f"{match[1]}{match[3] or '+00'}:{match[4] or '00'}")
    except ValueError:
        return None, 0.0
    seconds, digits = int(moment.timestamp()), match[2] or ""
    time_ns = seconds * NS_PER_S + int(digits[:9].ljust(9, "0"))
    return (time_ns if seconds >= 0 else None), 10.0 ** -len(digits)


def _is_time_contiguous(
    previous: Capture, time_ns: int | None, sample_rate: float, tolerance_s: float
) -> bool:
    if time_ns is None or previous.start_time_ns is None or not sample_rate > 0:
        return False
    elapsed_s = (time_ns - previous.start_time_ns) / NS_PER_S
    return abs(elapsed_s - (previous.sample_count or 0) / sample_rate) < tolerance_s + 0.5 / sample_rate


def _is_contiguous(previous: Capture, segment: Segment, lost_count: int | None, sample_rate: float) -> bool:
    """`lost_count` is the number of samples lost before `segment` by its core:global_index, if it has one."""
    time_ns, resolution_s = _parse_datetime(segment.get("core:datetime"))
    if lost_count is not None:
        is_time_known = time_ns is not None and previous.start_time_ns is not None and sample_rate > 0
        return lost_count == 0 and (
            not is_time_known
            or _is_time_contiguous(previous, time_ns, sample_rate, _CONFIG.max_clock_error_s)
        )
    tolerance_s = min(resolution_s, _CONFIG.max_rounding_s)
    return "core:datetime" not in segment or _is_time_contiguous(previous, time_ns, sample_rate, tolerance_s)


def _check_segments(recording: Recording, segments: list[Segment], frequencies: list[float]) -> None:
    if (
        len({segment["sdrangel:sample_rate"] for segment in segments if "sdrangel:sample_rate" in segment})
        > 1
    ):
        raise RecordingError(
            f"{recording.name} changes sdrangel:sample_rate; split it into one recording for each rate"
        )
    for segment, center_hz in zip(segments, frequencies, strict=True):
        start = get_sample_start(segment)
        if start < 0 or int(segment.get("core:header_bytes", 0)) < 0:
            raise RecordingError(f"{recording.name} has a negative core:sample_start or core:header_bytes")
        is_missing = _get_finite_number(segment, "core:frequency") is None
        if is_missing and (center_hz or "core:frequency" in segment) and not recording.center_warning:
            recording.center_warning = (
                f"{recording.name} has no finite core:frequency at sample {start}; "
                + (
                    f"{center_hz / 1e6:g} MHz is taken from an adjacent capture"
                    if center_hz
                    else "pass --freq"
                )
            )
    datetimes = (segment["core:datetime"] for segment in segments if "core:datetime" in segment)
    if invalid := [value for value in datetimes if _parse_datetime(value)[0] is None]:
        recording.warnings.append(
            f"{recording.name}: core:datetime {invalid[0]!r} is ignored; expected a time since 1970, "
            "as in 2026-01-31T12:00:00Z"
        )


def add_captures(recording: Recording, end_byte: int) -> None:
    """Fill `recording.captures` from its metadata. `end_byte` is the offset after the last sample."""
    segments = sorted(recording.metadata["captures"] or [{}], key=get_sample_start)
    starts, frequencies = [get_sample_start(segment) for segment in segments], resolve_frequencies(segments)
    _check_segments(recording, segments, frequencies)
    offset = int(recording.metadata["global"].get("core:offset", 0))
    # Some programs write core:sample_start relative to the file instead of to core:offset.
    recording.first_index = offset if offset <= starts[0] else 0
    sample_rate, sample_size = recording.sample_rate, recording.sample_size

    first_byte, index_offset = 0, 0
    for position, (segment, center_hz) in enumerate(zip(segments, frequencies, strict=True)):
        previous = recording.captures[-1] if position else None
        start = starts[position] if previous else recording.first_index
        first_byte += int(segment.get("core:header_bytes", 0))
        is_last = position + 1 == len(segments)
        sample_count = (end_byte - first_byte) // sample_size if is_last else starts[position + 1] - start
        if sample_count < 0:
            raise RecordingError(
                f"{recording.data_path} is truncated: it ends before the start of its last capture"
            )
        lost_count = None
        if "core:global_index" in segment:
            lost_count = int(segment["core:global_index"]) - starts[position] - index_offset
            index_offset += lost_count
        time_ns, gain_db = (
            _parse_datetime(segment.get("core:datetime"))[0],
            _get_finite_number(segment, GAIN_KEY),
        )
        if time_ns is not None and 0 < sample_rate < math.inf:  # the first capture includes earlier samples
            time_ns -= round((starts[position] - start) / sample_rate * NS_PER_S)
        elif previous and previous.start_time_ns is not None and lost_count and sample_rate > 0:
            elapsed_s = ((previous.sample_count or 0) + lost_count) / sample_rate
            time_ns = previous.start_time_ns + round(elapsed_s * NS_PER_S)
        capture = Capture(first_byte, sample_count, center_hz, time_ns, gain_db)
        if (
            previous
            and center_hz == previous.center_hz
            and gain_db in (None, previous.gain_db)
            and _is_contiguous(previous, segment, lost_count, sample_rate)
        ):
            previous.append_segment(capture, sample_size)
        else:
            recording.captures.append(capture)
        first_byte += sample_count * sample_size
