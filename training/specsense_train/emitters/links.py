"""The library of 2.4 GHz drone controller links, in kHz and ms.

The parameters are those of two open-source implementations, the DIY Multiprotocol TX Module and ExpressLRS.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..synth.distributions import draw_bernoulli, draw_choice, draw_integer, draw_log_uniform
from .modulations import Modulation, create_dsss, create_fsk, create_lora
from .renderer import Transmission

HopFactory = Callable[[Generator], NDArray]  # returns one transmitter's hop sequence, in kHz
ModulationFactory = Callable[[Generator], Modulation]


@dataclass(frozen=True)
class TransmitterTolerances:
    """Variation between transmitters of one link."""

    clock_error_fraction: float = 0.003
    burst_duration_error_fraction: float = 0.03
    rms_jitter_ms: float = 0.01
    carrier_error_khz: float = 100


_TOLERANCES = TransmitterTolerances()


@dataclass(frozen=True)
class Link:
    family: str
    create_modulation: ModulationFactory
    burst_ms: float
    period_ms: float
    draw_hops: HopFactory
    starts_ms: tuple[float, ...] = (0,)  # of the bursts within one period
    bursts_per_hop: int = 1
    reply_interval: int = 0  # every nth period is reserved for the aircraft's telemetry; 0 for none

    def generate_bursts(self, rng: Generator, duration_ms: float) -> list[Transmission]:
        """Return the bursts of one transmitter, with a random hop sequence, clock error and CFO."""
        modulation, hops_khz = self.create_modulation(rng), self.draw_hops(rng)
        hops_khz = hops_khz + rng.uniform(-1, 1) * _TOLERANCES.carrier_error_khz
        burst_ms = self.burst_ms * (1 + rng.uniform(-1, 1) * _TOLERANCES.burst_duration_error_fraction)
        clock_ratio = 1 + rng.uniform(-1, 1) * _TOLERANCES.clock_error_fraction
        first_period, phase = draw_integer(rng, 0, 10_000), rng.random()
        bursts = []
        for period in range(-1, int(duration_ms / self.period_ms / clock_ratio) + 2):
            if self.reply_interval and (first_period + period) % self.reply_interval == 0:
                continue
            for index, offset_ms in enumerate(self.starts_ms, (first_period + period) * len(self.starts_ms)):
                start_ms = ((period - phase) * self.period_ms + offset_ms) * clock_ratio
                start_ms += rng.normal(0, _TOLERANCES.rms_jitter_ms)
                frequency_khz = hops_khz[index // self.bursts_per_hop % len(hops_khz)]
                bursts.append(Transmission(start_ms, burst_ms, frequency_khz, modulation))
        return [burst for burst in bursts if -burst_ms < burst.start_ms < duration_ms]


def _define_random_hops(count: int, low_mhz: float, high_mhz: float, step_mhz: float = 1) -> HopFactory:
    """Hop over a random subset of `count` channels of the raster."""
    raster_khz = 1e3 * np.arange(low_mhz, high_mhz + step_mhz / 2, step_mhz)
    return lambda rng: rng.permutation(raster_khz)[:count]


def _define_spaced_hops(count: int, low_mhz: float, step_mhz: float, max_shift_mhz: float = 0) -> HopFactory:
    """Hop over `count` evenly spaced channels in random order."""
    return lambda rng: 1e3 * (low_mhz + rng.uniform(0, max_shift_mhz) + step_mhz * rng.permutation(count))


def _draw_hubsan_hops(rng: Generator) -> NDArray:
    return 1e3 * (2410 + 5 * draw_integer(rng, 0, 11) + np.array([0, 0, 0, 0, 17.5]))


def _draw_bayang_hops(rng: Generator) -> NDArray:
    return 1e3 * np.append(
        2400 + draw_integer(rng, 0, 15) + 32 * np.arange(3), 2400 + draw_integer(rng, 16, 31)
    )


def _define_fsk(kbaud: float, deviation_khz: float, bt: float | None = 0.5) -> ModulationFactory:
    return partial(create_fsk, kbaud=kbaud, deviation_khz=deviation_khz, bt=bt)


def _define_lora(width_khz: float, spreading_factor: int) -> ModulationFactory:
    return partial(create_lora, width_khz=width_khz, spreading_factor=spreading_factor)


def _define_expresslrs(rate_hz: int, spreading_factor: int, burst_ms: float, bursts_per_hop: int) -> Link:
    family, modulation = f"ExpressLRS {rate_hz} Hz", _define_lora(812.5, spreading_factor)
    return Link(family, modulation, burst_ms, 1000 / rate_hz, _EXPRESSLRS_HOPS, bursts_per_hop=bursts_per_hop)


_EXPRESSLRS_HOPS = _define_spaced_hops(80, 2400.4, 1)
_FRSKY_HOPS = _define_spaced_hops(47, 2404, 1.5, 0.3)
_GFSK_1_MBIT = _define_fsk(1000, 160)
_SYMA_X5C_FAMILY = "Syma X5C or WLtoys V2x2"
_DSM2 = Link(
    "Spektrum DSM2",
    partial(create_dsss, chip_count=64),
    1.4,
    22,
    _define_random_hops(2, 2403, 2475),
    (0, 4.01),
)
_DSMX = replace(_DSM2, family="Spektrum DSMX", draw_hops=_define_random_hops(23, 2403, 2475))
_HITEC = Link(
    "Hitec AFHSS", _define_fsk(250, 62.5, None), 1.8, 22.5, _define_random_hops(21, 2405.6, 2447.6, 0.6)
)
_BAYANG = Link("Bayang", _GFSK_1_MBIT, 0.2, 2, _draw_bayang_hops)
_FLRC = Link("ExpressLRS F1000", _define_fsk(650, 162.5, 1), 0.389, 1, _EXPRESSLRS_HOPS, bursts_per_hop=2)

LINKS = (
    _DSM2,
    replace(_DSM2, period_ms=11),
    _DSMX,
    replace(_DSMX, period_ms=11),
    Link(
        "Walkera Devo",
        partial(create_dsss, chip_count=32),
        0.7,
        2.4,
        _define_random_hops(3, 2404, 2480),
        bursts_per_hop=4,
    ),
    Link("FrSky D8", _define_fsk(31, 32), 6.7, 9, _define_random_hops(47, 2404, 2474, 0.3), reply_interval=4),
    Link("FrSky D16", _define_fsk(70, 57), 4.3, 9, _FRSKY_HOPS),
    Link("FrSky D16", _define_fsk(77, 57), 4.2, 9, _FRSKY_HOPS),
    Link("FrSky D16 EU", _define_fsk(100, 70, None), 3.3, 9, _define_spaced_hops(47, 2405, 1.5, 0.3)),
    Link("FlySky AFHDS", _define_fsk(500, 186, None), 0.5, 1.51, _define_spaced_hops(16, 2401, 5, 4)),
    Link(
        "FlySky AFHDS2A", _define_fsk(500, 186, None), 1.25, 3.85, _define_random_hops(16, 2400.5, 2482, 0.5)
    ),
    Link("Hubsan H107", _define_fsk(100, 186, None), 1.9, 10, _draw_hubsan_hops),
    Link(
        "Futaba S-FHSS",
        _define_fsk(128, 38, None),
        1.44,
        6.8,
        _define_spaced_hops(30, 2404, 1.5),
        (0, 1.625),
        2,
    ),
    Link("Graupner HoTT", _define_fsk(250, 62.5, None), 3.7, 10, _define_spaced_hops(75, 2404, 1.014)),
    *(replace(_HITEC, starts_ms=tuple(2.74 * np.arange(n)), bursts_per_hop=n) for n in (1, 2, 3, 4)),
    Link("RadioLink", _define_fsk(38, 38), 9.3, 20, _define_spaced_hops(16, 2402, 4.8, 1)),
    _BAYANG,
    replace(_BAYANG, period_ms=5),
    Link("Syma X", _define_fsk(250, 160), 0.6, 4, _define_random_hops(4, 2405, 2475), bursts_per_hop=2),
    Link(_SYMA_X5C_FAMILY, _GFSK_1_MBIT, 0.2, 4, _define_random_hops(15, 2421, 2462), bursts_per_hop=2),
    Link(_SYMA_X5C_FAMILY, _GFSK_1_MBIT, 0.2, 4, _define_random_hops(16, 2405, 2470), bursts_per_hop=2),
    _define_expresslrs(500, 5, 1.507, 4),
    _define_expresslrs(250, 6, 3.3, 4),
    _define_expresslrs(150, 7, 5.871, 4),
    _define_expresslrs(50, 8, 10.798, 2),
    _FLRC,
    replace(_FLRC, family="ExpressLRS F500", period_ms=2),
)
FAMILIES = tuple(dict.fromkeys(link.family for link in LINKS))


def draw_link(rng: Generator, family: str) -> Link:
    return draw_choice(rng, [link for link in LINKS if link.family == family])


def draw_out_of_distribution_link(rng: Generator) -> Link:
    """Return a link with random parameters and an empty family name, as a negative training example."""
    kbaud = draw_log_uniform(rng, 20, 2000)
    deviation_khz = min(kbaud * draw_log_uniform(rng, 0.15, 2), 500)
    modulation = _define_fsk(kbaud, deviation_khz, draw_choice(rng, (0.5, 1, None)))
    if draw_bernoulli(rng, 0.2):
        modulation = _define_lora(draw_choice(rng, (203, 406, 812.5, 1625)), draw_integer(rng, 5, 10))
    burst_ms, bursts_per_period = draw_log_uniform(rng, 0.12, 15), draw_choice(rng, (1, 1, 1, 2, 3))
    starts_ms = burst_ms * rng.uniform(1.1, 4) * np.arange(bursts_per_period)
    period_ms = max(starts_ms[-1] + burst_ms, 0.8) * draw_log_uniform(rng, 1.1, 8)
    if draw_bernoulli(rng, 0.5):  # real protocols often have an integer period in ms
        period_ms = float(np.ceil(period_ms))
    channel_count = round(draw_log_uniform(rng, 1, 80))
    hops = _define_random_hops(channel_count, 2402, 2480, draw_choice(rng, (0.5, 1, 1.5, 2)))
    return Link("", modulation, burst_ms, period_ms, hops, tuple(starts_ms), draw_choice(rng, (1, 1, 2, 4)))
