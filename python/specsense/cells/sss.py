"""Secondary synchronization signal (SSS) detection. A cell is reported only if it passes this test."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .arrays import ComplexArray, compute_power
from .channel_estimation import estimate_wiener_channel
from .config import SssConfig
from .fine_timing import FineTiming
from .ofdm import OfdmDemodulator, SymbolSet
from .sync_signals import SECTOR_COUNT


@dataclass(frozen=True)
class CellDetection:
    """One cell, or one beam of an NR cell."""

    pci: int
    duplex: str | None
    pss: SymbolSet
    sss: SymbolSet
    sss_offset_samples: float  # from each PSS to its SSS
    drift: float


def correlate_sss(values: ComplexArray, sequences: NDArray[np.float32]) -> tuple[float, int]:
    """Return the detection statistic and the index of the row of `sequences` that matches `values` best.

    The statistic is -ln of the false-alarm probability per sequence. It depends on the normalized
    correlation, which has a beta distribution at any noise level. The caller combines repetitions first, so a
    looped waveform does not raise it. Only the in-phase component is used, so an unrelated real-valued
    sequence does not raise it either.
    """
    correlations = np.einsum("sk,ck->cs", sequences, np.stack([values.real, values.imag]))
    index = int((correlations**2).sum(axis=0).argmax())
    phase = math.atan2(correlations[1, index], correlations[0, index])
    in_phase = (values * np.exp(-1j * phase)).real.astype(float)
    value_count = np.count_nonzero(in_phase)
    if not value_count:
        return 0.0, index
    coherence = float(in_phase @ sequences[index]) ** 2 / float(in_phase @ in_phase) / value_count
    return -(value_count - 1) / 2 * math.log(max(1 - coherence, 1e-9)), index


def detect_sss(
    demodulator: OfdmDemodulator, timing: FineTiming, sector: int, use_pss_bonus: bool, config: SssConfig
) -> CellDetection | None:
    """Test every cell identity group, SSS position and half-frame order coherently against the PSS."""
    signal, pss_starts = demodulator.signal, timing.pss.starts
    if not len(pss_starts):
        return None
    channel, pss_power = estimate_wiener_channel(demodulator, timing.pss, config.tap_threshold_sigmas)
    sequences = signal.sss[sector::SECTOR_COUNT]
    group_count, half_frame_count = sequences.shape[:2]
    # The LTE SSS differs between subframes 0 and 5, and the samples can start with either.
    hypotheses = np.concatenate([np.roll(sequences, -shift, axis=1) for shift in range(half_frame_count)])

    results = []
    for position in signal.sss_positions:
        symbols = demodulator.demodulate_symbols(pss_starts + position.offset_symbols * signal.fft_size)
        equalized = (
            symbols * channel.conj() / (pss_power + compute_power(symbols).mean(axis=1, keepdims=True))
        )
        combined = [equalized[first::half_frame_count].sum(axis=0) for first in range(half_frame_count)]
        statistic, index = correlate_sss(np.concatenate(combined), hypotheses.reshape(len(hypotheses), -1))
        results.append((statistic, index, position))
    statistic, index, position = max(results, key=lambda result: result[0])
    if use_pss_bonus:
        statistic += min(max(timing.pss_metric - config.pss_bonus_threshold, 0), config.max_pss_bonus)
    if statistic < math.log(len(hypotheses) * len(results) / config.false_alarm_probability):
        return None

    offset_samples = position.offset_symbols * signal.fft_size
    sss = SymbolSet(
        pss_starts + offset_samples, hypotheses[index, np.arange(len(pss_starts)) % half_frame_count]
    )
    pci = SECTOR_COUNT * (index % group_count) + sector
    return CellDetection(pci, position.duplex, timing.pss, sss, offset_samples, timing.drift)
