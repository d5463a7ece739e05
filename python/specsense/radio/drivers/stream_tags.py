"""Stream tags and the output buffer size of the radio blocks."""

from typing import Any

import pmt

# Far larger than GNU Radio's default, to amortize the call overhead of Python blocks.
BUFFER_ITEMS = 2**19
# Holds 90 ms at 23.04 MS/s, so that a continuous stream does not overflow while Python threads hold the GIL.
IN_TREE_BUFFER_ITEMS = 2**21


def add_tags(block: Any, offset: int, rx_time: float, **values: float) -> None:
    """Tag output item `offset`. `rx_time` is encoded as in UHD: integer and fractional seconds."""
    tags = {key: pmt.to_pmt(value) for key, value in values.items()}
    tags["rx_time"] = pmt.make_tuple(pmt.from_uint64(int(rx_time)), pmt.from_double(rx_time % 1))
    for key, value in tags.items():
        block.add_item_tag(0, offset, pmt.intern(key), value)
