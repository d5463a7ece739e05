"""Correlates the sequences with waveforms from third-party generators, independently of the cell search."""

import numpy as np
import pytest
import scipy.fft
from gnuradio.specsense.phy.sequences import (
    generate_lte_pss,
    generate_lte_sss,
    generate_nr_pss,
    generate_nr_sss,
)

LTE_SUBCARRIERS, NR_SUBCARRIERS = np.r_[-31:0, 1:32], np.arange(-64, 63)


def correlate_symbol(samples, fft_size, subcarriers, sequence):
    """Return the peak normalized correlation of one OFDM symbol with `samples`, and its start index."""
    spectrum = np.zeros(fft_size, complex)
    spectrum[subcarriers] = sequence
    reference = scipy.fft.fft(scipy.fft.ifft(spectrum), len(samples))
    start = np.abs(scipy.fft.ifft(scipy.fft.fft(samples) * reference.conj())).argmax()
    received = scipy.fft.fft(np.roll(samples, -start)[:fft_size])[subcarriers]
    return abs(np.vdot(sequence, received)) / np.linalg.norm(sequence) / np.linalg.norm(received), start


@pytest.mark.parametrize(
    ("name", "fft_size", "pci"),
    [("gen_lte_matlab_1M4", 128, 0), ("gen_lte_adi_5M", 512, 1), ("gen_lte_adi_10M", 1024, 1)],
)
def test_lte_sequences_match_reference_waveforms(captures, name, fft_size, pci):
    samples = np.fromfile(captures / f"{name}.sigmf-data", np.complex64)
    assert correlate_symbol(samples, fft_size, LTE_SUBCARRIERS, generate_lte_pss(pci))[0] > 0.97
    (first_correlation, first_start), (second_correlation, second_start) = (
        correlate_symbol(samples, fft_size, LTE_SUBCARRIERS, generate_lte_sss(pci, subframe))
        for subframe in (0, 5)
    )
    assert min(first_correlation, second_correlation) > 0.97
    assert second_start - first_start == len(samples) // 2
    assert correlate_symbol(samples, fft_size, LTE_SUBCARRIERS, generate_lte_sss(pci + 93, 0))[0] < 0.7


@pytest.mark.parametrize(
    ("name", "fft_size", "pci", "center_subcarrier"),
    [
        ("gen_nr_matlab_frc_10M_30k", 512, 23, 0),
        ("gen_nr_matlab_pdsch_10M_15k", 1024, 1, 120 - 312),
        ("gen_nr_matlab_pdsch_10M_30k", 512, 1, 120 - 144),
        ("gen_nr_matlab_ssb_20M_15k", 2048, 87, 72 * 12 + 5 + 120 - 636),
    ],
)
def test_nr_sequences_match_reference_waveforms(captures, name, fft_size, pci, center_subcarrier):
    samples = np.fromfile(captures / f"{name}.sigmf-data", np.complex64)
    subcarriers = NR_SUBCARRIERS + center_subcarrier
    assert correlate_symbol(samples, fft_size, subcarriers, generate_nr_pss(pci))[0] > 0.97
    assert correlate_symbol(samples, fft_size, subcarriers, generate_nr_sss(pci))[0] > 0.97
    assert correlate_symbol(samples, fft_size, subcarriers, generate_nr_sss(pci + 3))[0] < 0.7
