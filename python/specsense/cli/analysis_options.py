"""The options that configure the pipeline."""

import argparse
from contextlib import suppress

from ..arguments import make_count_parser, parse_frequency
from ..detection.carrier_detector import DEFAULT_AVERAGE, MAX_AVERAGE
from ..inference import DEFAULT_PROVIDER
from ..pipeline import PipelineConfig
from ..stages import MAX_CALIBRATION_DB
from .sources import Source


def _parse_bandwidth(text: str) -> float:
    bandwidth_hz = parse_frequency(text)
    if bandwidth_hz != 0 and bandwidth_hz < 1e3:
        raise argparse.ArgumentTypeError(f"'{text}' is less than 1 kHz; include the unit, as in 20M")
    return bandwidth_hz


def _parse_calibration(text: str) -> float:
    with suppress(ValueError):
        if abs(calibration_db := float(text)) <= MAX_CALIBRATION_DB:
            return calibration_db
    raise argparse.ArgumentTypeError(
        f"'{text}' is not a number from -{MAX_CALIBRATION_DB} to {MAX_CALIBRATION_DB}"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("analysis")
    group.add_argument("--model", metavar="FILE", help="an ONNX model from specsense-train export")
    group.add_argument(
        "--provider",
        default=DEFAULT_PROVIDER,
        metavar="NAME",
        help="onnxruntime's execution provider (default: %(default)s)",
    )
    group.add_argument(
        "--average",
        type=make_count_parser(MAX_AVERAGE),
        default=DEFAULT_AVERAGE,
        metavar="N",
        help="number of frames over which carriers are averaged (default: %(default)s)",
    )
    group.add_argument(
        "--usable-bandwidth",
        type=_parse_bandwidth,
        metavar="HZ",
        help="report only this bandwidth around the center frequency "
        "(default: the radio's passband, or the sample rate)",
    )
    group.add_argument(
        "--calibration",
        type=_parse_calibration,
        metavar="DB",
        help="report power in dBm: the level at the antenna that gives 0 dBFS at 0 dB gain, "
        "or at the recording's gain if the recording does not state it",
    )
    group.add_argument("--frames", type=make_count_parser(), metavar="N", help="stop after N frames of 40 ms")
    group.add_argument("--no-cells", action="store_true", help="disable the cell search")
    group.add_argument(
        "--emitters", action="store_true", help="classify Unknown signals as drone controllers"
    )
    group.add_argument(
        "--emitter-model",
        metavar="FILE",
        help="classify your own devices, with a model from specsense-train emitters",
    )


def create_config(args: argparse.Namespace, source: Source) -> PipelineConfig:
    bandwidth_hz = args.usable_bandwidth or (source.radio.usable_bandwidth_hz if source.radio else 0.0)
    return PipelineConfig.from_mapping(
        vars(args) | {"cells": not args.no_cells, "usable_bandwidth": bandwidth_hz}
    )
