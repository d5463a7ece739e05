"""MATLAB .mat files that contain one complex vector."""

import math
import struct
import zlib
from pathlib import Path

from ...errors import RecordingError
from ..recording import Capture, Recording
from . import hdf5, level5

_HEADER_BYTES = 128  # ends with the version and a byte order mark
_BYTE_ORDERS = {b"IM": "<", b"MI": ">"}
_HDF5_VERSION = 0x0200


def open_matlab_recording(path: Path, format: str | None) -> Recording:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not (byte_order := _BYTE_ORDERS.get(header[-2:])):
        raise RecordingError(f"{path} is not a MATLAB file of version 5 or later; save it with -v7 or -v7.3")
    try:
        if struct.unpack(f"{byte_order}H", header[-4:-2])[0] == _HDF5_VERSION:
            variables = hdf5.list_complex_variables(path)
        else:
            variables = level5.list_complex_variables(path, _HEADER_BYTES, byte_order)
    except (struct.error, zlib.error, EOFError, LookupError, OSError, RuntimeError, ValueError) as error:
        raise RecordingError(f"{path} is a truncated or corrupt MATLAB file: {error}") from None

    arrays = [variable for variable in variables if math.prod(variable.shape) > 1]
    vectors = [array for array in arrays if max(array.shape) == math.prod(array.shape)]
    if len(vectors) != 1:
        contents = ", ".join(f"{array.name!r} ({'x'.join(map(str, array.shape))})" for array in arrays)
        raise RecordingError(
            f"{path} must contain exactly one complex vector outside structs and cells, but has "
            f"{contents or 'none'}; save one vector, as in save('x.mat', 'x')"
        )
    (vector,) = vectors
    if vector.value_type.kind != "f" and vector.value_type.itemsize > 4:
        raise RecordingError(f"{path} contains 64-bit integers; convert {vector.name!r} to single")
    capture = Capture(0, max(vector.shape))
    return Recording(path, vector.value_type, [capture], is_type_reliable=True, open_view=vector.open_view)
