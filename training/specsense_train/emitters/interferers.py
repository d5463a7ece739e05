"""Other signals in the 2.4 GHz band, which a model must reject."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio.specsense.phy.baseband import Samples
from numpy.random import Generator

from ..synth import interferers
from ..synth.distributions import draw_bernoulli, draw_choice, draw_integer, draw_log_uniform
from ..synth.emission import Emission
from ..synth.waveforms import draw_periodic_bursts, modulate_frequency
from .modulations import Modulation, create_fsk
from .renderer import Transmission

_BLUETOOTH_SLOT_MS = 0.625
_BLE_INTER_FRAME_SPACE_MS = 0.15
_BLE_ADVERTISING_MHZ = (2402, 2426, 2480)


def _to_transmissions(emission: Emission, frequency_khz: float) -> list[Transmission]:
    if emission.span_khz is None:
        return []
    width_khz, rate_khz = 2 * emission.span_khz[1], emission.rate_khz

    def create_transmission(start_ms: float, stop_ms: float) -> Transmission:
        def generate_waveform(sample_count: int) -> Samples:
            samples = emission.samples[round(start_ms * rate_khz) :][:sample_count]
            return np.resize(samples, sample_count) / np.float32(width_khz**0.5)

        modulation = Modulation(generate_waveform, rate_khz, width_khz, emission.transmit_filter)
        return Transmission(start_ms, stop_ms - start_ms, frequency_khz, modulation)

    return [create_transmission(*interval) for interval in emission.bursts_ms or []]


def generate_wifi_bursts(rng: Generator, duration_ms: int, frequency_khz: float) -> list[Transmission]:
    """Return OFDM or DSSS packets on the Wi-Fi channel nearest to `frequency_khz`."""
    channel_khz = np.clip(5000 * round((frequency_khz - 2000) / 5000) + 2000, 2_412_000, 2_472_000)
    if draw_bernoulli(rng, 0.8):
        emissions = interferers.generate_wifi(rng, duration_ms, draw_choice(rng, (16_560, 17_800)))
    else:
        emissions = interferers.generate_wifi_dsss(rng, duration_ms, 16e3)
    return _to_transmissions(emissions[0], channel_khz)


def _generate_bluetooth_classic(rng: Generator, duration_ms: int) -> list[Transmission]:
    """Return poll, voice or data packets of two devices that alternate slots and hop for each packet."""
    modulation = create_fsk(rng, 1000, 160)
    channels_khz = 2_402_000 + 1000 * rng.permutation(79)[: draw_choice(rng, (20, 50, 79))]
    packet_durations_ms: Any = draw_choice(
        rng, ([0.126], [0.366], [0.126, 0.366, 1.622, 2.87], [0.126, 2.87], rng.uniform(0.13, 2.9, 3))
    )
    interval_slots = draw_choice(rng, (0, 0, 2, 4, 6, 12, 2 * draw_integer(rng, 4, 20)))
    is_adaptive = draw_bernoulli(rng, 0.6)  # with adaptive hopping, a reply stays on the same channel
    reply_ms = draw_choice(rng, (0, 0.126, 0.126, packet_durations_ms[0]))
    transmit_probability = rng.uniform(0.1, 1)
    bursts, slot, origin_ms = [], 0, -rng.uniform(0, 10)
    while origin_ms + slot * _BLUETOOTH_SLOT_MS < duration_ms:
        first_slot, channel_khz = slot, draw_choice(rng, channels_khz)
        for packet_ms in (draw_choice(rng, packet_durations_ms), reply_ms):
            if packet_ms:
                start_ms = origin_ms + slot * _BLUETOOTH_SLOT_MS
                bursts.append(Transmission(start_ms, packet_ms, channel_khz, modulation))
            slot += 1 if packet_ms < 0.43 else 3 if packet_ms < 1.7 else 5
            channel_khz = channel_khz if is_adaptive else draw_choice(rng, channels_khz)
        if interval_slots:
            slot = max(slot, first_slot + interval_slots)
        else:
            slot += 2 * (rng.geometric(transmit_probability) - 1)
    return bursts


def _generate_ble_advertising(rng: Generator, duration_ms: int, modulation: Modulation) -> list[Transmission]:
    packet_ms, gap_ms = rng.uniform(0.128, 0.376), draw_log_uniform(rng, 0.15, 3)
    interval_ms, bursts = draw_log_uniform(rng, 20, 100), []
    for event_ms, _ in draw_periodic_bursts(rng, duration_ms, packet_ms, interval_ms):
        event_ms += rng.uniform(0, 10)
        for index, channel_mhz in enumerate(_BLE_ADVERTISING_MHZ):
            start_ms = event_ms + index * (packet_ms + gap_ms)
            bursts.append(Transmission(start_ms, packet_ms, 1e3 * channel_mhz, modulation))
    return bursts


def _generate_bluetooth_low_energy(rng: Generator, duration_ms: int) -> list[Transmission]:
    """Return advertising events, or the connection events of two devices."""
    kbaud = draw_choice(rng, (1000, 1000, 2000))
    modulation = create_fsk(rng, kbaud, kbaud / 4)
    if draw_bernoulli(rng, 0.4):
        return _generate_ble_advertising(rng, duration_ms, modulation)
    packet_durations_ms = [0.08, draw_log_uniform(rng, 0.08, 2.1), draw_log_uniform(rng, 0.08, 0.4)]
    packet_durations_ms = packet_durations_ms[draw_integer(rng, 0, 1) :]
    interval_ms = 1.25 * round(draw_log_uniform(rng, 6, 40))
    hop_increment, channel = draw_integer(rng, 5, 16), draw_integer(rng, 0, 36)
    packet_count, bursts = draw_choice(rng, (1, 2, 2, 4, 6)), []
    for start_ms, stop_ms in draw_periodic_bursts(rng, duration_ms, interval_ms, interval_ms):
        channel = (channel + hop_increment) % 37
        for packet_ms in rng.choice(packet_durations_ms, packet_count) * 1000 / kbaud:
            if start_ms + packet_ms < stop_ms:
                channel_khz = 2_404_000 + 2000 * (channel + (channel > 10))
                bursts.append(Transmission(start_ms, packet_ms, channel_khz, modulation))
            start_ms += packet_ms + _BLE_INTER_FRAME_SPACE_MS
    return bursts


def generate_bluetooth_bursts(rng: Generator, duration_ms: int, frequency_khz: float) -> list[Transmission]:
    """`frequency_khz` is unused, because Bluetooth hops over the entire band."""
    generate_bursts = draw_choice(rng, (_generate_bluetooth_classic, _generate_bluetooth_low_energy))
    return [burst for burst in generate_bursts(rng, duration_ms) if 0 < burst.start_ms < duration_ms]


def generate_oven_bursts(rng: Generator, duration_ms: int, frequency_khz: float) -> list[Transmission]:
    """A magnetron emits during a fraction of each mains cycle, at a frequency that depends on the voltage."""
    period_ms = draw_choice(rng, (20, 16.667, 10, 8.333))
    width_khz, rate_khz = draw_log_uniform(rng, 200, 10_000), 16_000
    exponent, frequency_noise = rng.uniform(2, 8), draw_log_uniform(rng, 1e-4, 3e-2)

    def generate_waveform(sample_count: int) -> Samples:
        trajectory = 0.3 - np.abs(np.linspace(-1, 1, sample_count, dtype=np.float32)) ** exponent
        noise = frequency_noise * rng.standard_normal(sample_count, np.float32)
        return modulate_frequency(trajectory * width_khz / rate_khz + noise)

    modulation = Modulation(generate_waveform, rate_khz, width_khz)
    return [
        Transmission(start_ms, stop_ms - start_ms, frequency_khz + rng.normal(0, width_khz / 20), modulation)
        for start_ms, stop_ms in draw_periodic_bursts(
            rng, duration_ms, period_ms * rng.uniform(0.3, 0.5), period_ms
        )
    ]


def generate_generic_bursts(rng: Generator, duration_ms: int, frequency_khz: float) -> list[Transmission]:
    """Return narrowband telemetry, OFDM bursts or impulsive noise, as in the segmenter's scenes."""
    generate_emissions = draw_choice(
        rng,
        (
            interferers.generate_narrowband,
            interferers.generate_narrowband,
            interferers.generate_lte_like_bursts,
            interferers.generate_noise_bursts,
        ),
    )
    emissions = generate_emissions(rng, duration_ms, draw_log_uniform(rng, 40, 3000))
    return _to_transmissions(emissions[0], frequency_khz)


# Burst table shards store these names.
WIFI, BLUETOOTH, OVEN, GENERIC = "Wi-Fi", "Bluetooth", "oven", "stranger"
INTERFERERS: dict[str, Callable[[Generator, int, float], list[Transmission]]] = {
    WIFI: generate_wifi_bursts,
    BLUETOOTH: generate_bluetooth_bursts,
    OVEN: generate_oven_bursts,
    GENERIC: generate_generic_bursts,
}
