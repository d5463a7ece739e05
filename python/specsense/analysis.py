"""The messages that pipeline stages exchange."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Frame
from .report import Report, Track

Scores = NDArray[np.float32]  # class probabilities, [classes, rows, columns]


@dataclass(frozen=True)
class SegmentedFrame:
    """A frame with the network's output. A reference to it keeps the frame out of the frame pool."""

    frame: Frame
    samples: NDArray  # complex64, or [sample_count, 2] of int16, int8 or uint8
    scores: Scores
    thresholds: Mapping[str, Any] = field(default_factory=dict, kw_only=True)  # the model's


@dataclass(frozen=True)
class Analysis(SegmentedFrame):
    """A frame with its report. Each later stage replaces the report with an extended copy."""

    report: Report
    tracks: tuple[Track, ...] | None = None  # updated by this frame; None upstream of the signal tracker
