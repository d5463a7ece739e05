"""Checks the `example` recipe against the hyperparameters of the MathWorks example."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from specsense_train import checkpoints, networks, plots, shards
from specsense_train.batches import RgbImageLoader
from specsense_train.recipes import RECIPES
from specsense_train.runs import train_network


class ConstantGradientNetwork(torch.nn.Module):
    """Has one weight with a gradient of 1. In eval mode, it returns `validation_losses` in order."""

    def __init__(self, validation_losses):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.validation_losses = iter(validation_losses)

    def compute_loss(self, _):
        return self.weight.sum() if self.training else torch.tensor(next(self.validation_losses))


class SingleBatchLoader:
    steps_per_epoch = 1

    def generate_batches(self, *_):
        yield {}, 1.0


@pytest.fixture(autouse=True)
def disable_loss_plot(monkeypatch):
    monkeypatch.setattr(plots, "plot_loss_curves", lambda *_: None)


def test_example_recipe_uses_sgd_with_momentum_and_step_decay(tmp_path):
    network = ConstantGradientNetwork([1.0])
    train_network(tmp_path, network, SingleBatchLoader(), SingleBatchLoader(), RECIPES["example"], {})
    expected_weight = velocity = 0
    for learning_rate in [0.02] * 10 + [0.002] * 10:
        velocity = 0.9 * velocity + 1 + 1e-4 * expected_weight
        expected_weight -= learning_rate * velocity
    assert network.weight.item() == pytest.approx(expected_weight, rel=1e-5)


def test_example_recipe_stops_early_with_patience_of_five(tmp_path):
    network = ConstantGradientNetwork([3.0, 4.0, 2.0] + [2.5] * 17)
    recipe = replace(RECIPES["example"], validation_interval_steps=1)
    train_network(tmp_path, network, SingleBatchLoader(), SingleBatchLoader(), recipe, {})
    assert [
        len(checkpoints.read_checkpoint(tmp_path / name)["losses"]) for name in ("best.pt", "last.pt")
    ] == [3, 8]


def test_rgb_loader_uses_median_frequency_weights_and_example_image(tmp_path):
    mask = np.zeros((2, 128, 128), np.uint8)
    mask[0, :, :32], mask[1, :, :64] = 1, 2
    arrays = {name: np.zeros_like(mask) for name in ("image", "spectrum", "lags", "shares")}
    arrays |= {"mask": mask, "picture": 50 * mask}
    (tmp_path / "shard").write_bytes(shards.encode_shard(shards.Shard(61.44e6, arrays, [[], []])))
    loader = RgbImageLoader(
        [tmp_path / "shard"], 2, None, networks.create_network("custom"), example_image=True
    )
    expected = np.array([0.5 / 0.625, 0.5 / 0.25, 0.5 / 0.5, 0])
    np.testing.assert_allclose(loader.compute_class_weights(), expected / expected.sum(), rtol=1e-6)
    ((batch, _),) = loader.generate_batches(0)
    assert torch.equal(batch["picture"], 50 * batch["mask"])
