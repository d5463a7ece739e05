"""The spectral leakage of the front end's Tukey window."""

import numpy as np
from numpy.typing import NDArray

_RADIUS = 48  # bins


def compute_sidelobe_envelope(offsets: NDArray) -> NDArray:
    """Return the leakage at `offsets` bins from a tone, relative to its power."""
    return 1 / (2.7 * np.maximum(offsets, 1)) ** 2 / (1 + (offsets / 8) ** 4)


_OFFSETS = np.abs(np.arange(-_RADIUS, _RADIUS + 1))
_KERNEL = np.where(_OFFSETS > 2, compute_sidelobe_envelope(_OFFSETS), 0).astype(np.float32)


def compute_leakage(psd: NDArray) -> NDArray:
    """Return the power that each bin receives from all but its nearest neighbors."""
    return np.convolve(psd.take(np.arange(-_RADIUS, len(psd) + _RADIUS), mode="wrap"), _KERNEL, "valid")
