"""The `rough`, `refarmed` and `leaky` presets: unlabeled receiver artifacts that resemble carriers."""

import numpy as np
from numpy.random import Generator

from .channels import draw_channel
from .distributions import draw_bernoulli, draw_log_uniform
from .layouts import (
    draw_clock_ppm,
    draw_multi_emitter_layout,
    draw_refarmed_layout,
    draw_single_emitter_layout,
    render_emitter,
)
from .receiver import (
    add_digital_noise,
    add_spurs,
    apply_compression,
    digitize_samples,
    draw_blocker_envelope,
    draw_receiver,
)
from .scene import Scene, SpectrumBuffer


def generate_aliasing_scene(
    rng: Generator, rate_khz: int, duration_ms: int, is_refarmed: bool = False
) -> Scene:
    """Generate a crowded band as a low-cost receiver captures it. Aliases are not labeled."""
    buffer = SpectrumBuffer(rate_khz, duration_ms, draw_receiver(rng, rate_khz, is_low_cost=True))
    clock_ppm = draw_clock_ppm(rng)
    if is_refarmed:
        layout = draw_refarmed_layout(rng, rate_khz)
    else:
        is_contiguous = draw_bernoulli(rng, 0.3)
        layout = draw_multi_emitter_layout(rng, rate_khz, 0.6, is_contiguous, buffer.receiver.stopband_edge)
    for emitter, center_khz, snr_db in sorted(layout, key=lambda entry: -abs(entry[1])):
        if abs(center_khz) < rate_khz / 2 and draw_bernoulli(rng, 0.25):
            continue  # an empty channel exposes the aliases
        # Keep the SINR at min(snr_db, 10) or above: a label on a masked signal would be label noise.
        aliases = buffer.spectrum[np.abs(buffer.frequencies_khz - center_khz) < emitter.channel_khz / 2]
        noise_rise_db = 10 * np.log10(1 + np.sum(np.abs(aliases) ** 2) / max(len(aliases), 1))
        snr_db = max(snr_db, float(min(snr_db, 10) + noise_rise_db))
        render_emitter(rng, buffer, emitter, center_khz, snr_db, clock_ppm, duration_ms)
    buffer.add_noise(rng)
    add_spurs(rng, buffer.spectrum, is_low_cost=True)
    if draw_bernoulli(rng, 0.4):
        add_digital_noise(rng, buffer.spectrum)
    samples = buffer.to_samples()
    if draw_bernoulli(rng, 0.4):
        samples = apply_compression(rng, samples)
    samples = digitize_samples(rng, samples, duration_ms, float(buffer.noise_psd.sum()))
    return Scene(samples, rate_khz * 1e3, buffer.truth)


def generate_leakage_scene(rng: Generator, rate_khz: int, duration_ms: int) -> Scene:
    """Generate leakage from a strong out-of-band cell, with its symbol timing and a faded PSD."""
    buffer = SpectrumBuffer(rate_khz, duration_ms, draw_receiver(rng, rate_khz))
    if draw_bernoulli(rng, 0.4):
        ((emitter, center_khz, snr_db),) = draw_single_emitter_layout(rng, rate_khz, 0.65, False)
        render_emitter(rng, buffer, emitter, center_khz, snr_db + 5, draw_clock_ppm(rng), duration_ms)
    buffer.add_noise(rng)
    if draw_bernoulli(rng, 0.6):
        add_spurs(rng, buffer.spectrum)
    fading = draw_channel(rng).draw_response(rng, np.zeros(1), buffer.frequencies_khz)[0]
    ripple = np.abs(fading) ** rng.uniform(0, 2)
    psd = (
        buffer.receiver.passband(buffer.frequencies_khz)
        * ripple
        / ripple.mean()
        * draw_log_uniform(rng, 1, 4)
    )
    leakage = buffer.draw_colored_noise(rng, psd) * draw_blocker_envelope(
        rng, duration_ms, rate_khz * duration_ms
    )
    samples = digitize_samples(rng, buffer.to_samples() + leakage, duration_ms, float(buffer.noise_psd.sum()))
    return Scene(samples, rate_khz * 1e3, buffer.truth)
