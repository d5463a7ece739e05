"""Complex counterparts of torch's layers.

Weights are real tensors of shape [2, ...], which optimizers, `.double()` and the ONNX exporter all support.
"""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .checks import Size, check_argument, check_feature_maps, to_size_pair
from .complex_math import ComplexParts, apply_to_parts, multiply_complex, split_complex


class _Affine(nn.Module):
    def __init__(self, outputs: int, *input_shape: int) -> None:
        super().__init__()
        check_argument(
            self,
            min(outputs, *input_shape) >= 1,
            "at least one input and one output",
            (input_shape[0], outputs),
        )
        # A complex variance of 1 / fan-in preserves the signal power from layer to layer.
        self.weight = nn.Parameter(
            torch.randn(2, outputs, *input_shape) / math.sqrt(2 * math.prod(input_shape))
        )
        self.bias = nn.Parameter(torch.zeros(2, outputs))

    def _get_weight_parts(self) -> ComplexParts:
        return self.weight[0], self.weight[1]


class ComplexConv2d(_Affine):
    """Cross-correlation without conjugation. Real input is converted to complex."""

    def __init__(self, inputs: int, outputs: int, size: Size, stride: Size = 1, padding: Size = 0) -> None:
        super().__init__(outputs, inputs, *to_size_pair(self, size))
        self.stride = to_size_pair(self, stride)
        self.padding = (padding, padding) if isinstance(padding, int) else padding
        check_argument(self, min(self.padding) >= 0, "padding of 0 or more", padding)

    def forward(self, values: Tensor) -> Tensor:
        channels, height, width = self.weight.shape[2:]
        check_feature_maps(
            self, values, (height - 2 * self.padding[0], width - 2 * self.padding[1]), channels
        )
        convolve = partial(F.conv2d, stride=self.stride, padding=self.padding)
        real, imaginary = multiply_complex(convolve, split_complex(values), self._get_weight_parts())
        return torch.complex(real + self.bias[0, :, None, None], imaginary + self.bias[1, :, None, None])


class ComplexLinear(_Affine):
    """W x + b along the last axis."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(outputs, inputs)

    def forward(self, values: Tensor) -> Tensor:
        inputs = self.weight.shape[2]
        check_argument(self, values.shape[-1:] == (inputs,), f"shape [batch, {inputs}]", values)
        real, imaginary = multiply_complex(F.linear, split_complex(values), self._get_weight_parts())
        return torch.complex(real + self.bias[0], imaginary + self.bias[1])


class ComplexBatchNorm(nn.Module):
    """Normalizes each channel by its complex mean and real, unbiased variance, without whitening."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int, eps: float = 1e-6, momentum: float = 0.1) -> None:
        super().__init__()
        self.eps, self.momentum = eps, momentum
        self.weight, self.bias = nn.Parameter(torch.ones(channels)), nn.Parameter(torch.zeros(2, channels))
        self.register_buffer("running_mean", torch.zeros(2, channels))
        self.register_buffer("running_var", torch.ones(channels))

    def forward(self, values: Tensor) -> Tensor:
        channels = len(self.weight)
        is_valid_shape = values.ndim in (2, 4) and values.shape[1] == channels
        check_argument(
            self, is_valid_shape, f"shape [batch, {channels}] or [batch, {channels}, height, width]", values
        )
        stacked_parts = torch.stack(split_complex(values))
        mean, variance = self.running_mean, self.running_var
        if self.training:
            check_argument(
                self, values.numel() > channels, "more than one value per channel in training mode", values
            )
            variances, mean = torch.var_mean(stacked_parts, (1, *range(3, stacked_parts.ndim)))
            variance = variances.sum(0)
            self.running_mean.lerp_(mean.detach(), self.momentum)
            self.running_var.lerp_(variance.detach(), self.momentum)
        shape = (-1, 1, channels, *[1] * (values.ndim - 2))
        gain = self.weight / (variance + self.eps).sqrt()
        stacked_parts = (stacked_parts - mean.view(shape)) * gain.view(shape) + self.bias.view(shape)
        return torch.complex(stacked_parts[0], stacked_parts[1])


class ComplexDropout(nn.Dropout):
    """Dropout with one mask for the real and imaginary parts."""

    def forward(self, values: Tensor) -> Tensor:
        return values * F.dropout(torch.ones_like(values.real), self.p) if self.training else values


class _Pool(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = to_size_pair(self, size)


class ComplexAvgPool2d(_Pool):
    """Average pooling over non-overlapping windows. Incomplete windows are dropped."""

    def forward(self, values: Tensor) -> Tensor:
        check_feature_maps(self, values, self.size)
        return apply_to_parts(partial(F.avg_pool2d, kernel_size=self.size), values)


class ComplexMaxPool2d(_Pool):
    """Selects the value of maximum modulus in each non-overlapping window."""

    def forward(self, values: Tensor) -> Tensor:
        check_feature_maps(self, values, self.size)
        _, indices = F.max_pool2d(values.abs(), self.size, return_indices=True)
        return apply_to_parts(
            lambda part: part.flatten(2).gather(2, indices.flatten(2)).view_as(indices), values
        )
