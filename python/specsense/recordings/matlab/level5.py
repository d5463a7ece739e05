"""Level 5 MAT-files (save -v6 and -v7), as specified in MathWorks' "MAT-File Format".

scipy.io.loadmat is not used, because it loads a whole variable into memory.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..interleaved_view import InterleavedView, read_values
from .variable import ComplexVariable

_MI_MATRIX, _MI_COMPRESSED = 14, 15
_COMPLEX_FLAG = 0x800
# MATLAB stores an array of integer-valued doubles in the narrowest type, for each component separately.
_STORAGE_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_CLASS_TYPES = {
    6: "f8",
    7: "f4",
    8: "i1",
    9: "u1",
    10: "i2",
    11: "u2",
    12: "i4",
    13: "u4",
    14: "i8",
    15: "u8",
}
_TAG_BYTES = 8
_MAX_FIELD_BYTES = 4096  # of the flags, dimensions and name
_INPUT_CHUNK_BYTES, _OUTPUT_CHUNK_BYTES = 1 << 16, 1 << 20


@dataclass(frozen=True)
class _Element:
    type: int
    first_byte: int  # of the data
    byte_count: int
    next_byte: int


class _InflatingFile:
    """Seekable reader of the zlib stream at `first_byte`. A backward seek restarts the decompression."""

    def __init__(self, file: BinaryIO, first_byte: int) -> None:
        self._file, self._first_byte = file, first_byte
        self._restart_stream()

    def _restart_stream(self) -> None:
        self._decompressor, self._input_offset, self._offset = zlib.decompressobj(), self._first_byte, 0

    def read(self, byte_count: int) -> bytes:
        content = bytearray()
        while len(content) < byte_count and not self._decompressor.eof:
            if not (compressed := self._decompressor.unconsumed_tail):
                self._file.seek(self._input_offset)
                compressed = self._file.read(_INPUT_CHUNK_BYTES)
                self._input_offset += len(compressed)
            chunk = self._decompressor.decompress(compressed, byte_count - len(content))
            if not (compressed or chunk or self._decompressor.eof):
                raise EOFError("the compressed data is incomplete")
            content += chunk
        self._offset += len(content)
        return bytes(content)

    def seek(self, offset: int) -> None:
        if offset < self._offset:
            self._restart_stream()
        while self._offset < offset and self.read(min(offset - self._offset, _OUTPUT_CHUNK_BYTES)):
            pass

    def verify_checksum(self) -> None:
        """Decompress the remainder. zlib raises an error if the Adler-32 checksum is wrong."""
        while self.read(_OUTPUT_CHUNK_BYTES):
            pass


_Stream = BinaryIO | _InflatingFile


def _read_tag(stream: _Stream, offset: int, byte_order: str) -> _Element:
    stream.seek(offset)
    (first_word,) = struct.unpack(f"{byte_order}I", stream.read(4))
    if first_word >> 16:  # the small element format: up to 4 bytes of data inside the tag
        return _Element(first_word & 0xFFFF, offset + 4, first_word >> 16, offset + _TAG_BYTES)
    (byte_count,) = struct.unpack(f"{byte_order}I", stream.read(4))
    padding = 0 if first_word == _MI_COMPRESSED else -byte_count % _TAG_BYTES
    return _Element(first_word, offset + _TAG_BYTES, byte_count, offset + _TAG_BYTES + byte_count + padding)


def _open_stream(file: BinaryIO, element: _Element) -> _Stream:
    return _InflatingFile(file, element.first_byte) if element.type == _MI_COMPRESSED else file


@contextmanager
def _open_view(
    path: Path, element: _Element, components: list[tuple[int, np.dtype]], value_type: np.dtype
) -> Iterator[InterleavedView]:
    with path.open("rb") as file:
        read_real, read_imag = (
            partial(read_values, _open_stream(file, element), *component) for component in components
        )

        def read_components(start: int, stop: int) -> tuple[NDArray, NDArray]:
            return read_real(start, stop), read_imag(start, stop)

        yield InterleavedView(read_components, value_type)


def _parse_variable(path: Path, file: BinaryIO, element: _Element, byte_order: str) -> ComplexVariable | None:
    """Return None unless the top-level `element` is a dense complex array."""
    stream = _open_stream(file, element)
    matrix = element if stream is file else _read_tag(stream, 0, byte_order)
    if matrix.type != _MI_MATRIX or not matrix.byte_count:
        return None
    offset = matrix.first_byte

    def read_next_tag() -> _Element:
        nonlocal offset
        field = _read_tag(stream, offset, byte_order)
        offset = field.next_byte
        return field

    def read_next_field() -> bytes:
        return stream.read(min(read_next_tag().byte_count, _MAX_FIELD_BYTES))

    (flags,) = struct.unpack_from(f"{byte_order}I", read_next_field())
    if not flags & _COMPLEX_FLAG or flags & 0xFF not in _CLASS_TYPES:
        return None
    shape = tuple(length for (length,) in struct.iter_unpack(f"{byte_order}I", read_next_field()))
    name = read_next_field().decode("latin-1")
    components = []
    for field in (read_next_tag(), read_next_tag()):
        storage_type = np.dtype(byte_order + _STORAGE_TYPES[field.type])
        if field.byte_count != math.prod(shape) * storage_type.itemsize:
            raise EOFError(f"the size of {name!r} contradicts its dimensions")
        components.append((field.first_byte, storage_type))
    if isinstance(stream, _InflatingFile):
        stream.verify_checksum()
    value_type = np.dtype(_CLASS_TYPES[flags & 0xFF])
    return ComplexVariable(
        name, shape, value_type, partial(_open_view, path, element, components, value_type)
    )


def list_complex_variables(path: Path, offset: int, byte_order: str) -> list[ComplexVariable]:
    """`offset` is that of the first element."""
    variables, file_size = [], path.stat().st_size
    with path.open("rb") as file:
        while offset < file_size:
            element = _read_tag(file, offset, byte_order)
            if element.first_byte + element.byte_count > file_size:
                raise EOFError("it ends inside a variable")
            if variable := _parse_variable(path, file, element, byte_order):
                variables.append(variable)
            offset = element.next_byte
    return variables
