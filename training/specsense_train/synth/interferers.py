"""Emitters labeled Unknown. Several are hard negatives that share features with LTE or NR."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.ndimage
from gnuradio.specsense.phy.baseband import Samples, compute_phasors, db_to_amplitude, draw_qam_symbols
from numpy.random import Generator

from .distributions import draw_bernoulli, draw_choice, draw_complex_gaussian, draw_integer, draw_log_uniform
from .emission import Emission, design_low_pass
from .waveforms import (
    Bursts,
    build_unknown_emission,
    draw_periodic_bursts,
    draw_poisson_bursts,
    generate_fsk,
    generate_ofdm,
    hold_symbols,
    modulate_frequency,
    round_up_to_fft_size,
)

_STFT_FRAME_MS = 1 / 15
_MAX_HOP_COUNT = 24  # each frequency hop is a separate emission, which needs a full-length FFT

InterfererGenerator = Callable[[Generator, int, float], list[Emission]]  # rng, duration_ms, bandwidth_khz


def generate_wifi(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate 802.11a, n, ac or ax packets from 1 to 3 stations."""
    channel_khz = 20_000 * round(bandwidth_khz / 18_000)
    is_802_11ax = draw_bernoulli(rng, 0.2)
    spacing_khz = 312.5 / (4 if is_802_11ax else 1)
    fft_size = round(1.5 * channel_khz / spacing_khz)
    prefix_length = fft_size // (16 if is_802_11ax else 4)
    subcarrier_count = 2 * round(bandwidth_khz / spacing_khz / 2)
    max_packet_ms = draw_log_uniform(rng, 0.15, 4)
    bursts = draw_poisson_bursts(
        rng, duration_ms, lambda: draw_log_uniform(rng, 0.04, max_packet_ms), draw_log_uniform(rng, 0.02, 20)
    )
    amplitudes = [1.0, *(db_to_amplitude(rng.uniform(-15, 0)) for _ in range(draw_integer(rng, 0, 2)))]

    def generate_packet(sample_count: int) -> Samples:
        return draw_choice(rng, amplitudes) * generate_ofdm(
            rng, sample_count, fft_size, subcarrier_count, prefix_length, preamble_symbol_count=4
        )

    rate_khz = round(fft_size * spacing_khz)
    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_packet, bursts)
    emission.transmit_filter = design_low_pass(
        bandwidth_khz / 2 * rng.uniform(0.5, 1), bandwidth_khz * rng.uniform(0.7, 0.9), -30
    )
    return [emission]


def generate_wifi_dsss(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate Barker-spread 802.11b packets, which are still common for beacons."""
    barker_code = np.repeat([1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1], 2).astype(np.float32)
    bursts = draw_poisson_bursts(rng, duration_ms, lambda: rng.uniform(0.3, 3), draw_log_uniform(rng, 1, 40))

    def generate_packet(sample_count: int) -> Samples:
        return np.outer(draw_qam_symbols(rng, (sample_count // 22 + 1,)), barker_code).ravel()[:sample_count]

    emission = build_unknown_emission(duration_ms, 22_000, bandwidth_khz, generate_packet, bursts)
    emission.transmit_filter = design_low_pass(6000, 11_000, -25)
    return [emission]


def generate_fhss(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate frequency-hopping GFSK: Bluetooth (1 Mbit/s in 625 us slots) or a random link."""
    if draw_bernoulli(rng, 0.4):
        kbaud, modulation_index = 1000.0, 0.32
        burst_ms = draw_choice(rng, (0.13, 0.37, 1.6, 2.9))
        period_ms = 0.625 * draw_integer(rng, 5, 12)
    else:
        kbaud, modulation_index = draw_log_uniform(rng, 30, 1500), rng.uniform(0.5, 1.6)
        burst_ms = draw_log_uniform(rng, 0.2, 8)
        period_ms = burst_ms * rng.uniform(1.2, 8)
    burst_khz = kbaud * (0.7 + modulation_index)
    rate_khz = round_up_to_fft_size(2.5 * burst_khz)

    def generate_burst(sample_count: int) -> Samples:
        return generate_fsk(rng, sample_count, kbaud / rate_khz, modulation_index)

    emissions = []
    for burst in draw_periodic_bursts(
        rng, duration_ms, burst_ms, max(period_ms, duration_ms / _MAX_HOP_COUNT)
    ):
        emission = build_unknown_emission(duration_ms, rate_khz, burst_khz, generate_burst, [burst])
        emission.offset_khz = rng.uniform(-0.5, 0.5) * max(bandwidth_khz - burst_khz, 0)
        emissions.append(emission)
    return emissions


def generate_gsm(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate 200 kHz GMSK channels: continuous BCCH carriers, and traffic in 577 us timeslots."""
    slot_ms, occupancy, spread_db = 15 / 26, rng.uniform(0.2, 1), rng.uniform(5, 30)
    channel_count = max(1, int(bandwidth_khz // 200))
    emissions = []
    for channel_index in range(channel_count):
        if channel_index not in (0, channel_count - 1) and not draw_bernoulli(rng, occupancy):
            continue
        starts_ms = np.arange(-rng.random(), duration_ms / slot_ms) * slot_ms
        is_bcch = draw_bernoulli(rng, 0.55)
        is_active = np.resize(rng.random(8) < rng.uniform(0.1, 0.9), len(starts_ms))
        if draw_bernoulli(rng, 0.5):  # with frequency hopping, only some TDMA frames use this channel
            is_active &= np.repeat(rng.random(len(starts_ms)) < 0.4, 8)[: len(starts_ms)]
        bursts = None if is_bcch else [(start_ms, start_ms + 0.55) for start_ms in starts_ms[is_active]]
        samples = generate_fsk(rng, 640 * duration_ms, 270.833 / 640, 0.5, 0.3)
        if is_bcch and draw_bernoulli(rng, 0.5):  # idle timeslots repeat the dummy burst
            samples = generate_fsk(rng, round(640 * slot_ms), 270.833 / 640, 0.5, 0.3)
        emission = build_unknown_emission(
            duration_ms, 640, 200, _create_segment_sampler(rng, samples), bursts
        )
        emission.offset_khz = 200 * (channel_index - (channel_count - 1) / 2)
        emission.gain_db = -rng.uniform(0, spread_db) if channel_count > 1 else 0
        emissions.append(emission)
    return emissions


def _create_segment_sampler(rng: Generator, samples: Samples) -> Callable[[int], Samples]:
    """Return a function that draws a random segment of `samples`, repeating them if they are too short."""

    def draw_segment(sample_count: int) -> Samples:
        start = draw_integer(rng, 0, max(len(samples) - sample_count, 0))
        return np.resize(samples[start : start + sample_count], sample_count)

    return draw_segment


def generate_umts(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate a 3.84 Mchip/s downlink. Its pilot has the same 10 ms period as the LTE CRS."""
    pilot_power = rng.uniform(0.1, 0.7)
    chips = np.sqrt(pilot_power) * np.resize(draw_qam_symbols(rng, (38_400,)), 3840 * duration_ms)
    slot_gains = 10 ** rng.normal(0, rng.uniform(0, 0.15), 2 * duration_ms)
    chip_gains = np.repeat(slot_gains, draw_choice(rng, (2560, 7680)))[: len(chips)]
    chips += np.sqrt(1 - pilot_power) * chip_gains * draw_complex_gaussian(rng, len(chips))
    emission = build_unknown_emission(duration_ms, 7680, 3840, lambda _: np.kron(chips, [2, 0]))
    emission.transmit_filter = lambda offsets_khz: np.cos(
        np.pi / 2 * np.clip((np.abs(offsets_khz) / 3840 - 0.39) / 0.22, 0, 1)
    )
    emission.span_khz = (-bandwidth_khz / 2, bandwidth_khz / 2)
    return [emission]


def generate_single_carrier(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate root-raised-cosine QPSK, as in microwave and satellite links, CDMA2000 and trunked radio."""
    kbaud, rolloff = round_up_to_fft_size(bandwidth_khz / 1.15), rng.uniform(0.12, 0.4)
    is_continuous = draw_bernoulli(rng, 0.7)
    bursts = (
        None if is_continuous else draw_periodic_bursts(rng, duration_ms, *sorted(rng.uniform(0.5, 15, 2)))
    )

    def generate_impulses(sample_count: int) -> Samples:
        symbols = draw_qam_symbols(rng, (sample_count // 2 + 1,))
        return np.kron(symbols, np.array([2, 0], np.float32))[:sample_count]

    emission = build_unknown_emission(duration_ms, 2 * kbaud, kbaud, generate_impulses, bursts)
    emission.transmit_filter = lambda offsets_khz: np.cos(
        np.pi / 2 * np.clip((np.abs(offsets_khz) / kbaud - 0.5) / rolloff + 0.5, 0, 1)
    )
    edge_khz = kbaud * (1 + rolloff / 2) / 2
    emission.span_khz = emission.span_khz and (-edge_khz, edge_khz)
    return [emission]


def _generate_ofdm_emission(
    rng: Generator,
    duration_ms: int,
    bandwidth_khz: float,
    spacing_khz: float,
    prefix_fraction: float,
    bursts: Bursts | None = None,
    pilot_step: int = 0,
) -> Emission:
    subcarrier_count = max(2, round(bandwidth_khz / spacing_khz))
    min_rate_khz = round_up_to_fft_size(1.2 * subcarrier_count + 8) * spacing_khz
    rate_khz = round(min_rate_khz) if spacing_khz == int(spacing_khz) else round_up_to_fft_size(min_rate_khz)
    fft_size = round(rate_khz / spacing_khz)
    prefix_length = round(fft_size * prefix_fraction)
    preamble_symbol_count = draw_integer(rng, 0, 2)

    def generate_burst(sample_count: int) -> Samples:
        return generate_ofdm(
            rng, sample_count, fft_size, subcarrier_count, prefix_length, pilot_step, preamble_symbol_count
        )

    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_burst, bursts)
    if draw_bernoulli(rng, 0.7):
        emission.transmit_filter = design_low_pass(
            bandwidth_khz / 2, bandwidth_khz * rng.uniform(0.53, 0.62), rng.uniform(-45, -10)
        )
    return emission


def generate_dvb_t(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate DVB-T in 2K or 8K mode."""
    spacing_khz = bandwidth_khz / draw_choice(rng, (1705, 6817, 6817))
    prefix_fraction = 1 / draw_choice(rng, (4, 8, 16, 32))
    return [_generate_ofdm_emission(rng, duration_ms, bandwidth_khz, spacing_khz, prefix_fraction, None, 39)]


def generate_dab(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate DAB transmission mode I, with a null symbol every 96 ms."""
    bursts = draw_periodic_bursts(rng, duration_ms, 94.7, 96)
    return [_generate_ofdm_emission(rng, duration_ms, bandwidth_khz, 1, 0.246, bursts)]


def generate_lte_like_bursts(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate bursts with LTE numerology but no LTE frame structure, as in drone links and ID beacons."""
    burst_ms = draw_choice(rng, (0.5, 0.643, 0.643, 1.0, rng.uniform(0.4, 2), rng.uniform(0.4, 4)))
    if draw_bernoulli(rng, 0.5):
        bursts = draw_periodic_bursts(rng, duration_ms, burst_ms, burst_ms + draw_log_uniform(rng, 0.7, 30))
    else:
        bursts = draw_poisson_bursts(
            rng, duration_ms, lambda: burst_ms * draw_integer(rng, 1, 2), draw_log_uniform(rng, 2, 60)
        )
    return [_generate_ofdm_emission(rng, duration_ms, bandwidth_khz, 15, 1 / 14, bursts)]


def generate_lte_uplink(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate LTE uplink or sidelink from up to 6 UEs. Only downlink carriers are labeled LTE."""
    prb_count, starts_ms = round(bandwidth_khz / 180), np.arange(-rng.random(), duration_ms)
    burst_ms = draw_choice(rng, (1, 13 / 14))  # the last symbol is blank in sidelink and SRS subframes
    emissions: list[Emission] = []
    first_prb = 0
    while first_prb < prb_count - 1 and len(emissions) < 6:
        is_wide = draw_bernoulli(rng, 0.7)
        allocation_size = draw_integer(rng, 2, prb_count - first_prb) if is_wide else draw_integer(rng, 1, 2)
        duty_cycle = 1.0 if burst_ms < 1 and draw_bernoulli(rng, 0.5) else draw_log_uniform(rng, 0.05, 0.7)
        bursts = [
            (start_ms, start_ms + burst_ms) for start_ms in starts_ms if draw_bernoulli(rng, duty_cycle)
        ]
        emission = _generate_ofdm_emission(rng, duration_ms, 180 * allocation_size, 15, 1 / 14, bursts)
        emission.offset_khz = 180 * (first_prb + (allocation_size - prb_count) / 2)
        emission.gain_db = -rng.uniform(0, 15) * bool(emissions)
        emissions.append(emission)
        first_prb += allocation_size + draw_integer(rng, 0, prb_count)
    return emissions


def generate_generic_ofdm(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate continuous or TDD OFDM with a non-3GPP subcarrier spacing, such as WiMAX."""
    spacing_khz = draw_choice(rng, (10.94, 7.8, 9.77, 19.5, 22.5, 39.06, 44.6, 78.125, 156.25))
    period_ms = draw_choice(rng, (2, 2.5, 5, 10, rng.uniform(1, 20)))
    bursts = None
    if not draw_bernoulli(rng, 0.4):
        bursts = draw_periodic_bursts(rng, duration_ms, period_ms * rng.uniform(0.2, 0.8), period_ms)
    prefix_fraction, pilot_step = 1 / draw_choice(rng, (4, 8, 16)), draw_choice(rng, (0, 7, 12))
    return [
        _generate_ofdm_emission(
            rng, duration_ms, bandwidth_khz, spacing_khz, prefix_fraction, bursts, pilot_step
        )
    ]


def generate_fm_broadcast(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate FM stations with 19 kHz stereo pilots, spaced 300 to 900 kHz apart."""
    emissions = []
    for offset_khz in np.arange(100, max(bandwidth_khz, 101), 100 * draw_integer(rng, 3, 9)):
        audio = scipy.ndimage.gaussian_filter1d(rng.standard_normal(480 * duration_ms), rng.uniform(5, 40))
        pilot = np.sin(2 * np.pi * 19 / 480 * np.arange(len(audio)))
        deviation_khz = rng.uniform(20, 45) * audio / audio.std() + 7 * pilot
        samples = modulate_frequency(deviation_khz / 480)
        emission = build_unknown_emission(duration_ms, 480, 180, _create_segment_sampler(rng, samples))
        emission.offset_khz = offset_khz - bandwidth_khz / 2
        emission.gain_db = -rng.uniform(0, 20) * (bandwidth_khz > 400)
        emissions.append(emission)
    return emissions


def generate_analog_video(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate FM video, as from FPV drones. Its 64 us lines and 20 ms fields are close to cellular lags."""
    rate_khz = round_up_to_fft_size(1.5 * bandwidth_khz / 125) * 125
    line_length = round(rate_khz / draw_choice(rng, (15.625, 15.734)))
    image = scipy.ndimage.gaussian_filter(rng.standard_normal((12, line_length)), (1, line_length / 150))
    image = np.repeat(np.clip(image / image.std() * 0.25, -0.4, 0.5), 26, axis=0)
    image[:, : line_length // 13] = image[:8] = -0.8  # horizontal and vertical sync
    luma = np.resize(
        np.roll(image.astype(np.float32), draw_integer(rng, 0, image.size)), duration_ms * rate_khz
    )
    chroma = compute_phasors(np.arange(len(luma)) * (rng.uniform(0.2, 0.35) * bandwidth_khz / rate_khz)).real
    composite = luma + 0.1 + rng.uniform(0.2, 0.6) * chroma
    samples = modulate_frequency(composite * (0.4 * bandwidth_khz / rate_khz))
    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, lambda _: samples)
    emission.transmit_filter = design_low_pass(0.45 * bandwidth_khz, 0.65 * bandwidth_khz, -45)
    return [emission]


def generate_radar_pulses(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate linear FM pulses at a constant PRF, or randomly timed transponder replies."""
    rate_khz = round_up_to_fft_size(1.3 * bandwidth_khz)
    if draw_bernoulli(rng, 0.6):
        pulse_ms = draw_log_uniform(rng, 10 / bandwidth_khz, 0.12)
        period_ms = max(draw_log_uniform(rng, 0.1, 4), 5 * pulse_ms)
        bursts = draw_periodic_bursts(rng, duration_ms, pulse_ms, period_ms)

        def generate_pulse(sample_count: int) -> Samples:
            return modulate_frequency(np.linspace(-0.5, 0.5, sample_count) * bandwidth_khz / rate_khz)
    else:
        pulse_ms, spread_db = 0.064, rng.uniform(0, 20)
        bursts = draw_poisson_bursts(
            rng, duration_ms, lambda: draw_choice(rng, (0.02, 0.064, 0.12)), draw_log_uniform(rng, 0.05, 5)
        )

        def generate_pulse(sample_count: int) -> Samples:
            gain = db_to_amplitude(3 - rng.uniform(0, spread_db)) * np.exp(2j * np.pi * rng.random())
            bits = rng.integers(0, 2, sample_count)
            return gain * hold_symbols(bits, 0.8 * bandwidth_khz / rate_khz, sample_count)

    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_pulse, bursts)
    emission.samples *= np.sqrt(max(1, _STFT_FRAME_MS / pulse_ms))  # the SNR is defined over one STFT frame
    emission.transmit_filter = design_low_pass(0.48 * bandwidth_khz, 0.65 * bandwidth_khz, -40)
    return [emission]


def generate_narrowband(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate telemetry or remote control bursts: FSK, on-off keying or chirp spread spectrum."""
    rate_khz, kbaud = round_up_to_fft_size(3 * bandwidth_khz), bandwidth_khz / rng.uniform(1.3, 4)
    chirp_length = 2 ** draw_integer(rng, 6, 9) * rate_khz / bandwidth_khz

    def generate_fsk_burst(sample_count: int) -> Samples:
        bt = draw_choice(rng, (0.5, None))
        return generate_fsk(rng, sample_count, kbaud / rate_khz, bandwidth_khz / kbaud - 0.8, bt)

    def generate_ook_burst(sample_count: int) -> Samples:
        bits = rng.integers(0, 2, sample_count)
        return np.sqrt(2) * hold_symbols(bits, kbaud / rate_khz / draw_choice(rng, (1, 20)), sample_count)

    def generate_chirp_burst(sample_count: int) -> Samples:
        return modulate_frequency(
            (np.arange(sample_count) / chirp_length % 1 - 0.5) * bandwidth_khz / rate_khz
        )

    bursts = draw_poisson_bursts(
        rng, duration_ms, lambda: draw_log_uniform(rng, 0.5, 40), draw_log_uniform(rng, 1, 40)
    )
    generate_burst = draw_choice(rng, (generate_fsk_burst, generate_ook_burst, generate_chirp_burst))
    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_burst, bursts)
    emission.transmit_filter = design_low_pass(bandwidth_khz / 2, 1.5 * bandwidth_khz, -30)
    return [emission]


def generate_noise_bursts(rng: Generator, duration_ms: int, bandwidth_khz: float) -> list[Emission]:
    """Generate noise from microwave ovens, arcing or jammers, at the mains frequency or randomly timed."""
    if draw_bernoulli(rng, 0.4):
        bursts = draw_periodic_bursts(rng, duration_ms, rng.uniform(1, 8), draw_choice(rng, (10, 20, 16.67)))
    else:
        bursts = draw_poisson_bursts(
            rng, duration_ms, lambda: draw_log_uniform(rng, 0.3, 5), draw_log_uniform(rng, 1, 40)
        )

    def generate_burst(sample_count: int) -> Samples:
        return np.sqrt(1.4) * draw_complex_gaussian(rng, sample_count)

    rate_khz = round_up_to_fft_size(1.4 * bandwidth_khz)
    emission = build_unknown_emission(duration_ms, rate_khz, bandwidth_khz, generate_burst, bursts)
    emission.transmit_filter = design_low_pass(
        0.45 * bandwidth_khz, bandwidth_khz * rng.uniform(0.55, 0.7), -45
    )
    return [emission]


@dataclass(frozen=True)
class InterfererType:
    generator: InterfererGenerator
    weight: float  # relative probability
    bandwidths_khz: tuple[float, ...]  # discrete values, or minimum and maximum if `is_range`
    is_range: bool = False
    is_unlicensed: bool = False  # may overlap other emitters in frequency

    def draw_bandwidth_khz(self, rng: Generator, max_khz: float) -> float:
        """Draw a bandwidth up to `max_khz`, or the minimum of this type if that is larger."""
        max_khz = max(max_khz, self.bandwidths_khz[0])
        if self.is_range:
            return draw_log_uniform(rng, self.bandwidths_khz[0], min(self.bandwidths_khz[-1], max_khz))
        return draw_choice(rng, [khz for khz in self.bandwidths_khz if khz <= max_khz])


_WIFI_BANDWIDTHS_KHZ = (16_560, 16_560, 17_800, 17_800, 18_900, 36_560, 76_560)
_LTE_LIKE_BANDWIDTHS_KHZ = (1095, 2200, 4500, 9015, 9015, 9015, 13_500, 18_015)
INTERFERER_TYPES = (
    InterfererType(generate_wifi, 4, _WIFI_BANDWIDTHS_KHZ, is_unlicensed=True),
    InterfererType(generate_wifi_dsss, 0.5, (16_000,), is_unlicensed=True),
    InterfererType(generate_fhss, 2, (2000, 80_000), is_range=True, is_unlicensed=True),
    InterfererType(generate_gsm, 4, (200, 12_000), is_range=True),
    InterfererType(generate_umts, 2, (4300,)),
    InterfererType(generate_single_carrier, 1.5, (100, 20_000), is_range=True),
    InterfererType(generate_dvb_t, 1.2, (5710, 6660, 7610)),
    InterfererType(generate_dab, 0.7, (1536,)),
    InterfererType(generate_lte_like_bursts, 3, _LTE_LIKE_BANDWIDTHS_KHZ, is_unlicensed=True),
    InterfererType(generate_lte_uplink, 2, (4500, 9000, 9000, 18_000)),
    InterfererType(generate_generic_ofdm, 1.2, (1000, 20_000), is_range=True),
    InterfererType(generate_fm_broadcast, 0.8, (200, 15_000), is_range=True),
    InterfererType(generate_analog_video, 0.7, (5000, 18_000), is_range=True),
    InterfererType(generate_radar_pulses, 1.8, (1000, 30_000), is_range=True, is_unlicensed=True),
    InterfererType(generate_narrowband, 1.5, (30, 2000), is_range=True, is_unlicensed=True),
    InterfererType(generate_noise_bursts, 0.8, (1000, 25_000), is_range=True, is_unlicensed=True),
)
