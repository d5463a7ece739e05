"""Data loaders. The batches of a step depend only on the seed and the step index, so a run can resume."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from gnuradio.specsense import FRONT_END
from gnuradio.specsense.classes import CLASSES
from gnuradio.specsense.errors import TrainingError
from torch import Tensor
from torch.nn import functional as F

from . import shards
from .augmentation import augment_frames
from .networks import RgbNetwork

Batch = dict[str, Tensor]
_RGB_MICRO_BATCH_SIZE = 4  # the activations of more frames exceed the CPU cache


def to_tensors(arrays: shards.Arrays) -> Batch:
    """Convert the stored arrays to tensors, with the features in the front end's units and dtype."""
    batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
    batch |= {name: batch[name].float() for name in ("image", "spectrum", "lags", "shares")}
    batch["image"].mul_(shards.IMAGE_STEP_DB).add_(FRONT_END["lowest_db"])
    return batch


class _Loader:
    """Selects `batch_size` of `item_count` items per step. With a `seed`, each epoch is shuffled."""

    def __init__(self, item_count: int, batch_size: int, seed: int | None) -> None:
        self._item_count, self._batch_size, self._seed = item_count, min(batch_size, item_count), seed
        # Training drops the last partial batch; validation keeps it.
        self.steps_per_epoch = (
            item_count // self._batch_size if seed is not None else -(-item_count // self._batch_size)
        )

    def _select_indices(self, step: int) -> np.ndarray:
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        indices = np.arange(self._item_count)
        if self._seed is not None:
            np.random.default_rng([self._seed, epoch]).shuffle(indices)
        return indices[batch_index * self._batch_size :][: self._batch_size]


class ShardLoader(_Loader):
    """Reads `batch_size` shards per step. With `seed` None, there is no shuffling or augmentation."""

    def __init__(self, paths: list[Path], batch_size: int, seed: int | None) -> None:
        super().__init__(len(paths), batch_size, seed)
        self._paths, self._file_sizes = paths, [path.stat().st_size for path in paths]

    def _assign_to_ranks(self, indices: np.ndarray, world_size: int) -> list[list[int]]:
        """Balance the total file size per rank, because the slowest rank determines the step time."""
        assignments: list[list[int]] = [[] for _ in range(world_size)]
        for index in sorted(indices, key=lambda index: -self._file_sizes[index]):
            min(assignments, key=lambda assigned: sum(self._file_sizes[i] for i in assigned)).append(index)
        return assignments

    def generate_batches(
        self, step: int, rank: int = 0, world_size: int = 1
    ) -> Iterator[tuple[Batch, float]]:
        """Yield the micro-batches of `rank` for `step`, each with its weight in the step's loss."""
        indices = self._select_indices(step)
        for index in self._assign_to_ranks(indices, world_size)[rank]:
            arrays = shards.read_shard(self._paths[index]).arrays
            if self._seed is not None:
                arrays = augment_frames(arrays, np.random.default_rng([self._seed, step, index]))
            yield to_tensors(arrays), 1 / len(indices)


def get_grayscale_input(network: RgbNetwork, batch: Batch, example_image: bool) -> Tensor:
    """Return the uint8 input of `network`: with `example_image`, the shard's unaveraged spectrogram."""
    if not example_image:
        return network.to_grayscale(batch["image"]).byte()
    if "picture" not in batch or batch["picture"].shape[-1] != network.input_size:
        raise TrainingError("--example-image needs the custom network and the mathworks preset")
    return batch["picture"]


class RgbImageLoader(_Loader):
    """Selects `batch_size` frames per step. All frames are in memory, resized for `network`."""

    def __init__(
        self, paths: list[Path], batch_size: int, seed: int | None, network: RgbNetwork, example_image: bool
    ) -> None:
        images, masks = [], []
        for path in paths:
            batch = to_tensors(shards.read_shard(path).arrays)
            images.append(get_grayscale_input(network, batch, example_image))
            mask = F.interpolate(batch["mask"][:, None], network.input_size, mode="nearest-exact")
            masks.append(mask[:, 0])
        self._images, self._masks = torch.cat(images), torch.cat(masks)
        self._pixel_counts = torch.stack(
            [mask.flatten().bincount(minlength=len(CLASSES)) for mask in self._masks]
        )
        self._network = network
        super().__init__(len(self._masks), batch_size, seed)

    def generate_batches(
        self, step: int, rank: int = 0, world_size: int = 1
    ) -> Iterator[tuple[Batch, float]]:
        """Yield the micro-batches of `rank` for `step`, each with its weight in the step's loss."""
        indices = torch.from_numpy(self._select_indices(step))
        # Cross-entropy is normalized by the sum of the class weights of all pixels.
        frame_weights = self._pixel_counts.float() @ self._network.class_weights.cpu()
        for chunk in indices.tensor_split(max(1, len(indices) // _RGB_MICRO_BATCH_SIZE))[rank::world_size]:
            loss_weight = float(frame_weights[chunk].sum() / frame_weights[indices].sum())
            yield {"picture": self._images[chunk], "mask": self._masks[chunk]}, loss_weight

    def compute_class_weights(self) -> Tensor:
        """Return median-frequency weights that sum to 1. A class's frequency is over the frames with it."""
        frequency = self._pixel_counts.sum(0) / (self._pixel_counts > 0).sum(0)
        weights = (frequency.nanquantile(0.5) / frequency).nan_to_num()
        return weights / weights.sum()
