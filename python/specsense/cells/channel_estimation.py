"""Channel frequency response estimates from the PSS and SSS."""

import math

import numpy as np
from numpy.typing import NDArray

from ..phy.fft import compute_fft
from .arrays import EPSILON, ComplexArray, compute_power
from .ofdm import OfdmDemodulator, SymbolSet
from .sync_signals import CYCLIC_PREFIX_FRACTION


def estimate_ls_channel(
    demodulator: OfdmDemodulator, symbols: SymbolSet, subcarrier_offset: int = 0
) -> ComplexArray:
    """Return the least-squares estimate, [repetition, subcarrier]."""
    return demodulator.demodulate_symbols(symbols.starts, subcarrier_offset) * symbols.sequence.conj()


def estimate_subspace_channel(
    demodulator: OfdmDemodulator, symbols: SymbolSet, subcarrier_offset: int = 0
) -> ComplexArray:
    """Return the least-squares estimate projected onto `SyncSignal.channel_basis`."""
    channel, basis = (
        estimate_ls_channel(demodulator, symbols, subcarrier_offset),
        demodulator.signal.channel_basis,
    )
    return np.einsum("rb,kb->rk", np.einsum("rk,kb->rb", channel, basis.conj()), basis)


def estimate_wiener_channel(
    demodulator: OfdmDemodulator, symbols: SymbolSet, threshold_sigmas: float
) -> tuple[ComplexArray, NDArray]:
    """Return an estimate with Wiener-weighted taps, and the received power of each repetition."""
    signal = demodulator.signal
    channel = estimate_ls_channel(demodulator, symbols)
    symbol_power = compute_power(channel).mean(axis=1, keepdims=True) + EPSILON
    taps = signal.modulate_symbols(channel, signal.fft_size)
    delay_profile = (compute_power(taps) / symbol_power).mean(axis=0) + EPSILON
    prefix_length = round(CYCLIC_PREFIX_FRACTION * signal.fft_size)
    noise_taps = slice(prefix_length + 1, -prefix_length)
    threshold = delay_profile[noise_taps].mean() * (1 + threshold_sigmas / math.sqrt(len(symbols.starts)))
    weights = np.maximum(1 - threshold / delay_profile, 0)
    weights[noise_taps] = 0
    return compute_fft(taps * (weights / signal.fft_size))[:, signal.subcarriers], symbol_power
