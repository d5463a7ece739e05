"""Decides whether a carrier has the structure of an LTE or NR downlink."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from .carrier_config import StructureConfig
from .carriers import Carrier
from .ofdm_structure import (
    correlate_prefix,
    extract_subbands,
    has_lag_peak,
    measure_zadoff_chu,
    weight_subbands,
)

# Indices of the lag features in front_end.h.
_PREFIX_15_KHZ, _PREFIX_30_KHZ, _REPETITION_10_MS = slice(0, 3), slice(3, 6), 6
_CRS_LATTICES, _CRS_MAIN_LATTICE, _CRS_COMB, _CRS_ENVELOPE = slice(9, 17), slice(9, 11), 24, 30

Decision = Literal["accept", "reject", "undecided"]


def _compute_rayleigh_statistics(frame: Frame, columns: slice) -> NDArray:
    """Test each lag feature for a phase that is common to `columns`.

    With independent phases, a statistic has at most the tail of an exponential distribution with mean 1. This
    does not depend on the magnitudes, so pulses and tones do not raise it.
    """
    features = frame.lags[0, :, columns] + 1j * frame.lags[1, :, columns]
    magnitudes = np.abs(features)
    limits = np.sort(magnitudes, axis=1)[:, magnitudes.shape[1] // 2, None]
    features /= np.maximum(magnitudes, limits + 1e-9)
    energies = np.sum(np.abs(features) ** 2, axis=1) + 1e-9
    statistics = np.abs(features.sum(axis=1)) ** 2 / energies
    # Clock drift adds a phase slope to the repetition. The logarithm compensates for the search over slopes.
    count = features.shape[1]
    peak = np.abs(np.fft.fft(features[_REPETITION_10_MS], 2 * count)).max() ** 2
    statistics[_REPETITION_10_MS] = max(peak / energies[_REPETITION_10_MS] - np.log(count), 0)
    return statistics


def _has_prefix(statistics: NDArray, config: StructureConfig) -> bool:
    """`statistics` are those of the lag product and of its two cyclic features at the 3GPP symbol rate."""
    return bool(statistics.sum() > config.prefix_threshold and statistics[1:].sum() > statistics[0])


def _has_lte_features(statistics: NDArray, config: StructureConfig) -> bool:
    ofdm_sum = statistics[_PREFIX_15_KHZ].sum() + statistics[_CRS_LATTICES].sum() + statistics[_CRS_COMB]
    periodicity = np.minimum(statistics[[_REPETITION_10_MS, _CRS_ENVELOPE]], config.max_periodicity_statistic)
    return bool(ofdm_sum + periodicity.sum() > config.lte_threshold) or _has_prefix(
        statistics[_PREFIX_15_KHZ], config
    )


@dataclass
class StructureTest:
    """The test of one carrier in one frame."""

    frame: Frame
    carrier: Carrier
    config: StructureConfig

    def __post_init__(self) -> None:
        self._statistics = statistics = _compute_rayleigh_statistics(self.frame, self.carrier.columns)
        self._is_lte = self.carrier.label == "LTE"
        self._has_15_khz_features = (
            _has_lte_features(statistics, self.config)
            if self._is_lte
            else _has_prefix(statistics[_PREFIX_15_KHZ], self.config)
        )

    def check_features(self) -> Decision:
        """A 15 kHz cyclic prefix alone is undecided, because uplinks and drone links share it."""
        statistics, config = self._statistics, self.config
        if self._is_lte:
            is_accepted = statistics[_CRS_LATTICES].sum() > config.lattice_threshold
        elif statistics[_CRS_MAIN_LATTICE].sum() > config.contradicting_lattice_threshold:
            return "reject"
        else:
            is_accepted = _has_prefix(statistics[_PREFIX_30_KHZ], config)
        return "accept" if is_accepted else "undecided"

    def check_samples(self, samples: NDArray) -> bool:
        config, is_lte = self.config, self._is_lte
        subbands = extract_subbands(samples, self.frame.sample_rate, self.carrier.span_hz, config.ofdm)
        if is_lte and self._has_15_khz_features and len(subbands) < config.min_lte_subband_count:
            return True
        results, spacings_khz = [], (15,) if is_lte else (15, 30)
        for weighted in weight_subbands(subbands, config.ofdm):
            results += [(correlate_prefix(weighted, khz), khz, weighted) for khz in spacings_khz]
            prefix, spacing_khz, best_weighted = max(results, key=lambda result: result[0].statistic)
            if prefix.statistic > config.conclusive_sample_threshold:
                break
        if prefix.statistic <= config.sample_threshold:
            return self._has_15_khz_features
        if not (
            self._has_15_khz_features or has_lag_peak(best_weighted, spacing_khz, prefix.start, config.ofdm)
        ):
            return False
        if spacing_khz == 30 or (is_lte and len(subbands) < config.min_lte_subband_count):
            return True
        zadoff_chu = measure_zadoff_chu(subbands, prefix, config.ofdm)
        median = np.sort(zadoff_chu)[(len(zadoff_chu) - 1) // 2]
        if median > max(
            config.median_zadoff_chu_threshold, config.median_zadoff_chu_ratio * prefix.statistic
        ):
            return False
        # One subband can hold an LTE PSS or an interferer, so it decides only for sparse bursts.
        peak_threshold = max(
            config.peak_zadoff_chu_threshold, config.peak_zadoff_chu_ratio * prefix.statistic
        )
        return is_lte or self._has_15_khz_features or bool(zadoff_chu.max() <= peak_threshold)

    def check_without_samples(self) -> bool:
        """Reject only a carrier that is periodic without OFDM features. An SSB is too short for the maps."""
        statistics, config = self._statistics, self.config
        is_periodic = statistics[_REPETITION_10_MS] > config.unexplained_repetition_threshold
        prefix_sum = max(statistics[_PREFIX_15_KHZ].sum(), statistics[_PREFIX_30_KHZ].sum())
        return self._has_15_khz_features or not is_periodic or prefix_sum > config.prefix_threshold / 2
