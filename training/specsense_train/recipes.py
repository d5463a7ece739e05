"""Training hyperparameters: optimizers, learning-rate schedule, batch size and early stopping."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from .muon import Muon

# The values that a schedule writes into each of an optimizer's parameter groups, such as "lr".
Hyperparameters = dict[str, Any]

_MIN_MUON_OUTPUTS = 16  # weights with fewer output channels are trained with AdamW


@dataclass(frozen=True)
class Recipe:
    """`schedule(recipe, step, steps_per_epoch)` must be stateless, so that a resumed run is identical."""

    create_optimizers: Callable[[nn.Module, float], list[Optimizer]]  # (network, learning rate)
    learning_rate: float
    schedule: Callable[["Recipe", int, int], Hyperparameters]
    epochs: float
    batch_size: int  # shards for the default network, frames or samples for the others
    validation_interval_steps: int = 500  # the last step is always validated
    early_stopping_patience: int | None = None  # consecutive validations without a lower loss
    max_gradient_norm: float | None = None

    def count_steps(self, steps_per_epoch: int) -> int:
        return math.ceil(self.epochs * steps_per_epoch)


def _create_muon_and_adamw(network: nn.Module, learning_rate: float) -> list[Optimizer]:
    def is_matrix(weight: nn.Parameter) -> bool:
        return weight.ndim > 1 and len(weight) >= _MIN_MUON_OUTPUTS

    matrices = [weight for weight in network.parameters() if is_matrix(weight)]
    other_weights = [weight for weight in network.parameters() if not is_matrix(weight)]
    return [
        Muon(matrices, learning_rate, weight_decay=0.1),
        torch.optim.AdamW(other_weights, learning_rate, (0.9, 0.99), weight_decay=0),
    ]


def _create_adamw(network: nn.Module, learning_rate: float) -> list[Optimizer]:
    return [torch.optim.AdamW(network.parameters(), learning_rate)]


def _create_momentum_sgd(network: nn.Module, learning_rate: float) -> list[Optimizer]:
    return [torch.optim.SGD(network.parameters(), learning_rate, momentum=0.9, weight_decay=1e-4)]


def _compute_linear_decay(recipe: Recipe, step: int, steps_per_epoch: int) -> Hyperparameters:
    """Linear warmup over the first 1.5% of the steps, and linear decay over the last 80%."""
    progress = step / steps_per_epoch / recipe.epochs
    return {"lr": recipe.learning_rate * min(1, (progress + 1e-3) / 0.015, (1.005 - progress) / 0.8)}


def _compute_step_decay(recipe: Recipe, step: int, steps_per_epoch: int) -> Hyperparameters:
    """Divide the learning rate by 10 every 10 epochs."""
    return {"lr": recipe.learning_rate * 0.1 ** (step / steps_per_epoch // 10)}


def _anneal_cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) / 2 * (math.cos(math.pi * progress) + 1)


def compute_one_cycle(recipe: Recipe, step: int, steps_per_epoch: int) -> Hyperparameters:
    """A stateless equivalent of torch's OneCycleLR with pct_start=0.15, for Adam and AdamW."""
    step_count = recipe.count_steps(steps_per_epoch)
    peak_step, initial_rate = 0.15 * step_count - 1, recipe.learning_rate / 25
    if step <= peak_step:
        progress = step / peak_step
        rate_range, beta1_range = (initial_rate, recipe.learning_rate), (0.95, 0.85)
    else:
        progress = (step - peak_step) / (step_count - 1 - peak_step)
        rate_range, beta1_range = (recipe.learning_rate, initial_rate / 1e4), (0.85, 0.95)
    beta1 = _anneal_cosine(*beta1_range, progress)
    return {"lr": _anneal_cosine(*rate_range, progress), "betas": (beta1, 0.999)}


RECIPES = {
    "default": Recipe(
        _create_muon_and_adamw, 4e-3, _compute_linear_decay, epochs=10, batch_size=5, max_gradient_norm=1
    ),
    # The recipe of the shipped model. A larger batch balances the load between processes better.
    "long": Recipe(
        _create_muon_and_adamw,
        4e-3,
        _compute_linear_decay,
        epochs=20,
        batch_size=8,
        validation_interval_steps=1000,
        max_gradient_norm=1,
    ),
    # The MathWorks example's training options, with MATLAB's defaults for those that it does not set.
    "example": Recipe(
        _create_momentum_sgd,
        0.02,
        _compute_step_decay,
        epochs=20,
        batch_size=40,
        validation_interval_steps=50,
        early_stopping_patience=5,
    ),
    # Short fine-tuning of a pretrained encoder.
    "brief": Recipe(_create_adamw, 1e-3, _compute_linear_decay, epochs=1, batch_size=4),
}
