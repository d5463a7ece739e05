import numpy as np
import pytest
from gnuradio.specsense.classes import LTE, NR
from gnuradio.specsense.report import Band
from specsense_train.labels import Truth
from specsense_train.metrics import MetricsAccumulator


def create_band(label, low_mhz, high_mhz):
    return Band(label, low_mhz * 1e6, high_mhz * 1e6, 1, 0, 0, 1, 0, 0.04)


@pytest.fixture
def metrics():
    """One frame with a partially detected LTE carrier, an undetected NR carrier and a false NR carrier."""
    true_mask, predicted_mask = np.zeros((2, 10, 128), np.uint8)
    true_mask[:, 10:50], predicted_mask[:, 10:40], predicted_mask[:, 100:110] = LTE, LTE, NR
    truth = [Truth("LTE", -6.48e6, -1.68e6, 0, 0.04, -3), Truth("NR", 7e6, 7.6e6, 0, 0.04, 12)]
    bands = (create_band("LTE", -6.48, -2.88), create_band("NR", 4.3, 5.5))
    accumulator = MetricsAccumulator()
    accumulator.add_frame(15.36e6, truth, true_mask, predicted_mask, bands)
    return accumulator.compute_metrics()


def test_pixel_metrics_match_closed_form_values(metrics):
    noise_iou = 78 / 98
    assert metrics["accuracy"] == pytest.approx(108 / 128, abs=1e-4)
    assert metrics["iou"] == {
        "Noise": pytest.approx(noise_iou, abs=1e-4),
        "NR": None,
        "LTE": 0.75,
        "Unknown": None,
    }
    assert metrics["mean_iou"] == pytest.approx((noise_iou + 0.75) / 2, abs=1e-4)
    assert metrics["mean_accuracy"] == pytest.approx((78 / 88 + 0.75) / 2, abs=1e-4)
    assert metrics["boundary_f1"] == pytest.approx((1 / 3 + 1 / 2) / 2, abs=1e-4)


def test_carrier_metrics_match_overall_and_per_snr_bin(metrics):
    assert (metrics["carriers_found"], metrics["phantoms"]) == (0.5, 1)
    assert metrics["median_edge_error_hz"] == 600e3
    actual = [(row["from_db"], row["carriers_found"], row["phantoms"]) for row in metrics["by_snr"]]
    assert actual == [(-5, 1, 0), (10, 0, 1)]
