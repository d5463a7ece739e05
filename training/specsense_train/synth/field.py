"""The `field` preset: over-the-air scenes with receiver impairments, and signal generator waveforms."""

import numpy as np
from numpy.random import Generator

from .distributions import draw_bernoulli, draw_choice, draw_log_uniform, draw_weighted_choice
from .layouts import MAX_SNR_DB, draw_clock_ppm, draw_layout, render_emitter
from .receiver import add_spurs, create_ideal_receiver, digitize_samples, draw_blocker_envelope, draw_receiver
from .scene import Scene, SpectrumBuffer

# Sample rate in kHz -> relative probability.
_RATE_WEIGHTS = {
    250: 0.5, 640: 0.4, 1024: 0.6, 1920: 4, 2000: 0.6, 2048: 0.8, 2400: 0.8, 3200: 0.3, 3840: 1,
    5000: 0.8, 6000: 0.4, 7680: 3, 8000: 0.6, 10_000: 2, 11_520: 0.8, 12_500: 0.5, 15_360: 8,
    16_000: 0.6, 19_200: 5, 20_000: 6, 23_040: 3, 25_000: 2, 30_720: 8, 40_000: 2, 46_080: 2,
    50_000: 2, 56_000: 1.5, 61_440: 8, 100_000: 0.6, 122_880: 1.2, 245_760: 0.4,
}  # fmt: skip
# Duration in ms -> relative probability.
_DURATION_WEIGHTS = {2: 3, 3: 2, 4: 2, 5: 3, 6: 3, 8: 3, 10: 9, 12: 2, 16: 2, 20: 18, 24: 2, 30: 3, 40: 48}


def draw_capture_format(rng: Generator, min_khz: float = 0, max_khz: float = np.inf) -> tuple[int, int]:
    """Draw a sample rate in kHz, between `min_khz` and `max_khz`, and a duration in ms."""
    weights = {rate: weight for rate, weight in _RATE_WEIGHTS.items() if min_khz <= rate <= max_khz}
    return draw_weighted_choice(rng, weights), draw_weighted_choice(rng, _DURATION_WEIGHTS)


def generate_field_scene(
    rng: Generator, rate_khz: int, duration_ms: int, allow_cellular: bool = True, has_flat_floor: bool = False
) -> Scene:
    """Without `allow_cellular`, there is no LTE or NR. `has_flat_floor` selects an ideal receive filter."""
    is_test_waveform = draw_bernoulli(rng, 0.16 if duration_ms <= 20 else 0.08)
    is_noiseless = is_test_waveform and draw_bernoulli(rng, 0.6)
    is_looped = is_test_waveform and duration_ms in (20, 40) and draw_bernoulli(rng, 0.5)
    period_ms = draw_choice(rng, (10, 20)) if is_looped else duration_ms
    cellular_probability = draw_weighted_choice(rng, {0.0: 1.5, 0.65: 6, 1.0: 2}) if allow_cellular else 0.0
    clock_ppm = draw_clock_ppm(rng)

    is_ideal = is_noiseless or has_flat_floor
    receiver = create_ideal_receiver(rate_khz) if is_ideal else draw_receiver(rng, rate_khz)
    buffer = SpectrumBuffer(rate_khz, duration_ms, receiver)
    for emitter, center_khz, snr_db in draw_layout(rng, rate_khz, cellular_probability, is_test_waveform):
        if is_noiseless or (is_test_waveform and draw_bernoulli(rng, 0.6)):
            snr_db = rng.uniform(25, MAX_SNR_DB)
        render_emitter(rng, buffer, emitter, center_khz, snr_db, clock_ppm, period_ms, is_test_waveform)

    if is_noiseless:
        if draw_bernoulli(rng, 0.5) or not buffer.truth:
            buffer.add_noise(rng, draw_log_uniform(rng, 1e-6, 0.1))  # quantization noise
        samples = buffer.to_samples()
        samples /= 1.5 * np.abs(samples).max()
    else:
        buffer.add_noise(rng)
        if not has_flat_floor or draw_bernoulli(rng, 0.4):
            add_spurs(rng, buffer.spectrum)
        samples = buffer.to_samples()
        if draw_bernoulli(rng, 0.25 if rate_khz < 5000 else 0.08):
            leakage = buffer.draw_colored_noise(rng, buffer.noise_psd)
            samples += leakage * draw_blocker_envelope(rng, duration_ms, len(samples))
        samples = digitize_samples(rng, samples, duration_ms, float(buffer.noise_psd.sum()))
    return Scene(samples, rate_khz * 1e3, buffer.truth)
