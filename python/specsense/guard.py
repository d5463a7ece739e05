"""The one guard around Python blocks' work. Without it, an exception hangs the flowgraph."""

import atexit
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_failures: list[Exception] = []


@contextmanager
def guarded(end_flowgraph: Callable[[], object]) -> Iterator[None]:
    """Keeps an exception for `raise_failure`, and calls `end_flowgraph`."""
    try:
        yield
    except Exception as error:
        # Its traceback would keep a frame out of the pool.
        error.__traceback__ = error.__context__ = error.__cause__ = None
        _failures.append(error)
        end_flowgraph()


def has_failed() -> bool:
    return bool(_failures)


def raise_failure() -> None:
    """Raises the first exception that ended a flowgraph since the last call, if there was one."""
    failures, _failures[:] = _failures[:], []
    if failures:
        raise failures[0]


def one_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    text = " ".join(str(error).split())
    return text if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {text}"


@atexit.register
def _fail_the_program() -> None:
    """Programs that Companion writes never ask, and must not end with status 0."""
    if _failures:
        sys.stdout.flush()
        print(f"specsense: {one_line(_failures[0])}", file=sys.stderr, flush=True)
        os._exit(1)
