"""Receiver impairments: filter responses, internal noise, spurs, compression, IQ imbalance and the ADC."""

from dataclasses import dataclass

import numpy as np
from gnuradio.specsense.phy.baseband import Samples, compute_phasors, db_to_amplitude
from numpy.random import Generator
from numpy.typing import NDArray

from .distributions import (
    draw_bernoulli,
    draw_choice,
    draw_complex_gaussian,
    draw_integer,
    draw_log_uniform,
    draw_weighted_choice,
)
from .emission import FrequencyResponse

MAX_SPUR_DB = 35  # relative to the noise in 15 kHz
_DISABLED_CUTOFF = 9.0  # in Nyquist frequencies; far enough out that the filter has no effect


@dataclass(frozen=True)
class Receiver:
    """Both responses give power as a function of the offset in kHz. Antenna noise has a PSD of 1."""

    passband: FrequencyResponse
    internal_noise_psd: FrequencyResponse  # added after the filters
    stopband_edge: float = 0.6  # in sample rates from the center; signals beyond it are omitted

    def compute_noise_psd(self, frequencies_khz: NDArray, rate_khz: int) -> NDArray:
        """Return the sum of filtered antenna noise, its alias, and internal noise."""
        aliased_psd = self.passband(rate_khz - np.abs(frequencies_khz))
        return self.passband(frequencies_khz) + aliased_psd + self.internal_noise_psd(frequencies_khz)


def create_ideal_receiver(rate_khz: int) -> Receiver:
    return Receiver(lambda offsets_khz: 1.0 * (np.abs(offsets_khz) <= rate_khz / 2 - 0.25), np.zeros_like)


def draw_receiver(rng: Generator, rate_khz: int, is_low_cost: bool = False) -> Receiver:
    """A low-cost receiver has no digital filter, so adjacent signals alias into the capture bandwidth."""
    passband = _draw_passband(rng, rate_khz / 2, is_low_cost)
    internal_noise_psd = _draw_internal_noise(rng, rate_khz / 2)
    return Receiver(passband, internal_noise_psd, 1.0 if is_low_cost else Receiver.stopband_edge)


def _draw_passband(rng: Generator, nyquist_khz: float, is_low_cost: bool) -> FrequencyResponse:
    """Draw a digital and an analog Butterworth response, with tilt and ripple."""
    # Cutoffs are -3 dB frequencies, as fractions of `nyquist_khz`.
    digital_cutoff = draw_weighted_choice(rng, {rng.uniform(0.88, 1.02): 3, rng.uniform(0.5, 0.9): 1})
    digital_order = draw_log_uniform(rng, 12, 150)
    analog_cutoff, analog_order = _DISABLED_CUTOFF, 3
    if draw_bernoulli(rng, 0.4):
        analog_cutoff, analog_order = rng.uniform(0.3, 1.1), draw_integer(rng, 1, 5)
    if is_low_cost:
        digital_cutoff = _DISABLED_CUTOFF
        analog_cutoff, analog_order = rng.uniform(0.65, 1.1), draw_integer(rng, 3, 7)
    tilt_db = rng.normal(0, 1)
    ripples = [(rng.uniform(0, 0.5), draw_log_uniform(rng, 0.4, 5), rng.random()) for _ in range(3)]

    def compute_power_gain(frequencies_khz: NDArray) -> NDArray:
        x = (frequencies_khz / nyquist_khz).astype(np.float32)
        ripple_db = sum(db * np.sin(2 * np.pi * (cycles * x + phase)) for db, cycles, phase in ripples)
        digital_term = np.exp(np.minimum(2 * digital_order * np.log(np.abs(x) / digital_cutoff + 1e-9), 30))
        analog_term = (x / analog_cutoff) ** (2 * analog_order)
        return 10 ** ((tilt_db * x + ripple_db) / 10) / (1 + digital_term) / (1 + analog_term)

    return compute_power_gain


def _draw_internal_noise(rng: Generator, nyquist_khz: float) -> FrequencyResponse:
    """Draw a PSD of white ADC noise, noise that rises at the band edges, Lorentzian peaks and 1/f noise."""
    adc_psd = 10 ** (rng.uniform(-35, -6) / 10)
    edge_psd = draw_log_uniform(rng, 0.3, 10) if draw_bernoulli(rng, 0.12) else 0
    flicker_psd = draw_log_uniform(rng, 0.5, 100) if draw_bernoulli(rng, 0.35) else 0
    flicker_corner_khz, flicker_exponent = draw_log_uniform(rng, 5, 120), rng.uniform(1, 2.5)
    peaks = [
        (draw_log_uniform(rng, 0.1, 1), rng.uniform(-1, 1), draw_log_uniform(rng, 0.03, 0.4))
        for _ in range(draw_weighted_choice(rng, {0: 6, 1: 1, 3: 1}))
    ]

    def compute_psd(frequencies_khz: NDArray) -> NDArray:
        x = (frequencies_khz / nyquist_khz).astype(np.float32)
        peak_psd = sum(height / (1 + ((x - center) / width) ** 2) for height, center, width in peaks)
        flicker_rolloff = 1 + np.abs(frequencies_khz / flicker_corner_khz) ** flicker_exponent
        return adc_psd + edge_psd * x**4 + peak_psd + flicker_psd / flicker_rolloff

    return compute_psd


def add_spurs(rng: Generator, spectrum: Samples, is_low_cost: bool = False) -> None:
    """Add a DC offset and spurious tones to `spectrum`, which is [rate_khz, duration_ms].

    Levels are in dB relative to the noise in 15 kHz.
    """
    rate_khz, duration_ms = spectrum.shape
    tones = [(0.0, rng.uniform(5, 60))] if draw_bernoulli(rng, 0.7) else []
    max_offset_khz = min(rate_khz / 2, 2000) if draw_bernoulli(rng, 0.3) else rate_khz / 2
    tones += [
        (rng.uniform(-1, 1) * max_offset_khz, rng.uniform(0, MAX_SPUR_DB))
        for _ in range(draw_choice(rng, (0, 0, 1, 2, 4, 10)))
    ]
    if draw_bernoulli(rng, 0.08):  # clock harmonics
        step_khz, max_level_db = draw_log_uniform(rng, 250, 5000), rng.uniform(3, 25)
        harmonics_khz = np.arange(rng.uniform(0, step_khz) - rate_khz / 2, rate_khz / 2, step_khz)
        tones += [(offset_khz, max_level_db - rng.uniform(0, 10)) for offset_khz in harmonics_khz]
    if is_low_cost and draw_bernoulli(rng, 0.6):  # dense spurs from a switching power supply or USB
        step_khz, max_level_db = draw_log_uniform(rng, 150, 1500), rng.uniform(8, 35)
        spurs_khz = np.arange(rng.uniform(0, step_khz) - rate_khz / 2, rate_khz / 2, step_khz)
        spurs_khz += rng.normal(0, draw_choice(rng, (0, step_khz)), len(spurs_khz))
        tones += [(offset_khz, max_level_db - rng.uniform(0, 25)) for offset_khz in spurs_khz]
    bins = spectrum.reshape(-1)
    for offset_khz, level_db in tones:
        center_bin = round((offset_khz + rate_khz // 2) * duration_ms)
        amplitude = np.sqrt(15) * db_to_amplitude(level_db)
        bins[center_bin % len(bins)] += amplitude * np.exp(2j * np.pi * rng.random())
        if draw_bernoulli(rng, 0.4):  # phase noise
            offsets = np.arange(-100 * duration_ms, 100 * duration_ms + 1)
            sidebands = 1 / (1 + (offsets / (duration_ms * draw_log_uniform(rng, 0.2, 8))) ** 2)
            sidebands *= amplitude * db_to_amplitude(rng.uniform(-25, 0)) / np.linalg.norm(sidebands)
            bins[(center_bin + offsets) % len(bins)] += sidebands * draw_complex_gaussian(rng, len(offsets))


def add_digital_noise(rng: Generator, spectrum: Samples) -> None:
    """Add bus noise with a period that divides 1 ms. Like the LTE CRS, it correlates at a lag of 10 ms."""
    step_khz = draw_choice(rng, (1, 1, 8, 25, 50))
    lines = spectrum[::step_khz, 0]
    x = np.linspace(-1, 1, len(lines))
    psd = 1 / (1 + ((x - rng.uniform(-1, 1)) / draw_log_uniform(rng, 0.1, 2)) ** 2)
    lines += draw_complex_gaussian(rng, len(lines)) * np.sqrt(psd * step_khz * draw_log_uniform(rng, 0.05, 1))


def _upsample_envelope(envelope: NDArray, sample_count: int) -> NDArray[np.float32]:
    return np.repeat(envelope.astype(np.float32), -(-sample_count // len(envelope)))[:sample_count]


def draw_blocker_envelope(rng: Generator, duration_ms: int, sample_count: int) -> NDArray[np.float32]:
    """Return the amplitude, relative to the noise, of leakage from a strong out-of-band cell.

    The leakage raises the entire noise floor with the cell's symbol timing, but has no OFDM structure.
    """
    slot_count = duration_ms * draw_choice(rng, (1, 1, 2))
    load = rng.random((slot_count, 1)) ** draw_log_uniform(rng, 0.5, 6)
    power = load * np.ones(14)
    power[:, : draw_integer(rng, 1, 3)] = np.sqrt(load)  # control region
    if slot_count == duration_ms and draw_bernoulli(rng, 0.8):  # LTE CRS symbols
        power[:, [0, 4, 7, 11]] += rng.uniform(0.1, 0.6)
    if draw_bernoulli(rng, 0.3):  # TDD uplink slots
        power[np.arange(slot_count) % 5 >= draw_integer(rng, 2, 4)] = 0
    power **= draw_choice(rng, (1, 2))
    power = np.roll(power / max(power.mean(), 1e-3), draw_integer(rng, 0, power.size)).ravel()
    return _upsample_envelope(np.sqrt(power * draw_log_uniform(rng, 0.03, 1)), sample_count)


def _draw_agc_gains(rng: Generator, duration_ms: int, sample_count: int) -> NDArray[np.float32]:
    """Return a piecewise constant amplitude gain within +-10 dB."""
    interval_count = 16 * duration_ms
    has_step = rng.random(interval_count) < draw_log_uniform(rng, 0.002, 0.05)
    steps_db = has_step * rng.normal(0, rng.uniform(0.5, 4), interval_count)
    return _upsample_envelope(10 ** (np.clip(np.cumsum(steps_db), -10, 10) / 20), sample_count)


def apply_compression(rng: Generator, samples: Samples) -> Samples:
    """Model amplifier saturation, whose intermodulation products follow the strongest signal's envelope."""
    power = samples.real**2 + samples.imag**2
    return samples / np.sqrt(1 + power * np.float32(draw_log_uniform(rng, 0.002, 0.04) / power.mean()))


def digitize_samples(rng: Generator, samples: Samples, duration_ms: int, noise_power: float) -> Samples:
    """Apply IQ imbalance, AGC steps and an 8- or 12-bit ADC in place. Full scale is 1."""
    if draw_bernoulli(rng, 0.5):
        image_gain = db_to_amplitude(rng.uniform(-55, -25)) * compute_phasors(rng.random(1))[0]
        samples += np.conj(samples) * np.complex64(image_gain)
    if draw_bernoulli(rng, 0.09):
        samples *= _draw_agc_gains(rng, duration_ms, len(samples))

    components = samples.view(np.float32)
    rms = float(np.sqrt(np.mean(components[::7] ** 2)))
    headroom_db = rng.uniform(0, 8) if draw_bernoulli(rng, 0.08) else rng.uniform(12, 30)
    full_scale = draw_choice(rng, (128, 2048))
    # Below this gain, quantization noise would reduce the SNR of weak signals.
    min_gain = min(0.7 / np.sqrt(noise_power / 2), full_scale / (3 * rms))
    components *= max(full_scale / (rms * db_to_amplitude(headroom_db)), min_gain)
    np.clip(np.rint(components, out=components), -full_scale, full_scale - 1, out=components)
    components /= full_scale
    return samples
