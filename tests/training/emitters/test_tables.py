import numpy as np
from gnuradio.specsense.classification.bursts import create_bursts
from specsense_train.emitters.tables import NO_EMITTER, label_bursts


def make_bursts(*rows):
    """Each row is (start_s, stop_s, offset_hz)."""
    bursts = create_bursts(len(rows))
    bursts["start_s"], bursts["stop_s"], bursts["offset_hz"] = np.array(rows).T
    return bursts


def test_label_bursts_matches_complete_merged_and_aliased_bursts_only():
    truth = make_bursts((0, 4, 1e6), (4.2, 8, 1e6), (20, 24, 11e6))
    detected = make_bursts((0, 4, 1e6), (0, 8, 1e6), (20, 24, -9e6), (0, 1, 1e6), (0, 4, 3e6))
    table = label_bursts(detected, [("link", truth)], 20e6, 30)
    assert table.emitter_indices.tolist() == [0, 0, 0, NO_EMITTER, NO_EMITTER]
