from dataclasses import replace

import numpy as np
import pytest
import scipy.fft
from gnuradio.specsense.cells.channelizer import Channelizer
from gnuradio.specsense.cells.config import CancellationConfig, CellSearchConfig
from gnuradio.specsense.cells.decoder import decode_cells
from gnuradio.specsense.cells.pss import search_pss_over_time
from gnuradio.specsense.cells.search import find_cells
from gnuradio.specsense.cells.sync_signals import LTE, NR_15
from gnuradio.specsense.phy.nr_downlink import SsbBurst
from specsense_train.synth import interferers
from specsense_train.synth.channels import Channel
from specsense_train.synth.single_cell import (
    KnownCarrier,
    create_band,
    find_band_cells,
    receive_emissions,
    render_carriers,
)
from support import generate_noise

CONFIG = CellSearchConfig()
ZERO_CFO = np.zeros(1, int)
LTE_CARRIER = KnownCarrier("LTE", (301,), channel_mhz=1.4)
NR_15_CARRIER = KnownCarrier("NR", (1007,))
NR_30_CARRIER = KnownCarrier("NR", (500,), channel_mhz=10, spacing_khz=30, ssb=SsbBurst("C", 10))


def search_carrier(carrier, rate_khz, center_hz=0.0, seed=0):
    samples = render_carriers(rate_khz, carrier, seed=seed)
    return find_band_cells(samples, rate_khz, carrier.to_band(rate_khz, center_hz), center_hz)


def get_pcis(cells):
    return tuple(cell.pci for cell in cells)


def resample_signal(samples, sample_count):
    spectrum, half_count = scipy.fft.fft(samples, norm="forward"), min(sample_count, len(samples)) // 2
    resized = np.zeros(sample_count, np.complex64)
    resized[:half_count], resized[-half_count:] = spectrum[:half_count], spectrum[-half_count:]
    return scipy.fft.ifft(resized, norm="forward")


@pytest.mark.parametrize(("is_tdd", "duplex"), [(False, "FDD"), (True, "TDD")])
def test_find_cells_reports_lte_pci_duplex_frequency_and_power(is_tdd, duplex):
    (cell,) = search_carrier(
        KnownCarrier("LTE", (300,), offset_khz=1012.3, is_tdd=is_tdd, load=1), 7680, 805e6
    )
    assert (cell.pci, cell.technology, cell.duplex) == (300, "LTE", duplex)
    assert (cell.raster_hz, cell.gscn) == (806e6, None)
    assert cell.frequency_hz == pytest.approx(806.0123e6, abs=300)
    assert cell.error_ppm == pytest.approx(-15.3, abs=0.5)
    assert cell.snr_db == pytest.approx(10, abs=1)
    assert cell.power_dbfs == pytest.approx(10 * np.log10(0.01 * 930 / 7680) + 10, abs=1)


def test_find_cells_detects_lte_with_extended_cyclic_prefix():
    samples = generate_noise(57_600) * np.float32(0.2)
    for half_frame in range(8):
        symbols = LTE.modulate_symbols(np.array([LTE.sss[77, half_frame % 2], LTE.pss[77 % 3]]), 96) / 200
        samples[7200 * half_frame + 1000 :][:240] += np.c_[symbols[:, -24:], symbols].ravel()
    (cell,) = find_band_cells(samples, 1440, create_band("LTE", -540e3, 540e3))
    assert (cell.pci, cell.duplex) == (77, "FDD")


@pytest.mark.parametrize("error_hz", [-99e3, 0, 99e3])
def test_find_cells_reports_nr_pci_spacing_and_gscn_with_tuning_error(error_hz):
    center_hz = 3512.64e6 - NR_30_CARRIER.sync_offset_khz * 1e3 - error_hz
    (cell,) = search_carrier(replace(NR_30_CARRIER, snr_db=0), 11_520, center_hz)
    assert (cell.pci, cell.technology, cell.spacing_hz, cell.gscn) == (500, "NR", 30e3, 7855)
    assert cell.error_ppm == pytest.approx(error_hz / 3512.64, abs=1)


@pytest.mark.parametrize("center_hz", [0, 2112.05e6 + 600e3])
def test_find_cells_detects_nr_without_center_frequency_and_off_raster(center_hz):
    (cell,) = search_carrier(NR_15_CARRIER, 7680, center_hz)
    assert (cell.pci, cell.spacing_hz, cell.gscn, cell.error_ppm) == (1007, 15e3, None, None)
    assert cell.frequency_hz == pytest.approx(center_hz + NR_15_CARRIER.sync_offset_khz * 1e3, abs=500)


@pytest.mark.parametrize("error_ppm", [-78.125, 78.125])
def test_find_cells_resolves_raster_ambiguity_from_clock_drift(error_ppm):
    samples = render_carriers(1920, replace(LTE_CARRIER, offset_khz=-error_ppm * 0.9))
    samples = resample_signal(samples, round(len(samples) * (1 + error_ppm * 1e-6)))
    (cell,) = find_band_cells(samples, 1920, LTE_CARRIER.to_band(1920, 900e6), 900e6)
    assert cell.raster_hz == 900e6
    assert cell.error_ppm == pytest.approx(error_ppm, abs=1)


@pytest.mark.parametrize("load", [0, 1])
@pytest.mark.parametrize(
    ("carrier", "rate_khz"),
    [(KnownCarrier("LTE", (5,)), 7680), (NR_15_CARRIER, 7680), (NR_30_CARRIER, 11_520)],
)
def test_find_cells_detects_low_snr_carriers(carrier, rate_khz, load):
    assert get_pcis(search_carrier(replace(carrier, snr_db=-5, load=load), rate_khz)) == carrier.pcis


def test_find_cells_detects_single_ssb_in_either_half_of_frame():
    carrier = replace(NR_15_CARRIER, load=1, ssb=SsbBurst("A", 24, 40))
    samples = render_carriers(7680, carrier)
    for shift in (0, len(samples) // 2):
        assert get_pcis(find_band_cells(np.roll(samples, shift), 7680, carrier.to_band(7680))) == (1007,)


@pytest.mark.parametrize(("load", "snr_db"), [(1, 5), (0, -3)])
def test_find_cells_detects_lte_partly_outside_capture_bandwidth(load, snr_db):
    carrier = KnownCarrier("LTE", (48,), channel_mhz=10, offset_khz=2700, load=load, snr_db=snr_db)
    assert get_pcis(search_carrier(carrier, 7680)) == (48,)


def test_find_cells_returns_empty_when_pss_is_outside_capture_bandwidth():
    assert search_carrier(KnownCarrier("LTE", (48,), channel_mhz=10, offset_khz=3500, snr_db=30), 3840) == []


@pytest.mark.parametrize("is_synchronized", [True, False])
@pytest.mark.parametrize("carrier", [LTE_CARRIER, NR_15_CARRIER], ids=["LTE", "NR"])
def test_find_cells_sorts_cochannel_cells_by_measured_power(carrier, is_synchronized):
    # PCIs 30 and 96 have the same PSS.
    carrier = replace(carrier, pcis=(30, 401, 96), levels_db=(0, -4, -9), snr_db=20, load=0)
    cells = search_carrier(replace(carrier, is_synchronized=is_synchronized), 7680)
    assert get_pcis(cells) == carrier.pcis
    assert [cell.power_dbfs - cells[0].power_dbfs for cell in cells] == pytest.approx((0, -4, -9), abs=2.5)


def test_find_cells_applies_configured_max_cell_count():
    carrier = replace(LTE_CARRIER, pcis=(30, 401, 96), levels_db=(0, -4, -9), snr_db=20, load=0)
    config = CellSearchConfig(cancellation=CancellationConfig(max_cell_count=2))
    (cells,) = find_cells(render_carriers(7680, carrier), 7.68e6, 0, [carrier.to_band(7680)], config=config)
    assert get_pcis(cells) == (30, 401)


def test_find_cells_reports_strongest_beam_once():
    single_beam_cells, four_beam_cells = (
        search_carrier(replace(NR_15_CARRIER, load=0, snr_db=20, ssb=SsbBurst("A", 24, 5, 0, beams_db)), 7680)
        for beams_db in ((0,), (-9, 0, -3, -12))
    )
    assert get_pcis(four_beam_cells) == (1007,)
    assert four_beam_cells[0].snr_db >= single_beam_cells[0].snr_db  # `snr_db` is the mean over the beams


@pytest.mark.parametrize("label", ["LTE", "NR", "Unknown"])
def test_find_cells_detects_lte_and_nr_in_shared_carrier(label):
    rng, nr_carrier = np.random.default_rng(0), replace(NR_15_CARRIER, load=0)
    lte_emission = KnownCarrier("LTE", (7,), load=0).generate_emission(rng)
    nr_emission = nr_carrier.generate_emission(rng)

    def measure_pss_start(signal, emission, center_khz):
        channelizer = Channelizer.from_samples(receive_emissions(rng, 7680, [(emission, 0, 10)]), 7.68e6)
        samples = channelizer.extract_channel(center_khz, signal.rate_khz)
        return search_pss_over_time(signal, samples, ZERO_CFO, 1, CONFIG.pss)[0].start_ms

    # Dynamic spectrum sharing uses one symbol grid, so align the NR symbols with the LTE symbols.
    lte_start_ms = measure_pss_start(LTE, lte_emission, 0)
    nr_start_ms = measure_pss_start(NR_15, nr_emission, round(nr_carrier.sync_offset_khz))
    shift = round((lte_start_ms - nr_start_ms + 16 / 14) * nr_emission.rate_khz)
    nr_emission.samples = np.roll(nr_emission.samples, shift)
    samples = receive_emissions(rng, 7680, [(lte_emission, 0, 10), (nr_emission, 0, 10)])
    cells = find_band_cells(samples, 7680, nr_carrier.to_band(7680, label=label))
    assert {(cell.technology, cell.pci) for cell in cells} == {("LTE", 7), ("NR", 1007)}


@pytest.mark.parametrize("seed", range(4))
def test_find_cells_ignores_cancellation_residue_at_high_snr(seed):
    for base_carrier, rate_khz in ((LTE_CARRIER, 1920), (NR_15_CARRIER, 7680)):
        carrier = replace(
            base_carrier, pcis=(100 * seed + 3,), snr_db=70, channel=Channel("ETU", 300), load=seed % 2
        )
        assert get_pcis(search_carrier(carrier, rate_khz, seed=seed)) == carrier.pcis


@pytest.mark.parametrize("pci", [250, 431, 2, 120])
def test_decoder_rejects_lte_with_integer_cfo_or_inverted_spectrum(pci):
    samples = render_carriers(1920, replace(LTE_CARRIER, pcis=(pci,), snr_db=40, load=0), duration_ms=10)
    assert find_band_cells(samples.conj(), 1920, LTE_CARRIER.to_band(1920)) == []
    for cfo_khz in (-60, -30, 30, 60):
        shifted = Channelizer.from_samples(samples, 1.92e6).extract_channel(cfo_khz, LTE.rate_khz)
        peaks = search_pss_over_time(LTE, shifted, ZERO_CFO, 6, CONFIG.pss)
        peaks = [peak for peak in peaks if peak.detection_statistic > CONFIG.pss.min_detection_statistic]
        assert peaks
        assert not any(decode_cells(LTE, shifted, peak, CONFIG) for peak in peaks)


def test_find_cells_rejects_pss_without_sss():
    half_frame = generate_noise(7200)
    half_frame[1000:1096] += LTE.modulate_symbols(LTE.pss[0], 96) / 10
    assert find_band_cells(np.tile(half_frame, 8), 1440, create_band("LTE", -540e3, 540e3)) == []


@pytest.mark.parametrize(
    "generate_emissions",
    [
        interferers.generate_lte_like_bursts,
        interferers.generate_lte_uplink,
        interferers.generate_umts,
        interferers.generate_gsm,
        interferers.generate_radar_pulses,
    ],
)
def test_find_cells_returns_empty_for_unknown_signals(generate_emissions):
    rng = np.random.default_rng(1)
    samples = receive_emissions(
        rng, 7680, [(emission, 0, 30) for emission in generate_emissions(rng, 40, 4500)]
    )
    bands = [create_band(label, -2.25e6, 2.25e6) for label in ("LTE", "NR")]
    assert find_cells(samples, 7.68e6, 0, bands) == [[], []]


def test_find_cells_suppresses_tones_in_pss_subcarriers():
    samples = render_carriers(1920, replace(LTE_CARRIER, snr_db=0))
    samples += 30 + 3 * np.exp(0.31j * np.arange(len(samples))).astype(np.complex64)
    assert get_pcis(find_band_cells(samples, 1920, LTE_CARRIER.to_band(1920))) == (301,)


@pytest.mark.parametrize("sample_count", [80_000, 81_920, 97_531])
def test_find_cells_accepts_arbitrary_sample_rate(sample_count):
    samples = resample_signal(render_carriers(1920, replace(LTE_CARRIER, offset_khz=250)), sample_count)
    (cell,) = find_band_cells(samples, sample_count / 40, create_band("LTE", -290e3, 790e3))
    assert (cell.pci, cell.frequency_hz) == (301, pytest.approx(250e3, abs=500))


@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_find_cells_is_scale_invariant(scale):
    samples = render_carriers(7680, NR_15_CARRIER) * np.float32(scale)
    assert get_pcis(find_band_cells(samples, 7680, NR_15_CARRIER.to_band(7680))) == (1007,)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", ["LTE", "NR"])
@pytest.mark.parametrize("duration_ms", [2, 2.3, 20.5, 21.5])
def test_find_cells_accepts_constant_nonfinite_and_partial_frames(label, duration_ms):
    sample_count = round(7680 * duration_ms)
    nonfinite = generate_noise(sample_count)
    nonfinite[[5, 9000]] = np.nan, np.inf
    bands = [
        create_band(label, -3.84e6, 3.84e6, cut=True),
        create_band(label, 3.1e6, 3.84e6),
        create_band(label, 5e6, 9e6),
    ]
    for samples in (np.zeros(sample_count, np.complex64), np.ones(sample_count, np.complex64), nonfinite):
        assert find_cells(samples, 7.68e6, 0, bands) == [[], [], []]
