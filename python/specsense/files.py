"""Atomic file replacement: a crash or a full disk leaves the previous content intact."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def set_error_filename(filename: Path | str) -> Iterator[None]:
    """Set the filename of an OSError. The errors of `write`, such as ENOSPC, have none."""
    try:
        yield
    except OSError as error:
        error.filename = str(filename)
        raise


@contextmanager
def open_atomically(path: Path, mode: str = "wb", **open_options: Any) -> Iterator[IO[Any]]:
    """Open a temporary file, which replaces `path` if the block ends without an exception."""
    target_path = path.resolve()
    temporary_path = target_path.with_name(f".{target_path.name}.{os.getpid()}.partial")
    with set_error_filename(path):
        try:
            with temporary_path.open(mode, **open_options) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target_path.exists():
                shutil.copymode(target_path, temporary_path)
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)
