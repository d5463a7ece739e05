"""Training batches that are sampled from augmented burst tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from gnuradio.specsense.classification.features import compute_features, select_neighbors
from numpy.random import Generator
from numpy.typing import NDArray

from ..batches import Batch
from .augmentation import BurstAugmentationConfig, draw_augmented_crop
from .tables import NO_EMITTER, BurstTable


@dataclass(frozen=True)
class BurstBatchConfig:
    crops_per_step: int = 24
    anchors_per_crop: int = 24
    no_emitter_weight: float = 0.4  # sampling weight of all NO_EMITTER bursts, relative to one emitter


_CONFIG = BurstBatchConfig()


class BurstBatchSampler:
    """A batch depends only on `seed` and the step. Emitters not in `names` are out-of-distribution."""

    def __init__(
        self,
        tables: list[BurstTable],
        names: list[str],
        augmentation: BurstAugmentationConfig,
        step_count: int,
        seed: int,
    ) -> None:
        self._tables = [table for table in tables if len(table.bursts)]
        self._labels = {name: label for label, name in enumerate(names)}
        self._augmentation, self._seed = augmentation, seed
        self.steps_per_epoch = step_count

    def _draw_examples(self, rng: Generator) -> tuple[NDArray, NDArray, NDArray]:
        """Return the features, class labels and same-emitter targets of the anchors of one crop."""
        while not len((crop := draw_augmented_crop(rng, self._tables, self._augmentation)).bursts):
            pass
        # Sample emitters with equal probability, regardless of their burst counts.
        weights = 1 / np.bincount(crop.emitter_indices + 1)[crop.emitter_indices + 1]
        weights[crop.emitter_indices == NO_EMITTER] *= _CONFIG.no_emitter_weight
        anchors = rng.choice(len(weights), _CONFIG.anchors_per_crop, p=weights / weights.sum())
        indices = select_neighbors(crop.bursts, anchors)
        ood_label = len(self._labels)
        # NO_EMITTER is -1, so it indexes the last label.
        labels = np.array([*(self._labels.get(name, ood_label) for name in crop.names), ood_label])
        emitters = crop.emitter_indices[indices]
        same_emitter = (emitters[:, 1:] == emitters[:, :1]) & (emitters[:, :1] != NO_EMITTER)
        return compute_features(crop.bursts, indices), labels[emitters[:, 0]], same_emitter.astype(np.float32)

    def generate_batches(
        self, step: int, rank: int = 0, world_size: int = 1
    ) -> Iterator[tuple[Batch, float]]:
        rng = np.random.default_rng([self._seed, step, rank])
        examples = [self._draw_examples(rng) for _ in range(math.ceil(_CONFIG.crops_per_step / world_size))]
        values = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*examples, strict=True))
        yield dict(zip(("features", "labels", "same_emitter"), values, strict=True)), 1 / world_size
