"""One line of JSON for each frame, on standard output."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..analysis import Analysis
from ..report import Report
from . import Output
from .timestamps import format_utc


def encode_report(report: Report, **header: object) -> str:
    return json.dumps(header | report.to_dict() | {"utc": format_utc(report)})


@contextmanager
def handle_stdout_error() -> Iterator[None]:
    """Name stdout in an OSError, and redirect it to /dev/null so that the flush at exit does not fail too."""
    try:
        yield
    except OSError as error:
        discard_stdout()
        error.filename = "standard output"
        raise


def discard_stdout() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class JsonLines(Output):
    """A closed pipe ends the run, unless `ignore_broken_pipe` lets the other outputs complete."""

    def __init__(self, ignore_broken_pipe: bool = False) -> None:
        self._ignore_broken_pipe = ignore_broken_pipe

    def write_analysis(self, analysis: Analysis) -> None:
        try:
            with handle_stdout_error():
                print(encode_report(analysis.report), flush=True)
        except BrokenPipeError:
            if not self._ignore_broken_pipe:
                raise
