"""Primary synchronization signal (PSS) detection.

`search_pss_over_time` tests every sample at a few CFOs. `search_pss_over_frequency` tests every subcarrier at
a known symbol timing.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from ..phy.fft import compute_fft, compute_fft_power
from .arrays import (
    EPSILON,
    ComplexArray,
    compute_phasors,
    compute_power,
    find_row_maxima,
    find_top_indices,
    get_sliding_windows,
)
from .coarse_timing import OfdmSymbols
from .config import PssConfig
from .sync_signals import SECTOR_COUNT, SyncSignal

_CHUNK_VALUE_COUNT = 1 << 15  # fits in the L2 cache
_NR_SECTOR_SHIFT = 43  # cyclic shift between the NR sequences; TS 38.211 clause 7.4.2.2.1


@dataclass(frozen=True)
class PssPeak:
    detection_statistic: float  # -ln of the expected number of noise peaks this high in the same search
    sector: int
    start_ms: float  # of the symbol, after its cyclic prefix
    center_khz: float

    def add_offset(self, offset_ms: float, offset_khz: float) -> "PssPeak":
        start_ms, center_khz = self.start_ms + offset_ms, self.center_khz + offset_khz
        return PssPeak(self.detection_statistic, self.sector, start_ms, center_khz)


def select_candidates(signal: SyncSignal, peaks: list[PssPeak], config: PssConfig) -> list[PssPeak]:
    """Return the `peaks`, sorted by descending statistic, that qualify for SSS detection.

    The LTE PSS has ambiguity peaks within one symbol and a few subcarriers of the true peak. Noise can raise
    any of them above it, so all peaks within one symbol of the strongest are kept.
    """
    detected = [peak for peak in peaks if peak.detection_statistic > config.min_detection_statistic]
    if not detected or not signal.is_lte:
        return detected
    symbol_ms, strongest_ms = 1 / signal.spacing_khz, detected[0].start_ms
    return detected + [
        peak for peak in peaks[len(detected) :] if abs(peak.start_ms - strongest_ms) < symbol_ms
    ]


def _compute_detection_statistic(metric: float, term_count: int, hypothesis_count: int) -> float:
    """Use the tail of the gamma distribution: in noise, `metric` sums `term_count` unit exponentials."""
    if metric <= term_count:
        return -math.inf
    return metric - (term_count - 1) * math.log(metric) + math.lgamma(term_count) - math.log(hypothesis_count)


def _split_into_chunks(item_count: int, item_size: int) -> list[slice]:
    """Return slices of `item_count` items, each with about `_CHUNK_VALUE_COUNT` values."""
    step = max(_CHUNK_VALUE_COUNT // item_size, 1)
    return [slice(start, start + step) for start in range(0, item_count, step)]


def _normalize_power(samples: ComplexArray, window_length: int) -> ComplexArray:
    """Scale to a moving-average power of 1, so that strong bursts do not produce correlation peaks."""
    local_power = scipy.ndimage.uniform_filter1d(compute_power(samples), window_length, mode="wrap")
    local_power += 1e-6 * local_power.max() + EPSILON
    return samples * (1 / np.sqrt(np.abs(local_power)))


@cache
def _get_matched_filters(signal: SyncSignal, block_size: int) -> ComplexArray:
    """Return frequency responses, [sector, cyclic shift, bin], with unit output power for unit noise."""
    symbols = signal.modulate_symbols(signal.pss, signal.fft_size)
    symbols /= block_size * np.linalg.norm(symbols[0])
    spectra = compute_fft(np.pad(symbols, ((0, 0), (0, block_size - signal.fft_size)))).conj()
    return get_sliding_windows(np.tile(spectra, 2), block_size)


def _compute_inband_metrics(
    signal: SyncSignal, symbols: ComplexArray, sectors: NDArray, cfo_steps: NDArray
) -> NDArray:
    """Return a normalized PSS correlation metric per peak of `symbols`, [peak, repetition, sample].

    In noise, each repetition adds a unit exponential. Normalization uses only the PSS subcarriers, so traffic
    that is confined to them does not raise the metric.
    """
    corrections = compute_phasors(np.outer(cfo_steps, np.arange(signal.fft_size) / (-2 * signal.fft_size)))
    spectra = compute_fft(symbols * corrections[:, None])
    responses = spectra[..., signal.subcarriers] * signal.pss[sectors, None].conj()
    subcarrier_count = len(signal.subcarriers)
    energies = compute_power(responses).sum(axis=2)
    coherence = compute_power(responses.sum(axis=2)) / (subcarrier_count * energies + EPSILON)
    return (1 - subcarrier_count) * np.log(np.maximum(1 - coherence, 1e-6)).sum(axis=1)


def _correlate_blocks(
    filters: ComplexArray, spectra: ComplexArray, symbol_length: int
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Apply `filters` to `spectra`, [repetition, block, bin], by overlap-save, and sum over repetitions.

    Return the peak power and its sample offset in each symbol-length interval, as [filter, block, interval].
    """
    repetition_count, block_count, block_size = spectra.shape
    interval_count = block_size // symbol_length
    maxima = np.empty((len(filters), block_count, interval_count - 1), np.float32)
    offsets = np.empty(maxima.shape, np.intp)
    for chunk in _split_into_chunks(len(filters), spectra.size):
        power = compute_fft_power(filters[chunk] * spectra, inverse=True)
        power = power.sum(axis=1) if repetition_count > 1 else power[:, 0]
        chunk_maxima, chunk_offsets = find_row_maxima(power.reshape(*power.shape[:2], -1, symbol_length))
        # The last interval contains the circular wraparound.
        maxima[chunk], offsets[chunk] = chunk_maxima[..., :-1], chunk_offsets[..., :-1]
    return maxima, offsets


def search_pss_over_time(
    signal: SyncSignal,
    samples: ComplexArray,
    cfo_steps: NDArray[np.int_],
    peak_count: int,
    config: PssConfig,
    drift: float = 0,
) -> list[PssPeak]:
    """Return the `peak_count` strongest matched filter peaks, combining PSS repetitions noncoherently.

    `samples` are at `signal.rate_khz`. `cfo_steps` are the CFO hypotheses in half subcarriers. `drift` is the
    relative error of the sample clock, positive when it is fast.
    """
    period, symbol_length = signal.period_ms * signal.rate_khz, signal.fft_size
    repetition_count = max(len(samples) // period, 1)
    lag_count = min(period + symbol_length, len(samples) - symbol_length)
    if lag_count <= 0:
        return []
    # An even count makes half a subcarrier an integer number of bins.
    symbols_per_block = min(config.symbols_per_block, 2 * math.ceil((lag_count / symbol_length + 1) / 2))
    block_size = symbols_per_block * symbol_length
    period_starts = np.arange(repetition_count)[:, None] * period * (1 + drift)
    block_starts = np.rint(period_starts + np.arange(0, lag_count, block_size - symbol_length)).astype(int)
    padded = np.zeros(max(block_starts[-1, -1] + block_size, len(samples)), np.complex64)
    padded[: len(samples)] = _normalize_power(samples, symbol_length)
    spectra = compute_fft(get_sliding_windows(padded, block_size)[block_starts])

    filters = _get_matched_filters(signal, block_size)[:, -cfo_steps * symbols_per_block // 2 % block_size]
    maxima, offsets = _correlate_blocks(filters.reshape(-1, 1, 1, block_size), spectra, symbol_length)

    filter_indices, blocks, intervals = top_indices = find_top_indices(maxima, peak_count)
    sectors, peak_steps = filter_indices // len(cfo_steps), cfo_steps[filter_indices % len(cfo_steps)]
    starts = block_starts[:, blocks].T + (intervals * symbol_length + offsets[top_indices])[:, None]
    symbols = get_sliding_windows(padded, symbol_length)[starts]
    metrics = _compute_inband_metrics(signal, symbols, sectors, peak_steps)
    return [
        PssPeak(
            _compute_detection_statistic(
                float(metrics[index]), repetition_count, maxima.size * symbol_length
            ),
            int(sectors[index]),
            starts[index, 0] / signal.rate_khz,
            peak_steps[index] * signal.spacing_khz / 2,
        )
        for index in np.argsort(-metrics, kind="stable")
    ]


def _select_subsequences(
    signal: SyncSignal, is_exhaustive: bool, config: PssConfig
) -> tuple[ComplexArray, NDArray[np.int_]]:
    """Return PSS subsequences, and the (sector, center offset in subcarriers) pairs that each one matches.

    A narrower subsequence tolerates a larger timing error. The three NR sequences are cyclic shifts of one
    m-sequence, so a fast search correlates with a single subsequence that all of them contain.
    """
    if signal.is_lte or is_exhaustive:
        mask = np.abs(signal.subcarriers) <= config.subsequence_radius_subcarriers
        return signal.pss * mask, np.array([[(sector, 0)] for sector in range(SECTOR_COUNT)])
    mask = np.abs(signal.subcarriers + 1) <= config.shared_subsequence_radius_subcarriers
    return signal.pss[1:2] * mask, np.array([[(0, -_NR_SECTOR_SHIFT), (1, 0), (2, _NR_SECTOR_SHIFT)]])


def _correlate_subsequences(
    signal: SyncSignal, symbols: OfdmSymbols, subsequences: ComplexArray, subcarriers: NDArray[np.int_]
) -> tuple[NDArray[np.float32], NDArray[np.int_]]:
    """Return the peak normalized correlation over `subcarriers` and its subcarrier, [subsequence, symbol]."""
    fft_size = len(symbols.cfo_correction)
    bins = subcarriers % fft_size
    filters = signal.modulate_symbols(subsequences, fft_size).conj()[:, None] * symbols.cfo_correction
    maxima = np.empty((len(subsequences), len(symbols.starts)), np.float32)
    indices = np.empty(maxima.shape, np.intp)
    for chunk in _split_into_chunks(len(symbols.starts), filters.size):
        samples = symbols.windows[symbols.starts[chunk]]
        power = compute_fft_power(filters * samples).take(bins, axis=2)
        maxima[:, chunk], indices[:, chunk] = find_row_maxima(power)
        components = samples.view(np.float32)
        maxima[:, chunk] /= np.einsum("sn,sn->s", components, components) + EPSILON
    return maxima, subcarriers[indices]


def search_pss_over_frequency(
    signal: SyncSignal,
    symbols: OfdmSymbols,
    center_subcarriers: NDArray[np.int_],
    is_exhaustive: bool,
    config: PssConfig,
) -> list[PssPeak]:
    """Return the strongest peaks in `symbols`. `center_subcarriers` are the integer CFO hypotheses."""
    fft_size = len(symbols.cfo_correction)
    subsequences, hypotheses = _select_subsequences(signal, is_exhaustive, config)
    subcarriers = np.unique([center_subcarriers - offset for _, offset in hypotheses[0]])
    maxima, peak_subcarriers = _correlate_subsequences(signal, symbols, subsequences, subcarriers)

    # Correlate the best hypotheses with the complete sequence at each delay.
    sectors_per_subsequence = hypotheses.shape[1]
    top_indices = find_top_indices(maxima, config.refinement_count // sectors_per_subsequence)
    subsequence_indices, symbol_indices = top_indices
    unique_symbols, rows = np.unique(symbol_indices, return_inverse=True)
    sectors, offsets = hypotheses[subsequence_indices].reshape(-1, 2).T
    centers = np.repeat(peak_subcarriers[top_indices], sectors_per_subsequence) + offsets
    symbol_indices, rows = np.repeat([symbol_indices, rows], sectors_per_subsequence, axis=1)
    spectra = compute_fft(symbols.windows[symbols.starts[unique_symbols]] * symbols.cfo_correction)
    values = spectra[rows[:, None], (centers[:, None] + signal.subcarriers) % fft_size]
    delays = np.arange(-config.max_delay_samples, config.max_delay_samples + 1)
    taps = signal.modulate_symbols(values * signal.pss[sectors].conj(), signal.fft_size)[:, delays]
    energies = compute_power(values).sum(axis=1, keepdims=True)
    metrics, delay_indices = find_row_maxima(compute_power(taps) / (energies + EPSILON))

    starts_ms = symbols.starts / (fft_size * signal.spacing_khz)
    hypothesis_count = SECTOR_COUNT * len(starts_ms) * len(center_subcarriers)
    return [
        PssPeak(
            _compute_detection_statistic(float(metrics[index]), 1, hypothesis_count),
            int(sectors[index]),
            starts_ms[symbol_indices[index]] + delays[delay_indices[index]] / signal.rate_khz,
            centers[index] * signal.spacing_khz,
        )
        for index in find_top_indices(metrics, config.refined_peak_count)[0]
    ]
