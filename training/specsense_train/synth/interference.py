"""The `interference` preset: signals that resemble or mask carriers, and carriers that resemble them."""

from dataclasses import dataclass, replace

import numpy as np
from gnuradio.specsense.classes import CARRIER_LABELS
from numpy.random import Generator

from .distributions import draw_bernoulli, draw_choice, draw_integer, draw_log_uniform, draw_weighted_choice
from .interference_sources import (
    VOICE_CHANNEL_KHZ,
    generate_chirp_jammer,
    generate_control_hops,
    generate_noise_jammer,
    generate_periodic_pulses,
    generate_video_link,
    generate_voice_channel,
)
from .interferers import InterfererGenerator, generate_fm_broadcast, generate_gsm
from .layouts import Emitter, create_cellular_emitter, create_interferer, draw_clock_ppm, render_emitter
from .random_carriers import draw_carrier_spec
from .receiver import MAX_SPUR_DB, add_spurs, create_ideal_receiver, digitize_samples, draw_receiver
from .scene import Scene, SpectrumBuffer

SCENE_TYPE_WEIGHTS = {"pulses": 2, "video": 2.5, "jammed": 2.5, "narrow": 1, "bursty_carrier": 3}


@dataclass
class _SceneBuilder:
    rng: Generator
    buffer: SpectrumBuffer
    clock_ppm: float

    def add_emitter(self, emitter: Emitter, snr_db: float) -> None:
        """Add `emitter` at a random frequency, unless every attempt overlaps an existing signal."""
        rng, rate_khz, half_khz = self.rng, self.buffer.rate_khz, emitter.channel_khz / 2
        for _ in range(6):
            max_offset_khz = draw_weighted_choice(
                rng, {30: 3, abs(rate_khz / 2 - half_khz): 6, rate_khz / 2: 1}
            )
            center_khz = rng.uniform(-1, 1) * max_offset_khz
            low_hz, high_hz = 1e3 * (center_khz - half_khz), 1e3 * (center_khz + half_khz)
            if all(truth.high_hz < low_hz or truth.low_hz > high_hz for truth in self.buffer.truth):
                duration_ms = self.buffer.duration_ms
                render_emitter(rng, self.buffer, emitter, center_khz, snr_db, self.clock_ppm, duration_ms)
                return

    def add_carrier(self, snr_db: float, is_bursty: bool = False) -> None:
        """A bursty carrier is idle NR, or TDD with any load."""
        rng = self.rng
        label = "NR" if draw_bernoulli(rng, 0.75 if is_bursty else 0.5) else "LTE"
        spec = draw_carrier_spec(rng, label, self.buffer.rate_khz / 1e3)
        if is_bursty and label == "NR" and draw_bernoulli(rng, 0.55):
            spec = replace(spec, max_load=draw_choice(rng, (0, 0, 0.05)))
        elif is_bursty:
            spec = replace(spec, requires_tdd=True)
        self.add_emitter(create_cellular_emitter(rng, spec), snr_db)

    def add_pulses(self) -> None:
        rng, rate_khz = self.rng, self.buffer.rate_khz
        bandwidth_khz = draw_choice(rng, (3600, 7200, *rng.uniform(0.1, 1, 3) * rate_khz, 1.1 * rate_khz))
        emitter = create_interferer(rng, generate_periodic_pulses, min(bandwidth_khz, 1.1 * rate_khz))
        self.add_emitter(emitter, rng.uniform(0, 40))

    def add_video_link(self) -> None:
        rng, rate_khz = self.rng, self.buffer.rate_khz
        bandwidth_khz = draw_choice(rng, (9015, 18_015) if rate_khz > 19_000 else (9015,))
        snr_db = rng.uniform(-3, 38)
        self.add_emitter(create_interferer(rng, generate_video_link, bandwidth_khz), snr_db)
        if draw_bernoulli(rng, 0.6):
            self._add_unfaded(generate_control_hops, max(rate_khz, 20_000), 0, snr_db)

    def add_narrow_signal(self) -> None:
        rng, rate_khz = self.rng, self.buffer.rate_khz
        if draw_bernoulli(rng, 0.45):
            generator = draw_choice(rng, (generate_gsm, generate_gsm, generate_fm_broadcast))
            bandwidth_khz = draw_choice(rng, (200, 200, rng.uniform(400, 2000)))
            self.add_emitter(create_interferer(rng, generator, bandwidth_khz), rng.uniform(5, 50))
            return
        center_khz, snr_db = rng.uniform(-0.45, 0.45) * rate_khz, rng.uniform(15, 70)
        truth_count = len(self.buffer.truth)
        self._add_unfaded(generate_voice_channel, VOICE_CHANNEL_KHZ, center_khz, snr_db)
        if snr_db < MAX_SPUR_DB:  # indistinguishable from a spur, which is not labeled
            del self.buffer.truth[truth_count:]

    def add_jammer(self) -> None:
        """Add a jammer inside a carrier, at -20 to 20 dB relative to the carrier's power at full load."""
        rng = self.rng
        carriers = [truth for truth in self.buffer.truth if truth.label in CARRIER_LABELS]
        if not carriers:
            return
        carrier = draw_choice(rng, carriers)
        carrier_khz, power_ratio_db = (carrier.high_hz - carrier.low_hz) / 1e3, rng.uniform(-20, 20)
        generator = draw_choice(rng, (generate_voice_channel, generate_noise_jammer, generate_chirp_jammer))
        bandwidth_khz = max(30, carrier_khz * draw_log_uniform(rng, 0.01, 0.3))
        if generator is generate_voice_channel:
            bandwidth_khz = VOICE_CHANNEL_KHZ
        elif generator is generate_chirp_jammer and draw_bernoulli(rng, 0.3):
            # A stronger wide sweep would mask the entire carrier, whose label would then be label noise.
            bandwidth_khz, power_ratio_db = max(30, carrier_khz * rng.uniform(0.3, 1)), rng.uniform(-15, 5)
        center_khz = sum(carrier.span_hz) / 2e3 + rng.uniform(-0.48, 0.48) * (carrier_khz - bandwidth_khz)
        snr_db = (carrier.snr_db or 0) + power_ratio_db + 10 * np.log10(carrier_khz / bandwidth_khz)
        self._add_unfaded(generator, bandwidth_khz, center_khz, snr_db)

    def _add_unfaded(
        self, generator: InterfererGenerator, bandwidth_khz: float, center_khz: float, snr_db: float
    ) -> None:
        for emission in generator(self.rng, self.buffer.duration_ms, bandwidth_khz):
            self.buffer.add_emission(self.rng, emission, center_khz, snr_db)


def generate_interference_scene(
    rng: Generator, rate_khz: int, duration_ms: int, scene_type: str | None = None
) -> Scene:
    """`scene_type` is a key of SCENE_TYPE_WEIGHTS, or None to draw one."""
    scene_type = scene_type or draw_weighted_choice(rng, SCENE_TYPE_WEIGHTS)
    is_ideal = draw_bernoulli(rng, 0.25)
    receiver = create_ideal_receiver(rate_khz) if is_ideal else draw_receiver(rng, rate_khz)
    buffer = SpectrumBuffer(rate_khz, duration_ms, receiver)
    builder = _SceneBuilder(rng, buffer, draw_clock_ppm(rng))

    if scene_type == "pulses":
        builder.add_pulses()
    elif scene_type == "video":
        builder.add_video_link()
    elif scene_type == "jammed":
        builder.add_carrier(rng.uniform(3, 30))
        for _ in range(draw_choice(rng, (1, 1, 1, 2, 3))):
            builder.add_jammer()
    elif scene_type == "bursty_carrier":
        builder.add_carrier(rng.uniform(-3, 38), is_bursty=True)
    if scene_type != "video" and draw_bernoulli(rng, 0.35):  # control hops could overlap this carrier
        builder.add_carrier(rng.uniform(0, 30))
    if scene_type == "narrow" or draw_bernoulli(rng, 0.15):
        for _ in range(draw_integer(rng, 1, 4)):
            builder.add_narrow_signal()

    buffer.add_noise(rng)
    if not is_ideal:
        add_spurs(rng, buffer.spectrum)
    samples = buffer.to_samples()
    if is_ideal:
        samples /= 1.5 * np.abs(samples).max()
    else:
        samples = digitize_samples(rng, samples, duration_ms, float(buffer.noise_psd.sum()))
    return Scene(samples, rate_khz * 1e3, buffer.truth)
