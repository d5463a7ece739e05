"""Lets a hierarchical block with message outputs be deleted."""

import gc
import weakref
from itertools import count
from typing import Any

import pmt

# Python blocks are in reference cycles, and the collector cannot see the megabytes that each holds in C++.
_COLLECTION_INTERVAL = 3  # hierarchical blocks
_block_numbers = count(1)


def connect_message_outputs(hier_block: Any, inner_block: Any, ports: tuple[str, ...]) -> None:
    """Expose `ports` of the Python block `inner_block` as outputs of `hier_block`.

    In GNU Radio, such a connection makes the hierarchical block own itself, so neither it nor its blocks and
    their buffers would ever be freed. The cycle is broken when `inner_block` is garbage-collected.
    """
    if next(_block_numbers) % _COLLECTION_INTERVAL == 0:
        gc.collect()
    for port in ports:
        hier_block.message_port_register_hier_out(port)
        hier_block.msg_connect(inner_block, port, hier_block, port)
    finalizer = weakref.finalize(
        inner_block, _disconnect_outputs, hier_block.to_basic_block(), inner_block.to_basic_block(), ports
    )
    finalizer.atexit = False


def _disconnect_outputs(hier_block: Any, inner_block: Any, ports: tuple[str, ...]) -> None:
    for port in map(pmt.intern, ports):
        hier_block.primitive_msg_disconnect(inner_block, port, hier_block, port)
    hier_block.disconnect_all()
