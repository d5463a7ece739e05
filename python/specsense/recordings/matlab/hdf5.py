"""MAT-files of version 7.3, which are HDF5. A complex array is a compound of "real" and "imag"."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import RecordingError
from ..interleaved_view import InterleavedView
from .variable import ComplexVariable


@contextmanager
def _open_view(path: Path, name: str, value_type: np.dtype) -> Iterator[InterleavedView]:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        dataset = file[name]

        def read_components(start: int, stop: int) -> tuple[NDArray, NDArray]:
            try:
                values = dataset[tuple(slice(start, stop) if length > 1 else 0 for length in dataset.shape)]
            except OSError as error:
                raise RecordingError(f"{path} is a corrupt MATLAB file: {error}") from None
            return values["real"], values["imag"]

        yield InterleavedView(read_components, value_type)


def list_complex_variables(path: Path) -> list[ComplexVariable]:
    import h5py  # a slow import that other formats do not need

    variables = []
    with h5py.File(path, "r", locking=False) as file:
        for name, item in file.items():
            if isinstance(item, h5py.Dataset) and item.dtype.names == ("real", "imag"):
                value_type = item.dtype["real"].newbyteorder("=")
                open_view = partial(_open_view, path, name, value_type)
                variables.append(ComplexVariable(name, item.shape[::-1], value_type, open_view))
    return variables
