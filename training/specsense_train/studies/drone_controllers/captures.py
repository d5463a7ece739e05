"""Single-channel captures as in the paper: a noise-only interval, then the start of a burst."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.ndimage
from gnuradio.specsense.phy.baseband import Samples
from numpy.random import Generator

from ...emitters.links import draw_link
from ...emitters.renderer import NOISE_BANDWIDTH_KHZ, BurstRenderer, ReceiverModel
from ...synth.distributions import draw_choice, draw_complex_gaussian

RATE_KHZ, CAPTURE_MS = 4000, 12
NOISE_ONLY_MS = 0.5  # at the start of every capture


@dataclass(frozen=True)
class CaptureConfig:
    snr_db: float = 50  # before `add_noise_at_snr`
    link_duration_ms: float = 60  # of the burst sequence that a capture is taken from
    max_offset_khz: float = 300  # of the first burst from the center frequency
    max_start_ms: float = 0.9  # of the first burst
    power_window_ms: float = 0.15  # for the signal power estimate; shorter than every link's bursts


_CONFIG = CaptureConfig()


def generate_capture(rng: Generator, family: str) -> Samples:
    """Return a high-SNR capture with its DC offset removed."""
    bursts = draw_link(rng, family).generate_bursts(rng, _CONFIG.link_duration_ms)
    last_start_ms = _CONFIG.link_duration_ms - CAPTURE_MS
    first = draw_choice(rng, [burst for burst in bursts if burst.start_ms < last_start_ms])
    shift_ms = first.start_ms - rng.uniform(NOISE_ONLY_MS + 0.05, _CONFIG.max_start_ms)
    bursts = [replace(burst, start_ms=burst.start_ms - shift_ms) for burst in bursts[bursts.index(first) :]]
    receiver_model = ReceiverModel(rng, RATE_KHZ, CAPTURE_MS)
    center_khz = first.frequency_khz + rng.uniform(-_CONFIG.max_offset_khz, _CONFIG.max_offset_khz)
    renderer = BurstRenderer(rng, receiver_model, center_khz)
    renderer.add_emitter([burst for burst in bursts if burst.start_ms < CAPTURE_MS], _CONFIG.snr_db)
    samples = renderer.digitize_samples()
    return samples - samples[: round(NOISE_ONLY_MS * RATE_KHZ)].mean()


def _estimate_powers(samples: Samples) -> tuple[float, float]:
    """Return the signal power of the first burst and the noise power that precedes it."""
    window_ms = _CONFIG.power_window_ms
    power = np.abs(samples[: round((_CONFIG.max_start_ms + 2 * window_ms) * RATE_KHZ)]) ** 2
    noise_power = max(float(power[: round(NOISE_ONLY_MS * RATE_KHZ)].mean()), 1e-12)
    peak_power = float(scipy.ndimage.uniform_filter1d(power, round(window_ms * RATE_KHZ)).max())
    return max(peak_power - noise_power, 1e-3 * noise_power), noise_power


def estimate_snr_db(samples: Samples) -> float:
    """Return the SNR in NOISE_BANDWIDTH_KHZ."""
    signal_power, noise_power = _estimate_powers(samples)
    return float(10 * np.log10(signal_power / noise_power * RATE_KHZ / NOISE_BANDWIDTH_KHZ))


def add_noise_at_snr(rng: Generator, samples: Samples, snr_db: float) -> Samples:
    """Add white noise so that the SNR in NOISE_BANDWIDTH_KHZ falls to `snr_db`."""
    signal_power, noise_power = _estimate_powers(samples)
    target_noise_power = signal_power / 10 ** (snr_db / 10) * RATE_KHZ / NOISE_BANDWIDTH_KHZ
    amplitude = np.float32(np.sqrt(max(target_noise_power - noise_power, 0)))
    return samples + draw_complex_gaussian(rng, len(samples)) * amplitude
