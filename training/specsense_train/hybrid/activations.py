"""Activation functions for complex tensors."""

import torch
from torch import Tensor, nn

from .checks import check_argument
from .complex_math import apply_to_parts, split_complex


class ComplexLeakyReLU(nn.Module):
    """Passes values in the first quadrant unchanged and multiplies all others by `slope`."""

    def __init__(self, slope: float = 0.02) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, values: Tensor) -> Tensor:
        in_first_quadrant = torch.minimum(*split_complex(values)) >= 0
        return apply_to_parts(lambda part: torch.where(in_first_quadrant, part, self.slope * part), values)


class ComplexReLU(ComplexLeakyReLU):
    """zReLU: passes values in the first quadrant unchanged and sets all others to zero."""

    def __init__(self) -> None:
        super().__init__(0.0)


class ComplexSigmoid(nn.Module):
    """1 / (1 + exp(-z)), which has poles at the odd multiples of j pi."""

    def forward(self, values: Tensor) -> Tensor:
        if not values.is_complex():
            return values.sigmoid()
        real, imaginary = split_complex(values)
        # For Re(z) < 0, compute 1 - sigmoid(-z), so that the exponential cannot overflow.
        in_right_half_plane = real >= 0
        decay = torch.where(in_right_half_plane, -real, real).exp()
        numerator_real, numerator_imaginary = 1 + decay * imaginary.cos(), decay * imaginary.sin()
        denominator = numerator_real * numerator_real + numerator_imaginary * numerator_imaginary
        output_real = numerator_real / denominator
        return torch.complex(
            torch.where(in_right_half_plane, output_real, 1 - output_real), numerator_imaginary / denominator
        )


class Modulus(nn.Module):
    """The modulus divided by its maximum in the sample's first channel. A vector counts as one channel."""

    def forward(self, values: Tensor) -> Tensor:
        check_argument(self, values.ndim in (2, 4), "a batch of vectors or of feature maps", values)
        modulus = values.abs()
        first_channel = modulus[:, :1] if values.ndim == 4 else modulus
        max_modulus = first_channel.amax(tuple(range(1, values.ndim)), keepdim=True)
        return modulus / torch.where(max_modulus > 0, max_modulus, 1)
