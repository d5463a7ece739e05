"""Each layer compared with a NumPy, SciPy or PyWavelets reference, and with its ONNX export."""

from copy import deepcopy
from itertools import combinations

import numpy as np
import onnx
import pytest
import pywt
import torch
from gnuradio.specsense.errors import ConfigError
from gnuradio.specsense.inference import open_session
from scipy.signal import convolve2d, correlate
from specsense_train import hybrid
from specsense_train.export import export_layers
from torch import nn

SHAPE = (3, 6, 7)


def to_complex(pairs):
    values = pairs.detach().numpy()
    return values[0] + 1j * values[1] if len(values) == 2 else values[0]


def apply_to_maps(function, x):
    return np.array([[function(channel) for channel in sample] for sample in x])


def compute_convolution(layer, x):
    x = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)])
    maps = [[correlate(sample, w.conj(), "valid")[0] for w in to_complex(layer.weight)] for sample in x]
    return np.array(maps)[..., ::2] + to_complex(layer.bias)[:, None, None]


def compute_batch_norm(layer, x, mean=None, variance=None):
    if mean is None:
        mean, variance = to_complex(layer.running_mean), layer.running_var.numpy()
    scaled = (np.moveaxis(x, 1, -1) - mean) / np.sqrt(variance + 1e-6)
    return np.moveaxis(scaled * layer.weight.detach().numpy() + to_complex(layer.bias), -1, 1)


def extract_windows(x):
    return x[..., :6].reshape(-1, 3, 3, 2, 2, 3).swapaxes(3, 4).reshape(-1, 3, 3, 2, 6)


def compute_max_pool(_, x):
    return np.take_along_axis(extract_windows(x), np.abs(extract_windows(x)).argmax(-1)[..., None], -1)[
        ..., 0
    ]


def compute_truncated_svd(x, first, last):
    u, s, vh = np.linalg.svd(x, full_matrices=False)
    component_slice = slice(first - 1, last)
    return u[..., component_slice] * s[..., None, component_slice] @ vh[..., component_slice, :]


def compute_covariance_pca(x, pairs):
    def extract_patches(values):
        columns = np.array([values[i : i + 3, j : j + 2].ravel() for i in (0, 3) for j in (0, 2, 4)]).T
        return columns - columns.mean(0)

    patch_matrices = apply_to_maps(extract_patches, x)
    return compute_truncated_svd(
        np.array([[values[i].conj().T @ values[j] for i, j in pairs] for values in patch_matrices]), 2, 3
    )


def compute_dwt(name, x):
    approximation, details = pywt.dwt2(x, name, "periodization")
    return np.concatenate([approximation, *details], 1)


def compute_measurements(layer, x):
    return apply_to_maps(lambda values: to_complex(layer.matrix) @ values.ravel("F"), x)[..., None]


def compute_matched_filter(layer, x):
    azimuth, range_ = np.array([70, 5e14]) * np.exp(layer.log_corrections.detach().numpy())
    m, n = np.mgrid[-2:3, -2:3]
    kernel = np.exp(1j * np.pi * azimuth * (m / 20) ** 2) * np.exp(-1j * np.pi * range_ * (n / 6e7) ** 2)
    return apply_to_maps(lambda values: convolve2d(values, kernel, "valid"), x[:, :1])


def compute_leaky_zrelu(x, slope):
    return np.where((x.real >= 0) & (x.imag >= 0), x, slope * x)


def compute_lag_strength(_, x):
    return np.log((4 * np.abs(x.real + 1j * np.abs(x)) ** 2 + 2) / 3)


torch.manual_seed(0)
CASES = {
    "convolution": (hybrid.ComplexConv2d(3, 2, (3, 2), (1, 2), (1, 0)), compute_convolution),
    "linear": (
        nn.Sequential(nn.Flatten(), hybrid.ComplexLinear(126, 4)),
        lambda layers, x: x.reshape(-1, 126) @ to_complex(layers[1].weight).T + to_complex(layers[1].bias),
    ),
    "batch norm": (hybrid.ComplexBatchNorm(3), compute_batch_norm),
    "dropout": (hybrid.ComplexDropout(0.3), lambda _, x: x),
    "mean pool": (hybrid.ComplexAvgPool2d((2, 3)), lambda _, x: extract_windows(x).mean(-1)),
    "max pool": (hybrid.ComplexMaxPool2d((2, 3)), compute_max_pool),
    "relu": (hybrid.ComplexReLU(), lambda _, x: compute_leaky_zrelu(x, 0)),
    "leaky": (hybrid.ComplexLeakyReLU(), lambda _, x: compute_leaky_zrelu(x, 0.02)),
    "sigmoid": (hybrid.ComplexSigmoid(), lambda _, x: 1 / (1 + np.exp(-x))),
    "modulus": (hybrid.Modulus(), lambda _, x: np.abs(x) / np.abs(x[:, :1]).max((2, 3), keepdims=True)),
    "abs": (hybrid.Abs(), lambda _, x: np.abs(x)),
    "arg": (hybrid.Arg(), lambda _, x: np.angle(x)),
    "real": (hybrid.Real(), lambda _, x: x.real),
    "imag": (hybrid.Imag(), lambda _, x: x.imag),
    "fft": (hybrid.FFT(), lambda _, x: np.fft.fft2(x)),
    "dwt": (hybrid.DWT("db3"), lambda _, x: compute_dwt("db3", x)),
    "pca": (hybrid.PCA(2, 4), lambda _, x: compute_truncated_svd(x, 2, 4)),
    "auto": (
        hybrid.CovariancePCA(2, 3, (3, 2), (3, 2)),
        lambda _, x: compute_covariance_pca(x, [(0, 0), (1, 1), (2, 2)]),
    ),
    "cross": (
        hybrid.CovariancePCA(2, 3, (3, 2), (3, 2), cross=True),
        lambda _, x: compute_covariance_pca(x, list(combinations(range(3), 2))),
    ),
    "real sensing": (hybrid.CompressedSensing((6, 7), 5), compute_measurements),
    "complex sensing": (hybrid.CompressedSensing((6, 7), 5, complex_matrix=True), compute_measurements),
    "matched filter": (hybrid.MatchedFilter(5, 20, 6e7, 70, 5e14), compute_matched_filter),
    "lag strength": (
        nn.Sequential(hybrid.Parallel(hybrid.Real(), hybrid.Abs()), hybrid.LagStrength(4)),
        compute_lag_strength,
    ),
    "branches": (
        hybrid.Parallel(hybrid.Parallel(hybrid.Abs(), nn.Identity(), join="add"), hybrid.Channel(1)),
        lambda _, x: np.concatenate([np.abs(x) + x, x[:, 1:2]], 1),
    ),
}
for case, _ in CASES.values():
    case.eval()
    for key, tensor in case.state_dict().items():
        if key != "guesses":  # perturb the initial zeros and ones, which would mask errors
            tensor += 0.3 * torch.rand_like(tensor)

parametrize_layers = pytest.mark.parametrize("name", CASES)
parametrize_dtypes = pytest.mark.parametrize(
    "dtype", [torch.float64, torch.complex128], ids=["real", "complex"]
)


def generate_input(dtype, batch=2, shape=SHAPE):
    return torch.randn(batch, *shape, dtype=dtype, generator=torch.Generator().manual_seed(1))


def generate_edge_cases():
    """Return maps with zeros, repeated singular values, rank 1, and values on all four half-axes."""
    axes = torch.tensor([1, -1, 1j, -1j, 0, complex(-0.0, 1), complex(-1, -0.0)])
    samples = [torch.zeros(6, 7), torch.eye(6, 7), torch.ones(6, 7), axes.expand(6, 7)]
    return torch.stack([sample.to(torch.complex64) for sample in samples])[:, None].repeat(1, 3, 1, 1)


@parametrize_layers
@parametrize_dtypes
def test_layer_matches_reference(name, dtype):
    layer, compute_reference = CASES[name]
    layer, x = deepcopy(layer).double(), generate_input(dtype)
    actual, expected = layer(x).detach().numpy(), compute_reference(layer, x.numpy())
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@parametrize_layers
@parametrize_dtypes
def test_layer_gradients_match_finite_differences(name, dtype):
    layer = deepcopy(CASES[name][0]).double().train(name != "dropout")
    weights = dict(layer.named_parameters())

    def run_layer(x, *values):
        return torch.func.functional_call(layer, dict(zip(weights, values, strict=True)), x)

    x = generate_input(dtype).requires_grad_()
    assert run_layer(x, *weights.values()).requires_grad
    assert torch.autograd.gradcheck(run_layer, (x, *weights.values()), fast_mode=True)


@parametrize_layers
def test_layer_output_and_gradient_are_finite_for_edge_cases(name):
    x = generate_edge_cases().requires_grad_()
    output = CASES[name][0](x)
    assert output.isfinite().all()
    assert torch.autograd.grad(output.real.sum(), x)[0].isfinite().all()


def export_and_load(network, x, path):
    export_layers(network, x, path)
    session = open_session(path)
    return lambda x: session.run(None, {"input": (torch.view_as_real(x) if x.is_complex() else x).numpy()})[0]


@pytest.fixture(scope="module")
def export_results(tmp_path_factory):
    """The model path, and torch and ONNX outputs by layer. Export is slow, so one model has all layers."""
    branches = {name: layer for name, (layer, _) in CASES.items()}
    branches |= {f"{name}, real": nn.Sequential(hybrid.Real(), layer) for name, layer in branches.items()}
    network = hybrid.Parallel(*(nn.Sequential(layer, nn.Flatten()) for layer in branches.values()))
    path = tmp_path_factory.mktemp("onnx") / "layers.onnx"
    x = torch.cat([generate_input(torch.complex64, 3), generate_edge_cases()])
    expected = {name: layer(x).detach().flatten(1).numpy() for name, layer in branches.items()}
    actual = export_and_load(network, x, path)(x).view(np.complex64)[..., 0]
    end_offsets = np.cumsum([values.shape[1] for values in expected.values()])
    return path, expected, dict(zip(expected, np.split(actual, end_offsets[:-1], 1), strict=True))


@parametrize_layers
@pytest.mark.parametrize("suffix", ["", ", real"])
def test_layer_matches_onnx_export(export_results, name, suffix):
    _, expected, actual = export_results
    assert np.isfinite(actual[name + suffix]).all()
    unique_samples = slice(3 if name in ("pca", "auto", "cross") else None)  # edge cases have no unique SVD
    np.testing.assert_allclose(
        actual[name + suffix][unique_samples], expected[name + suffix][unique_samples], atol=1e-4
    )


def test_exported_model_is_valid_and_contains_no_source_paths(export_results):
    onnx.checker.check_model(export_results[0])
    assert b".py" not in export_results[0].read_bytes()


def test_exported_pca_matches_svd_for_large_offset_and_low_rank(tmp_path):
    x = generate_input(torch.float32, 3, (1, 400, 144))
    x[1] += 1000
    x[2] = x[2, :, :, :10] @ x[2, :, :10]  # rank 10, so components 11 to 25 are zero
    actual = export_and_load(hybrid.PCA(8, 25), x, tmp_path / "pca.onnx")(x)
    np.testing.assert_allclose(actual, compute_truncated_svd(x.double().numpy(), 8, 25), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 5, 8), (2, 12, 3)])
def test_dwt_matches_pywavelets_for_all_wavelets(shape):
    x = generate_input(torch.float32, 1, shape)
    for name in pywt.wavelist(kind="discrete"):
        np.testing.assert_allclose(hybrid.DWT(name)(x), compute_dwt(name, x.numpy()), atol=1e-4, err_msg=name)


@pytest.mark.parametrize("shape", [(3,), SHAPE])
def test_batch_norm_updates_running_statistics(shape):
    layer, x = hybrid.ComplexBatchNorm(3), 3 * generate_input(torch.complex64, 5, shape) + 2j
    by_channel = x.numpy().swapaxes(0, 1).reshape(3, -1)
    mean, variance = by_channel.mean(1), by_channel.var(1, ddof=1)
    np.testing.assert_allclose(
        layer(x).detach(), compute_batch_norm(layer, x.numpy(), mean, variance), atol=1e-5
    )
    np.testing.assert_allclose(to_complex(layer.running_mean), 0.1 * mean, atol=1e-5)
    np.testing.assert_allclose(layer.running_var, 0.9 + 0.1 * variance, atol=1e-5)


def test_dropout_masks_both_parts_and_rescales_output():
    x = generate_input(torch.complex64, 20)
    output = hybrid.ComplexDropout(0.25)(x)
    assert 0.2 < (output == 0).float().mean() < 0.3
    torch.testing.assert_close(output[output != 0], x[output != 0] / 0.75)


def test_sigmoid_does_not_overflow():
    actual = hybrid.ComplexSigmoid()(torch.tensor([-200 + 1j, 200 + 1j]))
    torch.testing.assert_close(actual, torch.tensor([0j, 1]))


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (hybrid.ComplexConv2d(2, 2, 3), (2, 3, 6, 7)),
        (hybrid.ComplexConv2d(3, 2, 7), (2, 3, 6, 7)),
        (hybrid.ComplexLinear(5, 2), (2, 6)),
        (hybrid.ComplexBatchNorm(2), (2, 3)),
        (hybrid.ComplexBatchNorm(3), (1, 3)),
        (hybrid.ComplexAvgPool2d(2), (3, 6, 7)),
        (hybrid.ComplexMaxPool2d(7), (2, 3, 6, 7)),
        (hybrid.Modulus(), (3,)),
        (hybrid.FFT(), (2, 6)),
        (hybrid.DWT(), (3, 6, 7)),
        (hybrid.PCA(2, 7), (2, 3, 6, 7)),
        (hybrid.CovariancePCA(1, 3, 6), (2, 3, 6, 7)),
        (hybrid.CovariancePCA(1, 2, 3, cross=True), (2, 1, 6, 7)),
        (hybrid.CompressedSensing((7, 6), 5), (2, 3, 6, 7)),
        (hybrid.MatchedFilter(7, 1, 1, 1, 1), (2, 3, 6, 7)),
        (hybrid.LagStrength(), (2, 3, 6, 7)),
        (hybrid.Channel(3), (2, 3, 6, 7)),
        (
            hybrid.Parallel(hybrid.Abs(), hybrid.Channel(0), join="add"),
            (2, 3, 6, 7),
        ),  # torch would broadcast these
        (hybrid.Parallel(hybrid.Abs(), hybrid.DWT()), (2, 3, 6, 7)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_layer_rejects_invalid_shape(layer, shape):
    with pytest.raises(ConfigError, match=rf"^{type(layer).__name__} expects [^\n]+, got \[[^\n]+$"):
        nn.Sequential(layer)(torch.zeros(shape))


def test_export_layers_propagates_shape_error(tmp_path):
    with pytest.raises(ConfigError, match=r"^PCA expects feature maps of at least 9 x 9"):
        export_layers(hybrid.PCA(1, 9), generate_input(torch.float32), tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("layer_class", "arguments"),
    [
        (hybrid.PCA, (0, 3)),
        (hybrid.PCA, (4, 3)),
        (hybrid.DWT, ("morl",)),
        (hybrid.MatchedFilter, (4, 1, 1, 1, 1)),
        (hybrid.MatchedFilter, (5, 1, 1, 0, 1)),
        (hybrid.ComplexConv2d, (1, 1, 0)),
        (hybrid.CompressedSensing, (4, 0)),
        (hybrid.Parallel, ()),
    ],
)
def test_layer_rejects_invalid_arguments(layer_class, arguments):
    with pytest.raises(ConfigError, match=f"^{layer_class.__name__} expects"):
        layer_class(*arguments)
