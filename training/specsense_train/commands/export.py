"""Export the best checkpoint of a run as an ONNX model for --model."""

import argparse
from pathlib import Path

from gnuradio.specsense.detection.model import check_thresholds
from gnuradio.specsense.errors import ModelError, UsageError

from ..checkpoints import load_network
from ..export import export_segmenter


def _parse_threshold(text: str) -> tuple[str, float]:
    name, _, value_text = text.partition("=")
    try:
        value = int(value_text) if value_text.isdecimal() else float(value_text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected NAME=NUMBER, got '{text}'") from None
    try:
        check_thresholds({name: value})
    except ModelError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run_path",
        type=Path,
        metavar="RUN",
        help="a run directory, a checkpoint file or an exported default network",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the output .onnx file")
    parser.add_argument(
        "--average-with",
        type=Path,
        metavar="MODEL",
        help="average the weights with those of MODEL, from which the run was fine-tuned",
    )
    parser.add_argument(
        "--threshold",
        type=_parse_threshold,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="store a carrier threshold in the model, such as max_confidence_margin=0.1; may be repeated",
    )


def run_command(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() != ".onnx":
        raise UsageError(f"--out must end in .onnx, got {args.out}")
    settings, network = load_network(args.run_path)
    if settings.get("example_image"):
        raise ModelError(
            f"{args.run_path} was trained with --example-image, an input that the front end does not "
            "compute; fine-tune it with fit --start and without that option"
        )
    if args.average_with:
        other_settings, other_network = load_network(args.average_with)
        if (other_name := other_settings["network"]) != settings["network"]:
            raise ModelError(
                f"--average-with has the {other_name} network, but RUN has {settings['network']}"
            )
        other_weights = other_network.state_dict()
        network.load_state_dict(
            {key: (weights + other_weights[key]) / 2 for key, weights in network.state_dict().items()}
        )
    thresholds = settings.get("thresholds", {}) | dict(args.threshold)
    export_segmenter(settings["network"], network, args.out, thresholds)
