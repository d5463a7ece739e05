"""The paper's CNN and its training."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from ...batches import Batch
from ...emitters.links import FAMILIES
from ...recipes import RECIPES
from ...runs import train_network

LabeledImages = tuple[NDArray[np.uint8], NDArray[np.int64]]
_TRAINING_BATCH_SIZE, _INFERENCE_BATCH_SIZE = 32, 50


class PaperNetwork(nn.Sequential):
    def __init__(self) -> None:
        layers: list[nn.Module] = []
        for in_channels, out_channels in ((3, 32), (32, 64), (64, 128)):
            layers += [nn.Conv2d(in_channels, out_channels, 3), nn.MaxPool2d(2), nn.ReLU()]
        dense = nn.Linear(128 * 2 * 3, 256)  # the feature map is 2 x 3 after three pooling layers
        super().__init__(*layers, nn.Flatten(), dense, nn.ReLU(), nn.Linear(256, len(FAMILIES)))

    def forward(self, images: Tensor) -> Tensor:
        return super().forward((images / 64 - 1).contiguous(memory_format=torch.channels_last))

    def compute_loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self(batch["images"]), batch["labels"])

    @torch.no_grad()
    def predict_labels(self, images: NDArray[np.uint8]) -> NDArray[np.int64]:
        batches = torch.from_numpy(images).split(_INFERENCE_BATCH_SIZE)
        return torch.cat([self(batch) for batch in batches]).argmax(1).numpy()


class _RandomBatchSampler:
    """Samples with replacement. A batch depends only on the step and the rank."""

    def __init__(self, data: LabeledImages, step_count: int) -> None:
        self._data = data
        self.steps_per_epoch = step_count

    def generate_batches(self, step: int, rank: int, world_size: int) -> Iterator[tuple[Batch, float]]:
        indices = np.random.default_rng([step, rank]).integers(len(self._data[1]), size=_TRAINING_BATCH_SIZE)
        images, labels = (torch.from_numpy(values[indices]) for values in self._data)
        yield {"images": images, "labels": labels}, 1 / world_size


def train_paper_network(
    run_directory: Path, training: LabeledImages, validation: LabeledImages, step_count: int
) -> PaperNetwork:
    """A completed run in `run_directory` is loaded instead of repeated."""
    torch.manual_seed(0)
    network = PaperNetwork()
    recipe = replace(RECIPES["default"], epochs=1, validation_interval_steps=step_count)
    settings = {"steps": step_count, "pictures": len(training[1])}  # checkpoints store these keys
    samplers = _RandomBatchSampler(training, step_count), _RandomBatchSampler(validation, 4)
    train_network(run_directory, network, *samplers, recipe, settings)
    return network.cpu().eval()
