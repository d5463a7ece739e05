"""Multipath fading: EPA, EVA and ETU (TS 36.101 annex B), TDL and CDL (TR 38.901 clause 7.7)."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from gnuradio.specsense.phy.baseband import Samples, compute_phasors
from numpy.random import Generator
from numpy.typing import NDArray

from .distributions import draw_bernoulli, draw_choice, draw_log_uniform

# Ray offset angles within a cluster, in units of its angular spread (TR 38.901 table 7.5-3).
_RAY_OFFSETS = np.outer(
    [0.0447, 0.1413, 0.2492, 0.3715, 0.5129, 0.6797, 0.8844, 1.1481, 1.5195, 2.1551], [1, -1]
).ravel()


@cache
def load_profiles() -> dict[str, dict]:
    """Return the power delay profiles. Delays are in ns, or normalized to the delay spread (TDL, CDL)."""
    return json.loads(files(__package__).joinpath("channel_profiles.json").read_text())


@dataclass(frozen=True)
class Channel:
    profile: str = "flat"
    doppler_hz: float = 0.0
    delay_spread_ns: float = 100.0

    def draw_response(self, rng: Generator, times_ms: NDArray, frequencies_khz: NDArray) -> Samples:
        """Draw one SISO frequency response as [times, frequencies], with unit mean power."""
        profile = load_profiles()[self.profile]
        delays_ns = np.array(profile["delays"], float)
        if self.profile[:3] in ("TDL", "CDL"):
            delays_ns *= self.delay_spread_ns
        shape = (len(delays_ns), len(_RAY_OFFSETS))

        if "arrivals" in profile:
            arrival_degrees = np.array(profile["arrivals"])[:, None] + profile["spread"] * _RAY_OFFSETS
            arrival_cycles = arrival_degrees / 360 + rng.random()  # random direction of motion
        else:
            arrival_cycles = rng.random(shape)
        weights = np.sqrt(10 ** (np.array(profile["powers"])[:, None] / 10) * np.ones(shape))
        if profile.get("direct"):  # the line-of-sight tap is a single ray
            weights[0] *= np.sqrt(shape[1]) * np.eye(shape[1])[0]
        weights /= np.linalg.norm(weights)

        doppler_shifts_khz = self.doppler_hz / 1e3 * np.cos(2 * np.pi * arrival_cycles)
        rays = compute_phasors(times_ms[:, None, None] * doppler_shifts_khz + rng.random(shape))
        taps = np.einsum("tpr,pr->tp", rays, weights.astype(np.complex64))
        return taps @ compute_phasors(-1e-6 * np.outer(delays_ns, frequencies_khz))


def draw_channel(rng: Generator) -> Channel:
    """Most sensors are stationary, so the Doppler shift is below 15 Hz with probability 0.7."""
    doppler_range_hz = (0.2, 15) if draw_bernoulli(rng, 0.7) else (15, 500)
    doppler_hz = draw_log_uniform(rng, *doppler_range_hz)
    return Channel(draw_choice(rng, load_profiles()), doppler_hz, draw_log_uniform(rng, 10, 600))
