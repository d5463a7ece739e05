"""Presents separately stored I and Q values as a file of interleaved IQ."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_CHUNK_SAMPLES = 1 << 18


class InterleavedView:
    """`read_components(start, stop)` returns the I and Q values of a range of samples."""

    def __init__(
        self, read_components: Callable[[int, int], tuple[NDArray, NDArray]], value_type: np.dtype
    ) -> None:
        self._read_components, self._value_type = read_components, value_type
        self._sample_size, self._sample_index = 2 * value_type.itemsize, 0

    def seek(self, offset: int) -> None:
        self._sample_index = offset // self._sample_size

    def readinto(self, buffer: Any) -> int:
        pairs = np.frombuffer(buffer, self._value_type).reshape(-1, 2)[:_MAX_CHUNK_SAMPLES]
        components = self._read_components(self._sample_index, self._sample_index + len(pairs))
        sample_count = min(map(len, components))
        for column, values in enumerate(components):
            pairs[:sample_count, column] = values[:sample_count]
        self._sample_index += sample_count
        return sample_count * self._sample_size


def read_values(file: Any, first_byte: int, value_type: np.dtype, start: int, stop: int) -> NDArray:
    """Read elements `start` to `stop` of the array at `first_byte`, or fewer at the end of `file`."""
    file.seek(first_byte + start * value_type.itemsize)
    content = file.read((stop - start) * value_type.itemsize)
    return np.frombuffer(content, value_type, len(content) // value_type.itemsize)
