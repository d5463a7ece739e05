"""The array interface, the report fields, and released ONNX models."""

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.cells.search import find_cells

SAMPLE_RATE, CENTER_HZ = 12e6, 2140e6


def select_carriers(report):
    return [band for band in report.bands if band.label != "Unknown"]


@pytest.mark.parametrize(
    "convert_samples",
    [
        lambda pairs: pairs,
        lambda pairs: 256 * pairs.astype(np.int16),
        lambda pairs: (pairs.astype(np.int16) + 128).astype(np.uint8),
        lambda pairs: (pairs / np.float32(128)).view(np.complex64).ravel(),
    ],
    ids=["int8", "int16", "uint8", "complex64"],
)
def test_analyze_returns_released_report(convert_samples, frame_samples, expected_report, assert_compatible):
    (report,) = specsense.analyze(convert_samples(frame_samples), SAMPLE_RATE, CENTER_HZ)
    assert_compatible(report, expected_report)
    assert [band.low_hz for band in report.bands] == sorted(band.low_hz for band in report.bands)


def test_analyze_accepts_released_keywords(frame_samples):
    (report,) = specsense.analyze(
        samples=frame_samples,
        sample_rate=SAMPLE_RATE,
        center_hz=CENTER_HZ,
        average=1,
        model=None,
        cells=False,
        emitters=True,
        emitter_model=None,
    )
    assert [band.label for band in select_carriers(report)] == ["LTE", "NR"]
    assert not any(band.cells or band.emitter for band in report.bands)


def test_analyze_reports_offsets_without_center_frequency(frame_samples):
    (report,) = specsense.analyze(frame_samples, SAMPLE_RATE, cells=False)
    assert report.center_hz == 0
    assert select_carriers(report)[0].low_hz == pytest.approx(-4.45e6, abs=250e3)


def test_analyze_returns_one_report_per_40_ms(frame_samples):
    reports = specsense.analyze(np.tile(frame_samples, (3, 1)), SAMPLE_RATE, cells=False)
    assert [(report.frame, report.first_sample) for report in reports] == [(0, 0), (1, 480_000)]
    assert [report.time_s for report in reports] == pytest.approx([0, 0.04])
    assert [report.duration_s for report in reports] == pytest.approx([0.04, 0.02])


def test_find_cells_returns_cells_per_band(frame_samples, expected_report, assert_compatible):
    (report,) = specsense.analyze(frame_samples, SAMPLE_RATE, CENTER_HZ, cells=False)
    cells_per_band = find_cells(frame_samples, SAMPLE_RATE, CENTER_HZ, report.bands)
    assert len(cells_per_band) == len(report.bands)
    assert_compatible(
        [cells for cells in cells_per_band if cells],
        [band["cells"] for band in expected_report["bands"] if band["cells"]],
    )


def test_released_segmenter_gives_recorded_bands(frame_samples, model_directory):
    model_path = model_directory / "segmenter.onnx"
    (report,) = specsense.analyze(frame_samples, SAMPLE_RATE, CENTER_HZ, model=model_path, cells=False)
    carriers = select_carriers(report)
    assert [band.label for band in carriers] == ["NR", "LTE"]
    assert [edge for band in carriers for edge in (band.low_hz, band.high_hz)] == pytest.approx(
        [2135530532, 2138240992, 2138705813, 2143205813], abs=60e3
    )
    assert [band.confidence for band in carriers] == pytest.approx([0.999, 1.0], abs=0.02)


@pytest.mark.parametrize(
    ("name", "expected_confidences"),
    [("Door bell", [0.998, 1.0, 1.0, 1.0, 1.0]), ("Car key", [0.991, 0.997, 1.0, 1.0, 1.0])],
)
def test_released_emitter_model_gives_recorded_names(
    name, expected_confidences, generate_device_samples, model_directory
):
    model_path = str(model_directory / "emitters.onnx")
    reports = specsense.analyze(generate_device_samples(name), 1e6, emitter_model=model_path)
    assert {band.emitter for report in reports for band in report.bands if band.emitter} == {name}
    confidences = [max(band.emitter_confidence or 0 for band in report.bands) for report in reports]
    assert confidences == pytest.approx(expected_confidences, abs=0.01)
