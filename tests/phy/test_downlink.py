"""LTE and NR resource mapping, checked against 3GPP tables and third-party waveforms."""

import numpy as np
import pytest
from gnuradio.specsense.phy.lte_downlink import (
    LTE_TDD_PATTERNS,
    REGS_PER_PRB,
    LteCell,
    LteSchedule,
    build_lte_grid,
)
from gnuradio.specsense.phy.nr_downlink import NrCell, Pdsch, SsbBurst, build_nr_grid, build_ssb
from gnuradio.specsense.phy.ofdm import modulate_ofdm
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.reader import read_samples
from gnuradio.specsense.samples import to_complex


def build_idle_lte_grid(cell):
    pdcch_reg_mask = np.zeros((10, cell.control_symbol_count, REGS_PER_PRB * cell.prb_count), bool)
    return build_lte_grid(
        cell, LteSchedule(np.zeros((10, cell.prb_count), np.float32), pdcch_reg_mask, range(3))
    )


def load_capture(path):
    """Return the samples, the sample rate and the annotated PCI."""
    recording = open_recording(path)
    with recording.open_data() as file:
        samples = read_samples(recording, file, recording.captures[0], slice(0, recording.sample_count))
    return to_complex(samples), recording.sample_rate, recording.metadata["annotations"][0].get("corpus:pci")


def modulate_known_symbols(grid, sample_rate):
    elements = grid.known_symbols.reshape(-1, grid.known_symbols.shape[2])
    fft_size = round(sample_rate / 1e3 / grid.spacing_khz)
    return modulate_ofdm(elements, grid.subcarrier_indices, fft_size, grid.spacing_khz)


def find_correlation_peak(samples, reference):
    """Return the maximum of the normalized circular cross-correlation, and its lag."""
    correlation = np.abs(np.fft.ifft(np.fft.fft(samples) * np.fft.fft(reference, len(samples)).conj()))
    return correlation.max() / np.linalg.norm(samples) / np.linalg.norm(reference), correlation.argmax()


def compute_amplitudes(grid):
    return grid.data_amplitudes + np.abs(grid.known_symbols)


@pytest.mark.parametrize(("port_count", "expected_per_prb"), [(1, 8), (2, 16), (4, 24)])
def test_lte_grid_has_standard_crs_count(port_count, expected_per_prb):
    grid = build_idle_lte_grid(LteCell(25, 17, port_count))
    assert np.count_nonzero(grid.known_symbols[1]) == 25 * expected_per_prb  # TS 36.211 figure 6.10.1.2-1
    assert not (grid.data_amplitudes * np.abs(grid.known_symbols)).any()


@pytest.mark.parametrize(("configuration", "expected_count"), list(enumerate([6, 4, 2, 3, 2, 1, 5])))
def test_lte_grid_blanks_uplink_subframes(configuration, expected_count):
    grid = build_idle_lte_grid(LteCell(6, 0, subframe_pattern=LTE_TDD_PATTERNS[configuration]))
    assert np.count_nonzero(~compute_amplitudes(grid).any(axis=(1, 2))) == expected_count


def test_ssb_has_standard_resource_element_counts():
    known_symbols, pbch_amplitudes = build_ssb(pci=5, ssb_index=0)
    assert (np.count_nonzero(known_symbols), np.count_nonzero(pbch_amplitudes)) == (2 * 127 + 144, 432)


def test_nr_grid_applies_tdd_pattern():
    cell = NrCell(30, 24, 1, SsbBurst("C", 24), "DDDSU", special_slot_symbol_count=6)
    grid = build_nr_grid(cell, 20, [Pdsch(np.ones((20, 24), np.float32), range(14))])
    assert compute_amplitudes(grid).any(axis=2).sum(axis=1).tolist() == [14, 14, 14, 6, 0] * 4


@pytest.mark.parametrize(("spacing_khz", "long_prefix_length"), [(15, 160), (30, 176)])
def test_modulate_ofdm_inserts_normal_cyclic_prefix(spacing_khz, long_prefix_length):
    symbol_count, subcarrier_indices = 7 * spacing_khz // 15, np.arange(-6, 6)
    elements = np.exp(2j * np.pi * np.random.default_rng(0).random((symbol_count, 12))).astype(np.complex64)
    prefix_lengths = [long_prefix_length] + [144] * (symbol_count - 1)
    expected = [
        np.exp(2j * np.pi * np.outer(np.arange(-length, 2048), subcarrier_indices) / 2048) @ symbol
        for length, symbol in zip(prefix_lengths, elements, strict=True)
    ]
    actual = modulate_ofdm(elements, subcarrier_indices, 2048, spacing_khz)
    np.testing.assert_allclose(actual, np.concatenate(expected), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "prb_count"), [("gen_lte_adi_10M", 50), ("gen_lte_adi_5M", 25), ("gen_lte_matlab_1M4", 6)]
)
def test_lte_crs_and_sync_signals_match_third_party_waveform(captures, name, prb_count):
    samples, sample_rate, pci = load_capture(captures / name)

    def correlate_with_pci(candidate_pci):
        grid = build_idle_lte_grid(LteCell(prb_count, candidate_pci))
        return find_correlation_peak(samples, modulate_known_symbols(grid, sample_rate))[0]

    # The CRS of one port is 1/21 of a full grid, so an exact match correlates at about 0.22.
    assert correlate_with_pci(pci) > 0.2 > 3 * correlate_with_pci(pci + 7)


@pytest.mark.parametrize(
    ("name", "spacing_khz", "prb_count"),
    [("gen_nr_matlab_pdsch_10M_15k", 15, 52), ("gen_nr_matlab_pdsch_10M_30k", 30, 24)],
)
def test_nr_pdsch_dmrs_matches_third_party_waveform(captures, name, spacing_khz, prb_count):
    samples, sample_rate, _ = load_capture(captures / name)
    slot_length, slot_count = round(sample_rate * 15e-3 / spacing_khz), 10 * spacing_khz // 15
    slot_3 = slice(3 * slot_length, 4 * slot_length)

    def correlate_with_pci(pci):
        pdsch = Pdsch(np.ones((slot_count, prb_count), np.float32), range(14))
        grid = build_nr_grid(NrCell(spacing_khz, prb_count, pci, None), slot_count, [pdsch])
        return find_correlation_peak(samples[slot_3], modulate_known_symbols(grid, sample_rate)[slot_3])

    (matched_peak, lag), (mismatched_peak, _) = correlate_with_pci(1), correlate_with_pci(2)
    assert lag == 0 and matched_peak > 2.5 * mismatched_peak  # uncorrelated sequences peak near 0.05


def test_ssb_matches_third_party_waveform(captures):
    samples, sample_rate, pci = load_capture(captures / "gen_nr_matlab_ssb_20M_15k")
    fft_size = round(sample_rate / 15e3)
    prefix_length = 9 * fft_size // 128
    symbol_length = fft_size + prefix_length
    start = 2 * symbol_length + fft_size // 128 + prefix_length  # symbol 2, after its cyclic prefix
    symbols = np.stack([samples[start + index * symbol_length :][:fft_size] for index in range(4)])
    spectra = np.fft.fftshift(np.fft.fft(symbols), axes=1)
    first_bin = np.flatnonzero(np.abs(spectra[1]) > 0.3 * np.abs(spectra[1]).max())[0]
    captured_ssb = spectra[:, first_bin : first_bin + 240]
    known_symbols, pbch_amplitudes = build_ssb(pci, 0)
    is_occupied = np.abs(captured_ssb) > 0.3 * np.abs(captured_ssb).max()
    assert np.array_equal(is_occupied, pbch_amplitudes + np.abs(known_symbols) > 0)
    for captured_symbol, known_symbol in zip(captured_ssb, known_symbols, strict=True):
        expected, actual = captured_symbol[known_symbol != 0], known_symbol[known_symbol != 0]
        assert abs(np.vdot(expected, actual)) > 0.99 * np.linalg.norm(expected) * np.linalg.norm(actual)
