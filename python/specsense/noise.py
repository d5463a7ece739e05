"""Estimates the noise in each column of a frame, for the energy detector and the emitter classifier."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from ._core import Frame
from .geometry import STFT_FRAME_S

# Version 1 emitter models were trained with these three values.
WIDEBAND_COLUMN_COUNT = 48  # from here up, a change common to all columns comes from the receiver
BACKGROUND_QUANTILE = 0.15
_WINDOW_EFFICIENCY = 0.9  # independent noise values per sample, after the Tukey window


def count_looks(frame: Frame) -> float:
    """Return the number of independent noise values in one pixel of the image."""
    return _WINDOW_EFFICIENCY * frame.sample_rate * STFT_FRAME_S / frame.columns


def estimate_column_noise(power: NDArray, row_looks: float, is_wideband: bool) -> NDArray[np.float64]:
    """Return each column's mean power without bursts, from a low quantile of `power`, [rows, columns]."""
    rank = int(BACKGROUND_QUANTILE * len(power))
    probability = (rank + 0.7) / (len(power) + 0.4)
    if is_wideband:
        quantile = np.partition(power, rank, axis=0)[rank]
    else:
        # Clipping during a burst suppresses the noise beside it, so select rows by their total power.
        quantile = power[np.argsort(power.sum(axis=1))[: rank + 1]].mean(axis=0)
        probability, row_looks = 0.4 * probability, row_looks * power.shape[1]
    return quantile.astype(float) * row_looks / gammaincinv(row_looks, probability)
