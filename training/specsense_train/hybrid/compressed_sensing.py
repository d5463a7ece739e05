"""Random linear measurements of feature maps."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .checks import Size, check_argument, to_size_pair
from .complex_math import apply_to_parts, multiply_complex, split_complex


class CompressedSensing(nn.Module):
    """Multiplies each channel, flattened in column-major order, by a fixed Gaussian matrix.

    The output shape is [batch, channels, measurements, 1].
    """

    matrix: Tensor

    def __init__(self, size: Size, measurements: int, complex_matrix: bool = False) -> None:
        super().__init__()
        check_argument(self, measurements >= 1, "at least one measurement", measurements)
        self.size = to_size_pair(self, size)
        self.register_buffer("matrix", torch.randn(1 + complex_matrix, measurements, math.prod(self.size)))

    def forward(self, values: Tensor) -> Tensor:
        check_argument(
            self, values.shape[2:] == self.size, f"shape [batch, channels, {str(self.size)[1:-1]}]", values
        )
        if len(self.matrix) == 1:
            return apply_to_parts(lambda part: self._compute_measurements(part, self.matrix[0]), values)
        return torch.complex(
            *multiply_complex(
                self._compute_measurements, split_complex(values), (self.matrix[0], self.matrix[1])
            )
        )

    @staticmethod
    def _compute_measurements(values: Tensor, matrix: Tensor) -> Tensor:
        return F.linear(values.mT.flatten(2), matrix)[..., None]
