"""Tests of 3GPP downlink OFDM structure in the samples of one carrier."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from ..intervals import Interval
from ..phy.baseband import Samples, compute_phasors
from ..phy.fft import compute_fft, compute_fft_power, compute_ifft, write_spectrum
from .carrier_config import OfdmConfig

_SUBBAND_KHZ = 1920  # also the sample rate of a subband
_SLOT_SIZE = _SUBBAND_KHZ // 2  # the pattern of cyclic prefixes repeats every 0.5 ms
_PREFIX_FRACTION = 9 / 128  # of the FFT size, TS 38.211 clause 5.3.1
_WEIGHT_BLOCK_SIZE = 32  # samples that share one weight
_CFAR_WINDOW_SIZES = (13, 5)  # with and without the reference bins
_REFERENCE_LAG_OFFSETS = (-4, -3, -2, 2, 3, 4)  # outside the main lobe of a 1.08 MHz carrier
_EPSILON = 1e-20


class PrefixCorrelation(NamedTuple):
    statistic: float  # exponentially distributed with mean 1 at each timing, without a cyclic prefix
    start: int  # of the first cyclic prefix, in subband samples
    cfo_subcarriers: float  # fractional


def _compute_power(values: Samples) -> NDArray[np.float32]:
    return np.square(np.abs(values))


def _compute_weighted_median(values: NDArray, weights: NDArray) -> float:
    order = np.argsort(values)
    cumulative_weights = np.cumsum(weights[order])
    return float(values[order[np.argmax(cumulative_weights >= cumulative_weights[-1] / 2)]])


def extract_subbands(samples: NDArray, sample_rate: float, span_hz: Interval, config: OfdmConfig) -> Samples:
    """Return `span_hz` as [subband, sample], with tones and narrowband interferers suppressed."""
    fft_size = round(sample_rate / 1e3)
    low_bin, high_bin = (int(np.clip(hz / 1e3 + fft_size // 2, 0, fft_size)) for hz in span_hz)
    width = high_bin - low_bin
    subband_count = math.ceil(width / _SUBBAND_KHZ)
    starts = np.rint(np.arange(0, len(samples) - fft_size / 16, sample_rate / 1e3)).astype(int)
    spectra = np.zeros((len(starts), subband_count * _SUBBAND_KHZ), np.complex64)
    for spectrum, start in zip(spectra, starts, strict=True):
        write_spectrum(samples[start : start + fft_size], fft_size, low_bin, spectrum[:width])
    spectra[~np.isfinite(spectra[:, 0])] = 0  # one non-finite sample corrupts every bin of its block
    spectra /= np.abs(spectra[:, ::7]).max() + _EPSILON
    spectra = spectra.reshape(len(starts), subband_count, -1)
    power = _compute_power(spectra)
    psd = scipy.ndimage.uniform_filter1d(power.mean(axis=0), 5)
    median_psd = np.array([np.median(row[: width - index * _SUBBAND_KHZ]) for index, row in enumerate(psd)])
    gains = np.sqrt(1 / (np.maximum(psd, config.max_psd_ratio * median_psd[:, None]) + _EPSILON))
    selected = np.sort(np.argsort(-median_psd)[: config.max_subband_count])
    spectra = (spectra[:, selected] * gains[selected].astype(np.float32)).transpose(1, 0, 2)
    return compute_ifft(spectra).reshape(len(selected), -1)


def weight_subbands(subbands: Samples, config: OfdmConfig) -> Iterator[Samples]:
    """Yield `subbands` weighted for a steady signal, then for sparse bursts such as SSBs.

    The optimal weight of a lag product is the signal power over the square of the total power.
    """
    blocks = subbands.reshape(len(subbands), -1, _WEIGHT_BLOCK_SIZE)
    magnitudes = np.abs(blocks)
    block_power = np.einsum("sbn,sbn->sb", magnitudes, magnitudes) / _WEIGHT_BLOCK_SIZE
    power = np.maximum(scipy.ndimage.uniform_filter1d(block_power, 3), 0)
    noise = np.median(power[:, ::3], axis=1, keepdims=True) + 1e-4 * power.max() + _EPSILON
    limited = blocks * (1 / np.maximum(magnitudes, np.sqrt(power + _EPSILON)[..., None]))
    ratio = np.maximum(power / noise, 1)
    for snr in (ratio - 1 + config.min_weight_snr, np.maximum(ratio - config.min_burst_power_ratio, 0)):
        yield (limited * np.sqrt(snr / ratio)[..., None]).reshape(subbands.shape)


def _correlate_timings(subbands: Samples, spacing_khz: int, lag_offset: int = 0) -> NDArray:
    """Return the correlation per timing, with unit variance, at a lag of one FFT size plus `lag_offset`."""
    fft_size, symbol_count = _SUBBAND_KHZ // spacing_khz, 7 * spacing_khz // 15
    lag = fft_size + lag_offset
    products = np.zeros_like(subbands)
    np.multiply(subbands[:, lag:], subbands[:, :-lag].conj(), out=products[:, :-lag])
    slots = products.reshape(-1, _SLOT_SIZE)
    sums, variances = slots.sum(axis=0), _compute_power(slots).sum(axis=0)
    # A uniform symbol period ignores the long cyclic prefix, with an error of at most half a sample.
    period = _SLOT_SIZE / symbol_count
    prefix_offsets = np.rint(np.arange(symbol_count) * period).astype(int)[:, None] + np.arange(
        math.ceil(_PREFIX_FRACTION * fft_size)
    )
    indices = (np.arange(round(period))[:, None] + prefix_offsets.ravel()) % _SLOT_SIZE
    correlations, variances = sums[indices].sum(axis=1), variances[indices].sum(axis=1) + _EPSILON
    # A narrowband signal correlates at every timing, in proportion to its power.
    coefficients = correlations / variances
    # The standard error of a coefficient is 1 / deviation, so low-power timings must not set the median.
    deviations = np.sqrt(variances)
    real, imaginary = (
        _compute_weighted_median(part, deviations) for part in (coefficients.real, coefficients.imag)
    )
    return (coefficients - complex(real, imaginary)) * deviations


def correlate_prefix(subbands: Samples, spacing_khz: int) -> PrefixCorrelation:
    """Correlate at a lag of one FFT size, coherently over the frame's 3GPP symbol grid."""
    correlations = _correlate_timings(subbands, spacing_khz)
    statistics = _compute_power(correlations)
    start = int(statistics.argmax())
    scale = max(float(np.median(statistics)) / math.log(2), 1)  # above 1 if the samples are not white
    return PrefixCorrelation(
        float(statistics[start]) / scale, start, float(np.angle(correlations[start])) / (2 * np.pi)
    )


def has_lag_peak(subbands: Samples, spacing_khz: int, start: int, config: OfdmConfig) -> bool:
    """Test whether the correlation at the timing `start` is specific to a lag of one FFT size.

    A filtered pulse correlates with its own ringing at one timing too, but over a wide range of lags.
    """
    peak, *references = (
        abs(_correlate_timings(subbands, spacing_khz, offset)[start]) ** 2
        for offset in (0, *_REFERENCE_LAG_OFFSETS)
    )
    return bool(peak > config.min_lag_peak_ratio * np.mean(references))


def _normalize_peaks(profiles: NDArray) -> NDArray:
    """Remove broad maxima, which tones and unsynchronized cells cause, with a cell-averaging CFAR."""
    outer, inner = (
        size * scipy.ndimage.uniform_filter1d(profiles, size, mode="wrap") for size in _CFAR_WINDOW_SIZES
    )
    return profiles / np.maximum((outer - inner) / (_CFAR_WINDOW_SIZES[0] - _CFAR_WINDOW_SIZES[1]), 1)


def measure_zadoff_chu(subbands: Samples, prefix: PrefixCorrelation, config: OfdmConfig) -> NDArray:
    """Return a detection statistic per subband for Zadoff-Chu symbols at a 15 kHz subcarrier spacing.

    The phase of such a symbol is quadratic in frequency. The product of subcarriers at a fixed distance is
    therefore a complex exponential, for any root and channel. The statistic is -ln of the false-alarm
    probability of one hypothesis.
    """
    fft_size, symbols_per_slot = _SUBBAND_KHZ // 15, 7
    slot_count = subbands.shape[1] // _SLOT_SIZE - 1
    first_start = prefix.start + _PREFIX_FRACTION * fft_size / 2
    starts = np.rint(first_start + np.arange(slot_count * symbols_per_slot) * _SLOT_SIZE / symbols_per_slot)
    symbols = subbands[:, starts.astype(int)[:, None] + np.arange(fft_size)]
    symbols *= compute_phasors(-prefix.cfo_subcarriers / fft_size * np.arange(fft_size))
    elements = compute_fft(symbols)
    # A distance of 2 also covers a sequence on alternate subcarriers.
    products = np.roll(elements, 2, axis=2) * elements.conj()
    magnitudes = np.abs(products)
    products /= np.maximum(magnitudes, magnitudes.mean(axis=2, keepdims=True)) + _EPSILON
    profiles = compute_fft_power(products)
    profiles /= profiles.mean(axis=2, keepdims=True) + _EPSILON
    delays = slice(config.min_chirp_delay_samples, 1 - config.min_chirp_delay_samples)
    slot_means = profiles.reshape(len(subbands), slot_count, symbols_per_slot, -1).mean(axis=1)
    single, means = (_normalize_peaks(each)[..., delays].max(axis=(1, 2)) for each in (profiles, slot_means))
    means = np.maximum(means, 1)
    folded = slot_count * (means - 1 - np.log(means))  # the Chernoff bound of a gamma distribution
    return np.maximum(single, folded)
