"""One experiment: train, export and test an example's networks for one training-set size and seed."""

from pathlib import Path

import torch
from gnuradio.specsense.inference import open_session
from torch import Tensor, nn

from ...export import export_layers
from ...hybrid.examples.training import TensorFunction, accuracy, trained
from . import EXAMPLES
from .example import Metrics


def _count_parameters(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())


def _load_onnx_model(path: Path) -> TensorFunction:
    session = open_session(path)

    def run_model(samples: Tensor) -> Tensor:
        real_input = torch.view_as_real(samples) if samples.is_complex() else samples
        return torch.from_numpy(session.run(None, {"input": real_input.numpy()})[0])

    return run_model


def run_experiment(
    name: str, train_size: int, seed: int, step_count: int | None = None, model_path: Path | None = None
) -> Metrics:
    """Train and test the networks of example `name`. With `model_path`, also export and test ONNX."""
    example, step_count = EXAMPLES[name], step_count or max(600, train_size * 2 // 5)
    training_set, test_set = example.create_datasets(train_size, seed)
    network = trained(example.build_network, training_set, example.augment_batch, step_count, seed)
    metrics: Metrics = {
        "example": name,
        "train_size": train_size,
        "test_size": len(test_set[1]),
        "seed": seed,
        "steps": step_count,
        "parameters": _count_parameters(network),
        "accuracy": accuracy(network, test_set),
    }
    if model_path:
        export_layers(network, test_set[0], model_path)
        metrics["onnx_accuracy"] = accuracy(_load_onnx_model(model_path), test_set)
    if example.build_plain_network:
        baseline = trained(example.build_plain_network, training_set, example.augment_batch, step_count, seed)
        metrics["plain_parameters"] = _count_parameters(baseline)
        metrics["plain_accuracy"] = accuracy(baseline, test_set)
    return metrics | example.get_extra_metrics(network)
