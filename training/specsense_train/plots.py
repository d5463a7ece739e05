"""Plots of loss curves and evaluation results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.specsense import Frame
from gnuradio.specsense.classes import CLASS_COLORS, CLASSES
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

_MAX_CLASSES_WITH_FULL_LABELS = 8  # a larger confusion matrix uses compact labels
_SNR_CURVE_LABELS = {
    "accuracy": "Accuracy",
    "mean_iou": "Mean IoU",
    "boundary_f1": "Boundary F1",
    "carriers_found": "Carriers found",
}


def plot_loss_curves(path: Path, losses: list[float], validations: list[list[float]]) -> None:
    """Plot a moving average of the training `losses`, and `validations`, which are [step, loss] pairs."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    window_size = max(1, len(losses) // 100)
    smoothed_losses = np.convolve(losses, np.ones(window_size) / window_size, "valid")
    axes.plot(np.arange(window_size, len(losses) + 1), smoothed_losses, label="Training")
    axes.plot(*np.reshape(validations, (-1, 2)).T, "o-", label="Validation")
    axes.set(xlabel="Step", ylabel="Loss", yscale="log")
    axes.legend()
    figure.savefig(path)


def plot_examples(path: Path, examples: list[tuple[Frame, NDArray, NDArray]]) -> None:
    """Plot one row per example: the spectrogram, the true mask and the predicted mask."""
    figure = Figure(figsize=(13, 0.8 + 1.5 * len(examples)), layout="constrained")
    grid = figure.subplots(len(examples), 3, squeeze=False)
    for (spectrogram_axes, *mask_axes), (frame, *masks) in zip(grid, examples, strict=True):
        nyquist_mhz, duration_ms = frame.sample_rate / 2e6, 1e3 * frame.sample_count / frame.sample_rate
        extent = (-nyquist_mhz, nyquist_mhz, duration_ms, 0)
        spectrogram_axes.imshow(frame.image, aspect="auto", extent=extent, vmin=-3)
        spectrogram_axes.set_ylabel("Time (ms)")
        for axes, mask in zip(mask_axes, masks, strict=True):
            axes.imshow(
                mask,
                ListedColormap(CLASS_COLORS),
                aspect="auto",
                interpolation="nearest",
                extent=extent,
                vmin=0,
                vmax=len(CLASSES),
            )
    titles = ("Spectrogram", "Ground truth", "Prediction")
    for top_axes, bottom_axes, title in zip(grid[0], grid[-1], titles, strict=True):
        top_axes.set_title(title)
        bottom_axes.set_xlabel("Frequency offset (MHz)")
    grid[0, -1].legend(
        handles=[Patch(color=color, label=name) for color, name in zip(CLASS_COLORS, CLASSES, strict=True)],
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    figure.savefig(path)


def draw_confusion_matrix(axes: Axes, counts: list[list[int]], class_names: Sequence[str]) -> None:
    """Draw the confusion matrix `counts`, normalized by row."""
    fractions = np.array(counts) / np.maximum(np.sum(counts, 1, keepdims=True), 1)
    axes.imshow(fractions, "Blues", vmin=0, vmax=1.6)
    is_compact = len(class_names) > _MAX_CLASSES_WITH_FULL_LABELS
    for (row, column), fraction in np.ndenumerate(fractions):
        if not is_compact or fraction > 0.005:
            text = f"{100 * fraction:.0f}" if is_compact else f"{fraction:.1%}"
            axes.text(column, row, text, ha="center", va="center", size="x-small" if is_compact else None)
    axes.set_xticks(range(len(class_names)), class_names, rotation=90 * is_compact)
    axes.set_yticks(range(len(class_names)), class_names)
    axes.set(xlabel="Predicted class", ylabel="True class")


def plot_metrics(path: Path, metrics: dict[str, Any]) -> None:
    """Plot the confusion matrix, and the metrics of `_SNR_CURVE_LABELS` against SNR."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    confusion_axes, snr_axes = figure.subplots(1, 2)
    draw_confusion_matrix(confusion_axes, metrics["confusion"], CLASSES)

    snr_bins = metrics["by_snr"]
    bin_centers_db = [(snr_bin["from_db"] + snr_bin["to_db"]) / 2 for snr_bin in snr_bins]
    for key, label in _SNR_CURVE_LABELS.items():
        snr_axes.plot(
            bin_centers_db, np.array([snr_bin[key] for snr_bin in snr_bins], float), "o-", label=label
        )
    snr_axes.set(xlabel="In-band SNR (dB)", ylim=(0, 1.02))
    snr_axes.grid()
    snr_axes.legend()
    figure.savefig(path)
