"""Evaluate a model on synthetic scenes or annotated recordings."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import rich.box
from gnuradio.specsense.classes import CLASSES
from gnuradio.specsense.detection.model import SHIPPED_MODEL
from rich.console import Console
from rich.table import Table

from ..datasets import collect_evaluation_shards
from ..evaluate import evaluate_model, load_scorer, load_thresholds

# Explicit line breaks keep the table within 80 characters without truncation.
_METRIC_HEADINGS = {
    "accuracy": "Pixel\naccuracy",
    "mean_accuracy": "Mean\naccuracy",
    "mean_iou": "Mean\nIoU",
    "weighted_iou": "Weighted\nIoU",
    "boundary_f1": "Boundary\nF1",
    "carriers_found": "Carriers\nfound",
    "phantoms": "False\ncarriers",
    "median_edge_error_hz": "Edge\nerror\n(Hz)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="a data set (its test split), a split directory, or a directory of annotated SigMF recordings",
    )
    parser.add_argument(
        "--model",
        type=Path,
        default=SHIPPED_MODEL,
        help="an ONNX model or a run directory (default: the shipped model)",
    )
    parser.add_argument(
        "--shortest", type=float, default=0, metavar="MS", help="skip frames shorter than MS milliseconds"
    )
    parser.add_argument(
        "--pictures",
        type=Path,
        metavar="DIR",
        help="plot example frames, the confusion matrix and metrics against SNR into DIR",
    )
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")


def _format_metric(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _create_snr_table(metrics: dict[str, Any]) -> Table:
    headings = ("SNR\n(dB)", *_METRIC_HEADINGS.values())
    table = Table(*headings, box=rich.box.SIMPLE_HEAD, padding=0, show_edge=False)
    rows = {f"{snr_bin['from_db']}..{snr_bin['to_db']}": snr_bin for snr_bin in metrics["by_snr"]}
    for name, row in (rows | {"All": metrics}).items():
        table.add_row(name, *(_format_metric(row[key]) for key in _METRIC_HEADINGS))
    return table


def _create_class_table(metrics: dict[str, Any]) -> Table:
    headings = ("True\nclass", "Pixel\nfraction", "IoU", *(f"Predicted\n{name}" for name in CLASSES))
    table = Table(*headings, box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name, counts in zip(CLASSES, metrics["confusion"], strict=True):
        values = (metrics["class_frequencies"][name], metrics["iou"][name], *counts)
        table.add_row(name, *map(_format_metric, values))
    return table


def run_command(args: argparse.Namespace) -> None:
    scorer = load_scorer(args.model)
    with tempfile.TemporaryDirectory() as temporary_directory:
        shard_paths = collect_evaluation_shards(args.data, Path(temporary_directory))
        metrics = evaluate_model(
            scorer, shard_paths, args.shortest, args.pictures, load_thresholds(args.model)
        )
    if args.json:
        print(json.dumps(metrics))
    else:
        summary = f"{metrics['frames']} frames, {metrics['carriers']} carriers"
        Console().print(summary, _create_snr_table(metrics), "", _create_class_table(metrics))
