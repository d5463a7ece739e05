"""Scenes with an exactly known signal, or with none, for measuring the energy detector."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from gnuradio.specsense.geometry import FRAME_S
from gnuradio.specsense.intervals import Interval
from numpy.random import Generator
from numpy.typing import NDArray

from .distributions import Samples, draw_bernoulli, draw_choice, draw_complex_gaussian, draw_log_uniform
from .field import draw_capture_format
from .receiver import create_ideal_receiver, digitize_samples, draw_receiver
from .scene import Scene, SpectrumBuffer

MODULATIONS = ("flat", "raised_cosine", "gmsk", "ofdm")
_RATES_KHZ = (1024, 2400, 5000, 10_000, 15_360, 20_000, 30_720)
_MIN_BANDWIDTH_KHZ = 10
_MIN_BURST_MS, _MAX_BURST_MS, _MIN_BURST_SYMBOLS = 0.3, 15, 30


@dataclass(frozen=True)
class SignalScene:
    samples: Samples
    sample_rate: float
    span_hz: Interval  # holds 99% of the signal's power
    power_dbfs: float  # while it is on
    is_continuous: bool


def generate_noise_scene(rng: Generator) -> Scene:
    """Noise through a random receiver with its filters, AGC and ADC, but without spurs."""
    rate_khz, duration_ms = draw_capture_format(rng)
    buffer = SpectrumBuffer(rate_khz, duration_ms, draw_receiver(rng, rate_khz))
    buffer.add_noise(rng)
    samples = digitize_samples(rng, buffer.to_samples(), duration_ms, float(buffer.noise_psd.sum()))
    return Scene(samples, rate_khz * 1e3, [])


def _modulate_baseband(
    rng: Generator, modulation: str, bins_khz: NDArray, rate_khz: int, width_khz: float
) -> NDArray:
    count, offsets = len(bins_khz), np.abs(bins_khz) / (width_khz / 2)
    if modulation == "gmsk":
        symbol_khz = 0.9 * width_khz
        bits = rng.choice([-1, 1], int(count * symbol_khz / rate_khz) + 1)[
            (np.arange(count) * symbol_khz / rate_khz).astype(int)
        ]
        frequency = scipy.fft.ifft(scipy.fft.fft(bits) * np.exp(-0.35 * (offsets / 0.9) ** 2)).real
        return np.exp(0.5j * np.pi * symbol_khz / rate_khz * np.cumsum(frequency))
    if modulation == "ofdm":
        size = int(64 * rate_khz / width_khz)
        grid = np.zeros((count // size + 1, size), np.complex64)
        grid[:, np.r_[-32:0, 1:33]] = np.exp(0.5j * np.pi * rng.integers(4, size=(len(grid), 64)))
        symbols = scipy.fft.ifft(grid)
        samples = np.c_[symbols[:, -size // 8 :], symbols].ravel()[:count]
        return scipy.fft.ifft(scipy.fft.fft(samples) * (offsets < 1.1))
    mask = offsets < 1 if modulation == "flat" else np.cos(np.pi / 2 * np.clip((offsets - 0.55) / 0.45, 0, 1))
    return scipy.fft.ifft(draw_complex_gaussian(rng, count) * mask)


def _draw_gate(rng: Generator, times_ms: NDArray, width_khz: float) -> NDArray[np.bool_]:
    length_ms = draw_log_uniform(rng, max(_MIN_BURST_MS, _MIN_BURST_SYMBOLS / width_khz), _MAX_BURST_MS)
    period_ms = length_ms * rng.uniform(1.5, 8)
    return (times_ms - rng.uniform(0, min(period_ms, 20))) % period_ms < length_ms


def generate_signal_scene(rng: Generator, snr_db: float, burst_probability: float) -> SignalScene:
    """One signal anywhere in the passband of an ideal or a random receiver, from 10 kHz to 40% of it wide.

    `snr_db` is its power while on, over the noise in its occupied bandwidth.
    """
    rate_khz = draw_choice(rng, _RATES_KHZ)
    receiver = draw_receiver(rng, rate_khz) if draw_bernoulli(rng, 0.5) else create_ideal_receiver(rate_khz)
    count = round(rate_khz * 1e3 * FRAME_S)
    bins_khz, times_ms = scipy.fft.fftfreq(count, 1 / rate_khz), np.arange(count) / rate_khz
    grid_khz = np.arange(rate_khz) - rate_khz // 2
    gains, noise_psd = receiver.passband(grid_khz), receiver.compute_noise_psd(grid_khz, rate_khz)
    low_khz, high_khz = 0.95 * grid_khz[gains > 0.5][[0, -1]]
    width_khz = draw_log_uniform(rng, _MIN_BANDWIDTH_KHZ, 0.4 * (high_khz - low_khz))
    center_khz = rng.uniform(low_khz + width_khz / 2, high_khz - width_khz / 2)

    is_continuous = not draw_bernoulli(rng, burst_probability)
    gate = np.ones(count, bool) if is_continuous else _draw_gate(rng, times_ms, width_khz)
    baseband = _modulate_baseband(rng, draw_choice(rng, MODULATIONS), bins_khz, rate_khz, width_khz) * gate
    spectrum = scipy.fft.fft((baseband * np.exp(2j * np.pi * center_khz * times_ms)).astype(np.complex64))
    spectrum *= np.sqrt(np.interp(bins_khz, grid_khz, gains))
    cumulative = np.cumsum(scipy.fft.fftshift(np.abs(spectrum) ** 2), dtype=float)
    edges_khz = scipy.fft.fftshift(bins_khz)[
        np.searchsorted(cumulative, cumulative[-1] * np.array([0.005, 0.995]))
    ]

    is_inside = np.abs(grid_khz - edges_khz.mean()) <= np.ptp(edges_khz) / 2 + 0.5
    power = 10 ** (snr_db / 10) * noise_psd[is_inside].mean() * np.ptp(edges_khz)
    signal = scipy.fft.ifft(spectrum)
    signal *= np.sqrt(power / np.mean(np.abs(signal[gate]) ** 2))
    noise = draw_complex_gaussian(rng, count) * np.sqrt(
        np.interp(bins_khz, grid_khz, noise_psd) * rate_khz
    ).astype(np.float32)
    samples = signal + scipy.fft.ifft(noise, norm="ortho")
    scale = 0.05 / float(samples.std())
    span_hz = float(edges_khz[0] * 1e3), float(edges_khz[1] * 1e3)
    return SignalScene(
        samples * np.float32(scale),
        rate_khz * 1e3,
        span_hz,
        float(10 * np.log10(power * scale**2)),
        is_continuous,
    )
