from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from gnuradio.specsense.cells import tracker as tracker_module
from gnuradio.specsense.cells.config import CellTrackerConfig
from gnuradio.specsense.cells.search import SearchResult
from gnuradio.specsense.cells.tracker import CellTracker, attach_cells
from gnuradio.specsense.geometry import FRAME_S
from gnuradio.specsense.phy.nr_downlink import SsbBurst
from gnuradio.specsense.report import Burst, Cell, Report
from specsense_train.synth.single_cell import KnownCarrier, create_band, render_carriers
from support import generate_noise

NOISE = generate_noise(19_200)


@cache
def render_lte_cell(pci):
    return render_carriers(1920, KnownCarrier("LTE", (pci,), channel_mhz=1.4), duration_ms=10)


def create_report(frame, bands, sample_rate=1.92e6, center_hz=0, duration_s=FRAME_S):
    return Report(frame, FRAME_S * frame, duration_s, center_hz, sample_rate, 0, None, -50, 0, 0, bands)


def process_frame(tracker, frame, samples, *labels, center_hz=806e6, jitter_hz=0):
    """Pass one 1.08 MHz band per label to `tracker`, and return the output bands."""
    edges_hz = center_hz - 540e3 + jitter_hz, center_hz + 540e3 + jitter_hz
    bands = tuple(
        create_band(label, *edges_hz, bursts=(Burst(0, 0.01),) if label == "Unknown" else ())
        for label in labels
    )
    return tracker.identify_cells(create_report(frame, bands, center_hz=center_hz), samples).bands


@pytest.mark.parametrize("label", ["LTE", "NR", "Unknown"])
def test_cell_tracker_relabels_band_from_decoded_cell(label):
    (band,) = process_frame(CellTracker(), 0, render_lte_cell(5), label)
    assert (band.label, band.identity, band.bursts, band.shared) == ("LTE", "PCI 5", (), False)
    assert band.verified
    assert label == "LTE" or (band.channel_hz, band.confidence) == (1.4e6, 1)


@pytest.mark.parametrize("label", ["LTE", "NR", "Unknown"])
def test_cell_tracker_keeps_label_without_cells(label):
    (band,) = process_frame(CellTracker(), 0, NOISE, label)
    assert (band.label, band.cells, band.identity, band.verified) == (label, (), "", False)


def test_attach_cells_marks_shared_carrier_and_keeps_label():
    cells = [Cell(7, "NR"), *(Cell(pci, "LTE") for pci in range(4))]
    band = attach_cells(create_band("LTE", 0, 9e6), cells)
    assert (band.label, band.shared, band.identity) == ("LTE", True, "NR 7 + LTE 0, 1, 2, ...")


def test_cell_tracker_caches_cells_for_refresh_interval():
    tracker, frame_count = CellTracker(), round(CellTrackerConfig().refresh_interval_s / FRAME_S)
    process_frame(tracker, 0, render_lte_cell(5), "LTE")
    for frame in range(1, frame_count):
        (band,) = process_frame(tracker, frame, render_lte_cell(5), "LTE", jitter_hz=frame % 3 * 60e3)
        assert band.identity == "PCI 5"
    assert tracker.search_count == 1
    assert process_frame(tracker, frame_count + 1, render_lte_cell(5), "LTE")[0].identity == "PCI 5"
    assert tracker.search_count == 2


def test_cell_tracker_reset_clears_cached_cells():
    tracker = CellTracker()
    process_frame(tracker, 0, render_lte_cell(5), "LTE")
    tracker.reset()
    assert process_frame(tracker, 1, render_lte_cell(6), "LTE")[0].identity == "PCI 6"


@pytest.mark.parametrize(("label", "expected_count"), [("Unknown", 2), ("LTE", 4), ("NR", 6)])
def test_cell_tracker_backs_off_for_band_without_cells(label, expected_count):
    tracker = CellTracker()
    for frame in range(500):
        process_frame(tracker, frame, NOISE, label)
    assert tracker.search_count == expected_count


@pytest.mark.parametrize("half_index", [0, 1])
@pytest.mark.parametrize("snr_db", [10, -3])
def test_cell_tracker_detects_ssb_in_fourth_frame(snr_db, half_index):
    carrier = KnownCarrier("NR", (9,), snr_db=snr_db, load=1, ssb=SsbBurst("A", 24, 40))
    without_ssb = render_carriers(7680, replace(carrier, ssb=replace(carrier.ssb, beams_db=(None,))))
    with_ssb = np.roll(render_carriers(7680, carrier), half_index * len(without_ssb) // 2)
    tracker, bands = CellTracker(), (replace(carrier.to_band(7680), snr_db=snr_db),)
    reports = [
        tracker.identify_cells(create_report(frame, bands, 7.68e6), samples)
        for frame, samples in enumerate([without_ssb] * 3 + [with_ssb])
    ]
    assert [report.bands[0].identity for report in reports] == ["", "", "", "PCI 9"]


@pytest.mark.parametrize(("snr_db", "expected"), [(10, [0, 1, 1, 1, 0]), (-3, [0] * 5)])
def test_cell_tracker_uses_fast_search_only_for_immediate_retries_at_high_snr(monkeypatch, snr_db, expected):
    fast_band_counts = []

    def record_search(samples, sample_rate, center_hz, bands, brief, config):
        fast_band_counts.append(len(brief))
        return [SearchResult()]

    monkeypatch.setattr(tracker_module, "search_bands", record_search)
    tracker, bands = CellTracker(), (replace(create_band("NR", -9e5, 9e5), snr_db=snr_db),)
    for frame in range(50):
        tracker.identify_cells(create_report(frame, bands), NOISE)
    assert fast_band_counts == expected


def test_cell_tracker_drops_cell_in_first_frame_without_sss():
    tracker = CellTracker()
    frames = ((0, render_lte_cell(5)), (1, NOISE), (2, NOISE))
    identities = [process_frame(tracker, frame, samples, "LTE")[0].identity for frame, samples in frames]
    assert identities == ["PCI 5", "", ""]


def test_cell_tracker_does_not_reuse_cells_for_new_signal_on_same_frequency():
    tracker = CellTracker()
    process_frame(tracker, 0, render_lte_cell(5), "LTE")
    assert process_frame(tracker, 1, NOISE, "Unknown")[0].label == "Unknown"
    for frame in range(2, 40):
        process_frame(tracker, frame, NOISE)
    assert process_frame(tracker, 40, render_lte_cell(6), "LTE")[0].identity == "PCI 6"


def test_cell_tracker_keeps_state_per_center_frequency():
    tracker = CellTracker()
    for frame in range(100):
        step = frame % 2
        (band,) = process_frame(
            tracker, frame, render_lte_cell(5 + step), "LTE", center_hz=806e6 + step * 10e6
        )
        assert band.identity == f"PCI {5 + step}"
    assert tracker.search_count == 2


def test_cell_tracker_assigns_cell_to_one_overlapping_band():
    bands = process_frame(CellTracker(), 0, render_lte_cell(5), "Unknown", "Unknown")
    assert [band.label for band in bands] == ["LTE", "Unknown"]


def test_cell_tracker_limits_unknown_bands_per_frame():
    tracker, samples = CellTracker(), generate_noise(30_720 * 2)
    bands = tuple(
        create_band("Unknown", low_hz, low_hz + 1e6, bursts=(Burst(0, 0.001),))
        for low_hz in np.arange(-6, 6) * 2e6
    )
    search_counts = []
    for frame in range(3):
        tracker.identify_cells(create_report(frame, bands, 30.72e6, duration_s=0.002), samples)
        search_counts.append(tracker.search_count)
    assert search_counts == [8, 12, 12]


def track_frames(carrier, frames, rate_khz=7680):
    """Return the identity of the band of `carrier` in each of `frames`, and the number of searches."""
    tracker, bands = CellTracker(), (carrier.to_band(rate_khz),)
    reports = [
        tracker.identify_cells(create_report(index, bands, rate_khz * 1e3), samples)
        for index, samples in enumerate(frames)
    ]
    return [report.bands[0].identity for report in reports], tracker.search_count


@pytest.mark.parametrize("label", ["LTE", "NR"])
@pytest.mark.parametrize("second_pci", [8, 9, 95])
def test_cell_tracker_detects_replacement_with_same_timing(label, second_pci):
    first, second = (KnownCarrier(label, (pci,), offset_khz=700) for pci in (5, second_pci))
    frames = [render_carriers(7680, first)] * 3 + [render_carriers(7680, second)] * 2
    assert track_frames(first, frames) == (["PCI 5"] * 3 + [f"PCI {second_pci}"] * 2, 2)


@pytest.mark.parametrize(("label", "snr_db"), [("LTE", 10), ("LTE", -3), ("NR", 10), ("NR", -3)])
def test_cell_tracker_follows_clock_drift_without_searching(label, snr_db):
    carrier = KnownCarrier(label, (5,), snr_db=snr_db, offset_khz=-431)
    samples = render_carriers(7680, carrier)
    frames = [np.roll(samples, 3 * index) for index in range(30)]  # 10 ppm
    assert track_frames(carrier, frames) == (["PCI 5"] * 30, 1)


def test_cell_tracker_holds_cell_for_longest_ssb_period():
    carrier = KnownCarrier("NR", (9,), ssb=SsbBurst("A", 24, 40))
    with_ssb, noise = render_carriers(7680, carrier), generate_noise(307_200)
    identities, _ = track_frames(carrier, [with_ssb, *[noise] * 3, with_ssb, *[noise] * 4])
    assert identities == ["PCI 9"] * 8 + [""]


def test_cell_tracker_backs_off_when_timing_is_discontinuous():
    carrier = KnownCarrier("LTE", (5,), channel_mhz=1.4)
    frames = [np.roll(render_lte_cell(5), 137 * index) for index in range(60)]
    identities, search_count = track_frames(carrier, frames, 1920)
    assert identities == ["PCI 5"] * 60
    assert search_count <= 7


def test_cell_tracker_requires_sss_after_gap_despite_backoff():
    tracker = CellTracker()
    for frame in range(20):
        process_frame(tracker, frame, np.roll(render_lte_cell(5), 137 * frame), "LTE")
    process_frame(tracker, 20, NOISE)
    assert process_frame(tracker, 21, render_lte_cell(6), "LTE")[0].identity == "PCI 6"


def test_cell_tracker_searches_again_in_new_capture():
    tracker, bands = CellTracker(), (create_band("LTE", -540e3, 540e3),)
    for frame in range(5):
        tracker.identify_cells(create_report(frame, bands), NOISE)
    report = tracker.identify_cells(replace(create_report(5, bands), capture=1), render_lte_cell(6))
    assert report.bands[0].identity == "PCI 6"


@pytest.mark.parametrize("edges_hz", [(-400e3, 400e3), (-950e3, 950e3)])
def test_cell_tracker_does_not_duplicate_carrier_from_overlapping_band(edges_hz):
    bands = create_band("Unknown", *edges_hz, bursts=(Burst(0, 0.01),)), create_band("LTE", -450e3, 450e3)
    report = CellTracker().identify_cells(create_report(0, bands), render_lte_cell(5))
    assert [(band.label, band.identity) for band in report.bands] == [("Unknown", ""), ("LTE", "PCI 5")]


def test_cell_tracker_skips_short_pulses_and_wrapped_aliases():
    tracker, carrier = CellTracker(), create_band("LTE", 1e6, 3.84e6)
    alias = create_band("Unknown", -3.84e6, -2e6, bursts=(Burst(0, 0.04),))
    pulse = create_band("Unknown", -1.5e6, 0, bursts=(Burst(0, 67e-6),))
    tracker.identify_cells(create_report(0, (alias, pulse, carrier), 7.68e6), generate_noise(76_800))
    assert tracker.search_count == 1


def test_cell_tracker_drops_cell_for_periodic_noise():
    tracker = CellTracker()
    for seed in range(40):
        assert process_frame(tracker, 2 * seed, render_lte_cell(5), "LTE")[0].identity == "PCI 5"
        periodic_noise = np.tile(generate_noise(19_200, seed), 4)
        assert process_frame(tracker, 2 * seed + 1, periodic_noise, "LTE")[0].identity == ""
        tracker.reset()
