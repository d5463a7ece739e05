from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from classification.signals import (
    CENTER_HZ,
    SAMPLE_RATE,
    add_burst,
    add_frsky_link,
    generate_background,
    generate_fsk,
)
from gnuradio.specsense import analyze
from gnuradio.specsense.classification.bands import ClassifiedBursts, assign_emitter
from gnuradio.specsense.classification.bursts import create_bursts
from gnuradio.specsense.classification.config import EmitterClassifierConfig
from gnuradio.specsense.classification.model import EmitterModel
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.reader import read_samples


def predict_emitters(samples, center_hz=CENTER_HZ):
    reports = analyze(samples, SAMPLE_RATE, center_hz, cells=False, emitters=True)
    return {band.emitter for report in reports for band in report.bands} - {None}


@pytest.mark.parametrize("snr_db", [-10, 25])
def test_classifier_identifies_link(snr_db):
    assert predict_emitters(add_frsky_link(generate_background(0.2), snr_db)) == {"FrSky D16"}


@pytest.mark.parametrize("timing", [{"period_s": 7.7e-3}, {"burst_s": 5.5e-3}])
def test_classifier_rejects_link_with_different_timing(timing):
    assert predict_emitters(add_frsky_link(generate_background(0.2), 10, **timing)) == set()


def test_classifier_rejects_single_burst():
    samples = generate_background(0.08)
    add_burst(samples, generate_fsk(np.random.default_rng(0), 4.3e-3, 70e3, 57e3), 0.05, 2e6, 10)
    assert predict_emitters(samples) == set()


def test_classifier_applies_band_limits_only_with_known_center_frequency():
    samples = add_frsky_link(generate_background(0.2), 10)
    assert predict_emitters(samples, 915e6) == set()
    assert predict_emitters(samples, 0) == {"FrSky D16"}


def test_assign_emitter_extends_band_over_partially_segmented_burst():
    samples = generate_background(0.04)
    add_burst(samples, generate_fsk(np.random.default_rng(0), 4.3e-3, 70e3, 57e3), 0.01, 2e6, 20)
    (report,) = analyze(samples, SAMPLE_RATE, CENTER_HZ, cells=False)
    partial_band = replace(report.bands[0], low_hz=CENTER_HZ + 1.9e6, high_hz=CENTER_HZ + 2.01e6)
    bursts = create_bursts(1)
    bursts[["start_s", "stop_s", "offset_hz", "width_hz"]] = (0.01, 0.0143, 2e6, 150e3)
    classified = ClassifiedBursts("link", bursts, np.ones(1))
    (band,) = assign_emitter(replace(report, bands=(partial_band,)), classified, EmitterClassifierConfig())
    assert (band.emitter, band.span_hz) == ("link", (CENTER_HZ + 1.9e6, CENTER_HZ + 2.075e6))


# The packets of unk_wifi_a_cabled are concatenated without idle time, so it yields a band but no bursts.
@pytest.mark.parametrize(
    ("name", "has_bursts"),
    [("unk_wifi_a_cabled", False), ("unk_wifi_n_air_a", True), ("unk_wifi_sora", True)],
)
def test_classifier_rejects_real_wifi(captures, monkeypatch, name, has_bursts):
    recording = open_recording(captures / f"{name}.sigmf-meta")
    (capture,) = recording.captures
    with recording.open_data() as file:
        samples = read_samples(recording, file, capture, slice(0, capture.sample_count))
    model = EmitterModel()
    monkeypatch.setattr(model, "compute_probabilities", spy := Mock(wraps=model.compute_probabilities))
    # A center frequency of 0 disables the band limits, so that only the network can reject the bursts.
    reports = analyze(samples, recording.sample_rate, 0, cells=False, emitter_model=model)
    bands = [band for report in reports for band in report.bands]
    assert any(band.label == "Unknown" for band in bands)
    if has_bursts:
        anchor_count = sum(len(call.args[1]) for call in spy.call_args_list)
        assert anchor_count >= model.library.min_burst_count
    assert {band.emitter for band in bands} == {None}
