"""The time and frequency grid of a frame. The C++ front end defines it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ._core import FRONT_END, Geometry
from .errors import RecordingError

STFT_FRAME_S: float = 1 / FRONT_END["hop_rate"]
STFT_FRAMES_PER_ROW: int = FRONT_END["hops_per_row"]
ROW_S: float = STFT_FRAMES_PER_ROW / FRONT_END["hop_rate"]
BINS_PER_COLUMN: int = FRONT_END["bins_per_column"]
# Nominal: a column is narrower at sample rates whose FFT is zero-padded.
COLUMN_HZ: float = BINS_PER_COLUMN * FRONT_END["hop_rate"]

_REFERENCE = Geometry(1e6)  # frame durations do not depend on the sample rate
FRAME_S: float = _REFERENCE.frame_samples / _REFERENCE.sample_rate
MIN_FRAME_S: float = _REFERENCE.min_samples / _REFERENCE.sample_rate


def compute_column_edges(sample_rate: float, column_count: int) -> NDArray[np.float64]:
    """Return `column_count` + 1 offsets from the center frequency, in Hz. 0 Hz is the center of a bin."""
    half_bin = 0.5 / BINS_PER_COLUMN
    return ((np.arange(column_count + 1) - half_bin) / column_count - 0.5) * sample_rate


def split_into_frames(sample_count: int, geometry: Geometry) -> Iterator[slice]:
    """Split as the spectrogram block does: a remainder under `min_samples` overlaps the previous frame."""
    if sample_count < geometry.min_samples:
        raise RecordingError(
            f"{sample_count} samples are under {MIN_FRAME_S * 1e3:g} ms; "
            f"at least {geometry.min_samples} are needed at this rate"
        )
    for start in range(0, sample_count, geometry.frame_samples):
        stop = min(start + geometry.frame_samples, sample_count)
        yield slice(min(start, sample_count - geometry.min_samples), stop)
