"""Association, sweep merging and expiry, on constructed reports."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio.specsense.detection.usable_bandwidth import limit_to_usable_bandwidth
from gnuradio.specsense.phy.bandwidths import match_channel_bandwidth
from gnuradio.specsense.radio.sweep import Sweep
from gnuradio.specsense.report import Band, Burst, Cell, Report
from gnuradio.specsense.tracking import tracker as tracker_module
from gnuradio.specsense.tracking.config import TrackerConfig
from gnuradio.specsense.tracking.history import TrackHistory
from gnuradio.specsense.tracking.tracker import SignalTracker

RATE, USABLE_HZ, FRAME_S = 61.44e6, 56e6, 0.04


def make_band(label, low_mhz, high_mhz, cut=False, **fields):
    match = None if cut else match_channel_bandwidth(label, (high_mhz - low_mhz) * 1e6)
    bursts = (Burst(0, 0.001),) if label == "Unknown" else ()
    band = Band(
        label, low_mhz * 1e6, high_mhz * 1e6, 0.99, -30, 20, 1, 0, FRAME_S, match and match[1], cut, bursts
    )
    return replace(band, **fields)


def track_frames(*frames, config=None):
    """Each frame is a center frequency in MHz, then bands. Returns the history and each frame's ids."""
    tracker, history, ids = SignalTracker(config), TrackHistory(config=config), []
    for index, (center_mhz, *bands) in enumerate(frames):
        bands = tuple(replace(band, start_s=index * FRAME_S) for band in bands)
        report = Report(index, index * FRAME_S, FRAME_S, center_mhz * 1e6, RATE, 0, None, -70, 0, 0, bands)
        report, tracks = tracker.update_tracks(limit_to_usable_bandwidth(report, USABLE_HZ))
        history.add_frame(report, tracks)
        ids.append([band.id for band in report.bands])
    return history, ids


def list_signals(*frames):
    bands = [entry.track.band for entry in track_frames(*frames)[0].list_entries()]
    return [
        (band.label, round(band.low_hz / 1e6, 2), round(band.high_hz / 1e6, 2), band.cut) for band in bands
    ]


@pytest.mark.parametrize("shift", np.arange(0, 38, 1.9).tolist())
def test_tracker_lists_each_carrier_once_at_any_sweep_alignment(shift):
    carriers = [("NR", 3410, 3508.28), ("NR", 3510, 3608.28), ("LTE", 3611, 3629), ("LTE", 3630, 3631.08)]
    carriers = [(label, round(low + shift, 2), round(high + shift, 2)) for label, low, high in carriers]
    frames = []
    for center in np.divide(Sweep(3400e6, 3700e6).plan_centers(USABLE_HZ), 1e6):
        low_end, high_end = center - RATE / 2e6, center + RATE / 2e6
        bands = [
            make_band(label, max(low, low_end), min(high, high_end), low < low_end or high > high_end)
            for label, low, high in carriers
            if low < high_end and high > low_end
        ]
        frames.append((center, *bands))
    assert list_signals(*frames, *frames) == [(*carrier, False) for carrier in carriers]
    ids = track_frames(*frames, *frames)[1]
    assert ids[: len(frames)] == ids[len(frames) :]


def test_tracker_merges_mislabeled_partial_carrier_and_omits_alias():
    first = 1000, make_band("NR", 969.28, 971, cut=True), make_band("LTE", 1026, 1030.72, cut=True)
    assert list_signals(first, (1040, make_band("NR", 1026, 1044.36))) == [("NR", 1026, 1044.36, False)]


def test_tracker_keeps_unobserved_edge_cut():
    first = 1000, make_band("NR", 990, 1030.72, cut=True)
    assert list_signals(first, (1040, make_band("NR", 1009.28, 1070.72, cut=True))) == [
        ("NR", 990, 1068, True)
    ]


def test_tracker_scales_power_of_partial_carriers_to_full_bandwidth():
    halves = [
        make_band("LTE", 1019, 1028, True, power_dbfs=-33),
        make_band("LTE", 1028, 1037, True, power_dbfs=-33),
    ]
    overlap = replace(halves[1], low_hz=1027e6, power_dbfs=-33 + 10 * np.log10(10 / 9))
    (entry,) = track_frames((1000, halves[0]), (1055, overlap))[0].list_entries()
    assert (entry.track.band.channel_hz, entry.track.band.power_dbfs) == (20e6, pytest.approx(-30, abs=0.05))


def test_tracker_associates_bands_at_iou_04_but_not_02():
    first = 1000, make_band("Unknown", 990, 997)
    assert track_frames(first, (1000, make_band("Unknown", 993, 1000)))[1] == [[1], [1]]
    assert track_frames(first, (1000, make_band("Unknown", 995, 1000)))[1] == [[1], [2]]


def test_tracker_separates_other_label_and_other_cell_at_one_frequency():
    lte = make_band("LTE", 990, 999, cells=(Cell(1), Cell(2)))
    bands = (
        lte,
        replace(lte, cells=(Cell(2),)),
        make_band("Unknown", 990, 999),
        replace(lte, cells=(Cell(3),)),
    )
    assert track_frames(*((1000, band) for band in bands))[1] == [[1], [1], [2], [3]]


def test_tracker_merges_fragments_of_idle_carrier():
    fragments = 1000, make_band("NR", 985, 986.7), make_band("NR", 995, 996.7)
    (entry,) = track_frames(fragments, (1000, make_band("NR", 982, 1000.36)))[0].list_entries()
    assert (entry.track.band.channel_hz, entry.presence, entry.track.first_time_s) == (20e6, 1, 0)


def test_tracker_gives_emitter_one_track_over_all_hops():
    hops = [
        make_band("Unknown", mhz, mhz + 1, duty=0.1, emitter="A", emitter_confidence=0.9)
        for mhz in (980, 1010)
    ]
    history, ids = track_frames((1000, make_band("Unknown", 1010, 1011, duty=0.2)), (1000, *hops))
    (entry,) = history.list_entries()
    assert ids[1] == [entry.track.id] * 2
    assert (entry.track.band.span_hz, entry.track.band.duty) == ((980e6, 1011e6), pytest.approx(0.2))


def test_tracker_expires_track_only_while_its_frequency_is_observed():
    config, frame = TrackerConfig(timeout_s=0.4), (1000, make_band("LTE", 990, 999))
    assert track_frames(frame, *[(2000,)] * 20, frame, config=config)[1][-1] == [1]
    history, ids = track_frames(frame, frame, *[(1000,)] * 17, frame, config=config)
    expired, active = history.list_entries()
    assert (ids[-1], expired.track.is_expired, active.track.is_expired) == ([2], True, False)
    assert (expired.track.first_time_s, expired.track.last_time_s, expired.presence) == pytest.approx(
        (0, 0.08, 0.1)
    )


def test_history_counts_expired_tracks_beyond_its_limit():
    frames = [(1000, make_band("Unknown", 980 + index, 980.5 + index)) for index in range(30)]
    history, _ = track_frames(
        *frames, *[(1000,)] * 9, config=TrackerConfig(timeout_s=0.1, max_expired_tracks=5)
    )
    assert ([entry.track.id for entry in history.list_entries()], history.omitted_track_count) == (
        [26, 27, 28, 29, 30],
        25,
    )


def test_tracker_comparisons_per_frame_do_not_grow_with_tunings(monkeypatch):
    calls, compute_similarity = [], tracker_module.compute_similarity
    monkeypatch.setattr(
        tracker_module, "compute_similarity", lambda *args: calls.append(1) or compute_similarity(*args)
    )
    frames = [
        (100 + 10 * step, make_band("Unknown", 100 + 10 * step, 101 + 10 * step, duty=0.5))
        for step in range(500)
    ]
    history, _ = track_frames(*frames, *frames)
    assert (len(history.list_entries()), len(calls)) == (500, 500)


def list_tracks(*frames):
    return [entry.track for entry in track_frames(*frames)[0].list_entries()]


def make_narrow_band(center_khz, width_khz):
    return make_band(
        "Unknown", 990 + (center_khz - width_khz / 2) / 1e3, 990 + (center_khz + width_khz / 2) / 1e3
    )


@pytest.mark.parametrize("drift_khz", [0, 0.3, -2.5])
def test_tracker_keeps_one_track_for_jittering_and_drifting_tone(drift_khz):
    rng = np.random.default_rng(0)
    bands = [
        make_narrow_band(drift_khz * i + rng.uniform(-1, 1), rng.choice([1, 1, 2, 8])) for i in range(100)
    ]
    (track,) = list_tracks(*((1000, band) for band in bands))
    assert track.band.center_hz == pytest.approx(990e6 + 96e3 * drift_khz, abs=1e3)
    assert track.band.width_hz < 7e3


@pytest.mark.parametrize("is_simultaneous", [True, False])
def test_tracker_separates_channels_at_12_5_khz_spacing(is_simultaneous):
    rng = np.random.default_rng(0)
    bands = [make_narrow_band(12.5 * (i % 3) + rng.uniform(-1, 1), rng.uniform(1, 12)) for i in range(90)]
    frames = (
        [(1000, *bands[i : i + 3]) for i in range(0, 90, 3)]
        if is_simultaneous
        else [(1000, b) for b in bands]
    )
    assert np.ravel(track_frames(*frames)[1]).tolist() == [1, 2, 3] * 30


def test_tracker_gives_new_tone_beside_existing_one_a_new_track():
    first, second = make_narrow_band(0, 1), make_narrow_band(-3, 2)
    assert track_frames((1000, first), (1000, second, first))[1] == [[1], [2, 1]]


def test_tracker_keeps_interferer_apart_from_carrier_across_sweep_steps():
    jammer = make_band("Unknown", 1020, 1021)
    first = 1000, make_band("LTE", 1015, 1030.72, cut=True), jammer
    second = 1037, make_band("LTE", 1015, 1033), jammer
    carrier, interferer = list_tracks(first, second, first[:2], second[:2])
    assert (carrier.band.carrier_id, interferer.band.carrier_id) == (None, carrier.id)
    assert (carrier.band.channel_hz, interferer.band.span_hz) == (20e6, jammer.span_hz)


def test_tracker_sets_carrier_id_only_inside_carrier_of_same_frame():
    inside, across_edge = make_band("Unknown", 992, 993), make_band("Unknown", 998, 1001)
    tracker = SignalTracker()
    for bands, expected in [
        ((inside, across_edge, make_band("LTE", 990, 999)), [1, None, None]),
        ((inside,), [None]),
    ]:
        report, _ = tracker.update_tracks(Report(0, 0, FRAME_S, 1e9, RATE, 0, None, -70, 0, 0, bands))
        assert [band.carrier_id for band in report.bands] == expected


def test_history_updates_carrier_id_when_carrier_fragments_merge():
    fragments = make_band("NR", 985, 986.7), make_band("NR", 995, 996.7)
    jammers = make_band("Unknown", 985.5, 985.6), make_band("Unknown", 995.5, 995.6)
    carrier, *interferers = list_tracks((1000, *fragments, *jammers), (1000, make_band("NR", 982, 1000.36)))
    assert [track.band.carrier_id for track in interferers] == [carrier.id] * 2


def test_track_stays_verified():
    lte = make_band("LTE", 990, 999)
    (track,) = list_tracks((1000, lte), (1000, replace(lte, cells=(Cell(1),), verified=True)), (1000, lte))
    assert track.band.verified


def test_track_takes_levels_from_stronger_of_two_overlapping_carrier_bands():
    weaker = make_band("LTE", 989.9, 999.1, power_dbfs=-36, cells=(Cell(7),))
    (track,) = list_tracks((1000, weaker, make_band("LTE", 990, 999)))
    assert (track.band.power_dbfs, track.band.span_hz, track.band.identity) == (-30, (990e6, 999e6), "PCI 7")


def test_tracker_refers_levels_to_first_gain():
    tracker, history = SignalTracker(), TrackHistory()
    for gain_db, low_mhz in [(40, 990), (25, 990), (10, 1005)]:
        band = make_band("LTE", low_mhz, low_mhz + 9, power_dbfs=gain_db - 70, power_dbm=-80)
        report = Report(0, 0, FRAME_S, 1e9, RATE, 0, None, -70, 0, 0, (band,), gain_db=gain_db)
        report, tracks = tracker.update_tracks(report)
        assert report.bands[0].power_dbfs == gain_db - 70
        history.add_frame(report, tracks)
    tracks = [entry.track for entry in history.list_entries()]
    assert [(each.gain_db, each.band.power_dbfs, each.band.power_dbm) for each in tracks] == [
        pytest.approx((40, -30, -80))
    ] * 2


@pytest.mark.parametrize("has_cells", [False, True])
def test_tracker_keeps_two_carriers_that_one_frame_joins(has_cells):
    pair = [make_band("LTE", low, low + 9, cells=(Cell(int(low)),) * has_cells) for low in (990.5, 1000.5)]
    frames = [(1000, *pair)] * 20
    actual = list_signals(*frames, (1000, make_band("LTE", 991, 1009)), *frames)
    assert actual == [("LTE", 990.5, 999.5, False), ("LTE", 1000.5, 1009.5, False)]


def test_tracker_ignores_outlier_edges():
    frames = [(1000, make_band("Unknown", 1000, 1001))] * 20
    actual = list_signals(*frames, (1000, make_band("Unknown", 999, 1002)), *frames)
    assert actual == [("Unknown", 1000, 1001, False)]
