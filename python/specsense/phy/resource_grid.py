"""The time-frequency resource grid of LTE (TS 36.211 clause 6.2) and NR (TS 38.211 clause 4.4)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .bandwidths import SUBCARRIERS_PER_PRB
from .baseband import Samples

SYMBOLS_PER_SLOT = 14  # an NR slot or an LTE subframe, with the normal cyclic prefix

Amplitudes = NDArray[np.float32]


@dataclass
class ResourceGrid:
    """Resource elements as [slots, symbols, subcarriers]. In LTE, the first axis counts subframes.

    Coded channels have an amplitude only: the caller fills them with random QAM symbols.
    """

    spacing_khz: int
    data_amplitudes: Amplitudes
    known_symbols: Samples  # reference and synchronization signals
    skips_dc: bool = False
    # [symbols, subcarriers]: True where the second antenna transmits the resource element.
    second_antenna_mask: NDArray[np.bool_] | None = None
    uplink_slots: list[int] = field(default_factory=list)

    @classmethod
    def from_dimensions(
        cls, spacing_khz: int, prb_count: int, slot_count: int, skips_dc: bool = False
    ) -> "ResourceGrid":
        """Return a grid in which every resource element is zero."""
        shape = (slot_count, SYMBOLS_PER_SLOT, prb_count * SUBCARRIERS_PER_PRB)
        return cls(spacing_khz, np.zeros(shape, np.float32), np.zeros(shape, np.complex64), skips_dc)

    @property
    def slot_count(self) -> int:
        return len(self.data_amplitudes)

    @property
    def subcarrier_indices(self) -> NDArray[np.int_]:
        """The signed FFT bin of each subcarrier."""
        subcarrier_count = self.data_amplitudes.shape[2]
        indices = np.arange(subcarrier_count) - subcarrier_count // 2
        return np.where(indices >= 0, indices + 1, indices) if self.skips_dc else indices

    @property
    def frequencies_khz(self) -> NDArray[np.int_]:
        """The offset of each subcarrier from the carrier center."""
        return self.subcarrier_indices * self.spacing_khz

    def map_known_symbols(self, index: tuple, values: ArrayLike) -> None:
        """Set the resource elements at `index` to `values`, replacing any data."""
        self.data_amplitudes[index] = 0
        self.known_symbols[index] = values

    def map_uplink(self, slots: list[int], prb_amplitudes: Amplitudes) -> None:
        """Fill the TDD uplink `slots` with UE data. `prb_amplitudes` is [len(slots), PRBs]."""
        self.data_amplitudes[slots] = expand_to_subcarriers(prb_amplitudes)[:, None]
        self.uplink_slots = slots


def expand_to_subcarriers(prb_values: NDArray) -> NDArray:
    """Repeat the value of each PRB on the last axis for its 12 subcarriers."""
    return np.repeat(prb_values, SUBCARRIERS_PER_PRB, axis=-1)


def find_uplink_slots(pattern: str, slot_count: int) -> list[int]:
    """Return the indices of the U slots when the TDD `pattern` repeats over `slot_count` slots."""
    return [slot for slot in range(slot_count) if pattern[slot % len(pattern)] == "U"]
