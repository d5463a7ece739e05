"""Separates a frame into its stationary background and a gain that varies with time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..geometry import BINS_PER_COLUMN, STFT_FRAMES_PER_ROW
from ..noise import BACKGROUND_QUANTILE, WIDEBAND_COLUMN_COUNT, count_looks, estimate_column_noise

_QUANTILE_VARIANCE = 2.3  # of that quantile's estimate, relative to the variance of the mean
_GAIN_QUANTILE = 0.2
_MIN_SWEEP_RATIO = 10  # of a swept column's mean power to its noise
_MAX_SWEEP_ROW_RATIO = 2  # between the total powers of two rows of a sweep


@dataclass(frozen=True)
class Background:
    """Noise plus continuous signals, on the scale of the frame's feature maps."""

    is_valid_row: NDArray[np.bool_]  # false where samples are missing
    gain: NDArray[np.float32]  # per row: the level change common to all columns; 1 if it is insignificant
    gain_variance: float  # relative variance of that estimate
    power: NDArray[np.float32]  # [rows, columns] without the gain; missing rows equal `columns`
    columns: NDArray[np.float32]  # power per column, excluding bursts outside carriers
    psd: NDArray[np.float32]  # the same per bin, scaled so that a column's mean is `columns`
    mean_columns: NDArray[np.float32]  # like `columns` and `psd`, with the bursts
    mean_psd: NDArray[np.float32]
    row_variance: NDArray[np.float32]  # per column: the relative variance of one row, without bursts
    estimate_variance: float  # of `columns`, relative to `row_variance`
    psd_variance: float  # relative variance of one bin of `psd`


def _find_varying_columns(power: NDArray, mean: NDArray, row_looks: float) -> NDArray[np.bool_]:
    """Return the columns whose variance exceeds that of noise. Only those need the slow quantile."""
    relative_variance = np.einsum("rc,rc->c", power, power) / (len(power) * mean * mean) - 1
    return relative_variance * row_looks > 1 + 3 * (2 / len(power)) ** 0.5


def _find_valid_rows(frame: Frame) -> NDArray[np.bool_]:
    """Drivers fill lost samples with zeros. A row next to such a gap is partly zero."""
    is_zero = np.einsum("rc->r", frame.power) == 0
    is_missing = is_zero.copy()
    is_missing[1:] |= is_zero[:-1]
    is_missing[:-1] |= is_zero[1:]
    return ~is_zero if is_missing.all() else ~is_missing


def _estimate_gain(
    power: NDArray, is_free: NDArray[np.bool_], row_looks: float
) -> tuple[NDArray | None, float]:
    """Return each row's gain, which an AGC or a blocker varies, or None; and the estimate's variance."""
    columns = np.flatnonzero(is_free if is_free.sum() >= min(8, len(is_free)) else np.ones_like(is_free))
    columns = columns[:: -(-len(columns) // 48)]
    subset = power.take(columns, axis=1)
    # This cheap test is necessary for a gain change, and usually fails.
    normalized = np.minimum(subset / (subset.sum(axis=0) / len(subset) + 1e-12), 2).sum(axis=1)
    if normalized.var() * row_looks < normalized.mean() ** 2 / len(columns) * (1.5 + 6 / len(subset) ** 0.5):
        return None, 0.0
    subset = subset / np.maximum(np.sort(subset, axis=0)[int(BACKGROUND_QUANTILE * len(subset))], 1e-12)
    rank = int(_GAIN_QUANTILE * subset.shape[1])
    gain = np.maximum(np.sort(subset, axis=1)[:, rank], 1e-6)
    variance = _QUANTILE_VARIANCE / (row_looks * subset.shape[1])
    if np.log(gain).var() < variance * (1.5 + 6 / len(gain) ** 0.5):
        return None, 0.0
    return gain / np.sort(gain)[int(2 * BACKGROUND_QUANTILE * len(gain))], variance


def _has_continuous_sweep(power: NDArray, mean: NDArray, noise: NDArray) -> bool:
    """Return whether a signal with a constant envelope sweeps most columns, so that no row is only noise."""
    if noise.sum() * _MAX_SWEEP_ROW_RATIO < mean.sum() or 0.75 * len(mean) > np.count_nonzero(
        power.min(axis=0) * _MIN_SWEEP_RATIO < mean
    ):
        return False
    row_power = power.sum(axis=1)
    return bool(row_power.max() < _MAX_SWEEP_ROW_RATIO * row_power.min())


def _remove_bursts(mean_psd: NDArray, columns: NDArray, is_bursty: NDArray[np.bool_]) -> NDArray:
    """Scale the part of each bursty column above its lowest bin, so that the column's mean is `columns`."""
    if not is_bursty.any():
        return mean_psd
    bins = mean_psd.reshape(-1, BINS_PER_COLUMN).copy()
    selected, target = bins[is_bursty], columns[is_bursty, None]
    base = np.minimum(selected.min(axis=1, keepdims=True), target)
    excess = selected - base
    bins[is_bursty] = base + excess * ((target - base) / (excess.mean(axis=1, keepdims=True) + 1e-12))
    return bins.ravel()


def estimate_background(frame: Frame, is_free: NDArray[np.bool_]) -> Background | None:
    """`is_free` marks the columns outside carriers. Returns None if every sample is missing."""
    is_valid = _find_valid_rows(frame)
    if not (row_count := int(is_valid.sum())):
        return None
    row_looks = count_looks(frame) * STFT_FRAMES_PER_ROW
    power = frame.power if row_count == len(is_valid) else frame.power[is_valid]
    raw_mean = np.einsum("rc->c", power) / row_count + np.float32(1e-12)
    gain = np.ones(len(is_valid), np.float32)
    valid_gain, gain_variance = _estimate_gain(power, is_free, row_looks)
    if valid_gain is not None:
        gain[is_valid], power = valid_gain, power / valid_gain[:, None]
    mean = raw_mean if valid_gain is None else np.einsum("rc->c", power) / row_count + np.float32(1e-12)

    is_wideband, columns = frame.columns >= WIDEBAND_COLUMN_COUNT, mean.copy()
    varying = (
        np.flatnonzero(_find_varying_columns(power, mean, row_looks) & is_free)
        if is_wideband
        else np.arange(len(mean))
    )
    if len(varying):
        columns[varying] = np.maximum(
            estimate_column_noise(power.take(varying, axis=1), row_looks, is_wideband), 1e-12
        )
    if not is_wideband and is_free.all() and _has_continuous_sweep(power, mean, columns):
        columns[:] = np.maximum(estimate_column_noise(power, row_looks, is_wideband=True), 1e-12)
    mean_variance = 1 / (row_looks * row_count)
    estimate_variance = (_QUANTILE_VARIANCE if is_wideband else 6) / row_count
    estimate_variance *= 1 + 8 / row_count  # a quantile of few rows has a long lower tail
    is_bursty = mean > columns * (1.03 + 3 * (estimate_variance / row_looks + mean_variance) ** 0.5)
    columns = np.where(is_bursty, columns, mean)

    shape = np.exp(frame.spectrum * np.float32(np.log(10) / 10)).reshape(-1, BINS_PER_COLUMN)
    shape *= (mean / np.einsum("cb->c", shape) * BINS_PER_COLUMN)[:, None]
    psd = _remove_bursts(shape.ravel(), columns, is_bursty)
    # A column whose power is concentrated in a few bins has fewer independent values.
    fractions = psd.reshape(-1, BINS_PER_COLUMN) / columns[:, None]
    concentration = np.einsum("cb,cb->c", fractions, fractions) / BINS_PER_COLUMN
    row_variance = (1 + 2 * np.maximum(concentration - 1.02, 0)) / np.float32(row_looks)

    if row_count < len(is_valid):
        filled = np.tile(columns, (len(is_valid), 1))
        filled[is_valid], power = power, filled
    # The mean spectrum weights each row by its gain, which reduces the effective number of rows.
    weighting = float(np.mean(gain[is_valid] ** 2) / np.mean(gain[is_valid]) ** 2)
    psd_variance = BINS_PER_COLUMN * mean_variance * weighting
    return Background(
        is_valid,
        gain,
        gain_variance,
        power,
        columns,
        psd,
        mean,
        shape.ravel(),
        row_variance,
        estimate_variance,
        psd_variance,
    )
