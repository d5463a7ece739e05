"""Command-line options for live radios, and driver selection."""

import argparse
import math
import re
from collections.abc import Callable
from contextlib import suppress

from ..arguments import make_count_parser, parse_frequency
from ..errors import SpecsenseError, UsageError
from ..phy.band_plan import get_band_range, parse_band_name
from ..radio.drivers import Driver, Notify, RadioRequest
from ..radio.pluto import check_sample_rate, check_uri
from ..radio.request import DEFAULT_RECONNECT_S
from ..radio.soapy_address import ADDRESS_PREFIX, resolve_address
from ..radio.sweep import DEFAULT_DWELL, Sweep

_RADIO_ONLY_OPTIONS = ("gain", "antenna", "sweep", "band", "dwell", "passes", "driver", "reconnect")


def is_radio(source: str | None) -> bool:
    return bool(re.match(r"(ip|usb|local|soapy):", source or ""))


def _parse_frequency_range(text: str) -> tuple[float, float]:
    if text.count(":") != 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a range; write it as 700M:2700M")
    low_hz, high_hz = map(parse_frequency, text.split(":"))
    if not 10e3 <= low_hz < high_hz:
        raise argparse.ArgumentTypeError(
            f"'{text}' must be ascending, with a unit on each end, as in 700M:2700M"
        )
    return low_hz, high_hz


def to_argument_type(parse: Callable[[str], object]) -> Callable[[str], object]:
    """Wrap `parse` as an argparse type that keeps the message of its ValueError."""

    def parse_argument(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_argument


def parse_finite_float(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise argparse.ArgumentTypeError(f"'{text}' is not a finite number")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("radio")
    group.add_argument(
        "--gain",
        type=parse_finite_float,
        metavar="DB",
        help="fixed gain (default for a Pluto: adjusted between frames to avoid clipping)",
    )
    group.add_argument(
        "--antenna", metavar="NAME", help="receive port of a SoapySDR radio, such as RX2 or LNAH"
    )
    group.add_argument(
        "--sweep", type=_parse_frequency_range, metavar="LOW:HIGH", help="sweep a range, such as 700M:2700M"
    )
    group.add_argument(
        "--band",
        type=to_argument_type(parse_band_name),
        help="sweep a 3GPP band's downlink, such as n78 or B3",
    )
    group.add_argument(
        "--dwell",
        type=make_count_parser(),
        metavar="N",
        help=f"frames per sweep step (default: {DEFAULT_DWELL})",
    )
    group.add_argument(
        "--passes",
        type=int,
        metavar="N",
        help="number of sweeps, 0 for unlimited (default: 1, or until --frames)",
    )
    group.add_argument("--driver", choices=("pyadi", "gr-iio"), help="Pluto driver (default: pyadi)")
    group.add_argument(
        "--reconnect",
        type=parse_finite_float,
        metavar="SECONDS",
        help=f"reconnection timeout of the pyadi driver (default: {DEFAULT_RECONNECT_S:g})",
    )
    group.add_argument(
        "--verbose", action="store_true", help="show tracebacks, and the output of the radio libraries"
    )


def check_arguments(args: argparse.Namespace) -> None:
    """Validate the radio options that do not depend on the device."""
    used_options = [name for name in _RADIO_ONLY_OPTIONS if getattr(args, name) is not None]
    if not is_radio(args.source):
        if used_options:
            raise UsageError(
                f"--{used_options[0]} requires a radio source, such as ip:HOST or soapy:driver=hackrf"
            )
        return
    if sum(value is not None for value in (args.freq, args.sweep, args.band)) != 1:
        raise UsageError("a radio needs exactly one of --freq, --sweep and --band")
    if args.format:
        raise UsageError("--format applies to recordings, not to a radio")
    if args.freq is not None and {"dwell", "passes"} & set(used_options):
        raise UsageError("--dwell and --passes require --sweep or --band")
    if min(args.passes or 0, args.reconnect or 0) < 0:
        raise UsageError("--passes and --reconnect cannot be negative")
    address = resolve_address(args.source)
    is_soapy = address.startswith(ADDRESS_PREFIX)
    if args.antenna is not None and not is_soapy:
        raise UsageError("--antenna applies only to a SoapySDR radio; a Pluto has one receive port")
    if is_soapy and args.driver:
        raise UsageError(
            "--driver applies only to a Pluto; select a SoapySDR driver as in soapy:driver=hackrf"
        )
    if args.reconnect is not None and (is_soapy or args.driver == "gr-iio"):
        raise UsageError("--reconnect requires a Pluto with --driver pyadi")
    if not is_soapy:
        try:
            check_uri(address)
            check_sample_rate(args.rate)
        except SpecsenseError as error:
            raise UsageError(str(error)) from None


def _create_sweep(args: argparse.Namespace) -> Sweep | None:
    if args.freq is not None:
        return None
    low_hz, high_hz = args.sweep or get_band_range(args.band)
    passes = (0 if args.frames else 1) if args.passes is None else args.passes
    return Sweep(low_hz, high_hz, args.dwell or DEFAULT_DWELL, passes)


def open_radio(args: argparse.Namespace, notify: Notify) -> Driver:
    from ..radio.drivers import gr_iio, pyadi, soapy

    request = RadioRequest(
        address=resolve_address(args.source),
        center_hz=args.freq or 0.0,
        sample_rate=args.rate,
        gain_db=args.gain,
        sweep=_create_sweep(args),
        reconnect_s=DEFAULT_RECONNECT_S if args.reconnect is None else args.reconnect,
        usable_bandwidth_hz=args.usable_bandwidth,
        antenna=args.antenna,
    )
    if request.address.startswith(ADDRESS_PREFIX):
        return soapy.SoapyDriver(request, notify)
    return (gr_iio.GrIioDriver if args.driver == "gr-iio" else pyadi.PyadiDriver)(request, notify)
