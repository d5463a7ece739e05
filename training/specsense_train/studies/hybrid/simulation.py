"""Data simulation and augmentation functions that the examples share."""

import torch
from torch import Tensor

from ...hybrid.examples.training import Dataset, TensorFunction

_TEST_SIZE = 1000
_CHUNK_SAMPLES_PER_CLASS = 24  # a chunk of this size fits in the CPU cache


def simulate_datasets(
    simulate_samples: TensorFunction, class_count: int, train_size: int, seed: int
) -> tuple[Dataset, Dataset]:
    """Return class-balanced training and test sets. `simulate_samples` maps labels to samples.

    For one seed, a smaller training set is a prefix of a larger one, and the test set is the same.
    """
    chunk_size = _CHUNK_SAMPLES_PER_CLASS * class_count

    def simulate_split(sample_count: int, split_seed: int) -> Dataset:
        labels = torch.arange(sample_count + -sample_count % chunk_size) % class_count
        with torch.random.fork_rng([]):
            torch.manual_seed(split_seed)
            samples = torch.cat([simulate_samples(chunk) for chunk in labels.split(chunk_size)])
        return samples[:sample_count], labels[:sample_count]

    return simulate_split(train_size, 2 * seed), simulate_split(_TEST_SIZE, 2 * seed + 1)


def draw_uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def compute_phasors(amplitudes: Tensor | float, phases_cycles: Tensor) -> Tensor:
    phases = 2 * torch.pi * phases_cycles
    return torch.complex(amplitudes * phases.cos(), amplitudes * phases.sin())


def flip_random_axes(images: Tensor) -> Tensor:
    """Flip the batch vertically and horizontally, each with probability 0.5."""
    return images.flip([axis for axis in (2, 3) if torch.rand(()) < 0.5])
