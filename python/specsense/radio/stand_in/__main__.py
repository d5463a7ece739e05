"""python -m gnuradio.specsense.radio.stand_in: prints the emulator's URI and serves until SIGINT."""

import argparse
import sys
import threading
from contextlib import suppress

from ...arguments import ArgumentParser, make_count_parser, parse_frequency
from ...errors import ConfigError, UsageError, format_error
from . import DEFAULT_SIGNALS, FAULTS, BoardConfig, Signal, StandIn
from .signals import compute_spectrum


def _parse_signal(text: str) -> Signal:
    try:
        label, center, bandwidth, *optional_fields = text.split(":")
        snr_db, pci = optional_fields + ["20", "1"][len(optional_fields) :]
        center_hz, bandwidth_hz = parse_frequency(center), parse_frequency(bandwidth)
        return Signal(label, center_hz, bandwidth_hz / 1e6, float(snr_db), int(pci))
    except ValueError as error:
        reason = error if 3 <= len(text.split(":")) <= 5 else "use the form LTE:806M:10M"
        raise argparse.ArgumentTypeError(f"'{text}' is not a valid signal: {reason}") from None


def _run_server() -> None:
    parser = ArgumentParser(
        "stand_in", description="Emulate an ADALM-Pluto on 127.0.0.1.", allow_abbrev=False
    )
    parser.add_argument(
        "--port",
        type=make_count_parser(65535),
        default=0,
        help="TCP port (default: any free port; libiio uses 30431)",
    )
    parser.add_argument(
        "--signal",
        type=_parse_signal,
        action="append",
        metavar="LABEL:CENTER:WIDTH[:SNR[:PCI]]",
        help="such as NR:3450M:100M; repeat for each signal (default: signals from 0.8 to 3.7 GHz)",
    )
    parser.add_argument("--stock", action="store_true", help="AD9363 mode: 20 MHz bandwidth, 325 to 3800 MHz")
    parser.add_argument(
        "--2r2t", dest="is_2r2t", action="store_true", help="two-channel mode: at most 30.72 MS/s"
    )
    parser.add_argument("--no-decimator", action="store_true", help="a board without the FPGA decimator")
    parser.add_argument(
        "--rate", type=parse_frequency, default=30.72e6, help="initial sample rate (default: 30.72M)"
    )
    parser.add_argument(
        "--iiod", choices=("0.24", "1.0"), default="0.24", help="server version (default: 0.24)"
    )
    parser.add_argument(
        "--link",
        type=parse_frequency,
        default=25e6,
        metavar="RATE",
        help="link rate in bytes/s (default: 25M)",
    )
    parser.add_argument("--fault", choices=FAULTS, help="fault to inject into one buffer transfer")
    parser.add_argument(
        "--fault-after",
        type=make_count_parser(),
        default=5,
        metavar="N",
        help="buffers sent before the fault (default: 5)",
    )
    args = parser.parse_args()
    if args.link < 1e3:
        parser.error("--link must be at least 1000 bytes/s, such as 25M")
    try:
        board = BoardConfig(args.is_2r2t, not args.no_decimator, round(args.rate), args.iiod == "1.0")
    except ConfigError as error:
        parser.error(str(error))

    signals = args.signal or DEFAULT_SIGNALS
    with StandIn(signals, args.port, args.stock, args.link, args.fault, args.fault_after, board) as server:
        for signal in signals:
            compute_spectrum(signal)  # fills the cache before a client connects
            low_hz, high_hz = signal.edges_hz
            print(f"{signal.label:8}{low_hz / 1e6:8.2f} to {high_hz / 1e6:.2f} MHz", file=sys.stderr)
        print(server.uri, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            _run_server()
    except (UsageError, OSError) as error:
        is_usage_error = isinstance(error, UsageError)
        print(f"stand_in: {error if is_usage_error else format_error(error)}", file=sys.stderr)
        sys.exit(2 if is_usage_error else 1)
