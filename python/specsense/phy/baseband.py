"""Complex baseband primitives: the sample type, decibel conversion, phasors and QAM symbols."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Samples = NDArray[np.complex64]


def db_to_amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def compute_phasors(cycles: NDArray[np.floating]) -> Samples:
    """Return exp(2 pi j `cycles`). Single precision is several times faster than complex128."""
    angle = ((cycles - np.rint(cycles)) * (2 * np.pi)).astype(np.float32)
    phasors = np.empty(angle.shape, np.complex64)
    phasors.real, phasors.imag = np.cos(angle), np.sin(angle)
    return phasors


def draw_qam_symbols(rng: Generator, shape: tuple[int, ...], bits_per_symbol: int = 2) -> Samples:
    """Draw square QAM symbols of unit mean power. `bits_per_symbol` is even and at most 16."""
    component_count = 2 * int(np.prod(shape))
    random_bytes = rng.bit_generator.random_raw(component_count // 8 + 1).view(np.int8)[:component_count]
    components = (random_bytes >> (8 - bits_per_symbol // 2)).astype(np.float32)
    components += 0.5
    components *= np.sqrt(6 / (2**bits_per_symbol - 1))
    return components.view(np.complex64).reshape(shape)
