"""The network input: features of an anchor burst and of the neighbors most likely to share its emitter."""

import numpy as np
from numpy.typing import NDArray

from .bursts import KEYING_LAGS, SPECTRUM_DELAYS_US, Bursts, compute_durations_s
from .config import NeighborConfig

NEIGHBOR_COUNT = 16
FEATURE_COUNT = 13 + len(SPECTRUM_DELAYS_US) + 2 * len(KEYING_LAGS)
# Indices of the first four features.
DELAY_MS, FREQUENCY_STEP_MHZ, DURATION_MS, IS_PRESENT = range(4)
_DEFAULT_CONFIG = NeighborConfig()


def select_neighbors(
    bursts: Bursts, anchors: NDArray[np.intp], config: NeighborConfig = _DEFAULT_CONFIG
) -> NDArray[np.intp]:
    """Return [anchor, 1 + NEIGHBOR_COUNT] indices: the anchor, then similar bursts that are close in time.

    With too few bursts, a row is padded with its anchor's index.
    """

    def compute_distances(values: NDArray) -> NDArray[np.float32]:
        values = values.astype(np.float32)
        return np.abs(values - values[anchors, None])

    is_truncated = bursts["lacks_start"] | bursts["lacks_stop"]
    log_durations = np.log(compute_durations_s(bursts) + config.duration_offset_s)
    dissimilarity = compute_distances(config.log_duration_weight * log_durations)
    dissimilarity[is_truncated[anchors]] *= config.truncated_duration_factor
    width_distances = compute_distances(config.log_width_weight * np.log(bursts["width_hz"]))
    dissimilarity += width_distances + compute_distances(bursts["power_dbfs"] / config.power_scale_db)
    # The pulses of an OOK message share a frequency but differ in duration.
    is_same_channel = compute_distances(bursts["offset_hz"]) < config.same_channel_hz
    np.minimum(dissimilarity, config.max_same_channel_dissimilarity, out=dissimilarity, where=is_same_channel)
    delays_s = compute_distances(bursts["start_s"] - bursts["start_s"][0])
    cost = dissimilarity + np.log(delays_s + np.float32(config.delay_offset_s))
    cost[np.arange(len(anchors)), anchors] = -np.inf
    indices = np.repeat(anchors[:, None], 1 + NEIGHBOR_COUNT, axis=1)
    count = min(len(bursts), 1 + NEIGHBOR_COUNT)
    indices[:, 1:count] = np.argpartition(cost, (0, count - 1), axis=1)[:, 1:count]
    return indices


def compute_features(bursts: Bursts, indices: NDArray[np.intp]) -> NDArray[np.float32]:
    """Return [anchor, 1 + NEIGHBOR_COUNT, FEATURE_COUNT] for the `indices` from `select_neighbors`.

    Frequency and power enter only relative to the anchor, so the features are invariant to tuning and
    gain. Their order and scaling are part of the model format.
    """

    def subtract_anchor(values: NDArray) -> NDArray:
        return values[indices] - values[indices[:, :1]]

    duration_ms, lacks_start = 1e3 * compute_durations_s(bursts), bursts["lacks_start"][indices]
    has_starts = ~(lacks_start | lacks_start[:, :1])
    is_present = indices != indices[:, :1]
    is_present[:, 0] = True
    log_duration_ratio = subtract_anchor(np.log(duration_ms + 0.2))
    burst_features = np.column_stack(
        [
            np.log(bursts["width_hz"] / 5e5),
            bursts["snr_db"] / 20,
            bursts["cover_db"] / 10,
            bursts["lacks_start"],
            bursts["lacks_stop"],
            2 * bursts["spectrum"],
            3 * bursts["keying"],
        ]
    )
    pair_features = [
        1e3 * np.where(has_starts, subtract_anchor(bursts["start_s"]), subtract_anchor(bursts["stop_s"])),
        np.abs(subtract_anchor(bursts["offset_hz"])) / 1e6,
        duration_ms[indices],
        is_present,
        np.tanh(log_duration_ratio),
        np.tanh(10 * np.abs(log_duration_ratio)),
        np.abs(subtract_anchor(bursts["power_dbfs"])) / 10,
        4 * np.abs(subtract_anchor(bursts["spectrum"])).mean(axis=2),
    ]
    features = [np.stack(pair_features, axis=2), burst_features[indices]]
    return np.concatenate(features, axis=2, dtype=np.float32)
