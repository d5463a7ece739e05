"""NumPy .npy files. Only the header is parsed, so nothing is unpickled."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ..errors import RecordingError
from .interleaved_view import InterleavedView, read_values
from .raw import format_value_type, parse_value_type
from .recording import Capture, Recording


def _read_header(path: Path) -> tuple[tuple[int, ...], bool, np.dtype, int]:
    """Return the shape, the Fortran order flag, the dtype and the offset of the data."""
    try:
        with path.open("rb") as file:
            is_version_1 = npy_format.read_magic(file)[0] == 1
            read = npy_format.read_array_header_1_0 if is_version_1 else npy_format.read_array_header_2_0
            shape, is_fortran_order, dtype = read(file)
            return shape, is_fortran_order, dtype, file.tell()
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise RecordingError(f"{path} has a missing or invalid NumPy .npy header") from None


@contextmanager
def _open_planar_view(
    path: Path, first_byte: int, value_type: np.dtype, sample_count: int
) -> Iterator[InterleavedView]:
    with path.open("rb") as file:

        def read_components(start: int, stop: int) -> tuple[NDArray, NDArray]:
            read = partial(read_values, file, first_byte, value_type)
            return read(start, stop), read(sample_count + start, sample_count + stop)

        yield InterleavedView(read_components, value_type)


def open_npy_recording(path: Path, format: str | None) -> Recording:
    shape, is_fortran_order, dtype, first_byte = _read_header(path)
    is_complex = dtype.kind == "c"
    value_type = np.empty(0, dtype).real.dtype if is_complex else dtype
    try:
        parse_value_type(format_value_type(value_type))
    except RecordingError:
        raise RecordingError(
            f"{path} is a NumPy array of {dtype}, which is not a sample type; save it as complex64"
        ) from None
    # The dimensions in storage order, without those of length 1.
    dimensions = [length for length in (shape[::-1] if is_fortran_order else shape) if length != 1]
    is_vector, is_pairs = len(dimensions) <= 1, len(dimensions) == 2 and 2 in dimensions
    if is_vector and not is_complex and not format:
        raise RecordingError(
            f"{path} is a real-valued NumPy array; if it is interleaved IQ, "
            f"pass --format {format_value_type(value_type)}"
        )
    if min(shape, default=0) < 0 or not (is_vector or (is_pairs and not is_complex)):
        raise RecordingError(f"{path} is a NumPy array of shape {shape}; save one complex vector")

    recording = Recording(path, value_type, [], is_type_reliable=True)
    sample_count = math.prod(shape) * dtype.itemsize // recording.sample_size
    stored_count = (path.stat().st_size - first_byte) // recording.sample_size
    if is_pairs and dimensions[1] != 2:  # all I values, then all Q values
        if stored_count < sample_count:
            raise RecordingError(f"{path} is truncated: it is shorter than its NumPy header declares")
        recording.open_view = partial(_open_planar_view, path, first_byte, value_type, sample_count)
        first_byte = 0
    elif stored_count < sample_count:
        recording.warnings.append(f"{path} is shorter than its NumPy header declares, and may be truncated")
    elif stored_count > sample_count + 1:
        recording.warnings.append(f"{path} has data after its first array, which is not analyzed")
    recording.captures.append(Capture(first_byte, min(sample_count, stored_count)))
    return recording
