"""Training and testing of a classifier on tensors in memory, with one recipe for hybrid and plain CNNs.

The names and parameters of `trained` and `accuracy` are public API.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from ...recipes import Recipe, compute_one_cycle
from ...training_loop import run_training_loop
from ..matched_filter import MatchedFilter, blur
from ..pca import PCA

Dataset = tuple[Tensor, Tensor]  # samples and their class indices
TensorFunction = Callable[[Tensor], Tensor]

_AUTOFOCUS_LOSS_WEIGHT = 10
_INFERENCE_BATCH_SIZE = 50


def _create_adamw(network: nn.Module, learning_rate: float) -> list[Optimizer]:
    weights = list(network.parameters())
    parameter_groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": 0.1},
        # Weight decay would bias the chirp rates towards their initial values.
        {"params": [weight for weight in weights if weight.ndim == 1], "weight_decay": 0},
    ]
    return [torch.optim.AdamW(parameter_groups, learning_rate, fused=True)]


_RECIPE = Recipe(_create_adamw, 0.01, compute_one_cycle, epochs=1, batch_size=32)


class _Classifier(nn.Sequential):
    def compute_loss(self, batch: dict[str, Tensor]) -> Tensor:
        first_layer, *other_layers = self
        feature_maps = first_layer(batch["samples"])
        cross_entropy = F.cross_entropy(nn.Sequential(*other_layers)(feature_maps), batch["labels"])
        if not isinstance(first_layer, MatchedFilter):
            return cross_entropy
        # With cross-entropy alone, the CNN overfits the defocused images before the chirp rates converge.
        return cross_entropy + _AUTOFOCUS_LOSS_WEIGHT * blur(feature_maps)


class _ShuffledBatches:
    """Augmented batches for one process, drawn from torch's global random number generator."""

    def __init__(self, dataset: Dataset, augment_batch: TensorFunction, step_count: int) -> None:
        self._samples, self._labels = dataset
        self._augment_batch, self.steps_per_epoch = augment_batch, step_count
        permutation_count = step_count * _RECIPE.batch_size // len(self._labels) + 1
        indices = torch.cat([torch.randperm(len(self._labels)) for _ in range(permutation_count)])
        self._batch_indices = indices.split(_RECIPE.batch_size)

    def generate_batches(
        self, step: int, rank: int, world_size: int
    ) -> Iterator[tuple[dict[str, Tensor], float]]:
        indices = self._batch_indices[step]
        yield {"samples": self._augment_batch(self._samples[indices]), "labels": self._labels[indices]}, 1.0


@torch.no_grad()
def _run_inference(network: TensorFunction, samples: Tensor) -> Tensor:
    return torch.cat([network(batch) for batch in samples.split(_INFERENCE_BATCH_SIZE)])


def _is_fixed_pca(layer: nn.Module) -> bool:
    return any(isinstance(module, PCA) for module in layer.modules()) and not list(layer.parameters())


def trained(
    make: Callable[[], nn.Sequential], data: Dataset, vary: TensorFunction, steps: int, seed: int
) -> nn.Sequential:
    """Build a network with `make`, train it on `data` for `steps` steps, and return it in eval mode.

    `vary` augments each batch. If the first layer is a PCA, `vary` must commute with it.
    """
    torch.manual_seed(seed)
    network, (samples, labels) = make(), data
    layers = list(network)
    if _is_fixed_pca(layers[0]):
        # The eigendecomposition dominates the step time and has no parameters, so precompute it.
        samples = _run_inference(layers.pop(0), samples)
    run_training_loop(_Classifier(*layers), _ShuffledBatches((samples, labels), vary, steps), _RECIPE)
    return network.eval()


def accuracy(network: TensorFunction, data: Dataset) -> float:
    """Return the fraction of the samples in `data` that `network` classifies correctly."""
    samples, labels = data
    return int((_run_inference(network, samples).argmax(1) == labels).sum()) / len(labels)
