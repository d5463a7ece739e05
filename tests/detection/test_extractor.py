"""Band extraction, from constructed scores."""

import numpy as np
import pytest
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.analysis import SegmentedFrame
from gnuradio.specsense.classes import CLASSES
from gnuradio.specsense.detection.extractor import BandExtractor
from gnuradio.specsense.geometry import compute_column_edges
from gnuradio.specsense.stages import ExtractionStage
from support import generate_noise

RATE, COUNT = 30.72e6, 1_228_800
EDGES = compute_column_edges(RATE, 256)


@pytest.fixture
def frame():
    return FrontEnd(RATE).analyze(generate_noise(COUNT))


def make_scores(*boxes, probability=1.0):
    """Each box is a label, its edges in MHz and, optionally, its first and last row."""
    result = np.zeros((4, 120, 256), np.float32)
    for label, low, high, *rows in boxes:
        fraction = np.diff(np.clip(EDGES, low * 1e6, high * 1e6)) / 120e3
        result[CLASSES.index(label), slice(*rows or [None])] += probability * fraction
    result[0] = 1 - result.sum(0)
    return result


def summarize_bands(report):
    return [(band.label, round(band.low_hz / 1e6, 2), round(band.high_hz / 1e6, 2)) for band in report.bands]


def test_extractor_separates_adjacent_carriers_and_matches_channels(frame):
    boxes = [("LTE", -14.53, -5.53), ("LTE", -4.53, -0.03), ("NR", 0.97, 14.65)]
    report = BandExtractor().extract_bands(frame, make_scores(*boxes))
    assert summarize_bands(report) == boxes
    assert [(band.channel_hz, band.cut) for band in report.bands] == [
        (10e6, False),
        (5e6, False),
        (15e6, False),
    ]


def test_extractor_marks_carrier_at_capture_edge_as_cut(frame):
    (band,) = BandExtractor().extract_bands(frame, make_scores(("LTE", 6.36, 24.36))).bands
    assert (band.cut, band.channel_hz) == (True, None)
    assert band.high_hz == pytest.approx(RATE / 2, abs=10e3)


@pytest.mark.parametrize(("margin", "expected"), [(0.03, ["Unknown"]), (0.1, ["LTE"])])
def test_extraction_stage_applies_thresholds_of_model(frame, margin, expected):
    scores = make_scores(("LTE", -4.5, 4.5), probability=0.93)
    message = SegmentedFrame(frame, None, scores, thresholds={"confidence_margin_per_frame": margin})
    assert [band.label for band in ExtractionStage(1).process_frame(message).report.bands] == expected


def test_extractor_rejects_low_confidence_carrier(frame):
    assert (
        summarize_bands(BandExtractor().extract_bands(frame, make_scores(("NR", -5, 4), probability=0.7)))
        == []
    )
    nearly = make_scores(("NR", -5, 4), probability=0.8) + make_scores(("Unknown", -5, 4), probability=0.2)
    assert [band.label for band in BandExtractor().extract_bands(frame, nearly).bands] == ["Unknown"]
    either = make_scores(("NR", -4.5, 4.5), ("LTE", -4.5, 4.5), probability=0.5)
    assert [band.label for band in BandExtractor().extract_bands(frame, either).bands] == ["Unknown"]


def test_extractor_splits_at_label_change_only_with_high_confidence(frame):
    leaning = [("LTE", -3.6, 3.6), ("NR", -3.6, 3.6), ("LTE", -1, 1), ("NR", -3.6, -1), ("NR", 1, 3.6)]
    assert summarize_bands(
        BandExtractor().extract_bands(frame, make_scores(*leaning, probability=1 / 3))
    ) == [("Unknown", -3.6, 3.6)]
    touching = BandExtractor().extract_bands(frame, make_scores(("LTE", -9, 0), ("NR", 0, 7)))
    assert [band.label for band in touching.bands] == ["LTE", "NR"]
    assert touching.bands[1].low_hz == pytest.approx(0, abs=60e3)


@pytest.mark.parametrize(("snr_db", "duty"), [(0, 1.0), (10, 0.25), (25, 1.0)])
def test_extractor_measures_power_snr_and_duty_with_dc_spike(snr_db, duty):
    inside = np.abs(np.fft.fftfreq(COUNT, 1 / RATE)) < 4.5e6
    signal = np.fft.ifft(np.fft.fft(generate_noise(COUNT, 1)) * inside) * 10 ** (snr_db / 20)
    samples = (generate_noise(COUNT) + signal * (np.arange(COUNT) < duty * COUNT) + 0.3).astype(np.complex64)
    (band,) = (
        BandExtractor().extract_bands(FrontEnd(RATE).analyze(samples), make_scores(("LTE", -4.5, 4.5))).bands
    )
    in_band = 10 * np.log10(np.mean(np.abs(signal) ** 2) * (1 + 10 ** (-snr_db / 10)))
    assert (band.snr_db, band.power_dbfs) == pytest.approx((snr_db, in_band), abs=1)
    assert band.duty == pytest.approx(duty, abs=0.02)
