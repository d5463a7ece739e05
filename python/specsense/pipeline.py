"""The analysis pipeline: its configuration, its stage order, and `analyze` for arrays."""

import math
import os
import threading
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import FrontEnd, Geometry
from .analysis import SegmentedFrame
from .classification.model import EmitterModel
from .detection.carrier_detector import DEFAULT_AVERAGE
from .detection.model import SegmentationModel
from .errors import ConfigError, RecordingError
from .geometry import split_into_frames
from .inference import DEFAULT_PROVIDER, ModelPath
from .report import Report
from .stages import CellStage, EmitterStage, ExtractionStage, SegmentationStage, Stage, TrackingStage, Warn

_PAIR_DTYPES = (np.dtype(np.int16), np.dtype(np.int8), np.dtype(np.uint8))
_MAX_THREADS = 8


@dataclass(frozen=True)
class PipelineConfig:
    """Each field is a keyword of `analyze` and of the spectrum_sense block. See docs/python-api.md."""

    model: SegmentationModel | ModelPath = None
    provider: str = DEFAULT_PROVIDER
    average: int = DEFAULT_AVERAGE  # frames
    cells: bool = True
    emitters: bool = False
    emitter_model: EmitterModel | ModelPath = None  # implies `emitters`
    usable_bandwidth: float = 0.0  # Hz; 0 selects the rx_bandwidth tag, or the sample rate
    calibration: float | None = None  # the level at the antenna, in dBm, that gives 0 dBFS at 0 dB gain

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> "PipelineConfig":
        """Take every field from `values`, so that an interface that omits one raises KeyError."""
        return cls(**{field.name: values[field.name] for field in fields(cls)})


def create_stages(config: PipelineConfig, warn: Warn = warnings.warn) -> list[Stage]:
    """Return the stages in processing order. The first two are always segmentation and extraction."""
    stages: list[Stage] = [
        SegmentationStage(config.model, config.provider),
        ExtractionStage(config.average, config.usable_bandwidth, config.calibration),
    ]
    if config.cells:
        stages.append(CellStage())
    if config.emitters or config.emitter_model:
        stages.append(EmitterStage(config.emitter_model, warn))
    return [*stages, TrackingStage()]


def _segment_frames(
    samples: NDArray, geometry: Geometry, center_hz: float, stage: SegmentationStage
) -> Iterator[SegmentedFrame]:
    """Yield the frames in order, while each core computes a later one."""
    thread_state = threading.local()

    def segment_frame(index: int, sample_slice: slice) -> SegmentedFrame:
        if not hasattr(thread_state, "front_end"):
            thread_state.front_end = FrontEnd(geometry.sample_rate)
        chunk = np.ascontiguousarray(samples[sample_slice], np.complex64 if samples.ndim == 1 else None)
        frame = thread_state.front_end.analyze(chunk)
        frame.index, frame.first_sample, frame.center_hz = index, sample_slice.start, center_hz
        frame.time_s = sample_slice.start / geometry.sample_rate
        return stage.process_frame(frame, chunk)

    thread_count = min(os.cpu_count() or 1, _MAX_THREADS)
    pending: deque[Future[SegmentedFrame]] = deque()
    with ThreadPoolExecutor(thread_count) as pool:
        for index, sample_slice in enumerate(split_into_frames(len(samples), geometry)):
            pending.append(pool.submit(segment_frame, index, sample_slice))
            if len(pending) > thread_count + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def analyze(
    samples: ArrayLike,
    sample_rate: float,
    center_hz: float = 0.0,
    *,
    average: int = DEFAULT_AVERAGE,
    model: SegmentationModel | ModelPath = None,
    cells: bool = True,
    emitters: bool = False,
    emitter_model: EmitterModel | ModelPath = None,
    provider: str = DEFAULT_PROVIDER,
    usable_bandwidth: float = 0.0,
    calibration: float | None = None,
) -> list[Report]:
    """Return one report for each frame of `samples`: complex, or [count, 2] of int16, int8 or uint8.

    `center_hz` is 0 when unknown. The keywords are the fields of `PipelineConfig`.
    """
    config = PipelineConfig.from_mapping(locals())
    samples = np.asarray(samples)
    is_pairs = samples.shape[1:] == (2,) and samples.dtype in _PAIR_DTYPES
    if not is_pairs and not (samples.ndim == 1 and np.iscomplexobj(samples)):
        actual = f"{samples.dtype} {list(samples.shape)}"
        raise RecordingError(f"samples must be complex, or [count, 2] of int16, int8 or uint8, not {actual}")
    if not math.isfinite(center_hz):
        raise ConfigError(f"center_hz must be finite, not {center_hz}")
    try:
        geometry = Geometry(sample_rate)
    except ValueError as error:
        raise ConfigError(str(error)) from None
    segmentation, *later_stages = create_stages(config)
    assert isinstance(segmentation, SegmentationStage)
    reports = []
    message: Any
    for message in _segment_frames(samples, geometry, center_hz, segmentation):
        for stage in later_stages:
            message = stage.process_frame(message)
        reports.append(message.report)
    return reports
