"""The four stream types that the front end reads directly, and conversion from other sample types."""

import numpy as np
from numpy.typing import NDArray

# Stream type -> dtype of one I or Q value.
STREAM_TYPES: dict[str, np.dtype] = {
    "cf32": np.dtype("f4"),
    "ci16": np.dtype("i2"),
    "ci8": np.dtype("i1"),
    "cu8": np.dtype("u1"),
}


def get_item_size(stream_type: str) -> int:
    return 2 * STREAM_TYPES[stream_type].itemsize


def get_stream_type(value_type: np.dtype) -> str:
    """Return the stream type that has `value_type` in native byte order, or cf32 if there is none."""
    native = value_type.newbyteorder("=")
    return next((name for name, dtype in STREAM_TYPES.items() if dtype == native), "cf32")


def convert_samples(pairs: NDArray, out: NDArray) -> None:
    """Copy `pairs` to `out`, converting byte order or dtype. Integers are scaled to floats in [-1, 1]."""
    out[:] = pairs
    if pairs.dtype.kind in "iu" and out.dtype.kind == "f":
        half_range = 2.0 ** (8 * pairs.dtype.itemsize - 1)
        if pairs.dtype.kind == "u":
            out -= half_range - 0.5
        out *= 1 / half_range


def to_complex(samples: NDArray) -> NDArray[np.complex64]:
    """Convert complex samples, or [sample_count, 2] pairs of any dtype, to complex64."""
    if np.iscomplexobj(samples):
        return samples.astype(np.complex64, copy=False)
    values = np.empty(samples.shape, np.float32)
    convert_samples(samples, values)
    return values.view(np.complex64)[:, 0]
