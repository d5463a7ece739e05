"""Decides whether a plateau around DC is a signal, or the noise inside the receiver's filter."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ..samples import to_complex
from .cfar import to_db

_NORMAL_MEDIAN_DEVIATION = 0.675


@dataclass(frozen=True)
class PlateauConfig:
    min_free_fraction: float = 0.2  # of its columns that must lie outside carriers
    min_network_score: float = 0.97  # mean probability of Unknown
    ripple_bins: int = 8  # the step of the second difference that measures ripple
    min_ripple_bin_count: int = 256
    min_ripple_ratio: float = 1.5  # to the ripple of noise
    min_ripple_db: float = 1.0  # added to that
    max_peak_db: float = 10  # over the median; with higher peaks, the ripple is that of narrow signals
    max_kurtosis: float = 1.6  # of the envelope: 2 for Gaussian noise, 1 for FM, about 1.2 for QPSK
    max_peak_fraction: float = 0.3  # of the power, in narrow signals, whose envelope is constant too
    max_clipped_fraction: float = 0.01  # clipping lowers the kurtosis of noise
    kurtosis_sample_count: int = 8192


def has_ripple(psd: NDArray, variance: float, config: PlateauConfig) -> bool:
    """A filter's passband is smooth. `variance` is the relative variance of one bin of `psd`."""
    levels_db, step = to_db(psd), config.ripple_bins
    if len(psd) < config.min_ripple_bin_count or levels_db.max() - np.median(levels_db) > config.max_peak_db:
        return False
    differences_db = 2 * levels_db[step:-step] - levels_db[: -2 * step] - levels_db[2 * step :]
    noise_db = _NORMAL_MEDIAN_DEVIATION * float(to_db(np.e)) * (6 * variance) ** 0.5
    return bool(np.median(np.abs(differences_db)) > noise_db * config.min_ripple_ratio + config.min_ripple_db)


def has_modulated_envelope(samples: NDArray, psd: NDArray, bins: slice, config: PlateauConfig) -> bool:
    """Return whether the envelope in `bins` of `psd`, which are centered on DC, is steadier than noise."""
    levels = np.delete(psd[bins], len(psd) // 2 - bins.start + np.arange(-1, 2))  # without the DC spike
    if np.maximum(levels - 4 * np.median(levels), 0).sum() > config.max_peak_fraction * levels.sum():
        return False
    count = min(len(samples), config.kurtosis_sample_count)
    start = (len(samples) - count) // 2
    spectrum = scipy.fft.fft(to_complex(samples[start : start + count]))
    # The margin keeps the signal's roll-off, without which its envelope varies more.
    half_width = int(0.6 * count * (bins.stop - bins.start) / len(psd))
    spectrum[half_width : count - half_width] = spectrum[0] = 0
    power = np.abs(scipy.fft.ifft(spectrum)).astype(float) ** 2
    return bool(np.mean(power**2) < config.max_kurtosis * power.mean() ** 2)
