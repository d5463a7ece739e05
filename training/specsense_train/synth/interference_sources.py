"""Non-cellular emitters of the `interference` preset: pulses, video links, jammers and narrow signals."""

import numpy as np
import scipy.fft
import scipy.ndimage
from gnuradio.specsense.phy.baseband import Samples, compute_phasors, db_to_amplitude, draw_qam_symbols
from gnuradio.specsense.phy.ofdm import modulate_ofdm
from gnuradio.specsense.phy.resource_grid import SYMBOLS_PER_SLOT
from numpy.random import Generator

from .distributions import draw_bernoulli, draw_choice, draw_complex_gaussian, draw_integer, draw_log_uniform
from .emission import Emission, design_low_pass
from .waveforms import (
    Bursts,
    build_unknown_emission,
    draw_periodic_bursts,
    generate_fsk,
    modulate_frequency,
    round_up_to_fft_size,
)

VOICE_CHANNEL_KHZ = 15
_SPACING_KHZ = 15


def generate_periodic_pulses(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate noise pulses, often with the period and duration of an SSB burst or of a TDD downlink."""
    period_ms = draw_choice(rng, (5, 10, 20)) if draw_bernoulli(rng, 0.5) else draw_log_uniform(rng, 1, 40)
    pulse_ms = draw_log_uniform(rng, 0.03, min(2, period_ms / 2))
    if draw_bernoulli(rng, 0.2):
        pulse_ms = period_ms * rng.uniform(0.1, 0.8)
    bursts = draw_periodic_bursts(rng, duration_ms, pulse_ms, period_ms)
    rate_khz = round_up_to_fft_size(1.25 * bandwidth_khz)
    # An identical waveform in each pulse correlates at the period, as synchronization signals do.
    is_repeated = draw_bernoulli(rng, 0.25)
    repeated_pulse = draw_complex_gaussian(rng, round(pulse_ms * rate_khz) + 2)

    def generate_pulse(sample_count: int) -> Samples:
        noise = repeated_pulse[:sample_count] if is_repeated else draw_complex_gaussian(rng, sample_count)
        return noise * np.float32(np.sqrt(rate_khz / bandwidth_khz))

    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_pulse, bursts)
    emission.transmit_filter = design_low_pass(
        bandwidth_khz / 2, bandwidth_khz * (0.5 + draw_log_uniform(rng, 0.002, 0.12))
    )
    return [emission]


def _draw_video_bursts(rng: Generator, duration_ms: int) -> Bursts:
    """Draw bursts of 0.5 to 6 ms. No gap is aligned to the 3GPP slot grid, but the schedule may repeat."""
    lengths_ms = [
        draw_choice(rng, (0.5, 1, 1, 2, 3, 4)) if draw_bernoulli(rng, 0.5) else draw_log_uniform(rng, 0.5, 6)
        for _ in range(draw_integer(rng, 1, 3))
    ]
    mean_gap_ms = draw_log_uniform(rng, 0.3, 10)
    schedule = [
        (draw_choice(rng, lengths_ms), 0.1 + rng.exponential(mean_gap_ms))
        for _ in range(draw_integer(rng, 1, 4) if draw_bernoulli(rng, 0.4) else 2 * duration_ms)
    ]
    bursts: Bursts = []
    start_ms = rng.uniform(-schedule[0][0] / 2, min(mean_gap_ms, duration_ms / 2))
    while start_ms < duration_ms:
        length_ms, gap_ms = schedule[len(bursts) % len(schedule)]
        bursts.append((start_ms, start_ms + length_ms))
        start_ms += length_ms + gap_ms
    return bursts


def generate_video_link(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate a drone video downlink: QAM bursts with LTE's numerology and Zadoff-Chu reference symbols."""
    half_count = round(bandwidth_khz / _SPACING_KHZ) // 2
    bins = np.arange(-half_count, half_count + 1)
    fft_size = 128 * scipy.fft.next_fast_len(int(np.ceil(1.2 * len(bins) / 128)))
    rate_khz, bits_per_symbol = fft_size * _SPACING_KHZ, draw_choice(rng, (2, 4, 6))
    indices = np.arange(len(bins))
    # Roots near 0 and near the sequence length are single chirps; other roots wrap many times.
    roots = rng.choice([1, half_count, 2 * half_count, *rng.integers(2, half_count, 2)], 2)
    references = [compute_phasors(-root * indices * (indices + 1) / 2 / len(bins) % 1) for root in roots]
    first_reference, reference_step = draw_integer(rng, 0, 3), draw_choice(rng, (6, 7, 7, 13, 14, 15, 100))
    second_reference = first_reference + draw_integer(rng, 1, 5)
    spread_db = draw_choice(rng, (0, 0, 3))

    def generate_burst(sample_count: int) -> Samples:
        symbol_count = SYMBOLS_PER_SLOT * -(-sample_count // rate_khz)
        elements = draw_qam_symbols(rng, (symbol_count, len(bins)), bits_per_symbol)
        elements[first_reference::reference_step] = references[0]
        elements[second_reference :: 2 * reference_step] = references[1]
        elements[:, half_count] = 0
        elements *= np.float32(db_to_amplitude(rng.uniform(-1, 1) * spread_db) / np.sqrt(len(bins)))
        return modulate_ofdm(elements, bins, fft_size, _SPACING_KHZ)[:sample_count]

    bursts = _draw_video_bursts(rng, duration_ms)
    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_burst, bursts)
    if draw_bernoulli(rng, 0.7):
        emission.transmit_filter = design_low_pass(
            bandwidth_khz / 2, bandwidth_khz * rng.uniform(0.52, 0.6), rng.uniform(-50, -15)
        )
    return [emission]


def generate_control_hops(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate the uplink of a video link: narrow OFDM or GFSK bursts that hop over `bandwidth_khz`."""
    burst_khz, is_ofdm = draw_choice(rng, (1095, 1095, 2205)), draw_bernoulli(rng, 0.7)
    half_count, fft_size = burst_khz // _SPACING_KHZ // 2, 256
    bins, rate_khz = np.arange(-half_count, half_count + 1), fft_size * _SPACING_KHZ

    def generate_burst(sample_count: int) -> Samples:
        if not is_ofdm:
            return generate_fsk(rng, sample_count, 0.8 * burst_khz / rate_khz, 0.5)
        elements = draw_qam_symbols(rng, (SYMBOLS_PER_SLOT, len(bins))) / np.float32(np.sqrt(len(bins)))
        return modulate_ofdm(elements, bins, fft_size, _SPACING_KHZ)[:sample_count]

    emissions, gain_db = [], rng.uniform(-10, 15)
    for burst in draw_periodic_bursts(rng, duration_ms, rng.uniform(0.3, 0.9), rng.uniform(3, 12)):
        emission = build_unknown_emission(duration_ms, rate_khz, burst_khz, generate_burst, [burst])
        emission.offset_khz, emission.gain_db = rng.uniform(-0.5, 0.5) * bandwidth_khz, gain_db
        emissions.append(emission)
    return emissions


def generate_voice_channel(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate a continuous tone, AM or narrowband FM, with the power of noise in `bandwidth_khz`."""
    rate_khz = 120
    times_ms = np.arange(rate_khz * duration_ms) / rate_khz
    if draw_bernoulli(rng, 0.4):
        audio = np.sin(2 * np.pi * (rng.uniform(0.3, 5) * times_ms + rng.random()))
    else:
        audio = scipy.ndimage.gaussian_filter1d(rng.standard_normal(len(times_ms)), rng.uniform(4, 20))
        audio /= np.abs(audio).max()
    modulation = draw_choice(rng, ("none", "none", "AM", "FM"))
    deviation_khz = rng.uniform(1, 8) * audio * (modulation == "FM")
    samples = modulate_frequency((deviation_khz + rng.uniform(-0.5, 0.5)) / rate_khz)
    if modulation == "AM":
        samples *= (1 + rng.uniform(0.3, 1) * audio).astype(np.float32)
    return [build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, lambda _: samples)]


def generate_noise_jammer(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate continuous or gated band-limited noise."""
    rate_khz, bursts = round_up_to_fft_size(1.5 * bandwidth_khz), None
    if draw_bernoulli(rng, 0.25):
        period_ms = draw_log_uniform(rng, 1, 40)
        bursts = draw_periodic_bursts(rng, duration_ms, period_ms * rng.uniform(0.1, 0.7), period_ms)

    def generate_noise(sample_count: int) -> Samples:
        return draw_complex_gaussian(rng, sample_count) * np.float32(np.sqrt(rate_khz / bandwidth_khz))

    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_noise, bursts)
    emission.transmit_filter = design_low_pass(
        bandwidth_khz / 2, bandwidth_khz * (0.5 + draw_log_uniform(rng, 0.005, 0.25))
    )
    return [emission]


def generate_chirp_jammer(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate a continuous sawtooth or triangular frequency sweep."""
    rate_khz = round_up_to_fft_size(1.5 * bandwidth_khz)
    period_ms = draw_log_uniform(rng, min(20 / bandwidth_khz, 1), min(duration_ms, 20))
    ramp = (np.arange(rate_khz * duration_ms) / (rate_khz * period_ms) + rng.random()) % 1
    if draw_bernoulli(rng, 0.3):
        ramp = 2 * np.abs(ramp - 0.5)
    samples = modulate_frequency((ramp - 0.5) * (draw_choice(rng, (-1, 1)) * bandwidth_khz / rate_khz))
    return [build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, lambda _: samples)]
