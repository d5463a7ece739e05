"""Accuracy limits for the shipped model, on seeded test frames."""

from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from gnuradio.specsense.classes import NR
from gnuradio.specsense.detection.model import SHIPPED_MODEL
from specsense_train.__main__ import main
from specsense_train.evaluate import evaluate_model, load_scorer, load_thresholds


@dataclass(frozen=True)
class Benchmark:
    split: str
    frame_count: int
    min_mean_iou: float
    min_carriers_found: float
    max_false_carriers: int


# Measured: mean IoU 0.970, 0.797 and 0.835; carriers found 31 of 32, 42 of 64 and 33 of 35;
# false carriers 0, 1 and 2.
BENCHMARKS = {
    "mathworks": Benchmark("mixed", 16, 0.96, 0.93, 0),
    "field": Benchmark("test", 64, 0.77, 0.61, 1),
    "interference": Benchmark("test", 64, 0.82, 0.90, 3),
}


@pytest.fixture(scope="module", params=BENCHMARKS)
def preset(request):
    return request.param


@pytest.fixture(scope="module")
def shard_paths(preset, tmp_path_factory):
    directory, benchmark = tmp_path_factory.mktemp(preset), BENCHMARKS[preset]
    options = f"--preset {preset} --split {benchmark.split} --frames {benchmark.frame_count} --workers 1"
    assert main(["synth", "--out", str(directory), "--seed", "0", *options.split()]) == 0
    return sorted((directory / benchmark.split).iterdir())


def find_limit_violations(model_path, shard_paths, benchmark):
    """Return the metrics that violate the limits of `benchmark`, by name."""
    metrics = evaluate_model(load_scorer(model_path), shard_paths, thresholds=load_thresholds(model_path))
    assert metrics["frames"] == benchmark.frame_count
    is_violated = {
        "mean_iou": metrics["mean_iou"] < benchmark.min_mean_iou,
        "carriers_found": metrics["carriers_found"] < benchmark.min_carriers_found,
        "phantoms": metrics["phantoms"] > benchmark.max_false_carriers,
    }
    return {name: metrics[name] for name in is_violated if is_violated[name]}


def write_perturbed_model(path, perturb_weights):
    """Write the shipped model, with each weight tensor replaced by `perturb_weights(name, weights)`."""
    model = onnx.load(SHIPPED_MODEL)
    for tensor in model.graph.initializer:
        if tensor.name.endswith((".weight", ".bias")):
            weights = perturb_weights(tensor.name, onnx.numpy_helper.to_array(tensor))
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights.astype(np.float32), tensor.name))
    onnx.save(model, path)
    return path


def test_shipped_model_meets_accuracy_limits(preset, shard_paths):
    assert find_limit_violations(SHIPPED_MODEL, shard_paths, BENCHMARKS[preset]) == {}


def test_accuracy_limits_reject_model_with_weight_noise(preset, shard_paths, tmp_path):
    rng = np.random.default_rng(0)

    def add_noise(_, weights):
        return weights * rng.normal(1, 0.4, weights.shape)

    model_path = write_perturbed_model(tmp_path / "noisy.onnx", add_noise)
    violations = find_limit_violations(model_path, shard_paths, BENCHMARKS[preset])
    assert {"mean_iou", "carriers_found"} <= violations.keys()


def test_accuracy_limits_reject_model_biased_toward_nr(preset, shard_paths, tmp_path):
    def add_nr_bias(name, weights):
        return weights + 12 * (np.arange(len(weights)) == NR) if name == "head.bias" else weights

    model_path = write_perturbed_model(tmp_path / "biased.onnx", add_nr_bias)
    assert "phantoms" in find_limit_violations(model_path, shard_paths, BENCHMARKS[preset])
