"""The `mathworks` preset: the signals and spectrogram image of the MathWorks spectrum sensing example."""

import numpy as np
import scipy.fft
from gnuradio.specsense.phy.baseband import Samples
from gnuradio.specsense.phy.lte_downlink import LteCell
from gnuradio.specsense.phy.nr_downlink import SSB_SUBCARRIER_COUNT, NrCell, SsbBurst
from gnuradio.specsense.phy.resource_grid import ResourceGrid
from gnuradio.specsense.phy.sequences import LTE_PCI_COUNT, NR_PCI_COUNT
from numpy.random import Generator
from numpy.typing import NDArray

from .carriers import CarrierSpec, ReceptionConfig, modulate_carrier
from .channels import Channel
from .distributions import draw_bernoulli, draw_choice, draw_integer
from .lte_scheduler import draw_lte_grid
from .nr_scheduler import NrSchedulerConfig, draw_nr_grid
from .propagation import LinkConfig
from .receiver import create_ideal_receiver
from .scene import Scene, SpectrumBuffer

RATE_KHZ, FRAME_MS = 61_440, 40
IMAGE_SIZE = 128


def _draw_example_lte_grid(rng: Generator, spec: CarrierSpec) -> ResourceGrid:
    """Allocate either 2 to 4 PRBs in every subframe, or all PRBs in 2 to 10 subframes per radio frame."""
    amplitudes = np.zeros((FRAME_MS, spec.prb_count), np.float32)
    if draw_bernoulli(rng, 0.5):
        allocation_size = draw_integer(rng, 2, 4)
        first_prb = draw_integer(rng, 0, spec.prb_count - allocation_size)
        amplitudes[:, first_prb : first_prb + allocation_size] = 1
    else:
        idle_subframes = rng.choice(10, draw_integer(rng, 0, 8), replace=False)
        amplitudes[~np.isin(np.arange(FRAME_MS) % 10, idle_subframes)] = 1
    pci = draw_integer(rng, 0, LTE_PCI_COUNT - 1)
    return draw_lte_grid(rng, LteCell(spec.prb_count, pci, cfi=3 if spec.prb_count <= 25 else 2), amplitudes)


def _draw_example_nr_grid(rng: Generator, spec: CarrierSpec) -> ResourceGrid:
    """Allocate 1 to 3 groups of PRBs in a random subset of the first 8 of every 20 slots."""
    group_count = draw_integer(rng, 1, 3)
    allocation_size = round(rng.uniform(0.2, 0.7) * spec.prb_count)
    lengths = np.empty(2 * group_count + 1, int)  # gaps at even indices, PRB groups at odd indices
    lengths[1::2] = rng.multinomial(allocation_size, np.ones(group_count) / group_count)
    lengths[::2] = rng.multinomial(spec.prb_count - allocation_size, rng.dirichlet(np.ones(group_count + 1)))
    prb_mask = np.repeat(np.arange(len(lengths)) % 2, lengths)
    active_slots = rng.choice(8, max(1, round(rng.uniform(0.1, 0.8) * 8)), replace=False)
    slot_mask = np.isin(np.arange(FRAME_MS * spec.spacing_khz // 15) % 20, active_slots)

    beams_db = [0.0 if draw_bernoulli(rng, 0.5) else None for _ in range(draw_choice(rng, (4, 8)))]
    beams_db[rng.integers(len(beams_db))] = 0.0
    case = "A" if spec.spacing_khz == 15 else "B"
    ssb = SsbBurst(case, 6 * spec.prb_count - SSB_SUBCARRIER_COUNT // 2, beams_db=tuple(beams_db))
    pci = draw_integer(rng, 0, NR_PCI_COUNT - 1)
    cell = NrCell(spec.spacing_khz, spec.prb_count, pci, ssb, dmrs_symbols=(3,))
    amplitudes = np.outer(slot_mask, prb_mask).astype(np.float32)
    return draw_nr_grid(rng, cell, amplitudes, NrSchedulerConfig(pdcch_mode="continuous"))


def _draw_example_spec(rng: Generator, label: str) -> CarrierSpec:
    if label == "LTE":
        return CarrierSpec("LTE", draw_choice(rng, (5, 10, 15, 20)))
    return CarrierSpec("NR", draw_choice(rng, (10, 15, 20, 25, 30, 40, 50)), draw_choice(rng, (15, 30)))


def generate_mathworks_scene(rng: Generator, labels: list[str]) -> Scene:
    """Generate one carrier per label, at equal power and without overlap.

    The SNR of 0 to 40 dB is total signal power over the noise power in the capture bandwidth.
    """
    free_khz = -1.0
    while free_khz < 0:
        specs = [_draw_example_spec(rng, label) for label in rng.permutation(labels)]
        free_khz = RATE_KHZ - sum(spec.channel_mhz * 1e3 for spec in specs)
    gaps_khz = rng.dirichlet(np.ones(len(specs) + 1)) * free_khz
    target_power = RATE_KHZ * 10 ** (rng.uniform(0, 40) / 10) / len(specs)

    buffer = SpectrumBuffer(RATE_KHZ, FRAME_MS, create_ideal_receiver(RATE_KHZ))
    reception = ReceptionConfig(FRAME_MS, -RATE_KHZ, RATE_KHZ, 40)
    edge_khz = -RATE_KHZ / 2
    for spec, gap_khz in zip(specs, gaps_khz, strict=False):
        center_khz = edge_khz + gap_khz + spec.channel_mhz * 500
        edge_khz = center_khz + spec.channel_mhz * 500
        grid = (_draw_example_lte_grid if spec.label == "LTE" else _draw_example_nr_grid)(rng, spec)
        link = LinkConfig(Channel("flat", rng.uniform(0, 500)), bits_per_symbol=2)
        (emission,) = modulate_carrier(rng, spec, [(grid, link, 0)], reception)
        emission.span_khz = (
            -spec.occupied_khz / 2 - emission.offset_khz,
            spec.occupied_khz / 2 - emission.offset_khz,
        )
        emission.transmit_filter = None
        power = float(np.vdot(emission.samples, emission.samples).real) / len(emission.samples)
        buffer.add_emission(rng, emission, center_khz, 10 * np.log10(target_power / power))
    buffer.add_noise(rng)
    samples = buffer.to_samples()
    return Scene(samples / (1.5 * np.abs(samples).max()), RATE_KHZ * 1e3, buffer.truth)


def compute_example_image(samples: Samples) -> NDArray[np.uint8]:
    """Return the example's grayscale spectrogram: a zero-padded STFT, resized by nearest neighbor.

    Only the STFT frames that the resize selects are computed, so they alone determine the gray scale.
    """
    window_length, stride, fft_size = 256, 246, 4096
    pixel_centers = (np.arange(IMAGE_SIZE) + 0.5) / IMAGE_SIZE
    starts = (pixel_centers * ((len(samples) - window_length) // stride + 1)).astype(int) * stride
    window = np.hanning(window_length).astype(np.float32)
    spectra = scipy.fft.fft(samples[starts[:, None] + np.arange(window_length)] * window, fft_size)
    power_db = 10 * np.log10(np.abs(scipy.fft.fftshift(spectra, axes=1)) ** 2 + 1e-30)
    normalized = (power_db - power_db.min()) / np.ptp(power_db)
    return np.rint(255 * normalized[:, (pixel_centers * fft_size).astype(int)]).astype(np.uint8)
