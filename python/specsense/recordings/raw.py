"""Interleaved IQ without a header, in files and pipes."""

import errno
import os
import re
from pathlib import Path

import numpy as np

from ..errors import RecordingError
from .filenames import parse_tuning
from .portapack import apply_portapack_sidecar
from .recording import Capture, Recording

# Type name or file extension of other programs -> SigMF datatype. URH counts the bits of I and Q together.
_TYPE_ALIASES = {
    "cfile": "cf32", "fc32": "cf32", "complex64": "cf32", "complex": "cf32", "fc64": "cf64",
    "cs32": "ci32", "sc32": "ci32", "cs16": "ci16", "sc16": "ci16", "cs8": "ci8", "sc8": "ci8", "uc8": "cu8",
    "complex32s": "ci16", "complex32u": "cu16", "complex16s": "ci8", "complex16u": "cu8",
}  # fmt: skip
# Valid only as extensions: in NumPy, c8 and c16 are floating-point types.
_EXTENSION_TYPES = {"c16": "ci16", "c8": "ci8"}
_REAL_EXTENSION = re.compile(r"f32|f64|s16|s8|u8|r[fiu](8|16|32|64)(_[lb]e)?")
_COMMON_TYPES = "cf32, ci16, ci8 or cu8"
_GQRX_FILENAME = re.compile(r"gqrx_\d{8}_\d{6}_\d+_\d+_fc")
_MIN_TRUNCATION_WARNING_BYTES = 16384


def parse_value_type(name: str) -> np.dtype:
    """Return the dtype of one I or Q value for a SigMF datatype or a common file extension."""
    normalized = name.strip().lower()
    datatype = _TYPE_ALIASES.get(normalized, normalized)
    match = re.fullmatch(r"([cr])(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?", datatype)
    if not match:
        raise RecordingError(f"'{name}' is not a sample type; use one such as {_COMMON_TYPES}")
    if match[1] == "r":
        raise RecordingError(f"{name} samples are real-valued; convert them to complex IQ first")
    return np.dtype(f"{'>' if match[3] == 'b' else '<'}{match[2][0]}{int(match[2][1:]) // 8}")


def format_value_type(value_type: np.dtype) -> str:
    """Return the name that --format has for complex samples of `value_type`."""
    return f"c{value_type.kind}{8 * value_type.itemsize}{'_be' if value_type.byteorder == '>' else ''}"


def _infer_value_type(path: Path | None) -> np.dtype:
    extension = path.suffix[1:].lower() if path else ""
    if _REAL_EXTENSION.fullmatch(extension):
        raise RecordingError(
            f"the extension of {path} denotes real-valued samples; if they are interleaved IQ, "
            f"pass --format {_COMMON_TYPES}"
        )
    is_gqrx = path and _GQRX_FILENAME.search(path.name.lower())
    try:
        return parse_value_type("cf32" if is_gqrx else _EXTENSION_TYPES.get(extension, extension))
    except RecordingError:
        name = path or "standard input"
        raise RecordingError(f"the sample type of {name} is unknown; pass --format {_COMMON_TYPES}") from None


def count_samples(recording: Recording, byte_count: int) -> int:
    """Return the number of complete samples in `byte_count`, and warn about a remainder."""
    if byte_count % recording.sample_size and byte_count > _MIN_TRUNCATION_WARNING_BYTES:
        recording.warnings.append(f"{recording.name} ends with an incomplete sample, and may be truncated")
    return byte_count // recording.sample_size


def open_raw_recording(path: Path | None, format: str | None) -> Recording:
    """A `path` of None selects standard input. Without `format`, the filename determines the sample type."""
    if path and (path.is_dir() or not path.exists()):
        error_number = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(error_number, os.strerror(error_number), str(path))
    tuning = parse_tuning(path.name if path else "")
    value_type = parse_value_type(format) if format else _infer_value_type(path)
    recording = Recording(path, value_type, [Capture(0, None, tuning.center_hz)], tuning.sample_rate)
    if path and path.is_file():
        recording.captures[0].sample_count = count_samples(recording, path.stat().st_size)
        apply_portapack_sidecar(recording, path)
    return recording
