"""Train a segmentation network. Run the same command again to resume."""

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path

import torch
from gnuradio.specsense.arguments import make_count_parser
from gnuradio.specsense.detection.model import SHIPPED_MODEL
from gnuradio.specsense.errors import UsageError

from .. import datasets, networks, processes
from ..fit import RunSettings, train_segmenter
from ..recipes import RECIPES

_FINE_TUNING_RATE_DIVISOR = 10


def _parse_positive_float(text: str) -> float:
    try:
        if 0 < (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="data sets from synth, or directories of annotated SigMF recordings",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run directory")
    parser.add_argument(
        "--network", choices=networks.NETWORK_NAMES, default="default", help="the network architecture"
    )
    parser.add_argument(
        "--recipe",
        choices=RECIPES,
        help="optimizer and schedule (default: 'default' for the default network, otherwise 'example')",
    )
    parser.add_argument("--epochs", type=_parse_positive_float, help="epoch count (default: the recipe's)")
    parser.add_argument(
        "--learning-rate",
        type=_parse_positive_float,
        help="peak learning rate (default: the recipe's, divided by 10 with --start)",
    )
    parser.add_argument(
        "--start",
        metavar="MODEL",
        help="initial weights: a run directory, an exported default network, or 'shipped'",
    )
    parser.add_argument(
        "--example-image",
        action="store_true",
        help="train the custom network on the unaveraged spectrogram, as the MathWorks example does",
    )
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    parser.add_argument(
        "--threads", type=make_count_parser(1024), metavar="N", help="CPU thread count (default: torch's)"
    )
    parser.add_argument(
        "--processes",
        type=make_count_parser(64),
        default=1,
        metavar="N",
        help="without a GPU, train in N data-parallel processes that divide the threads",
    )


def run_command(args: argparse.Namespace) -> None:
    if args.example_image and args.network != "custom":
        raise UsageError("--example-image needs --network custom")
    if args.seed < 0:
        raise UsageError(f"--seed must not be negative, got {args.seed}")
    if args.threads:
        torch.set_num_threads(args.threads)
    recipe_name = args.recipe or ("default" if args.network == "default" else "example")
    start_path = str(SHIPPED_MODEL) if args.start == "shipped" else args.start
    learning_rate = args.learning_rate
    if start_path and not learning_rate:
        learning_rate = RECIPES[recipe_name].learning_rate / _FINE_TUNING_RATE_DIVISOR
    settings = RunSettings(
        args.network, recipe_name, args.epochs, learning_rate, start_path, args.example_image, args.seed
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        train_shards, validation_shards = datasets.collect_training_shards(
            args.data, Path(temporary_directory)
        )
        run_training = partial(train_segmenter, args.out, train_shards, validation_shards, settings)
        if args.processes == 1 or torch.cuda.is_available():
            run_training()
        else:
            processes.run_in_processes(run_training, args.processes)
