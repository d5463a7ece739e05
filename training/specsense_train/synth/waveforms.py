"""Modulators and burst timings for non-cellular emitters. Each waveform has unit mean power."""

from collections.abc import Callable

import numpy as np
import scipy.fft
import scipy.ndimage
from gnuradio.specsense.phy.baseband import Samples, compute_phasors, draw_qam_symbols
from numpy.random import Generator
from numpy.typing import NDArray

from .emission import Emission

Bursts = list[tuple[float, float]]  # start and stop times in ms


def round_up_to_fft_size(min_size: float) -> int:
    """Return the next integer with no prime factor above 5, for which the FFT is fast."""
    return int(scipy.fft.next_fast_len(int(np.ceil(min_size)), real=True))


def hold_symbols(symbols: NDArray, symbols_per_sample: float, sample_count: int) -> NDArray:
    """Upsample `symbols` with a zero-order hold, repeating them if necessary."""
    return symbols[(np.arange(sample_count) * symbols_per_sample).astype(int) % len(symbols)]


def modulate_frequency(cycles_per_sample: NDArray) -> Samples:
    return compute_phasors(np.cumsum(cycles_per_sample, dtype=np.float64))


def generate_fsk(
    rng: Generator,
    sample_count: int,
    symbols_per_sample: float,
    modulation_index: float,
    bt: float | None = 0.5,
) -> Samples:
    """Generate binary FSK. `bt` is the Gaussian filter's bandwidth-time product, or None for no filter."""
    symbols = rng.integers(0, 2, int(sample_count * symbols_per_sample) + 1) * 2.0 - 1
    levels = hold_symbols(symbols, symbols_per_sample, sample_count)
    if bt:
        sigma = np.sqrt(np.log(2)) / (2 * np.pi * bt * symbols_per_sample)
        levels = scipy.ndimage.gaussian_filter1d(levels, sigma)
    return modulate_frequency(levels * (modulation_index * symbols_per_sample / 2))


def generate_ofdm(
    rng: Generator,
    sample_count: int,
    fft_size: int,
    subcarrier_count: int,
    prefix_length: int,
    pilot_step: int = 0,
    preamble_symbol_count: int = 0,
) -> Samples:
    """Generate 16-QAM OFDM with a null DC subcarrier. The preamble depends only on `subcarrier_count`."""
    symbol_count = sample_count // (fft_size + prefix_length) + 1
    elements = draw_qam_symbols(rng, (symbol_count, subcarrier_count), 4)
    if pilot_step:
        elements[:, ::pilot_step] = 4 / 3 * np.sign(elements[0, ::pilot_step].real)
    preamble = draw_qam_symbols(np.random.default_rng(subcarrier_count), (1, subcarrier_count))
    elements[:preamble_symbol_count] = preamble
    spectra = np.zeros((symbol_count, fft_size), np.complex64)
    negative_count = subcarrier_count // 2
    spectra[:, -negative_count:] = elements[:, :negative_count]
    spectra[:, 1 : subcarrier_count - negative_count + 1] = elements[:, negative_count:]
    symbols = scipy.fft.ifft(spectra, norm="forward", overwrite_x=True) / np.float32(
        np.sqrt(subcarrier_count)
    )
    return np.concatenate([symbols[:, fft_size - prefix_length :], symbols], axis=1).ravel()[:sample_count]


def draw_periodic_bursts(rng: Generator, duration_ms: float, burst_ms: float, period_ms: float) -> Bursts:
    starts_ms = np.arange(-rng.uniform(0, period_ms), duration_ms, period_ms)
    return [(start_ms, start_ms + burst_ms) for start_ms in starts_ms]


def draw_poisson_bursts(
    rng: Generator, duration_ms: float, draw_burst_ms: Callable[[], float], mean_gap_ms: float
) -> Bursts:
    """Draw at least one burst, with exponentially distributed gaps."""
    bursts: Bursts = []
    start_ms = rng.uniform(-0.1, min(mean_gap_ms, 0.9 * duration_ms))
    while start_ms < duration_ms:
        bursts.append((start_ms, start_ms + draw_burst_ms()))
        start_ms = bursts[-1][1] + 0.016 + rng.exponential(mean_gap_ms)
    return bursts


def build_unknown_emission(
    duration_ms: int,
    rate_khz: int,
    bandwidth_khz: float,
    generate_waveform: Callable[[int], NDArray],
    bursts: Bursts | None = None,
) -> Emission:
    """Fill each burst with `generate_waveform(sample_count)`. If `bursts` is None, transmit continuously."""
    samples = np.zeros(duration_ms * rate_khz, np.complex64)
    if bursts is not None:
        bursts = [
            (max(start_ms, 0.0), min(stop_ms, duration_ms))
            for start_ms, stop_ms in bursts
            if stop_ms > 0 and start_ms < duration_ms
        ]
    for start_ms, stop_ms in [(0, duration_ms)] if bursts is None else bursts:
        segment = samples[round(start_ms * rate_khz) : round(stop_ms * rate_khz)]
        if len(segment):
            segment[:] = generate_waveform(len(segment))
    samples *= np.sqrt(bandwidth_khz)
    span_khz = (-bandwidth_khz / 2, bandwidth_khz / 2) if bursts != [] else None
    return Emission(samples, rate_khz, "Unknown", span_khz, bursts_ms=bursts)
