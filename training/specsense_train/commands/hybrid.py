"""Train, export and test an example hybrid network, or compare hybrid networks with plain CNNs."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from gnuradio.specsense.arguments import make_count_parser
from gnuradio.specsense.errors import UsageError

from ..studies.hybrid import EXAMPLES
from ..studies.hybrid.comparison import plot_learning_curves, summarize_runs
from ..studies.hybrid.example import Metrics
from ..studies.hybrid.experiment import run_experiment

_SEED_COUNT = 3
_TRAIN_SIZE_DIVISORS = (4, 2, 1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "example",
        choices=[*EXAMPLES, "compare"],
        help="compare runs the simulated examples with three training-set sizes and three seeds",
    )
    parser.add_argument(
        "--train-size",
        type=make_count_parser(100_000),
        metavar="N",
        help="number of training examples; for compare, the maximum (default: 4000 for digits, else 1000)",
    )
    parser.add_argument(
        "--steps", type=make_count_parser(1_000_000), help="optimizer steps (default: max(600, 0.4 N))"
    )
    parser.add_argument("--seed", type=int, default=0, help="seed of the data and the initial weights")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="output path of the ONNX model or, for compare, of the plot"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return " and ".join(map(_format_value, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _format_metrics(metrics: Metrics, separator: str = ", ") -> str:
    fields = (f"{key.replace('_', ' ')}: {_format_value(value)}" for key, value in metrics.items())
    return separator.join(fields)


def _run_comparison(args: argparse.Namespace) -> None:
    if args.out and args.out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"unsupported plot format: {args.out}; --out must end in .png, .svg or .pdf")
    results: dict[str, list[Metrics]] = {
        name: [] for name, example in EXAMPLES.items() if example.build_plain_network
    }
    for name, runs in results.items():
        max_size = args.train_size or EXAMPLES[name].default_train_size
        for train_size in sorted({max(1, max_size // divisor) for divisor in _TRAIN_SIZE_DIVISORS}):
            for seed in range(args.seed, args.seed + _SEED_COUNT):
                runs.append(run_experiment(name, train_size, seed, args.steps))
                print(_format_metrics(runs[-1]), file=sys.stderr)
    if args.json:
        print(json.dumps({name: summarize_runs(runs) | {"runs": runs} for name, runs in results.items()}))
    else:
        for name, runs in results.items():
            print(f"{name}: {_format_metrics(summarize_runs(runs))}")
    if args.out:
        plot_learning_curves(args.out, results)


def _run_example(args: argparse.Namespace) -> None:
    train_size = args.train_size or EXAMPLES[args.example].default_train_size
    with tempfile.TemporaryDirectory() as temporary_directory:
        model_path = args.out or Path(temporary_directory, "model.onnx")
        metrics = run_experiment(args.example, train_size, args.seed, args.steps, model_path)
    print(json.dumps(metrics) if args.json else _format_metrics(metrics, "\n"))


def run_command(args: argparse.Namespace) -> None:
    if not 0 <= args.seed < 2**31:
        raise UsageError(f"--seed must be from 0 to {2**31 - 1}")
    if args.out and (args.out.is_dir() or not args.out.parent.is_dir()):  # fail before training starts
        raise UsageError(f"cannot write {args.out}; --out must be a file in an existing directory")
    if args.example == "compare":
        _run_comparison(args)
    else:
        _run_example(args)
