"""The options that select a recording or a radio, and the source that they open."""

import argparse
from dataclasses import dataclass
from typing import Any

from .._core import Geometry
from ..arguments import parse_frequency
from ..blocks.recording_source import recording_source
from ..errors import UsageError
from ..radio.drivers import Driver, Notify
from ..recordings import DEMO, Recording, open_recording
from ..recordings.raw import parse_value_type
from ..tracking.history import TrackHistory
from . import native_output, radios


@dataclass
class Source:
    block: Any
    settings: dict[str, Any]  # for the spectrogram block
    recording: Recording | None = None  # None for a radio
    radio: Driver | None = None
    band: str | None = None  # the 3GPP band of --band

    @property
    def blocks(self) -> list[Any]:
        """`block` and the blocks that must follow it, in connection order."""
        return self.radio.blocks if self.radio else [self.block]

    def create_history(self) -> TrackHistory:
        sweep = self.radio.request.sweep if self.radio else None
        return TrackHistory((sweep.low_hz, sweep.high_hz)) if sweep else TrackHistory()

    def close(self) -> None:
        if self.radio:
            self.radio.close()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a recording (SigMF, WAV, raw IQ, .sdriq, .npy, .mat, File Meta Sink), - for standard input, "
        "a Pluto (ip:HOST or usb:), or another radio (soapy:driver=hackrf)",
    )
    group = parser.add_argument_group(
        "input", "Write frequencies as 2.35e9, 2350M or 2.35GHz. These options override a file's metadata."
    )
    group.add_argument("--demo", action="store_true", help="play the bundled recording")
    group.add_argument(
        "--format", help="sample type, such as cf32, ci16, ci8 or cu8 (default: from the file)"
    )
    group.add_argument(
        "--rate", type=parse_frequency, help="sample rate, 0.25M to 500M (default for a Pluto: 61.44M)"
    )
    group.add_argument("--freq", type=parse_frequency, help="center frequency")
    radios.add_arguments(parser)


def _check_arguments(args: argparse.Namespace) -> None:
    if args.demo == (args.source is not None):
        raise UsageError("specify either SOURCE or --demo (see --help)")
    if args.freq and 0 < args.freq < 10e3:
        raise UsageError(f"--freq is in hertz; for {args.freq:g} MHz, write {args.freq:g}M")
    try:
        if args.rate is not None:
            Geometry(args.rate)
        if args.format:
            parse_value_type(args.format)
    except ValueError as error:
        raise UsageError(str(error)) from None
    radios.check_arguments(args)


def open_source(args: argparse.Namespace, notify: Notify) -> Source:
    """`notify` is called with each warning or status message."""
    _check_arguments(args)
    if radios.is_radio(args.source):
        native_output.redirect_native_output(show=args.verbose)
        radio = radios.open_radio(args, notify)
        return Source(radio.blocks[0], radio.settings, radio=radio, band=args.band)
    recording = open_recording(DEMO if args.demo else args.source, args.format, args.rate, args.freq)
    for warning in recording.warnings:
        notify(warning)
    block = recording_source(recording)
    return Source(block, {"sample_rate": recording.sample_rate, "type": block.type}, recording)
