"""The training loop of every network in this package. Validation and checkpointing are optional."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from gnuradio.specsense.errors import TrainingError
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn
from torch.optim import Optimizer

from .processes import ProcessGroup
from .recipes import Recipe


class BatchSource(Protocol):
    """The data of each optimizer step. To resume exactly, it must depend only on the step index."""

    steps_per_epoch: int

    def generate_batches(
        self, step: int, rank: int, world_size: int, /
    ) -> Iterator[tuple[dict[str, Tensor], float]]:
        """Yield the micro-batches of `rank`, each with its loss weight. Over all ranks, weights sum to 1."""


@dataclass
class TrainingState:
    network: nn.Module
    optimizers: list[Optimizer]
    losses: list[float] = field(default_factory=list)  # the training loss of each completed step
    validations: list[list[float]] = field(default_factory=list)  # [completed steps, validation loss]

    def count_validations_since_best(self) -> int:
        """If several validations have the minimum loss, the latest is the best."""
        latest_first = [loss for _, loss in reversed(self.validations)]
        return latest_first.index(min(latest_first)) if latest_first else 0


class Checkpointer(Protocol):
    def restore_state(self, state: TrainingState) -> None:
        """Load the last checkpoint into `state`, if one exists. Called on every rank before training."""

    def save_state(self, state: TrainingState, is_validated: bool) -> None:
        """Write a checkpoint if one is due. Called on rank 0 after every step."""


def _compute_step_loss(network: Any, source: BatchSource, step: int, group: ProcessGroup) -> float:
    """Return the loss summed over all ranks. In training mode, also accumulate its gradients."""
    total_loss = torch.zeros((), device=group.device)
    for batch, loss_weight in source.generate_batches(step, group.rank, group.world_size):
        with torch.set_grad_enabled(network.training):
            loss = loss_weight * network.compute_loss(
                {key: values.to(group.device) for key, values in batch.items()}
            )
        if network.training:
            loss.backward()
        total_loss += loss.detach()
    if network.training:
        group.reduce_gradients(network)
    return float(group.reduce_sum(total_loss))


def _compute_validation_loss(network: nn.Module, source: BatchSource, group: ProcessGroup) -> float:
    network.eval()
    losses = [_compute_step_loss(network, source, step, group) for step in range(source.steps_per_epoch)]
    network.train()
    return sum(losses) / len(losses)


def _check_finite_loss(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise TrainingError(f"training diverged at step {step}: the loss is {loss}; reduce the learning rate")
    return loss


def _run_training_step(
    state: TrainingState, source: BatchSource, recipe: Recipe, group: ProcessGroup
) -> None:
    step = len(state.losses)
    state.network.zero_grad()
    state.losses.append(_check_finite_loss(_compute_step_loss(state.network, source, step, group), step))
    if recipe.max_gradient_norm is not None:
        nn.utils.clip_grad_norm_(state.network.parameters(), recipe.max_gradient_norm)
    hyperparameters = recipe.schedule(recipe, step, source.steps_per_epoch)
    for optimizer in state.optimizers:
        for parameter_group in optimizer.param_groups:
            parameter_group.update(hyperparameters)
        optimizer.step()


def run_training_loop(
    network: nn.Module,
    training: BatchSource,
    recipe: Recipe,
    *,
    validation: BatchSource | None = None,
    checkpointer: Checkpointer | None = None,
    group: ProcessGroup | None = None,
    show_progress: bool = False,
) -> TrainingState:
    """Train `network` in place. It must have a method `compute_loss(batch)` that returns a scalar tensor.

    Early stopping requires `validation`. Without `group`, training runs in this process on the CPU.
    """
    group = group or ProcessGroup()
    network.to(group.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    state = TrainingState(network, recipe.create_optimizers(network, recipe.learning_rate))
    if checkpointer is not None:
        checkpointer.restore_state(state)
    step_count = recipe.count_steps(training.steps_per_epoch)

    is_silent = group.rank > 0 or not show_progress
    with Progress(console=Console(stderr=True, quiet=is_silent), disable=is_silent) as progress:
        task = progress.add_task("Training", total=step_count, completed=len(state.losses))
        for step in range(len(state.losses), step_count):
            if state.count_validations_since_best() == recipe.early_stopping_patience:
                break
            _run_training_step(state, training, recipe, group)
            progress.advance(task)

            is_validated = False
            if validation is not None and (
                (step + 1) % recipe.validation_interval_steps == 0 or step + 1 == step_count
            ):
                loss = _check_finite_loss(_compute_validation_loss(network, validation, group), step)
                state.validations.append([step + 1, loss])
                progress.console.print(f"step {step + 1} of {step_count}: validation loss {loss:.4f}")
                is_validated = True
            if checkpointer is not None and group.rank == 0:
                checkpointer.save_state(state, is_validated)
    return state
