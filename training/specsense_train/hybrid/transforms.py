"""Transforms without trainable parameters."""

import math

import pywt
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .checks import check_argument, check_feature_maps
from .complex_math import apply_to_parts, split_complex


class Abs(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.abs()


class Real(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return split_complex(values)[0]


class Imag(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.imag if values.is_complex() else 0 * values  # stays in the autograd graph


class Arg(nn.Module):
    """The phase in radians: pi on the negative real axis, and 0 at the origin."""

    def forward(self, values: Tensor) -> Tensor:
        # The ONNX export of atan2 is incorrect on the real and imaginary axes.
        real, imaginary = split_complex(values)
        is_imaginary_larger = imaginary.abs() > real.abs()
        denominator = torch.where(is_imaginary_larger, imaginary, real)
        angle = (
            torch.where(is_imaginary_larger, real, imaginary) / torch.where(denominator == 0, 1, denominator)
        ).atan()
        signed_pi = math.pi * (1 - 2 * (imaginary < 0).to(real.dtype))
        return torch.where(
            is_imaginary_larger, signed_pi / 2 - angle, torch.where(real < 0, angle + signed_pi, angle)
        )


class FFT(nn.Module):
    """The two-dimensional DFT of each channel, neither scaled nor shifted."""

    def forward(self, values: Tensor) -> Tensor:
        check_feature_maps(self, values)
        return torch.fft.fft2(torch.complex(*split_complex(values)))


class DWT(nn.Module):
    """One level of a wavelet transform with periodic extension. The output size is ceil(size / 2).

    The output channels are all approximations, then the horizontal, vertical and diagonal details.
    """

    filters: Tensor

    def __init__(self, wavelet: str | pywt.Wavelet = "haar") -> None:
        super().__init__()
        if isinstance(wavelet, str):
            is_supported = wavelet in pywt.wavelist(kind="discrete")
            check_argument(self, is_supported, "a name from pywt.wavelist(kind='discrete')", repr(wavelet))
            wavelet = pywt.Wavelet(wavelet)
        self.register_buffer("filters", torch.tensor([wavelet.dec_lo, wavelet.dec_hi]).flip(1), False)

    def _decompose_last_axis(self, values: Tensor) -> Tensor:
        """Map [..., length] to [..., 2 subbands, length / 2]. An odd length repeats its last value."""
        length, tap_count = values.shape[-1], self.filters.shape[1]
        period = length + length % 2
        indices = [
            min(index % period, length - 1)
            for index in range(1 - tap_count // 2, period + tap_count // 2 - 1)
        ]
        extended = values.index_select(-1, torch.tensor(indices, device=values.device))
        subbands = F.conv1d(extended.reshape(-1, 1, len(indices)), self.filters[:, None], stride=2)
        return subbands.reshape(*values.shape[:-1], 2, period // 2)

    def _decompose_maps(self, values: Tensor) -> Tensor:
        # The shape is [batch, subband, channels, width, height].
        row_subbands = self._decompose_last_axis(values).permute(0, 3, 1, 4, 2)
        return self._decompose_last_axis(row_subbands).permute(0, 1, 4, 2, 5, 3).flatten(1, 3)

    def forward(self, values: Tensor) -> Tensor:
        check_feature_maps(self, values)
        return apply_to_parts(self._decompose_maps, values)
