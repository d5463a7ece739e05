"""Complex arithmetic on real and imaginary parts, because ONNX operators take only real tensors."""

from collections.abc import Callable

import torch
from torch import Tensor

ComplexParts = tuple[Tensor, Tensor]


def split_complex(values: Tensor) -> ComplexParts:
    return (values.real, values.imag) if values.is_complex() else (values, torch.zeros_like(values))


def apply_to_parts(operation: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    """Apply a real-linear `operation` to the real and imaginary parts. Real input gives real output."""
    return torch.complex(*map(operation, split_complex(values))) if values.is_complex() else operation(values)


def multiply_complex(
    product: Callable[[Tensor, Tensor], Tensor], left: ComplexParts, right: ComplexParts
) -> ComplexParts:
    """Extend the real bilinear `product`, such as a convolution, to complex operands."""
    (a, b), (c, d) = left, right
    return product(a, c) - product(b, d), product(a, d) + product(b, c)
