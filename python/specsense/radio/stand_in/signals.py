"""The signals at the stand-in's antenna. Each repeats with a period of 40 ms."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
from numpy.random import Generator

from ...errors import ConfigError
from ...phy.bandwidths import LTE_PRB_COUNTS, NR_PRB_COUNTS, compute_occupied_bandwidth
from ...phy.baseband import Samples, db_to_amplitude, draw_qam_symbols
from ...phy.lte_downlink import REGS_PER_PRB, LteCell, LteSchedule, build_lte_grid
from ...phy.nr_downlink import SSB_SUBCARRIER_COUNT, NrCell, Pdcch, Pdsch, SsbBurst, build_nr_grid
from ...phy.ofdm import modulate_ofdm
from ...phy.resource_grid import SYMBOLS_PER_SLOT, Amplitudes, ResourceGrid
from ...phy.sequences import LTE_PCI_COUNT

_PERIOD_MS = 40
PERIOD_S = _PERIOD_MS / 1e3
BIN_HZ = 1 / PERIOD_S
_LOAD = 0.75  # the fraction of slots that are fully allocated, and of LTE control REGs in use
_NR_PDCCH_LOAD = 0.3  # the fraction of allocated PRBs that carry a PDCCH
_FILTER_MARGIN_HZ = 30e3  # keeps the outermost subcarriers inside the transmit filter
_SPACING_KHZ = {"LTE": 15, "NR": 30}
_PRB_COUNTS = {"LTE": LTE_PRB_COUNTS, "NR": NR_PRB_COUNTS[30]}


@dataclass(frozen=True)
class Signal:
    """An LTE FDD downlink, an NR TDD downlink at 30 kHz subcarrier spacing, or Unknown bursts."""

    label: str
    center_hz: float
    channel_mhz: float
    snr_db: float = 20  # in-band, relative to the antenna noise
    pci: int = 1

    def __post_init__(self) -> None:
        if self.label not in (*_PRB_COUNTS, "Unknown"):
            raise ConfigError(f"label must be LTE, NR or Unknown, not {self.label}")
        if self.label in _PRB_COUNTS and self.channel_mhz not in _PRB_COUNTS[self.label]:
            bandwidths = ", ".join(map(str, _PRB_COUNTS[self.label]))
            raise ConfigError(
                f"the channel bandwidth of {self.label} is {bandwidths} MHz, not {self.channel_mhz:g}"
            )
        if not 0.01 <= self.channel_mhz <= 200:
            raise ConfigError(f"the channel bandwidth must be 0.01 to 200 MHz, not {self.channel_mhz:g}")
        if not abs(self.snr_db) <= 150:
            raise ConfigError(f"the SNR must be -150 to 150 dB, not {self.snr_db:g}")
        if not 0 <= self.pci < LTE_PCI_COUNT:
            raise ConfigError(f"the PCI must be 0 to {LTE_PCI_COUNT - 1}, not {self.pci}")

    @property
    def edges_hz(self) -> tuple[float, float]:
        """The lower and upper edge of the occupied bandwidth."""
        bandwidth_hz = self.channel_mhz * 1e6
        if self.label in _PRB_COUNTS:
            prb_count = _PRB_COUNTS[self.label][self.channel_mhz]
            bandwidth_hz = compute_occupied_bandwidth(prb_count, _SPACING_KHZ[self.label])
        return self.center_hz - bandwidth_hz / 2, self.center_hz + bandwidth_hz / 2


DEFAULT_SIGNALS = (
    Signal("LTE", 806e6, 10, pci=300),
    Signal("LTE", 1815e6, 20, pci=41),
    Signal("LTE", 1835e6, 10, pci=42),
    Signal("LTE", 2335e6, 20, pci=301),
    Signal("NR", 2362e6, 20, pci=500),
    Signal("Unknown", 2437e6, 16.6),
    Signal("LTE", 2655e6, 15, pci=7),
    Signal("NR", 3450e6, 100, pci=123),
    Signal("NR", 3630e6, 40, pci=124),
)


def _draw_busy_traffic(rng: Generator, slot_count: int, prb_count: int) -> Amplitudes:
    """Return [slots, PRBs]. A slot that is not fully allocated has one random range of PRBs."""
    bounds = np.sort(rng.integers(0, prb_count + 1, (slot_count, 2)), axis=1)
    bounds[rng.random(slot_count) < _LOAD] = 0, prb_count
    prbs = np.arange(prb_count)
    return ((bounds[:, :1] <= prbs) & (prbs < bounds[:, 1:])).astype(np.float32)


def _draw_busy_lte_grid(rng: Generator, prb_count: int, pci: int) -> ResourceGrid:
    cell = LteCell(prb_count, pci)
    pdsch_amplitudes = _draw_busy_traffic(rng, _PERIOD_MS, prb_count)
    pdcch_reg_mask = rng.random((_PERIOD_MS, cell.control_symbol_count, REGS_PER_PRB * prb_count)) < _LOAD
    return build_lte_grid(cell, LteSchedule(pdsch_amplitudes, pdcch_reg_mask, sib1_prbs=range(4)))


def _draw_busy_nr_grid(rng: Generator, prb_count: int, pci: int) -> ResourceGrid:
    """The SSB is at the carrier center. A 5 MHz carrier is narrower than an SSB and has none."""
    first_subcarrier = 6 * prb_count - SSB_SUBCARRIER_COUNT // 2
    ssb = SsbBurst("C", first_subcarrier) if first_subcarrier >= 0 else None
    cell = NrCell(_SPACING_KHZ["NR"], prb_count, pci, ssb, "DDDSU")
    slot_count = _PERIOD_MS * cell.slots_per_ms
    amplitudes = _draw_busy_traffic(rng, slot_count, prb_count)
    pdsch = Pdsch(amplitudes, range(cell.control_symbol_count, SYMBOLS_PER_SLOT))
    pdcch = Pdcch(np.arange(slot_count), amplitudes * (rng.random(amplitudes.shape) < _NR_PDCCH_LOAD))
    return build_nr_grid(cell, slot_count, (pdsch, pdcch))


def _generate_downlink(rng: Generator, signal: Signal) -> Samples:
    """Return one period with QPSK data, at unit PSD in allocated resource elements."""
    draw_grid = _draw_busy_lte_grid if signal.label == "LTE" else _draw_busy_nr_grid
    grid = draw_grid(rng, _PRB_COUNTS[signal.label][signal.channel_mhz], signal.pci)
    elements = draw_qam_symbols(rng, grid.data_amplitudes.shape)
    elements *= grid.data_amplitudes
    elements += grid.known_symbols
    subcarrier_count = elements.shape[2]
    fft_size = max(128, 2 ** (subcarrier_count + 16).bit_length())
    elements *= np.float32(fft_size**-0.5)
    symbols = elements.reshape(-1, subcarrier_count)
    return modulate_ofdm(symbols, grid.subcarrier_indices, fft_size, grid.spacing_khz)


def _generate_bursts(rng: Generator, bin_count: int) -> Samples:
    """Return one period of more than `bin_count` QPSK samples, in 1 ms bursts at a duty cycle of 25%."""
    is_active = rng.permutation(_PERIOD_MS) < _PERIOD_MS // 4
    samples_per_ms = scipy.fft.next_fast_len(bin_count // _PERIOD_MS + 1)
    return (draw_qam_symbols(rng, (_PERIOD_MS, samples_per_ms)) * is_active[:, None]).ravel()


@cache
def compute_spectrum(signal: Signal) -> Samples:
    """Return bins of BIN_HZ around `signal.center_hz`, scaled so that the antenna noise has unit power."""
    rng = np.random.default_rng(signal.pci)
    low_hz, high_hz = signal.edges_hz
    bins_per_side = round((high_hz - low_hz) / 2 / BIN_HZ)
    if signal.label == "Unknown":
        samples = _generate_bursts(rng, 2 * bins_per_side)
    else:
        samples = _generate_downlink(rng, signal)
        bins_per_side += round(_FILTER_MARGIN_HZ / BIN_HZ)
    bins = scipy.fft.fft(samples, norm="ortho", overwrite_x=True)
    in_band_bins = np.concatenate([bins[-bins_per_side:], bins[:bins_per_side]])
    return in_band_bins * np.float32(db_to_amplitude(signal.snr_db))
