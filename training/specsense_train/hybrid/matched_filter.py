"""A radar matched filter with trainable chirp rates, and its autofocus loss."""

import math

import torch
from torch import Tensor, nn

from .checks import check_argument, check_feature_maps
from .complex_math import ComplexParts, multiply_complex, split_complex


class MatchedFilter(nn.Module):
    """Pulse compression of channel 0 of raw echoes, [batch, channels, pulses, samples], without padding.

    The kernel is exp(j pi Ka (m / pulse_rate)^2) exp(-j pi Kr (n / sample_rate)^2), with m and n centered
    on 0. Only the chirp rates Ka and Kr are trained, in Hz/s, starting at `azimuth_rate` and `range_rate`.
    """

    def __init__(
        self, size: int, pulse_rate: float, sample_rate: float, azimuth_rate: float, range_rate: float
    ) -> None:
        super().__init__()
        check_argument(self, size > 0 and size % 2 == 1, "an odd size", size)
        all_rates = (pulse_rate, sample_rate, azimuth_rate, range_rate)
        are_rates_valid = all(0 < abs(rate) < math.inf for rate in all_rates)
        check_argument(self, are_rates_valid, "finite, nonzero rates", all_rates)
        self.size, self.sampling_rates = size, (pulse_rate, sample_rate)
        self.register_buffer("guesses", torch.tensor([float(azimuth_rate), float(range_rate)]))
        # Ka and Kr differ by many orders of magnitude. In log scale they can share one learning rate.
        self.log_corrections = nn.Parameter(torch.zeros(2))

    @property
    def rates(self) -> Tensor:
        """The current chirp rates Ka and Kr, in Hz/s."""
        return self.get_buffer("guesses") * self.log_corrections.exp()

    def _compute_kernel(self, axis: int, length: int) -> ComplexParts:
        """Return the separable kernel's factor for `axis` as a banded matrix, [length, outputs]."""
        indices = torch.arange(length, device=self.log_corrections.device)
        half_size = self.size // 2
        offsets = indices[:, None] - indices[half_size : length - half_size]
        phase = (
            self.rates[axis] * ((-1) ** axis * math.pi / self.sampling_rates[axis] ** 2) * (offsets * offsets)
        )
        support_mask = offsets.abs() <= half_size
        return phase.cos() * support_mask, phase.sin() * support_mask

    def forward(self, echoes: Tensor) -> Tensor:
        check_feature_maps(self, echoes, (self.size, self.size))
        real, imaginary = (part[:, :1] for part in split_complex(echoes))
        for axis in (1, 0):  # each pass transposes its output, so each axis takes one matrix product
            kernel = self._compute_kernel(axis, echoes.shape[2 + axis])
            focused = multiply_complex(torch.matmul, (real.contiguous(), imaginary.contiguous()), kernel)
            real, imaginary = (part.mT for part in focused)
        return torch.complex(real, imaginary)


def blur(images: Tensor) -> Tensor:
    """Return the mean entropy of the normalized image power: an autofocus loss for a MatchedFilter."""
    real, imaginary = split_complex(images)
    power = (real * real + imaginary * imaginary).flatten(1) + 1e-20
    probabilities = power / power.sum(1, keepdim=True)
    return -(probabilities * probabilities.log()).sum(1).mean()
