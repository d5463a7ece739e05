"""Train and evaluate emitter classification models, for controller links or your own devices."""

import argparse
import json
from pathlib import Path
from typing import Any

from gnuradio.specsense.arguments import make_count_parser
from gnuradio.specsense.classification.model import EmitterModel
from gnuradio.specsense.errors import UsageError

from ..emitters.controller_model import evaluate_held_out_families, train_controller_model
from ..emitters.device_model import cross_validate_devices, train_device_model
from ..emitters.device_recordings import list_device_recordings
from ..emitters.evaluation import ONE_LINK_SCENES_PER_ROUND, evaluate_controller_model
from ..emitters.figures import plot_cross_validation, plot_paper_results
from ..studies.drone_controllers.experiments import run_experiments

_ACTIONS = {
    "learn": "train a model of your own devices, for --emitter-model",
    "check": "cross-validate a model of your own devices, split by file, at several SNRs",
    "fit": "train the model of controller links on synthetic scenes",
    "evaluate": "evaluate the model of controller links end to end on test scenes",
    "hold-out": "measure the rejection of link families that are held out of training",
    "paper": "reproduce the experiments of Ozturk, Erden and Guvenc",
}
_DEFAULT_STEP_COUNTS = {"learn": 1000, "check": 1000, "fit": 8000, "hold-out": 2000, "paper": 150}
_OUTPUT_SUFFIXES = {"out": (".onnx",), "plot": (".png", ".svg", ".pdf")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(dest="action", required=True)
    parsers = {
        name: subparsers.add_parser(name, help=text, description=text) for name, text in _ACTIONS.items()
    }

    def add_count_option(
        action: str, option: str, default: int, help_text: str, max_count: int = 1_000_000
    ) -> None:
        help_text += " (default: %(default)s)"
        parsers[action].add_argument(
            option, type=make_count_parser(max_count), default=default, metavar="N", help=help_text
        )

    for action in ("learn", "check"):
        parsers[action].add_argument(
            "directory", type=Path, metavar="DIR", help="has one subdirectory of SigMF recordings per device"
        )
    for action in ("learn", "fit"):
        parsers[action].add_argument(
            "--out", type=Path, required=True, metavar="FILE", help="path of the ONNX model to write"
        )
    for action in ("fit", "hold-out", "paper"):
        parsers[action].add_argument(
            "--work", type=Path, required=True, metavar="DIR", help="stores data and checkpoints for resuming"
        )
    for action in ("fit", "hold-out"):
        add_count_option(action, "--scenes", 1650, "number of training scenes")
        parsers[action].add_argument(
            "--workers", type=make_count_parser(1024), metavar="N", help="process count (default: all cores)"
        )
    for action, step_count in _DEFAULT_STEP_COUNTS.items():
        add_count_option(action, "--steps", step_count, "training steps per model")
    add_count_option("check", "--folds", 4, "number of cross-validation folds", 100)
    rounds_help = f"number of rounds, each of {ONE_LINK_SCENES_PER_ROUND} one-link scenes and some others"
    add_count_option("evaluate", "--rounds", 5, rounds_help, 1000)
    add_count_option("paper", "--captures", 75, "training captures per family", 500)
    parsers["evaluate"].add_argument(
        "--model", metavar="FILE", help="ONNX model to evaluate (default: the shipped model)"
    )
    for action in ("check", "paper"):
        parsers[action].add_argument(
            "--plot", type=Path, metavar="FILE", help="plot the results as PNG, SVG or PDF"
        )
    for action in ("check", "evaluate", "hold-out", "paper"):
        parsers[action].add_argument("--json", action="store_true", help="print the results as JSON")


def _validate_arguments(args: argparse.Namespace) -> None:
    """Reject invalid output paths and fold counts before training starts."""
    for option, suffixes in _OUTPUT_SUFFIXES.items():
        path = getattr(args, option, None)
        if path and path.suffix.lower() not in suffixes:
            raise UsageError(f"--{option} must end in {' or '.join(suffixes)}, but is {path}")
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise UsageError(f"cannot write {path}; --{option} must be a file in an existing directory")
    if getattr(args, "folds", None) == 1:
        raise UsageError("--folds must be at least 2, so that each fold has training files")


def _print_results(results: dict[Any, Any], indent: str = "") -> None:
    for key, value in results.items():
        name = indent + (str(key) if "/" in str(key) else str(key).replace("_", " "))
        if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
            print(f"{name}:")
            _print_results(value, indent + "  ")
        elif isinstance(value, dict):
            print(f"{name}: {', '.join(f'{field} {item}' for field, item in value.items()) or 'none'}")
        elif isinstance(value, list | tuple):
            print(f"{name}:", *value, sep=f"\n{indent}  ")
        else:
            print(f"{name}: {value}")


def run_command(args: argparse.Namespace) -> None:
    _validate_arguments(args)
    if args.action == "learn":
        return train_device_model(list_device_recordings(args.directory), args.steps, args.out)
    if args.action == "fit":
        return train_controller_model(args.work, args.out, args.scenes, args.steps, args.workers)
    if args.action == "check":
        results = cross_validate_devices(list_device_recordings(args.directory), args.folds, args.steps)
    elif args.action == "evaluate":
        results = evaluate_controller_model(EmitterModel(args.model), args.rounds)
    elif args.action == "hold-out":
        results = evaluate_held_out_families(args.work, args.scenes, args.steps, args.workers)
    else:
        results = run_experiments(args.work, args.captures, args.steps)
    if args.json:
        print(json.dumps(results))
    else:
        _print_results(results)
    if getattr(args, "plot", None):
        (plot_cross_validation if args.action == "check" else plot_paper_results)(args.plot, results)
