"""Modulates the cells of an LTE or NR carrier, cropped to the capture bandwidth, into an emission."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from gnuradio.specsense.phy.bandwidths import LTE_PRB_COUNTS, NR_PRB_COUNTS, compute_occupied_bandwidth
from gnuradio.specsense.phy.baseband import compute_phasors, db_to_amplitude
from gnuradio.specsense.phy.ofdm import modulate_ofdm
from gnuradio.specsense.phy.resource_grid import ResourceGrid
from numpy.random import Generator
from numpy.typing import NDArray

from .distributions import draw_bernoulli
from .emission import MIN_LABELED_SNR_DB, Emission, design_low_pass
from .propagation import LinkConfig, draw_received_elements

# The start of each LTE symbol in a subframe, after its cyclic prefix.
_LTE_SYMBOL_STARTS_MS = np.add.outer([0, 0.5], (160 + 2192 * np.arange(7)) / 30_720).reshape(-1, 1)

CellSignal = tuple[ResourceGrid, LinkConfig, float]  # the last value is the cell's gain in dB


@dataclass(frozen=True)
class ReceptionConfig:
    """The conditions under which one emitter is received."""

    duration_ms: int
    low_khz: float  # capture bandwidth plus a margin for aliases, relative to the emitter's center
    high_khz: float
    snr_db: float
    clock_ppm: float = 0.0
    is_test_waveform: bool = False  # signal generator output: no fading, and usually no transmit filter


@dataclass(frozen=True)
class CarrierSpec:
    label: str
    channel_mhz: float
    spacing_khz: int = 15
    max_load: float = 1.0  # limits the random load of each cell; 0 is idle
    requires_tdd: bool = False  # otherwise, the duplex mode is random

    @property
    def prb_count(self) -> int:
        prb_counts = LTE_PRB_COUNTS if self.label == "LTE" else NR_PRB_COUNTS[self.spacing_khz]
        return prb_counts[self.channel_mhz]

    @property
    def occupied_khz(self) -> float:
        return compute_occupied_bandwidth(self.prb_count, self.spacing_khz) / 1e3


def modulate_carrier(
    rng: Generator,
    spec: CarrierSpec,
    cells: list[CellSignal],
    reception: ReceptionConfig,
    is_synchronized: bool = False,
) -> list[Emission]:
    """Sum `cells`, each at a random timing offset, or at a common one if `is_synchronized`.

    Return one emission, or none if fewer than two subcarriers are in the capture bandwidth.
    """
    frequencies_khz = cells[0][0].frequencies_khz
    indices = np.flatnonzero((frequencies_khz >= reception.low_khz) & (frequencies_khz <= reception.high_khz))
    if len(indices) < 2:
        return []
    subcarriers, spacing_khz = slice(indices[0], indices[-1] + 1), spec.spacing_khz
    frequencies_khz = frequencies_khz[subcarriers]
    center_khz = frequencies_khz[len(indices) // 2]
    bins = (frequencies_khz - center_khz) // spacing_khz
    min_fft_size = len(bins) * 1.15 + 16
    if reception.is_test_waveform:  # unfiltered sidelobes extend over the capture bandwidth
        max_offset_khz = max(center_khz - reception.low_khz, reception.high_khz - center_khz)
        min_fft_size = max(min_fft_size, 2 * max_offset_khz / spacing_khz / 1.2)
    fft_size = 128 * scipy.fft.next_fast_len(int(np.ceil(min_fft_size / 128)))

    slots_per_ms = spacing_khz // 15
    samples = np.zeros(fft_size * spacing_khz * reception.duration_ms, np.complex64)
    # The start subframe as a fraction of the grid, and the delay as a fraction of 1 ms.
    timing = rng.random(2)
    peak_amplitudes = np.zeros(len(bins))
    for grid, link, gain_db in cells:
        timing = timing if is_synchronized else rng.random(2)
        first_slot = int(timing[0] * grid.slot_count / slots_per_ms) * slots_per_ms
        slots = (first_slot + np.arange(reception.duration_ms * slots_per_ms)) % grid.slot_count
        elements, cell_peak_amplitudes = draw_received_elements(rng, grid, slots, subcarriers, link)
        symbols = elements.reshape(reception.duration_ms, -1, len(bins))
        # The phase reference of each symbol is the carrier center in LTE, which differs from `center_khz`,
        # and an arbitrary radio frequency in NR (TS 38.211 clause 5.4).
        nr_phases = rng.random((symbols.shape[1], 1))
        phasors = compute_phasors(nr_phases if spec.label == "NR" else -center_khz * _LTE_SYMBOL_STARTS_MS)
        symbols *= phasors * np.float32(db_to_amplitude(gain_db) * np.sqrt(spacing_khz))
        waveform = modulate_ofdm(symbols.reshape(-1, len(bins)), bins, fft_size, spacing_khz)
        samples += np.roll(waveform, int(timing[1] * fft_size * spacing_khz))
        peak_amplitudes = np.maximum(peak_amplitudes, cell_peak_amplitudes * db_to_amplitude(gain_db))

    is_detectable = peak_amplitudes >= db_to_amplitude(MIN_LABELED_SNR_DB - reception.snr_db)
    edges_khz = _compute_label_edges(spec, frequencies_khz, is_detectable)
    span_khz = (edges_khz[0] - center_khz, edges_khz[1] - center_khz) if edges_khz else None

    emission = Emission(samples, fft_size * spacing_khz, spec.label, span_khz, float(center_khz))
    if not reception.is_test_waveform or draw_bernoulli(rng, 0.25):
        edge_khz = spec.occupied_khz / 2
        transition_khz = max(spec.channel_mhz * 500 - edge_khz, 100) * rng.uniform(0.5, 2)
        low_pass = design_low_pass(edge_khz, edge_khz + transition_khz, rng.uniform(-60, -15))
        emission.transmit_filter = lambda offsets_khz: low_pass(offsets_khz + center_khz)
    emission.metadata = {"channel_mhz": spec.channel_mhz, "spacing_khz": spacing_khz}
    return [emission]


def _compute_label_edges(
    spec: CarrierSpec, frequencies_khz: NDArray[np.int_], is_detectable: NDArray[np.bool_]
) -> tuple[float, float] | None:
    """Return the label edges in kHz. For an idle NR carrier, they enclose the detectable subcarriers."""
    detectable_khz = frequencies_khz[is_detectable]
    if not len(detectable_khz):
        return None
    low_khz, high_khz = -spec.occupied_khz / 2, spec.occupied_khz / 2
    if spec.label == "NR":
        prb_khz = 12 * spec.spacing_khz
        low_gap_khz = detectable_khz[0] - frequencies_khz[0]
        high_gap_khz = frequencies_khz[-1] - detectable_khz[-1]
        # A CORESET is a multiple of 6 PRBs, so one within this tolerance implies the carrier bandwidth.
        tolerance_khz = (spec.prb_count % 6 + 1) * prb_khz
        if low_gap_khz + high_gap_khz >= tolerance_khz or spec.prb_count < 38:
            if low_gap_khz > prb_khz:
                low_khz = detectable_khz[0] - spec.spacing_khz / 2
            if high_gap_khz > prb_khz:
                high_khz = detectable_khz[-1] + spec.spacing_khz / 2
    return low_khz, high_khz
