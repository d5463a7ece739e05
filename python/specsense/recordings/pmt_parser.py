"""Deserializes GNU Radio's PMT format (pmt_serial_tags.h) without GNU Radio."""

import struct
from typing import Any, BinaryIO

_SYMBOL, _PAIR, _VECTOR, _DICT, _UNIFORM_VECTOR, _TUPLE = 0x02, 0x07, 0x08, 0x09, 0x0A, 0x0C
_CONSTANTS = {0x00: True, 0x01: False, 0x06: None}
_NUMBER_FORMATS = {0x03: ">i", 0x04: ">d", 0x05: ">dd", 0x0B: ">Q", 0x0D: ">q"}
_UNIFORM_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


def _read_fields(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _read_value(file: BinaryIO, tag: int | None = None) -> Any:
    """Return a chain of pairs as a list that ends with the last cdr, and a uniform vector as None."""
    if tag is None:
        (tag,) = _read_fields(file, "B")
    if tag in _CONSTANTS:
        return _CONSTANTS[tag]
    if tag in _NUMBER_FORMATS:
        fields = _read_fields(file, _NUMBER_FORMATS[tag])
        return fields[0] if len(fields) == 1 else complex(*fields)
    if tag == _SYMBOL:
        return file.read(*_read_fields(file, ">H")).decode(errors="replace")
    if tag in (_VECTOR, _TUPLE):
        return tuple(_read_value(file) for _ in range(*_read_fields(file, ">I")))
    if tag == _UNIFORM_VECTOR:
        item_type, item_count, padding = _read_fields(file, ">BIB")
        file.seek(padding + item_count * _UNIFORM_ITEM_BYTES[item_type & 0x7F], 1)
        return None
    if tag not in (_PAIR, _DICT):
        raise ValueError(f"unknown PMT tag {tag}")
    items = []
    while tag in (_PAIR, _DICT):
        items.append(_read_value(file))
        (tag,) = _read_fields(file, "B")
    return [*items, _read_value(file, tag)]


def read_pmt_dict(file: BinaryIO) -> dict[str, Any]:
    """Read one dictionary. Raises ValueError if it is incomplete or invalid."""
    try:
        return {str(entry[0]): entry[1] for entry in (_read_value(file) or [])[:-1]}
    except (struct.error, LookupError, TypeError, RecursionError) as error:
        raise ValueError("invalid PMT dictionary") from error
