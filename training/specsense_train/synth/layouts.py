"""Random scene layouts: the type, center frequency and SNR of each emitter."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from .carriers import CarrierSpec, ReceptionConfig
from .channels import draw_channel
from .distributions import draw_bernoulli, draw_choice, draw_integer, draw_log_uniform, draw_weighted_choice
from .emission import Emission
from .interferers import INTERFERER_TYPES, InterfererGenerator, generate_gsm
from .random_carriers import draw_carrier_spec, generate_carrier
from .scene import SpectrumBuffer

MIN_SNR_DB, MAX_SNR_DB = -10, 35


@dataclass(frozen=True)
class Emitter:
    channel_khz: float  # channel bandwidth, including guard bands
    generate_emissions: Callable[[ReceptionConfig], list[Emission]]
    is_cellular: bool


Layout = list[tuple[Emitter, float, float]]  # emitter, center_khz, snr_db


def create_cellular_emitter(rng: Generator, spec: CarrierSpec) -> Emitter:
    return Emitter(spec.channel_mhz * 1e3, partial(generate_carrier, rng, spec), is_cellular=True)


def create_interferer(rng: Generator, generator: InterfererGenerator, bandwidth_khz: float) -> Emitter:
    return Emitter(
        bandwidth_khz * rng.uniform(1, 1.15),
        lambda reception: generator(rng, reception.duration_ms, bandwidth_khz),
        is_cellular=False,
    )


def _draw_emitter(
    rng: Generator, max_khz: float, cellular_probability: float, unlicensed_only: bool = False
) -> Emitter:
    if draw_bernoulli(rng, cellular_probability):
        # Below 5 MHz only a partial carrier is captured, which is rarely enough to identify NR.
        label = "LTE" if draw_bernoulli(rng, 0.5 if max_khz >= 5000 else 0.8) else "NR"
        return create_cellular_emitter(rng, draw_carrier_spec(rng, label, max_khz / 1e3))
    weights = {
        candidate: candidate.weight * (1 if candidate.bandwidths_khz[0] <= max_khz else 0.05)
        for candidate in INTERFERER_TYPES
        if candidate.is_unlicensed or not unlicensed_only
    }
    interferer_type = draw_weighted_choice(rng, weights)
    return create_interferer(rng, interferer_type.generator, interferer_type.draw_bandwidth_khz(rng, max_khz))


def _draw_snr_db(rng: Generator) -> float:
    """SNRs below 12 dB are oversampled, because they are both common and difficult."""
    return rng.uniform(MIN_SNR_DB, MAX_SNR_DB if draw_bernoulli(rng, 0.75) else 12)


def draw_single_emitter_layout(
    rng: Generator, rate_khz: int, cellular_probability: float, is_test_waveform: bool
) -> Layout:
    """Draw one emitter that is centered, offset, partially captured, or wider than the capture bandwidth."""
    may_exceed_capture = not is_test_waveform and draw_bernoulli(rng, 0.75 if rate_khz < 5000 else 0.25)
    max_khz = max(4 * rate_khz, 20_000) if may_exceed_capture else 1.05 * rate_khz
    emitter = _draw_emitter(rng, max_khz, cellular_probability)
    if draw_bernoulli(rng, 0.75 if is_test_waveform else 0.5):
        center_khz = 0.0
        if not is_test_waveform:
            center_khz = rng.normal(0, 30) + draw_choice(rng, (0, 0, 0, 100 * draw_integer(rng, -3, 3)))
    elif is_test_waveform or draw_bernoulli(rng, 0.6):
        center_khz = rng.uniform(-0.5, 0.5) * abs(rate_khz - emitter.channel_khz)
    else:
        center_khz = rng.uniform(-0.5, 0.5) * (rate_khz + emitter.channel_khz)
    return [(emitter, center_khz, _draw_snr_db(rng))]


def draw_multi_emitter_layout(
    rng: Generator, rate_khz: int, cellular_probability: float, is_contiguous: bool, max_offset: float = 0.5
) -> Layout:
    """Fill +-`max_offset` sample rates with emitters, mostly on adjacent channels if `is_contiguous`."""
    layout: Layout = []
    mean_snr_db, spread_db = _draw_snr_db(rng), draw_choice(rng, (1, 6, 20))
    edge_khz = -max_offset * rate_khz
    while edge_khz < max_offset * rate_khz:
        if is_contiguous and layout and draw_bernoulli(rng, 0.3):
            emitter = layout[-1][0]
        else:
            emitter = _draw_emitter(rng, max(rate_khz * 0.8, 5000), cellular_probability)
        if not layout:
            edge_khz -= rng.uniform(-0.3, 0.95) * emitter.channel_khz
        snr_db = mean_snr_db + rng.uniform(-1, 1) * spread_db if is_contiguous else _draw_snr_db(rng)
        snr_db = snr_db if MIN_SNR_DB <= snr_db <= MAX_SNR_DB else mean_snr_db
        layout.append((emitter, edge_khz + emitter.channel_khz / 2, snr_db))
        edge_khz += emitter.channel_khz
        if not is_contiguous or draw_bernoulli(rng, 0.15):
            edge_khz += draw_log_uniform(rng, 0.01, 0.4) * rate_khz
        elif draw_bernoulli(rng, 0.3):  # refarmed bands have GSM channels in the LTE guard band
            edge_khz -= rng.uniform(0, 0.04) * min(emitter.channel_khz, 5000)
    return layout


def draw_refarmed_layout(rng: Generator, rate_khz: int) -> Layout:
    """Fill +-`rate_khz` with alternating LTE carriers and GSM allocations, as at 900 or 1800 MHz."""
    layout: Layout = []
    edge_khz, is_lte = -rate_khz * rng.uniform(1, 2), draw_bernoulli(rng, 0.5)
    while edge_khz < rate_khz:
        if is_lte:
            emitter = create_cellular_emitter(rng, draw_carrier_spec(rng, "LTE", 20))
        else:
            emitter = create_interferer(rng, generate_gsm, rng.uniform(2000, 12_000))
        layout.append((emitter, edge_khz + emitter.channel_khz / 2, rng.uniform(3, 30)))
        edge_khz, is_lte = edge_khz + emitter.channel_khz, not is_lte
    return layout


def _draw_unlicensed_layout(rng: Generator, rate_khz: int) -> Layout:
    """Draw several bursty emitters, which may overlap in frequency."""
    emitters = [_draw_emitter(rng, rate_khz, 0, unlicensed_only=True) for _ in range(draw_integer(rng, 1, 4))]
    return [
        (draw_choice(rng, emitters), rng.uniform(-0.45, 0.45) * rate_khz, _draw_snr_db(rng))
        for _ in range(draw_integer(rng, 2, 2 + min(5, rate_khz // 8000)))
    ]


def draw_layout(rng: Generator, rate_khz: int, cellular_probability: float, is_test_waveform: bool) -> Layout:
    multi_emitter_weight = min(1, rate_khz / 20_000) * (0.3 if is_test_waveform else 1)
    weights = {"single": 3.5, "separated": 3 * multi_emitter_weight, "contiguous": 3 * multi_emitter_weight}
    if not is_test_waveform:
        weights |= {"empty": 1.2, "unlicensed": 0.8 * multi_emitter_weight}
    layout_type = draw_weighted_choice(rng, weights)
    if layout_type == "unlicensed":
        return _draw_unlicensed_layout(rng, rate_khz)
    if layout_type == "empty":
        return []
    if layout_type == "single":
        return draw_single_emitter_layout(rng, rate_khz, cellular_probability, is_test_waveform)
    return draw_multi_emitter_layout(rng, rate_khz, cellular_probability, layout_type == "contiguous")


def _repeat_emission(emission: Emission, period_ms: int, duration_ms: int) -> Emission:
    if period_ms == duration_ms:
        return emission
    bursts_ms = emission.bursts_ms and [
        (start_ms + offset_ms, stop_ms + offset_ms)
        for offset_ms in range(0, duration_ms, period_ms)
        for start_ms, stop_ms in emission.bursts_ms
    ]
    return replace(emission, samples=np.tile(emission.samples, duration_ms // period_ms), bursts_ms=bursts_ms)


def render_emitter(
    rng: Generator,
    buffer: SpectrumBuffer,
    emitter: Emitter,
    center_khz: float,
    snr_db: float,
    clock_ppm: float,
    period_ms: int,
    is_test_waveform: bool = False,
) -> None:
    """Generate `period_ms` of the emitter's signal and add it to `buffer`, repeated to fill the scene."""
    stopband_khz = buffer.receiver.stopband_edge * buffer.rate_khz
    low_khz, high_khz = -stopband_khz - center_khz, stopband_khz - center_khz
    reception = ReceptionConfig(period_ms, low_khz, high_khz, snr_db, clock_ppm, is_test_waveform)
    # Cellular emitters apply time-varying fading to their resource grids instead.
    has_static_fading = not emitter.is_cellular and not is_test_waveform and draw_bernoulli(rng, 0.7)
    channel = draw_channel(rng) if has_static_fading else None
    for emission in emitter.generate_emissions(reception):
        repeated = _repeat_emission(emission, period_ms, buffer.duration_ms)
        buffer.add_emission(rng, repeated, center_khz, snr_db, channel)


def draw_clock_ppm(rng: Generator) -> float:
    return draw_choice(rng, (0.5, 3, 10, 30)) * rng.normal()
