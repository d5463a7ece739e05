"""The .TXT file that a PortaPack writes next to a .C16 or .C8 capture."""

import json
import re
from argparse import ArgumentTypeError
from pathlib import Path

from ..arguments import parse_frequency
from ..errors import RecordingError
from .recording import Recording

_DATA_SUFFIXES = (".c16", ".c8")
_KEYS = ("center_frequency", "sample_rate")
_MAX_SIDECAR_BYTES = 65536
_MIN_VALUE_HZ = 10e3  # a smaller value is in another unit


def _parse_sidecar(path: Path) -> dict[str, float]:
    with path.open("rb") as file:
        content = file.read(_MAX_SIDECAR_BYTES)
    values: dict[str, float] = {}
    for number, line in enumerate(content.decode(json.detect_encoding(content), "replace").splitlines(), 1):
        match = re.fullmatch(rf"({'|'.join(_KEYS)})\b\s*[=:]?\s*(.*)", line.strip().lower())
        if not match:
            continue
        try:
            value = parse_frequency(match[2])
        except ArgumentTypeError:
            value = -1
        if value and value < _MIN_VALUE_HZ:
            raise RecordingError(
                f"{path}, line {number}: {match[1]} must be in hertz, as in 2000000, not {match[2]!r}"
            )
        if values.setdefault(match[1], value) != value:
            raise RecordingError(f"{path}, line {number}: {match[1]} has a second, different value")
    return values


def apply_portapack_sidecar(recording: Recording, path: Path) -> None:
    """Set the sample rate and center frequency of `recording`, if `path` has a sidecar file."""
    if path.suffix.lower() not in _DATA_SUFFIXES:
        return
    sidecar_path = next(filter(Path.is_file, map(path.with_suffix, (".TXT", ".txt"))), None)
    if not sidecar_path:
        return
    values, capture = _parse_sidecar(sidecar_path), recording.captures[0]
    recording.sidecar_path = sidecar_path
    recording.sample_rate = values.get("sample_rate", recording.sample_rate)
    capture.center_hz = values.get("center_frequency", capture.center_hz)
    if not capture.center_hz:
        recording.center_warning = f"{sidecar_path} has no center_frequency; pass --freq"
