"""`analyze` with the shipped model."""

import inspect
import json
from dataclasses import fields

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.errors import ConfigError, RecordingError
from gnuradio.specsense.intervals import compute_iou
from gnuradio.specsense.pipeline import PipelineConfig
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.reader import read_samples
from gnuradio.specsense.samples import to_complex
from support import (
    DEMO_CENTER,
    DEMO_RATE,
    LTE_CENTER,
    LTE_EDGES,
    LTE_RATE,
    generate_noise,
    load_demo_pairs,
    render_lte_pairs,
)


@pytest.fixture(scope="module")
def model():
    return SegmentationModel()


def test_analyze_has_keyword_for_each_config_field():
    parameters = inspect.signature(specsense.analyze).parameters
    assert all(parameters[field.name].default == field.default for field in fields(PipelineConfig))


@pytest.mark.parametrize("rate", [0.25e6, 1.92e6, 2.4e6, 10e6, 20e6, 61.44e6])
@pytest.mark.parametrize("dc_offset", [0, 1])
def test_analyze_reports_no_band_in_white_noise(model, rate, dc_offset):
    for seed, duration_ms in enumerate((2.1, 10, 40, 90)):
        samples = generate_noise(round(rate * duration_ms / 1e3), seed) + np.float32(dc_offset)
        reports = specsense.analyze(samples, rate, model=model)
        assert [report.bands for report in reports] == [()] * len(reports) != []


@pytest.mark.parametrize("samples", [np.zeros(9000), np.zeros((2, 9000), np.complex64), generate_noise(10)])
def test_analyze_rejects_invalid_samples(model, samples):
    with pytest.raises(RecordingError, match="samples"):
        specsense.analyze(samples, 1e6, model=model)


@pytest.mark.parametrize("bandwidth", [-1, 56, float("nan"), float("inf")])
def test_analyze_rejects_invalid_usable_bandwidth(model, bandwidth):
    with pytest.raises(ConfigError, match="usable_bandwidth"):
        specsense.analyze(generate_noise(9000), 1e6, model=model, usable_bandwidth=bandwidth)


def test_analyze_keeps_ids_and_limits_bands_to_usable_bandwidth(model):
    samples = np.tile(load_demo_pairs(), (2, 1))
    reports = specsense.analyze(samples, DEMO_RATE, DEMO_CENTER, model=model, usable_bandwidth=22e6)
    assert [[(band.label, band.id) for band in report.bands] for report in reports] == [
        [("LTE", 1), ("NR", 2)]
    ] * 2
    assert (reports[0].bands[0].low_hz, reports[0].bands[0].cut) == (DEMO_CENTER - 11e6, True)


@pytest.mark.parametrize(
    "name",
    [
        "lte_1815_20M_0",
        "lte_1852_5M_gsm",
        "lte_rtl_806",
        "nr_usrp_pci1",
        "noise_usrp_10M_plateau",
        "unk_wifi_n_air_a",
    ],
)
def test_analyze_finds_annotated_carriers_in_real_recordings(model, captures, name):
    path = captures / f"{name}.sigmf-meta"
    annotations = [
        each for each in json.loads(path.read_text())["annotations"] if each["core:label"] in ("LTE", "NR")
    ]
    recording = open_recording(path)
    (capture,) = recording.captures
    with recording.open_data() as file:
        samples = read_samples(recording, file, capture, slice(0, capture.sample_count))
    report = specsense.analyze(samples, recording.sample_rate, capture.center_hz, model=model)[-1]
    carriers = [band for band in report.bands if band.is_carrier]
    annotations.sort(key=lambda annotation: annotation["core:freq_lower_edge"])
    assert [band.label for band in carriers] == [annotation["core:label"] for annotation in annotations]
    for band, annotation in zip(carriers, annotations, strict=True):
        assert (
            compute_iou(
                band.span_hz, (annotation["core:freq_lower_edge"], annotation["core:freq_upper_edge"])
            )
            > 0.5
        )


@pytest.mark.parametrize("rate", [1e6, 2.048e6, 2.4e6, 10e6])
def test_analyze_detects_bursts_narrower_than_one_column(model, rate):
    samples = generate_noise(round(0.04 * rate))
    times = np.arange(len(samples)) / rate
    bits = np.random.default_rng(0).choice([-1, 1], 800)[(times * 20e3).astype(int)]
    fsk = np.exp(2j * np.pi * np.cumsum(0.15 * rate + 30e3 * bits) / rate) * ((times - 0.002) % 0.01 < 0.003)
    samples += fsk * samples.std() * (10**1.5 * 1e6 / rate) ** 0.5
    (report,) = specsense.analyze(samples, rate, model=model)
    (band,) = report.bands
    assert band.label == "Unknown" and band.low_hz < 0.15 * rate < band.high_hz
    assert band.duty == pytest.approx(0.3, abs=0.06)


def find_demo_carriers(samples, model):
    (report,) = specsense.analyze(samples, DEMO_RATE, model=model, cells=False)
    carriers = [band for band in report.bands if band.is_carrier]
    assert [band.label for band in carriers] == ["LTE", "NR"]
    return np.array([band.span_hz for band in carriers])


def test_analyze_is_invariant_to_gain_dc_and_frequency_shift(model):
    rng, samples = np.random.default_rng(0), to_complex(load_demo_pairs())
    expected = find_demo_carriers(samples, model)
    for shift_hz in rng.uniform(-1.5e6, 1.5e6, 3):
        shifted = samples * np.exp(2j * np.pi * shift_hz / DEMO_RATE * np.arange(len(samples)))
        actual = find_demo_carriers((shifted + 0.3) * 10 ** rng.uniform(-8, 8), model)
        np.testing.assert_allclose(actual, expected + shift_hz, atol=60e3)


def test_analyze_reports_one_carrier_at_any_frame_timing(model):
    pairs = render_lte_pairs()
    for start in np.random.default_rng(0).integers(len(pairs), size=40):
        (report,) = specsense.analyze(np.roll(pairs, start, 0), LTE_RATE, LTE_CENTER, model=model)
        assert [band.label for band in report.bands] == ["LTE"]
        assert report.bands[0].span_hz == pytest.approx(LTE_EDGES, abs=120e3)


@pytest.mark.parametrize("calibration", [None, 0, -12.5])
def test_analyze_adds_calibration_to_power_when_gain_is_unknown(model, calibration):
    (report,) = specsense.analyze(render_lte_pairs(), LTE_RATE, model=model, calibration=calibration)
    band = report.bands[0]
    assert band.power_dbm == (None if calibration is None else pytest.approx(band.power_dbfs + calibration))
    assert report.warnings == ()


@pytest.mark.parametrize("calibration", [float("nan"), 1e4, "3", True])
def test_analyze_rejects_invalid_calibration(model, calibration):
    with pytest.raises(ConfigError, match="calibration"):
        specsense.analyze(generate_noise(9000), 1e6, model=model, calibration=calibration)


def test_analyze_warns_of_clipping(model):
    pairs = np.clip(generate_noise(40_000).view(np.float32) * 2000, -128, 127).astype(np.int8).reshape(-1, 2)
    assert specsense.analyze(pairs, 1e6, model=model)[0].warnings == ("clipping",)
