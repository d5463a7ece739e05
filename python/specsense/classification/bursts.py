"""The structured array of bursts that the classifier operates on."""

import numpy as np
from numpy.typing import NDArray

# Delays at which the cosine transform of a burst's power spectrum is evaluated.
SPECTRUM_DELAYS_US = (0.4, 0.7, 1.0, 1.4, 2.0, 2.7, 4.0)
# Lags, in STFT frames, of the autocovariances of a burst's envelope and instantaneous frequency.
KEYING_LAGS = (0, 1, 2, 4)

# Burst table shards store the raw bytes of this dtype.
BURST_DTYPE = np.dtype(
    [
        ("start_s", "f8"),
        ("stop_s", "f8"),
        ("offset_hz", "f4"),  # from the receiver's center frequency
        ("width_hz", "f4"),
        ("power_dbfs", "f4"),
        ("snr_db", "f4"),  # within width_hz
        ("cover_db", "f4"),  # background level from wider signals, relative to the noise floor
        ("spectrum", "f4", len(SPECTRUM_DELAYS_US)),
        ("keying", "f4", 2 * len(KEYING_LAGS)),
        ("lacks_start", "?"),  # truncated by the start of the observed interval
        ("lacks_stop", "?"),  # truncated by its end
    ]
)
Bursts = NDArray  # of BURST_DTYPE
_AVERAGED_FIELDS = ("offset_hz", "width_hz", "power_dbfs", "snr_db", "cover_db", "spectrum", "keying")


def create_bursts(count: int = 0) -> Bursts:
    return np.zeros(count, BURST_DTYPE)


def compute_durations_s(bursts: Bursts) -> NDArray[np.float64]:
    return bursts["stop_s"] - bursts["start_s"]


def concatenate_bursts(earlier: Bursts, later: Bursts, max_merge_distance: float) -> Bursts:
    """Concatenate the bursts of two adjacent intervals, merging each burst that crosses the boundary."""
    earlier, later = earlier.copy(), later.copy()
    is_kept = np.ones(len(earlier), bool)
    for index in np.flatnonzero(earlier["lacks_stop"]):
        candidates = np.flatnonzero(later["lacks_start"])
        first = earlier[index]
        widths = later["width_hz"][candidates]
        distances = np.abs(later["offset_hz"][candidates] - first["offset_hz"]) / (widths + first["width_hz"])
        distances += np.abs(np.log(widths / first["width_hz"])) / 4
        if len(candidates) and distances.min() < max_merge_distance:
            second = later[candidates[distances.argmin()]]
            weight = (first["stop_s"] - first["start_s"]) / (second["stop_s"] - first["start_s"])
            for field in _AVERAGED_FIELDS:
                second[field] += min(weight, 1) * (first[field] - second[field])
            # Clearing lacks_start removes the burst from the candidates. It is recomputed after the loop.
            second["start_s"], second["lacks_start"] = first["start_s"], False
            is_kept[index] = False
    later["lacks_start"] = np.isin(later["start_s"], earlier["start_s"][earlier["lacks_start"] & ~is_kept])
    earlier["lacks_stop"] = False
    return np.concatenate([earlier[is_kept], later])
