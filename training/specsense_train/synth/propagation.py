"""Fills a resource grid with data symbols, and applies fading and sample clock drift to it."""

from dataclasses import dataclass

import numpy as np
from gnuradio.specsense.phy.baseband import Samples, compute_phasors, draw_qam_symbols
from gnuradio.specsense.phy.resource_grid import SYMBOLS_PER_SLOT, Amplitudes, ResourceGrid
from numpy.random import Generator
from numpy.typing import NDArray

from .channels import Channel


@dataclass(frozen=True)
class LinkConfig:
    """The modulation and propagation from one cell to the receiver."""

    channel: Channel | None = None
    clock_ppm: float = 0.0
    bits_per_symbol: int = 4
    payload_period_slots: int | None = None  # signal generators repeat their payload


def draw_received_elements(
    rng: Generator, grid: ResourceGrid, slots: NDArray[np.int_], subcarriers: slice, link: LinkConfig
) -> tuple[Samples, Amplitudes]:
    """Return `subcarriers` of `slots`, at unit mean power per occupied downlink resource element.

    The second value is the peak amplitude of each subcarrier before fading, on the same scale.
    """
    data_amplitudes = grid.data_amplitudes[slots, :, subcarriers]
    elements = grid.known_symbols[slots, :, subcarriers]
    payload_slot_count = min(link.payload_period_slots or len(slots), len(slots))
    symbols = draw_qam_symbols(rng, (payload_slot_count, *data_amplitudes.shape[1:]), link.bits_per_symbol)
    if len(symbols) < len(slots):
        symbols = np.resize(symbols, data_amplitudes.shape)
    amplitudes = data_amplitudes + np.abs(elements)
    symbols *= data_amplitudes
    elements += symbols

    frequencies_khz = grid.frequencies_khz[subcarriers]
    slot_ms = 15 / grid.spacing_khz
    is_downlink = ~np.isin(slots, grid.uplink_slots)
    occupied_count = np.count_nonzero(amplitudes, axis=(1, 2))[is_downlink].sum()

    def compute_mean_power(values: NDArray) -> float:
        if not occupied_count:
            return 1.0
        components = values.view(np.float32).reshape(len(slots), -1)
        return float(np.einsum("ij,ij->i", components, components)[is_downlink].sum() / occupied_count)

    peak_amplitudes = amplitudes.max(axis=(0, 1)) / np.sqrt(compute_mean_power(amplitudes))
    if link.channel:
        # A response per symbol is expensive, and at low Doppler the channel is nearly constant in a slot.
        steps_per_slot = SYMBOLS_PER_SLOT if link.channel.doppler_hz > 30 else 1
        times_ms = np.arange(len(slots) * steps_per_slot) * slot_ms / steps_per_slot
        shape = (len(slots), steps_per_slot, -1)
        gains = link.channel.draw_response(rng, times_ms, frequencies_khz).reshape(shape)
        if grid.second_antenna_mask is not None:
            second_gains = link.channel.draw_response(rng, times_ms, frequencies_khz).reshape(shape)
            gains = np.where(grid.second_antenna_mask[:, subcarriers], second_gains, gains)
        elements *= gains
    drift_ms = (np.arange(len(slots)) - len(slots) / 2) * slot_ms * link.clock_ppm * 1e-6
    rms_amplitude = np.float32(np.sqrt(compute_mean_power(elements)))
    elements *= (compute_phasors(np.outer(drift_ms, frequencies_khz)) / rms_amplitude)[:, None]
    return elements, peak_amplitudes
