"""Plots of the results of `emitters check` and `emitters paper`."""

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..plots import draw_confusion_matrix

_SNR_LABEL = "SNR in 20 MHz (dB)"


def _draw_curves(axes: Axes, curves: dict[str, dict], title: str, xlabel: str) -> None:
    for name, curve in curves.items():
        axes.plot(list(curve), list(curve.values()), "o-", label=name)
    axes.set(title=title, xlabel=xlabel, ylabel="Fraction of the test set", ylim=(-0.02, 1.02))
    axes.grid()
    axes.legend()


def plot_cross_validation(path: Path, results: dict[str, Any]) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    curves = {
        label: {snr_db: rates[key] for snr_db, rates in results["by_snr"].items()}
        for label, key in (("correct", "right"), ("misclassified", "misnamed"))
    }
    _draw_curves(figure.subplots(), curves, "Held-out files", "SNR over the full bandwidth (dB)")
    figure.savefig(path)


def plot_paper_results(path: Path, results: dict[str, Any]) -> None:
    figure = Figure(figsize=(13, 9), layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(1, 2))[0]
    axes = left.subplot_mosaic("a;b;c") | {"d": right.subplots()}
    curves = {f"cut-off {name}": curve for name, curve in results["by_cut_off"].items()}
    curves["waveform image"] = results["waveform_image"]
    _draw_curves(axes["a"], curves, "One model per SNR", _SNR_LABEL)
    curves = {"selected by estimated SNR": results["by_estimated_snr"], "merged": results["merged"]}
    _draw_curves(axes["b"], curves, "Gray lines mark SNRs unseen in training", _SNR_LABEL)
    for snr_db in results["unseen_snrs_db"]:
        axes["b"].axvline(snr_db, color="0.85", linewidth=5, zorder=0)
    curves = {"0 dB": results["by_captures_per_family"]}
    _draw_curves(axes["c"], curves, "Training set size", "Captures per family")
    draw_confusion_matrix(axes["d"], results["confusion"], results["families"])
    axes["d"].set_title("Confusion matrix of the merged model (%)")
    figure.savefig(path)
