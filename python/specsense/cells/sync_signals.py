"""Numerology and sequences of the synchronization signals: LTE, and NR at 15 and 30 kHz."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..phy.fft import compute_ifft
from ..phy.sequences import (
    LTE_PCI_COUNT,
    NR_PCI_COUNT,
    generate_lte_pss,
    generate_lte_sss,
    generate_nr_pss,
    generate_nr_sss,
)
from .arrays import ComplexArray, compute_phasors

CYCLIC_PREFIX_FRACTION = 9 / 128  # normal cyclic prefix length over FFT size
SECTOR_COUNT = 3  # a sector is N_ID^(2), the PCI modulo 3


class SssPosition(NamedTuple):
    offset_symbols: float  # from the PSS, in units of the FFT size
    duplex: str | None  # the duplex mode that this position implies


@dataclass(frozen=True)
class SyncSignal:
    technology: str
    spacing_khz: int
    fft_size: int  # about 1.5 times the subcarrier count
    period_ms: int  # fixed in LTE; in NR, the period that a UE assumes for initial access
    sss_positions: tuple[SssPosition, ...]

    @property
    def is_lte(self) -> bool:
        return self.technology == "LTE"

    @property
    def rate_khz(self) -> int:
        return self.fft_size * self.spacing_khz

    @property
    def bandwidth_khz(self) -> int:
        return len(self.subcarriers) * self.spacing_khz

    @cached_property
    def subcarriers(self) -> NDArray[np.int_]:
        """Signed FFT bin indices of the PSS and SSS."""
        return np.r_[-31:0, 1:32] if self.is_lte else np.arange(-64, 63)

    @cached_property
    def pss(self) -> ComplexArray:
        """PSS sequences, [sector, subcarrier]."""
        generate_pss = generate_lte_pss if self.is_lte else generate_nr_pss
        return np.array([generate_pss(sector) for sector in range(SECTOR_COUNT)], np.complex64)

    @cached_property
    def sss(self) -> NDArray[np.float32]:
        """SSS sequences, [pci, half-frame, subcarrier]. The half-frame axis has length 1 for NR."""
        if self.is_lte:
            pcis = np.arange(LTE_PCI_COUNT)
            return np.stack([generate_lte_sss(pcis, subframe) for subframe in (0, 5)], axis=1)
        return generate_nr_sss(np.arange(NR_PCI_COUNT))[:, None]

    @cached_property
    def channel_basis(self) -> ComplexArray:
        """Orthonormal basis, [subcarrier, rank], for channels with delays of -0.5 to 1 cyclic prefix."""
        delays = np.linspace(-CYCLIC_PREFIX_FRACTION / 2, CYCLIC_PREFIX_FRACTION, 41)
        steering_vectors = compute_phasors(np.outer(-self.subcarriers, delays))
        basis, singular_values, _ = np.linalg.svd(steering_vectors, full_matrices=False)
        return basis[:, singular_values > 0.03 * singular_values[0]]

    def modulate_symbols(self, values: NDArray, fft_size: int) -> ComplexArray:
        """Map `values`, [..., subcarrier], to OFDM symbols of `fft_size` samples without a cyclic prefix."""
        spectra = np.zeros((*values.shape[:-1], fft_size), np.complex64)
        spectra[..., self.subcarriers] = values
        return compute_ifft(spectra)


# TS 36.211 clause 6.11.2.2: normal cyclic prefix, then extended cyclic prefix.
_LTE_SSS_POSITIONS = (
    SssPosition(-137 / 128, "FDD"),
    SssPosition(-412 / 128, "TDD"),
    SssPosition(-1.25, "FDD"),
    SssPosition(-3.75, "TDD"),
)
_NR_SSS_POSITIONS = (SssPosition(2 * 137 / 128, None),)  # TS 38.211 table 7.4.3.1-1

LTE = SyncSignal("LTE", spacing_khz=15, fft_size=96, period_ms=5, sss_positions=_LTE_SSS_POSITIONS)
NR_15 = SyncSignal("NR", spacing_khz=15, fft_size=192, period_ms=20, sss_positions=_NR_SSS_POSITIONS)
NR_30 = SyncSignal("NR", spacing_khz=30, fft_size=192, period_ms=20, sss_positions=_NR_SSS_POSITIONS)
