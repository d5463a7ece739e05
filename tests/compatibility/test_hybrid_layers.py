"""The layers and functions that docs/hybrid.md names, with their parameters."""

import inspect

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from specsense_train import hybrid  # noqa: E402
from specsense_train.export import export_layers  # noqa: E402
from specsense_train.hybrid.examples import training  # noqa: E402

INPUT_SHAPE = (3, 2, 8, 8)

# The layer's name, its arguments in positional order, and its output shape for INPUT_SHAPE.
LAYERS = [
    ("ComplexConv2d", {"inputs": 2, "outputs": 4, "size": 3, "stride": 2, "padding": 1}, (3, 4, 4, 4)),
    ("ComplexLinear", {"inputs": 8, "outputs": 5}, (3, 2, 8, 5)),
    ("ComplexBatchNorm", {"channels": 2}, INPUT_SHAPE),
    ("ComplexDropout", {"p": 0.25}, INPUT_SHAPE),
    ("ComplexMaxPool2d", {"size": 2}, (3, 2, 4, 4)),
    ("ComplexAvgPool2d", {"size": 4}, (3, 2, 2, 2)),
    ("ComplexLeakyReLU", {"slope": 0.1}, INPUT_SHAPE),
    ("PCA", {"first": 2, "last": 6}, INPUT_SHAPE),
    ("DWT", {"wavelet": "db2"}, (3, 8, 4, 4)),
    ("CompressedSensing", {"size": 8, "measurements": 5, "complex_matrix": True}, (3, 2, 5, 1)),
    ("CovariancePCA", {"first": 1, "last": 2, "patch": 4, "stride": 2, "cross": True}, (3, 1, 9, 9)),
    (
        "MatchedFilter",
        {"size": 3, "pulse_rate": 1e3, "sample_rate": 1e6, "azimuth_rate": 2e3, "range_rate": 3e9},
        (3, 1, 6, 6),
    ),
    ("Channel", {"index": 1}, (3, 1, 8, 8)),
    *(
        (name, {}, INPUT_SHAPE)
        for name in ("ComplexReLU", "ComplexSigmoid", "Modulus", "FFT", "Abs", "Arg", "Real", "Imag")
    ),
]


def generate_input(*shape, dtype=torch.complex64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


def get_parameter_names(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize(("name", "arguments", "output_shape"), LAYERS, ids=[name for name, _, _ in LAYERS])
def test_layer_accepts_documented_parameters(name, arguments, output_shape):
    layer_class = getattr(hybrid, name)
    assert get_parameter_names(layer_class)[: len(arguments)] == list(arguments)
    assert layer_class(**arguments)(generate_input(*INPUT_SHAPE)).shape == output_shape


def test_lag_strength_accepts_terms():
    assert get_parameter_names(hybrid.LagStrength)[0] == "terms"
    assert hybrid.LagStrength(terms=4)(generate_input(3, 4, 1, 8, dtype=torch.float32)).shape == (3, 2, 1, 8)


def test_parallel_adds_or_links_branches():
    values = generate_input(*INPUT_SHAPE)
    branches = hybrid.Real(), hybrid.Imag()
    torch.testing.assert_close(hybrid.Parallel(*branches, join="add")(values), values.real + values.imag)
    expected = torch.cat([values.real, values.imag], 1)
    torch.testing.assert_close(hybrid.Parallel(*branches, join="link")(values), expected)


def test_matched_filter_exposes_rates():
    assert hybrid.MatchedFilter(3, 1e3, 1e6, 2e3, -3e9).rates.tolist() == pytest.approx([2e3, -3e9])


def test_blur_returns_entropy_of_power():
    assert float(hybrid.blur(torch.ones(2, 1, 4, 4))) == pytest.approx(np.log(16))


def test_layer_rejects_invalid_shape_with_its_name():
    with pytest.raises(ValueError, match="ComplexConv2d"):
        hybrid.ComplexConv2d(1, 4, 3)(generate_input(3, 8))


def test_example_training_functions_keep_parameters():
    assert get_parameter_names(training.trained)[:5] == ["make", "data", "vary", "steps", "seed"]
    assert training.accuracy(network=torch.nn.Identity(), data=(torch.eye(2), torch.tensor([0, 0]))) == 0.5


def test_export_layers_exports_documented_network(tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        hybrid.ComplexConv2d(1, 4, 3, padding=1),
        hybrid.Parallel(hybrid.PCA(2, 6), hybrid.FFT()),
        hybrid.Abs(),
        torch.nn.Flatten(),
        torch.nn.Linear(8 * 16 * 16, 3),
    )
    samples = generate_input(5, 1, 16, 16)
    network(samples).sum().backward()
    assert get_parameter_names(export_layers)[:4] == ["network", "example", "path", "metadata"]
    export_layers(network, samples, str(tmp_path / "network.onnx"))
    import onnxruntime  # After gnuradio.specsense, which disables its telemetry.

    session = onnxruntime.InferenceSession(tmp_path / "network.onnx")
    (actual,) = session.run(["output"], {"input": torch.view_as_real(samples[:3]).numpy()})
    np.testing.assert_allclose(actual, network(samples[:3]).detach().numpy(), atol=1e-3, rtol=1e-3)
