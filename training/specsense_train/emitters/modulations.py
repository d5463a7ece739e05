"""Burst waveform generators. Each waveform has unit power and a new random payload."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.ndimage
from gnuradio.specsense.phy.baseband import Samples
from numpy.random import Generator

from ..synth.emission import FrequencyResponse
from ..synth.waveforms import generate_fsk, hold_symbols, modulate_frequency, round_up_to_fft_size

_DEVIATION_TOLERANCE = 0.1  # max relative error of a transmitter's FSK deviation
_LORA_PREAMBLE_SYMBOLS = 12


@dataclass(frozen=True)
class Modulation:
    generate_waveform: Callable[[int], Samples]  # takes the sample count
    rate_khz: int
    width_khz: float
    transmit_filter: FrequencyResponse | None = None


def _select_rate_khz(width_khz: float) -> int:
    return 4 * round_up_to_fft_size(0.75 * width_khz)


def create_fsk(rng: Generator, kbaud: float, deviation_khz: float, bt: float | None = 0.5) -> Modulation:
    """Return GFSK with bandwidth-time product `bt`, or unfiltered FSK if `bt` is None."""
    deviation_khz *= 1 + rng.uniform(-1, 1) * _DEVIATION_TOLERANCE
    width_khz = kbaud + 2 * deviation_khz
    rate_khz = _select_rate_khz(width_khz)

    def generate_waveform(sample_count: int) -> Samples:
        return generate_fsk(rng, sample_count, kbaud / rate_khz, 2 * deviation_khz / kbaud, bt)

    return Modulation(generate_waveform, rate_khz, width_khz)


def create_dsss(rng: Generator, chip_count: int) -> Modulation:
    """Return GFSK at 1 Mchip/s. Each byte selects one of two codes, its cyclic shift and its sign."""
    codes, rate_khz = rng.choice([-1.0, 1.0], (2, chip_count)), 4000
    deviation_khz = rng.uniform(230, 320)

    def generate_waveform(sample_count: int) -> Samples:
        byte_count = sample_count // (4 * chip_count) + 1
        code, shift, sign = rng.integers(0, [2, chip_count, 2], (byte_count, 3)).T[..., None]
        chips = codes[code, (np.arange(chip_count) + shift) % chip_count] * (2 * sign - 1)
        smoothed = scipy.ndimage.gaussian_filter1d(
            hold_symbols(chips.ravel(), 1000 / rate_khz, sample_count), 1.06
        )
        return modulate_frequency(smoothed * deviation_khz / rate_khz)

    return Modulation(generate_waveform, rate_khz, 1000)


def create_lora(rng: Generator, width_khz: float, spreading_factor: int) -> Modulation:
    """Return LoRa: a preamble of unmodulated chirps, then cyclically shifted chirps."""
    rate_khz, direction = _select_rate_khz(width_khz), rng.choice([-1, 1])

    def generate_waveform(sample_count: int) -> Samples:
        symbol_times = np.arange(sample_count) * width_khz / rate_khz / 2**spreading_factor
        shifts = rng.random(int(symbol_times[-1]) + 1)
        shifts[:_LORA_PREAMBLE_SYMBOLS] = 0
        normalized_frequency = (symbol_times + shifts[symbol_times.astype(int)]) % 1 - 0.5
        return modulate_frequency(direction * normalized_frequency * width_khz / rate_khz)

    return Modulation(generate_waveform, rate_khz, width_khz)
