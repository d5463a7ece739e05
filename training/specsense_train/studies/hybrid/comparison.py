"""Comparison of hybrid and plain networks over training-set sizes and seeds."""

from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure

from .example import Metrics


def _group_by_train_size(runs: list[Metrics], key: str) -> dict[int, list[float]]:
    sizes = sorted({run["train_size"] for run in runs})
    return {size: [run[key] for run in runs if run["train_size"] == size] for size in sizes}


def _compute_means(runs: list[Metrics], key: str) -> dict[int, float]:
    return {size: mean(values) for size, values in _group_by_train_size(runs, key).items()}


def summarize_runs(runs: list[Metrics]) -> Metrics:
    """Return the plain CNN's maximum mean accuracy, and the minimum size at which the hybrid reaches it."""
    plain_means, hybrid_means = _compute_means(runs, "plain_accuracy"), _compute_means(runs, "accuracy")
    best_size = max(plain_means, key=plain_means.__getitem__)
    matching_sizes = [size for size, value in hybrid_means.items() if value >= plain_means[best_size]]
    return {
        "plain_best": plain_means[best_size],
        "plain_best_size": best_size,
        "hybrid_matches_at": min(matching_sizes, default=None),
    }


def plot_learning_curves(path: Path, runs_by_example: dict[str, list[Metrics]]) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    subplots = figure.subplots(1, len(runs_by_example))
    for axes, (name, runs) in zip(subplots, runs_by_example.items(), strict=True):
        for key, label in (("accuracy", "hybrid"), ("plain_accuracy", "plain CNN")):
            sizes, values = zip(*_group_by_train_size(runs, key).items(), strict=True)
            axes.plot(sizes, list(map(mean, values)), "o-", label=label)
            axes.fill_between(sizes, list(map(min, values)), list(map(max, values)), alpha=0.2)
        plain_best = summarize_runs(runs)["plain_best"]
        axes.axhline(plain_best, color="gray", linestyle=":", label="plain CNN's best")
        axes.set(title=name, xscale="log", xlabel="training examples", ylabel="test accuracy")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
        axes.legend()
    figure.suptitle("Mean and range over three seeds")
    figure.savefig(path)
