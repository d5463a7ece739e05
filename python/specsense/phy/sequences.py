"""The synchronization and scrambling sequences of LTE (TS 36.211) and NR (TS 38.211)."""

from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

LTE_PCI_COUNT = 504
NR_PCI_COUNT = 1008

_GOLD_OFFSET = 1600  # N_c
_MAX_GOLD_LENGTH = 4096
_ZADOFF_CHU_ROOTS = (25, 29, 34)  # TS 36.211 table 6.11.1.1-1


def _run_lfsr(initial_state: ArrayLike, taps: tuple[int, ...], length: int) -> NDArray[np.int8]:
    """Return x, where x(i + n) = sum of x(i + tap) modulo 2, and `initial_state` is its first n rows."""
    state = np.asarray(initial_state, np.int8)
    bits = np.zeros((length, *state.shape[1:]), np.int8)
    bits[: len(state)] = state
    for i in range(length - len(state)):
        bits[i + len(state)] = sum(bits[i + tap] for tap in taps) % 2
    return bits


@cache
def _get_gold_basis() -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return the m-sequence x1, and the m-sequence x2 for each single bit of the seed c_init."""
    length = _GOLD_OFFSET + _MAX_GOLD_LENGTH
    x1 = _run_lfsr(np.eye(31)[0], (0, 3), length)
    x2_basis = _run_lfsr(np.eye(31), (0, 1, 2, 3), length)
    return x1[_GOLD_OFFSET:], np.ascontiguousarray(x2_basis[_GOLD_OFFSET:].T, np.float32)


def generate_gold_qpsk(seeds: ArrayLike, length: int) -> NDArray[np.complex64]:
    """Return `length` reference symbols per seed. TS 36.211 clause 7.2; TS 38.211 clause 5.2.1."""
    x1, x2_basis = _get_gold_basis()
    seed_bits = (np.asarray(seeds, np.int64)[..., None] >> np.arange(31) & 1).astype(np.float32)
    bits = ((seed_bits @ x2_basis[:, : 2 * length]).astype(np.int8) + x1[: 2 * length]) & 1
    return ((1 - 2 * bits) * np.float32(np.sqrt(0.5))).astype(np.float32).view(np.complex64)


@cache
def _get_m_sequence(initial_state: str, taps: tuple[int, ...]) -> NDArray[np.float32]:
    bits = _run_lfsr([int(bit) for bit in initial_state], taps, 2 ** len(initial_state) - 1)
    return (1 - 2 * bits).astype(np.float32)


def _shift_m_sequence(initial_state: str, taps: tuple[int, ...], shifts: ArrayLike) -> NDArray[np.float32]:
    """Return one cyclic shift of a BPSK m-sequence per value of `shifts`."""
    sequence = _get_m_sequence(initial_state, taps)
    return sequence[(np.asarray(shifts)[..., None] + np.arange(len(sequence))) % len(sequence)]


def generate_lte_pss(pci: int) -> NDArray[np.complex64]:
    """Return the 62 Zadoff-Chu values, without the DC subcarrier. TS 36.211 clause 6.11.1.1."""
    n = np.delete(np.arange(63), 31)
    return np.exp(-1j * np.pi * _ZADOFF_CHU_ROOTS[pci % 3] * n * (n + 1) / 63).astype(np.complex64)


def generate_lte_sss(pci: int | NDArray[np.int_], subframe: int) -> NDArray[np.float32]:
    """Return 62 values per PCI, for `subframe` 0 or 5. Symbol names follow TS 36.211 clause 6.11.2.1."""
    group, sector = pci // 3, pci % 3
    q_prime = group // 30
    q = (group + q_prime * (q_prime + 1) // 2) // 30
    m_prime = group + q * (q + 1) // 2
    m0 = m_prime % 31
    m1 = (m0 + m_prime // 31 + 1) % 31
    even_shift, odd_shift = (m0, m1) if subframe == 0 else (m1, m0)
    s, c, z = (partial(_shift_m_sequence, "00001", taps) for taps in ((0, 2), (0, 3), (0, 1, 2, 4)))
    values = np.empty((*np.shape(pci), 62), np.float32)
    values[..., 0::2] = s(even_shift) * c(sector)
    values[..., 1::2] = s(odd_shift) * c(sector + 3) * z(even_shift % 8)
    return values


def generate_nr_pss(pci: int) -> NDArray[np.float32]:
    """Return the 127 BPSK values. TS 38.211 clause 7.4.2.2."""
    return _shift_m_sequence("0110111", (0, 4), 43 * (pci % 3))


def generate_nr_sss(pci: int | NDArray[np.int_]) -> NDArray[np.float32]:
    """Return 127 BPSK values per PCI. TS 38.211 clause 7.4.2.3."""
    group, sector = pci // 3, pci % 3
    m0, m1 = 15 * (group // 112) + 5 * sector, group % 112
    return _shift_m_sequence("1000000", (0, 4), m0) * _shift_m_sequence("1000000", (0, 1), m1)
