"""Redirects what native radio libraries write to file descriptors 1 and 2, which would corrupt reports."""

import io
import os
import sys


def redirect_native_output(show: bool) -> None:
    """Discard native output, or send it to standard error if `show`. Python's streams are preserved.

    The redirection is permanent, because C stdio buffers are flushed only at exit.
    """
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        stream = getattr(sys, name)
        stream.flush()
        duplicate = io.BufferedWriter(io.FileIO(os.dup(descriptor), "w"))
        setattr(sys, name, io.TextIOWrapper(duplicate, stream.encoding, stream.errors, line_buffering=True))
    if not show:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), 2)
    os.dup2(2, 1)
