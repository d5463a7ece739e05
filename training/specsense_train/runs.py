"""Resumable training runs. A run directory holds the last and best checkpoints and the loss curves."""

import time
from pathlib import Path
from typing import Any

from gnuradio.specsense.errors import TrainingError
from torch import nn

from . import checkpoints, plots
from .processes import ProcessGroup
from .recipes import Recipe
from .training_loop import BatchSource, TrainingState, run_training_loop

_CHECKPOINT_INTERVAL_S = 120


class RunCheckpointer:
    """Saves after each validation and every _CHECKPOINT_INTERVAL_S. The keys are a stored format."""

    def __init__(self, run_directory: Path, settings: dict[str, Any]) -> None:
        self._directory, self._settings = run_directory, settings
        self._start_cpu_s, self._last_save_s = time.process_time(), time.monotonic()

    def restore_state(self, state: TrainingState) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        if not (self._directory / checkpoints.LAST_FILENAME).exists():
            return
        checkpoint = checkpoints.read_checkpoint(self._directory / checkpoints.LAST_FILENAME)
        if checkpoint["settings"] != self._settings:
            raise TrainingError(
                f"{self._directory} contains a run with different settings or data; choose another --out"
            )
        state.network.load_state_dict(checkpoint["weights"])
        for optimizer, optimizer_state in zip(state.optimizers, checkpoint["optimisers"], strict=True):
            optimizer.load_state_dict(optimizer_state)
        state.losses, state.validations = checkpoint["losses"], checkpoint["validations"]
        self._start_cpu_s -= checkpoint["cpu_s"]

    def save_state(self, state: TrainingState, is_validated: bool) -> None:
        if not is_validated and time.monotonic() <= self._last_save_s + _CHECKPOINT_INTERVAL_S:
            return
        checkpoint = {
            "settings": self._settings,
            "losses": state.losses,
            "validations": state.validations,
            "cpu_s": time.process_time() - self._start_cpu_s,
            "weights": state.network.state_dict(),
        }
        if is_validated and state.count_validations_since_best() == 0:
            checkpoints.save_checkpoint(self._directory / checkpoints.BEST_FILENAME, checkpoint)
        optimizer_states = [optimizer.state_dict() for optimizer in state.optimizers]
        checkpoints.save_checkpoint(
            self._directory / checkpoints.LAST_FILENAME, checkpoint | {"optimisers": optimizer_states}
        )
        plots.plot_loss_curves(self._directory / "curves.png", state.losses, state.validations)
        self._last_save_s = time.monotonic()


def train_network(
    run_directory: Path,
    network: nn.Module,
    training: BatchSource,
    validation: BatchSource,
    recipe: Recipe,
    settings: dict[str, Any],
) -> None:
    """Run the training loop with checkpoints, on a GPU if one is available.

    If `run_directory` contains a run, resume it; its stored settings must equal `settings`.
    """
    run_training_loop(
        network,
        training,
        recipe,
        validation=validation,
        checkpointer=RunCheckpointer(run_directory, settings),
        group=ProcessGroup.from_environment(),
        show_progress=True,
    )
