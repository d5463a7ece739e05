"""Opens the selected outputs. Lazy imports load matplotlib, ZeroMQ and Qt only when they are used."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..outputs import Output
from ..outputs.json_lines import JsonLines
from ..outputs.signal_list import SignalList
from ..stages import Warn
from .output_options import check_arguments
from .sources import Source
from .table import Table


@contextmanager
def _convert_to_usage_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UsageError(str(error)) from None


def _is_live(source: Source) -> bool:
    """Return whether the source is a radio or a pipe, whose samples cannot be analyzed again."""
    return not source.recording or source.recording.sample_count is None


def _open_window(args: argparse.Namespace, source: Source, title: str, flowgraph: Any) -> Output:
    from .window import Window

    if _is_live(source):  # needs no throttle
        return Window(title, flowgraph, is_persistent=lambda: False)
    source.block.set_real_time(True)
    source.block.set_repeat(args.demo)  # the demo recording is only 40 ms long
    return Window(title, flowgraph, is_persistent=lambda: source.block.has_ended and not args.frames)


def open_optional_outputs(
    args: argparse.Namespace, source: Source, flowgraph: Any, warn: Warn, is_interrupted: Callable[[], bool]
) -> Iterator[Output]:
    """The caller must close each output, even if a later one fails to open."""
    check_arguments(args, source.recording)
    title = "Demo" if args.demo else Path(args.source).name if source.recording else args.source
    if args.list:
        with _convert_to_usage_error():
            yield SignalList(args.list, source.create_history(), source.band)
    if args.plot:
        from ..outputs.plot import Plot

        with _convert_to_usage_error():
            yield Plot(args.plot, title, source.create_history())
    if args.csv:
        from ..outputs.csv_file import CsvFile

        with _convert_to_usage_error():
            yield CsvFile(args.csv, append=_is_live(source), warn=warn)
    if args.annotate and source.recording:
        from ..outputs.annotator import Annotator

        with _convert_to_usage_error():
            yield Annotator(source.recording, warn)
    if args.zmq is not None:
        from ..outputs.publisher import Publisher, parse_endpoint

        with _convert_to_usage_error():
            parse_endpoint(args.zmq)
        yield Publisher(args.zmq, args.sensor or "", args.zmq_connect, _is_live(source), warn, is_interrupted)
    if args.record:
        from ..outputs.recorder import DEFAULT_LIMIT_BYTES, Recorder

        yield Recorder(args.record, args.record_limit or DEFAULT_LIMIT_BYTES, warn)
    if args.gui:
        yield _open_window(args, source, title, flowgraph)


def open_stdout_output(args: argparse.Namespace, source: Source, has_other_outputs: bool) -> Output:
    if args.json:
        return JsonLines(ignore_broken_pipe=has_other_outputs and not _is_live(source))
    return Table(source)
