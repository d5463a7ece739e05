"""Rejection of aliases, IQ images and spurs, on constructed sweeps."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.specsense.geometry import COLUMN_HZ, FRAME_S
from gnuradio.specsense.report import Band, Burst, Cell, Report
from gnuradio.specsense.tracking.history import TrackHistory
from gnuradio.specsense.tracking.tracker import SignalTracker

RATE_MHZ, FLOOR_DBFS = 61.44, -100


def make_band(label, center_mhz, width_mhz, snr_db, duty=1.0, pci=None):
    span_hz = 1e6 * (center_mhz - width_mhz / 2), 1e6 * (center_mhz + width_mhz / 2)
    power_dbfs = FLOOR_DBFS + snr_db + 10 * math.log10(1e6 * width_mhz / COLUMN_HZ)
    bursts = (Burst(0, duty * FRAME_S),) if label == "Unknown" else ()
    cells = () if pci is None else (Cell(pci),)
    return Band(label, *span_hz, 0.99, power_dbfs, snr_db, duty, 0, FRAME_S, bursts=bursts, cells=cells)


def make_tone(center_mhz, snr_db=30):
    return make_band("Unknown", center_mhz, 0.001, snr_db)


def run_sweep(*steps, **report_fields):
    """A step is a center in MHz, then bands; it lasts two frames. Returns the reports and listed centers."""
    tracker, history, reports = SignalTracker(), TrackHistory(), []
    for index, (center_mhz, *bands) in enumerate(step for step in steps for _ in range(2)):
        bands = tuple(replace(band, start_s=index * FRAME_S) for band in bands)
        report = Report(
            index,
            index * FRAME_S,
            FRAME_S,
            1e6 * center_mhz,
            1e6 * RATE_MHZ,
            0,
            None,
            FLOOR_DBFS,
            0,
            0,
            bands,
        )
        fields = {name: values[index // 2] for name, values in report_fields.items()}
        report, tracks = tracker.update_tracks(replace(report, **{"gain_db": 40} | fields))
        history.add_frame(report, tracks)
        reports.append(report)
    return reports, [round(entry.track.band.center_hz / 1e6, 2) for entry in history.list_entries()]


SOURCE = make_band("LTE", 1000, 9, 70, pci=1)


def test_alias_after_its_source_is_removed_from_reports_and_list():
    alias = make_band("LTE", 1000 + RATE_MHZ, 9, 10, pci=1)
    reports, centers = run_sweep((1000, SOURCE), (1040, alias))
    assert ([len(report.bands) for report in reports], centers) == ([1, 1, 0, 0], [1000])
    assert reports[-1].restore_spurious_bands().bands[0].span_hz == alias.span_hz


def test_alias_before_its_source_is_removed_from_list_and_later_passes():
    steps = (955, make_band("Unknown", 1002 - RATE_MHZ, 0.5, -2, duty=0.1)), (992, SOURCE)
    assert run_sweep(*steps)[1] == [1000]
    assert [len(report.bands) for report in run_sweep(*steps, *steps)[0][4:]] == [0, 0, 1, 1]


def test_alias_is_compared_with_its_source_at_one_gain():
    source = replace(SOURCE, power_dbfs=SOURCE.power_dbfs - 40)
    alias = make_band("LTE", 1000 + RATE_MHZ, 9, 25)
    assert run_sweep((1000, source), (1040, alias), gain_db=[0, 40])[1] == [1000]


@pytest.mark.parametrize(
    "band",
    [
        make_band("LTE", 1061.44, 9, 10, pci=2),
        make_band("LTE", 1061.44, 9, 50),
        make_band("Unknown", 1061.44, 8, 15, duty=0.05),
        make_tone(1061.44, 20),
    ],
    ids=["other_cell", "too_strong", "burst", "tone"],
)
def test_real_signal_one_sample_rate_from_strong_carrier_is_kept(band):
    assert run_sweep((1000, SOURCE), (1050, band))[1] == [1000, 1061.44]


def test_suspected_alias_is_restored_when_second_tuning_measures_same_level():
    band = make_band("LTE", 1061.44, 9, 10)
    reports, centers = run_sweep((1000, SOURCE), (1042, band), (1080, band))
    assert (len(reports[3].bands), len(reports[4].bands), centers) == (0, 1, [1000, 1061.44])


@pytest.mark.parametrize("order", [1, -1])
def test_carrier_that_another_step_does_not_detect_is_rejected(order):
    assert run_sweep(*[(1000, make_band("LTE", 1018, 9, 15, pci=1)), (1037,)][::order])[1] == []


@pytest.mark.parametrize(
    ("second_step", "report_fields"),
    [
        ((1045,), {}),
        ((1037,), {"gain_db": [40, 20]}),
        ((1037,), {"warnings": [(), ("clipping",)]}),
        ((1037,), {"capture": [0, 1]}),
        ((1037,), {"gain_db": [None, None]}),
        ((1037, make_band("Unknown", 1020, 16, 40, duty=0.5)), {}),
    ],
    ids=["roll_off", "less_sensitive", "clipped", "other_capture", "simulation", "masked"],
)
def test_carrier_is_kept_if_other_step_could_not_detect_it(second_step, report_fields):
    assert 1018 in run_sweep((1000, make_band("LTE", 1018, 9, 15)), second_step, **report_fields)[1]


def test_iq_image_is_rejected_after_one_pass():
    strong, image = make_band("Unknown", 982, 0.2, 60), make_band("Unknown", 1018, 0.2, 20)
    assert run_sweep((1000, strong, image), (1037,))[1] == [982]


def test_continuous_unknown_signal_is_rejected_only_if_its_absence_repeats():
    steps = (1000, make_band("Unknown", 1018, 0.2, 20)), (1037,)
    assert (run_sweep(*steps)[1], run_sweep(*steps, *steps)[1]) == ([1018], [])


def test_burst_that_only_one_step_detects_is_kept():
    steps = (1000, make_band("Unknown", 1018, 2, 30, duty=0.3)), (1037,)
    assert run_sweep(*steps * 5)[1] == [1018]


@pytest.mark.parametrize("step_count", [2, 5])
def test_spur_at_fixed_offset_is_rejected_at_every_step(step_count):
    steps = [
        (center, make_tone(center + 5), make_tone(center - center / 100)) for center in range(1000, 1200, 40)
    ]
    steps = steps[:step_count]
    assert run_sweep(*steps)[1] == [round(0.99 * step[0], 2) for step in steps]


def test_real_signals_at_equal_offsets_in_two_steps_are_kept():
    stations = [(center, make_band("Unknown", center + 5, 0.2, 30)) for center in (1000, 1040)]
    assert run_sweep(*stations)[1] == [1005, 1045]
    tones = [(center, make_tone(center + 5)) for center in (1000, 1040)]
    assert run_sweep((920,), (960,), *tones, (1080,), (1120,))[1] == [1005, 1045]


def test_bursts_at_equal_offsets_in_every_step_are_kept():
    steps = [(center, make_band("Unknown", center + 5, 1, 30, duty=0.2)) for center in (1000, 1040, 1080)]
    assert run_sweep(*steps)[1] == [1005, 1045, 1085]


def test_spur_of_constant_dbfs_is_rejected_when_gain_changes():
    steps = [(center, make_tone(center + 5)) for center in (1000, 1040, 1080)]
    assert run_sweep(*steps, gain_db=[40, 20, 30])[1] == []


def test_stations_on_dense_channel_raster_are_kept():
    rng = np.random.default_rng(0)
    steps = [
        (
            center,
            *(
                make_band("Unknown", center + 0.2 * k, 0.15, rng.uniform(10, 50))
                for k in range(-30, 30)
                if rng.random() < 0.25
            ),
        )
        for center in range(1000, 1400, 40)
    ]
    assert len(run_sweep(*steps)[1]) == sum(len(step) - 1 for step in steps)
