"""Carrier frequency offset (CFO) estimation and correction for a detected cell."""

import numpy as np

from .arrays import compute_phasors, compute_power
from .channel_estimation import estimate_subspace_channel
from .ofdm import OfdmDemodulator, SymbolSet
from .sss import CellDetection
from .sync_signals import SECTOR_COUNT


def has_integer_cfo(demodulator: OfdmDemodulator, detection: CellDetection) -> bool:
    """Return whether `detection` is an alias of an LTE cell that is 2 or 4 subcarriers away.

    At these offsets, an SSS matches the sequence of another sector. The PSS of the true sector then
    correlates better than the detected PSS.
    """
    signal, detected_sector = demodulator.signal, detection.pci % SECTOR_COUNT

    def compute_pss_energy(delay_samples: float, sector: int) -> float:
        symbols = SymbolSet(detection.pss.starts + delay_samples, signal.pss[sector])
        channel = estimate_subspace_channel(demodulator, symbols, 2 * (sector - detected_sector))
        return float(compute_power(channel).sum())

    return signal.is_lte and compute_pss_energy(0, detected_sector) < max(
        compute_pss_energy(detection.sss_offset_samples - position.offset_symbols * signal.fft_size, sector)
        for position in signal.sss_positions
        for sector in range(SECTOR_COUNT)
        if sector != detected_sector
    )


def estimate_cfo(demodulator: OfdmDemodulator, detection: CellDetection) -> float:
    """Return the CFO in kHz, from the phase rotation between the two halves of each PSS and SSS symbol.

    The phase between symbols is unusable, because NR resets it in each symbol (TS 38.211 clause 5.4).
    """
    correlation = 0j
    for symbols in (detection.pss, detection.sss):
        products = demodulator.remove_modulation(symbols, estimate_subspace_channel(demodulator, symbols))
        half_sums = products.reshape(len(products), 2, -1).sum(axis=2)
        correlation += np.vdot(half_sums[:, 0], half_sums[:, 1])
    return float(np.angle(correlation) / np.pi * demodulator.signal.spacing_khz)


def correct_cfo(demodulator: OfdmDemodulator, cfo_khz: float) -> None:
    """Shift `demodulator.samples` by -`cfo_khz` in place, with one phasor per 1 ms block and per column."""
    rate_khz = demodulator.signal.rate_khz
    blocks = demodulator.samples.reshape(-1, rate_khz)
    blocks *= compute_phasors(-cfo_khz * np.arange(len(blocks)))[:, None]
    blocks *= compute_phasors(-cfo_khz / rate_khz * np.arange(rate_khz))
