"""Evaluates a segmentation model on shards, with the runtime's band extractor."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import torch
from gnuradio.specsense import FRONT_END, Frame
from gnuradio.specsense.analysis import Scores
from gnuradio.specsense.detection.carriers import CarrierConfig
from gnuradio.specsense.detection.extractor import BandExtractor, ExtractorConfig
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.errors import TrainingError
from gnuradio.specsense.geometry import STFT_FRAMES_PER_ROW
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from . import checkpoints, plots, shards
from .batches import Batch, get_grayscale_input, to_tensors
from .labels import Truth
from .metrics import MetricsAccumulator
from .networks import RgbNetwork

Scorer = Callable[[Frame, Batch], Scores]
_MAX_PLOTTED_FRAMES = 12
_LOG_POWER_PER_DB = 0.230259  # ln(10) / 10
# Frame attributes that a shard does not store.
_ZERO_ATTRIBUTES = (
    "index",
    "first_sample",
    "time_s",
    "center_hz",
    "dropped",
    "rx_time",
    "floor_dbfs",
    "clipped",
    "usable_bandwidth_hz",
)


def load_scorer(path: Path) -> Scorer:
    """Run an ONNX model in onnxruntime, and a checkpoint in torch on the input type it was trained with."""
    if path.suffix.lower() == ".onnx":
        model = SegmentationModel(path)
        return lambda frame, _: model.compute_scores(frame)
    settings, network = checkpoints.load_network(path)

    @torch.no_grad()
    def compute_scores(frame: Frame, batch: Batch) -> Scores:
        if isinstance(network, RgbNetwork):
            grayscale = get_grayscale_input(network, batch, settings["example_image"])
            return network.compute_scores(grayscale, *frame.power.shape)[0].numpy()
        return network(batch["image"], batch["spectrum"], batch["lags"])[0].numpy()

    return compute_scores


def load_thresholds(path: Path) -> dict[str, Any]:
    """Return the carrier thresholds of an ONNX model. A checkpoint has none."""
    return SegmentationModel(path).thresholds if path.suffix.lower() == ".onnx" else {}


def iterate_shard_frames(shard: shards.Shard) -> Iterator[tuple[Frame, Batch, list[Truth]]]:
    """Yield each frame as an object with the attributes of `Frame`, as a batch of size 1, and its truth."""
    tensors = to_tensors(shard.arrays)
    for index, truth in enumerate(shard.truth):
        features = {name: tensors[name][index].numpy() for name in ("image", "spectrum", "lags")}
        stft_frame_count, column_count = features["image"].shape
        linear_image = (tensors["image"][index] * _LOG_POWER_PER_DB).exp()
        frame = SimpleNamespace(
            **features,
            **dict.fromkeys(_ZERO_ATTRIBUTES, 0),
            power=linear_image.reshape(-1, STFT_FRAMES_PER_ROW, column_count).mean(1).numpy(),
            stft_frame_count=stft_frame_count,
            columns=column_count,
            sample_rate=shard.sample_rate,
            sample_count=round(stft_frame_count * shard.sample_rate / FRONT_END["hop_rate"]),
            samples=None,
            gain_db=None,
            capture=0,
        )
        yield cast(Frame, frame), {name: values[index : index + 1] for name, values in tensors.items()}, truth


def evaluate_model(
    scorer: Scorer,
    shard_paths: list[Path],
    min_duration_ms: float = 0,
    plot_directory: Path | None = None,
    thresholds: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Return the metrics of `scorer`. Each frame is scored independently, without averaging."""
    accumulator = MetricsAccumulator()
    extractor = BandExtractor(1, ExtractorConfig(carriers=CarrierConfig(**thresholds or {})))
    examples: list[tuple[Frame, NDArray, NDArray]] = []
    for path in track(shard_paths, "Evaluating", console=Console(stderr=True), transient=True):
        for index, (frame, batch, truth) in enumerate(iterate_shard_frames(shards.read_shard(path))):
            if 1e3 * frame.stft_frame_count / FRONT_END["hop_rate"] < min_duration_ms:
                break  # all frames of a shard have the same duration
            scores = scorer(frame, batch)
            true_mask = batch["mask"][0].numpy()
            predicted_mask = torch.from_numpy(scores).max(0).indices.numpy()
            bands = extractor.extract_bands(frame, scores).bands
            accumulator.add_frame(frame.sample_rate, truth, true_mask, predicted_mask, bands)
            if index == 0 and len(examples) < _MAX_PLOTTED_FRAMES:
                examples.append((frame, true_mask, predicted_mask))
    if not accumulator.frame_count:
        raise TrainingError(f"no frame has a duration of at least {min_duration_ms:g} ms")
    metrics = accumulator.compute_metrics()
    if plot_directory:
        plot_directory.mkdir(parents=True, exist_ok=True)
        plots.plot_examples(plot_directory / "examples.png", examples)
        plots.plot_metrics(plot_directory / "figures.png", metrics)
        (plot_directory / "figures.json").write_text(json.dumps(metrics, indent=1))
    return metrics
