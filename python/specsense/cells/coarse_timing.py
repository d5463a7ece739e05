"""OFDM symbol timing and fractional carrier frequency offset (CFO) from cyclic prefix correlation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import ComplexArray, compute_phasors, compute_power, get_sliding_windows
from .config import CoarseTimingConfig
from .segment import Segment
from .sync_signals import CYCLIC_PREFIX_FRACTION, SyncSignal


@dataclass(frozen=True)
class SymbolTiming:
    starts_ms: NDArray[np.float64]  # of each symbol, after its cyclic prefix
    fractional_cfo_khz: float
    is_reliable: bool


class OfdmSymbols(NamedTuple):
    """Symbols as indices into a strided view, because copying them takes as long as the PSS search."""

    windows: ComplexArray  # [start sample, FFT size]
    starts: NDArray[np.int_]
    cfo_correction: ComplexArray  # phasors that remove the fractional CFO from one symbol


def _sum_lag_products(segment: Segment, lag: int, slot_count: int) -> ComplexArray:
    """Return conj(x[n]) x[n + lag], weighted by row and summed over `slot_count` intervals of 0.5 ms."""
    slot_length = segment.rate_khz // 2
    total = np.zeros(slot_length, np.complex64)
    for slot, weights in enumerate(segment.row_weights.reshape(slot_count + 1, -1)[:-1]):
        start = slot * slot_length
        products = segment.samples[start : start + slot_length].conj()
        products *= segment.samples[start + lag : start + lag + slot_length]
        products.view(np.float32).reshape(len(weights), -1)[:] *= weights[:, None]
        total += products
    return total


def estimate_symbol_timings(
    segment: Segment, spacing_khz: int, config: CoarseTimingConfig
) -> list[SymbolTiming]:
    """Return one timing per cyclic prefix correlation peak above the threshold, strongest first."""
    fft_size, slot_length = segment.rate_khz // spacing_khz, segment.rate_khz // 2
    slot_count, symbols_per_slot = len(segment.samples) // slot_length - 1, 7 * spacing_khz // 15
    products = _sum_lag_products(segment, fft_size, slot_count)

    # A uniform symbol period ignores the long cyclic prefix. The timing error is at most 0.3 microseconds.
    symbol_period, prefix_length = slot_length / symbols_per_slot, round(CYCLIC_PREFIX_FRACTION * fft_size)
    positions = np.arange(symbols_per_slot)[:, None] * symbol_period + np.arange(round(symbol_period))
    folded = products[np.rint(positions).astype(int) % slot_length].sum(axis=0)
    cumulative = np.cumsum(np.r_[0, folded[-prefix_length:], folded[:-1]] - folded.mean())
    correlation = cumulative[prefix_length:] - cumulative[:-prefix_length]
    metric = compute_power(correlation)

    # Narrowband signals raise the median above the level of white noise.
    white_noise_level = slot_count * symbols_per_slot * prefix_length * config.white_noise_power_per_product
    noise_level = max(white_noise_level, float(np.median(metric)))
    timings = []
    for _ in range(config.max_timing_count):
        start = int(metric.argmax())
        if metric[start] > config.detection_threshold_ratio * noise_level:
            starts_ms = np.arange(start, len(segment.samples), symbol_period) / segment.rate_khz
            cfo_khz = float(np.angle(correlation[start])) / (2 * np.pi) * spacing_khz
            is_reliable = metric[start] > config.reliable_threshold_ratio * noise_level
            timings.append(SymbolTiming(starts_ms, cfo_khz, is_reliable))
        metric[np.arange(start - prefix_length, start + prefix_length) % len(metric)] = 0
    return timings


def select_symbols(
    segment: Segment, signal: SyncSignal, timing: SymbolTiming, end_ms: float, config: CoarseTimingConfig
) -> OfdmSymbols:
    """Return the complete symbols of `segment` that start before `end_ms`."""
    fft_size = segment.rate_khz // signal.spacing_khz
    delay_ms = 0 if signal.is_lte else config.ssb_delay_ms
    starts = np.rint((timing.starts_ms[timing.starts_ms < end_ms] + delay_ms) * segment.rate_khz).astype(int)
    starts = starts[starts + fft_size <= len(segment.samples)]
    cfo_correction = compute_phasors(-timing.fractional_cfo_khz / segment.rate_khz * np.arange(fft_size))
    return OfdmSymbols(get_sliding_windows(segment.samples, fft_size), starts, cfo_correction)
