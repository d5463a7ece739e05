import numpy as np
from specsense_train.labels import Truth, rasterize_truth


def test_carrier_label_covers_all_rows_and_fractional_edge_columns():
    mask, fractions = rasterize_truth([Truth("LTE", -367_500, 322_500, 0, 0.001)], 1.92e6, 30, 16)
    assert mask.tolist() == [[0] * 5 + [2] * 6 + [0] * 5] * 6
    np.testing.assert_allclose(fractions[2, 4:12], [0, 1, 1, 1, 1, 1, 0.75, 0], atol=1e-6)


def test_adjacent_unknown_labels_fill_boundary_columns():
    lower_edges_hz = np.arange(-367_500, 400e3, 200e3)
    channels = [Truth("Unknown", low_hz, low_hz + 200e3, 0, 0.0025) for low_hz in lower_edges_hz]
    _, fractions = rasterize_truth(channels + channels[-1:], 1.92e6, 30, 16)
    np.testing.assert_allclose(fractions[3, 4:13], [0, 1, 1, 1, 1, 1, 1, 2 / 3, 0], atol=1e-6)
