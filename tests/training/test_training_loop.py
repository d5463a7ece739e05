"""The training loop without checkpoints, and the one-cycle schedule."""

from dataclasses import replace

import pytest
import torch
from gnuradio.specsense.errors import TrainingError
from specsense_train.recipes import RECIPES, compute_one_cycle
from specsense_train.training_loop import run_training_loop


class QuadraticNetwork(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))

    def compute_loss(self, batch):
        return (self.weight - batch["target"]).square().sum()


class ConstantSource:
    steps_per_epoch = 1

    def __init__(self, target):
        self.target = target

    def generate_batches(self, *_):
        yield {"target": torch.tensor(self.target)}, 1.0


def test_training_loop_without_validation_runs_all_steps_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    recipe = replace(RECIPES["example"], validation_interval_steps=1)
    state = run_training_loop(QuadraticNetwork(), ConstantSource(1.0), recipe)
    assert len(state.losses) == 20 and state.losses[-1] < 0.5 * state.losses[0]
    assert state.validations == []
    assert not any(tmp_path.iterdir()) and capsys.readouterr() == ("", "")


def test_training_loop_stops_early_without_checkpointer():
    recipe = replace(RECIPES["example"], validation_interval_steps=1)
    # Training moves the weight towards 1, so the validation loss is lowest after step 1.
    state = run_training_loop(
        QuadraticNetwork(), ConstantSource(1.0), recipe, validation=ConstantSource(-1.0)
    )
    assert [step for step, _ in state.validations] == [1, 2, 3, 4, 5, 6]


def test_training_loop_rejects_nan_loss():
    with pytest.raises(TrainingError, match="diverged at step 0"):
        run_training_loop(QuadraticNetwork(), ConstantSource(float("nan")), RECIPES["example"])


@pytest.mark.parametrize("step_count", [1, 2, 7, 20, 600, 2400])
def test_one_cycle_schedule_equals_torch_scheduler(step_count):
    recipe = replace(RECIPES["brief"], learning_rate=0.01, epochs=1)
    optimizer = torch.optim.AdamW(QuadraticNetwork().parameters())
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, step_count, pct_start=0.15)
    for step in range(step_count):
        expected = {key: optimizer.param_groups[0][key] for key in ("lr", "betas")}
        assert compute_one_cycle(recipe, step, step_count) == expected
        optimizer.step()
        scheduler.step()
