"""Builds and runs the flowgraph, and converts the outcome to an error message and an exit status."""

import argparse
import signal
import sys
import threading
import traceback
from contextlib import ExitStack, closing

from gnuradio import gr

from .. import guard
from ..analysis import Analysis
from ..arguments import ArgumentParser
from ..blocks.analysis_sink import analysis_sink
from ..blocks.spectrum_sense import spectrum_sense
from ..errors import RecordingError, UsageError, format_error
from ..geometry import MIN_FRAME_S
from ..outputs import Output
from ..outputs.json_lines import discard_stdout, handle_stdout_error
from ..radio.drivers import Driver
from . import analysis_options, output_options, sources
from .outputs import open_optional_outputs, open_stdout_output

PROGRAM = "spectrum_sense.py"
VERSION = "0.1.0"  # a test compares it with CMakeLists.txt and pyproject.toml
_DRAIN_TIMEOUT_S = 5  # for the frames that a radio delivered before it failed
_POLL_INTERVAL_S = 0.02


def create_parser() -> ArgumentParser:
    parser = ArgumentParser(
        PROGRAM, description="Detect 5G NR, LTE and other signals in a wide band.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"gr-specsense {VERSION}")
    sources.add_arguments(parser)
    analysis_options.add_arguments(parser)
    output_options.add_arguments(parser)
    return parser


def _log_message(message: str) -> None:
    print(f"{PROGRAM}: {message}", file=sys.stderr)


def _install_signal_handlers(*events: threading.Event) -> None:
    def set_events(*_: object) -> None:
        for event in events:
            event.set()

    def handle_interrupt(*_: object) -> None:
        # A second signal terminates the process immediately, even if an output is blocked.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, signal.SIG_DFL)
        set_events()

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle_interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup sets SIG_IGN
        signal.signal(signal.SIGHUP, set_events)


def _run_flowgraph(
    flowgraph: gr.top_block, outputs: list[Output], stop_event: threading.Event, radio: Driver | None
) -> bool:
    """Return True if the stream ended, and False if `stop_event`, an output or a failure stopped it."""
    flowgraph.start()
    wait_thread = threading.Thread(target=flowgraph.wait, daemon=True)
    wait_thread.start()
    try:
        while (
            not stop_event.is_set()
            and not guard.has_failed(flowgraph)
            and all(output.process_events() for output in outputs)
        ):
            if not wait_thread.is_alive():
                return True
            if radio:
                radio.check_stall()
            wait_thread.join(_POLL_INTERVAL_S)
        if radio and radio.has_lost_link and guard.has_failed(flowgraph):
            wait_thread.join(_DRAIN_TIMEOUT_S)
        return False
    finally:
        flowgraph.stop()
        wait_thread.join()


def _analyze_source(args: argparse.Namespace, source: sources.Source) -> None:
    config = analysis_options.create_config(args, source)
    sense = spectrum_sense(**source.settings, **vars(config), warn=_log_message)
    flowgraph, stop_event, frame_count = gr.top_block(PROGRAM), threading.Event(), 0
    interrupt_event = threading.Event()  # unlike --frames, a signal also ends the wait for a subscriber

    def dispatch_analysis(analysis: Analysis) -> None:
        nonlocal frame_count
        if frame_count != args.frames:
            frame_count += 1
            for output in outputs:
                output.write_analysis(analysis)
        if frame_count == args.frames:
            stop_event.set()

    with ExitStack() as stack:
        outputs: list[Output] = []
        for output in open_optional_outputs(args, source, flowgraph, _log_message, interrupt_event.is_set):
            outputs.append(stack.enter_context(closing(output)))
        outputs.append(open_stdout_output(args, source, has_other_outputs=bool(outputs)))
        stack.callback(handle_stdout_error()(outputs[-1].close))
        sink = analysis_sink(dispatch_analysis)
        flowgraph.connect(*source.blocks, sense)
        flowgraph.msg_connect(sense, "analysis", sink, "analysis")
        _install_signal_handlers(stop_event, interrupt_event)
        has_ended = _run_flowgraph(flowgraph, outputs, stop_event, source.radio)
        guard.raise_failure()  # a stopped flowgraph no longer lists its blocks, so it cannot be the filter

    min_duration = f"{MIN_FRAME_S * 1e3:.0f} ms"
    if failure := sense.spectrogram.get_failure():
        raise RecordingError(failure)
    if source.radio and has_ended:
        source.radio.check_end()
    if not frame_count and has_ended:
        raise RecordingError(f"the input ended with less than {min_duration} of contiguous samples")
    if skipped_count := sense.spectrogram.get_skipped_sample_count():
        _log_message(f"skipped {skipped_count} samples in segments shorter than {min_duration}")
    for output in outputs:
        output.wait_until_dismissed()


def main(argv: list[str] | None = None) -> int:
    # GNU Radio logs to stdout, which is reserved for the reports.
    gr.logging().set_default_level(gr.log_levels.off)
    is_verbose = False
    try:
        args = create_parser().parse_args(argv)
        is_verbose = args.verbose
        with closing(sources.open_source(args, _log_message)) as source:
            _analyze_source(args, source)
    except BrokenPipeError:  # the reader closed stdout, as `head` does
        discard_stdout()
    except KeyboardInterrupt:
        pass
    except UsageError as error:
        _log_message(str(error))
        return 2
    except Exception as error:
        if is_verbose:
            traceback.print_exc()
        _log_message(format_error(error))
        return 1
    return 0
