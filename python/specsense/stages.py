"""The pipeline's stages behind one interface, which `analyze` and the GNU Radio blocks both call."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

from ._core import Frame
from .analysis import Analysis, SegmentedFrame
from .cells.tracker import CellTracker
from .classification.classifier import EmitterClassifier
from .classification.model import EmitterModel
from .detection.candidates import resolve_candidates
from .detection.extractor import BandExtractor
from .detection.model import SegmentationModel
from .detection.usable_bandwidth import limit_to_usable_bandwidth
from .errors import ConfigError
from .inference import DEFAULT_PROVIDER, ModelPath
from .report import MAX_CLIPPED_FRACTION, Report
from .tracking.tracker import SignalTracker

Warn = Callable[[str], object]

MAX_CALIBRATION_DB = 300


def _update_derived_fields(report: Report) -> Report:
    """Call this after each stage that adds or changes bands, because each stage publishes its report."""
    bands = list(report.bands)
    for index, band in enumerate(bands):
        power_dbm, verified = report.convert_to_dbm(band.power_dbfs), band.verified or bool(band.cells)
        if (power_dbm, verified) != (band.power_dbm, band.verified):
            bands[index] = replace(band, power_dbm=power_dbm, verified=verified)
    return replace(report, bands=tuple(bands))


class Stage:
    name: ClassVar[str]  # of the block that runs it
    input_type: ClassVar[type] = Analysis

    def process_frame(self, message: Any) -> SegmentedFrame:
        raise NotImplementedError

    def reset(self) -> None:
        """Discard the state of earlier frames; the next frame does not continue them."""


class SegmentationStage(Stage):
    """Stateless, so several threads may call `process_frame` at once."""

    name, input_type = "segmenter", Frame

    def __init__(
        self, model: SegmentationModel | ModelPath = None, provider: str = DEFAULT_PROVIDER, threads: int = 1
    ) -> None:
        self._provider, self._threads = provider, threads
        self.set_model(model)

    def set_model(self, model: SegmentationModel | ModelPath) -> None:
        if not isinstance(model, SegmentationModel):
            model = SegmentationModel(model, self._provider, self._threads)
        self._model = model

    def process_frame(self, message: Frame, samples: Any = None) -> SegmentedFrame:
        """`samples` are required if the frame does not own a copy."""
        samples = message.samples if samples is None else samples
        return SegmentedFrame(
            message, samples, self._model.compute_scores(message), thresholds=self._model.thresholds
        )


class ExtractionStage(Stage):
    """A `usable_bandwidth` of 0 selects the value of the stream's rx_bandwidth tag, or the sample rate."""

    name, input_type = "band_extractor", SegmentedFrame

    def __init__(self, average: int, usable_bandwidth: float = 0.0, calibration: float | None = None) -> None:
        self.extractor = BandExtractor(average)
        self.set_usable_bandwidth(usable_bandwidth)
        self.set_calibration(calibration)

    def set_calibration(self, calibration: float | None) -> None:
        is_number = isinstance(calibration, Real) and not isinstance(calibration, bool)
        if calibration is not None and not (is_number and abs(calibration) <= MAX_CALIBRATION_DB):
            raise ConfigError(
                f"calibration must be None, or from -{MAX_CALIBRATION_DB} to {MAX_CALIBRATION_DB} dBm, "
                f"not {calibration!r}"
            )
        self._calibration_db = None if calibration is None else float(calibration)

    def set_usable_bandwidth(self, usable_bandwidth: float) -> None:
        if not (usable_bandwidth == 0 or 1e3 <= usable_bandwidth < math.inf):
            raise ConfigError(f"usable_bandwidth must be 0, or at least 1000 Hz, not {usable_bandwidth}")
        self._usable_bandwidth_hz = float(usable_bandwidth)

    def process_frame(self, message: SegmentedFrame) -> Analysis:
        self.extractor.set_thresholds(message.thresholds)
        report = self.extractor.extract_bands(message.frame, message.scores, message.samples)
        bandwidth_hz = self._usable_bandwidth_hz or message.frame.usable_bandwidth_hz
        report = limit_to_usable_bandwidth(report, bandwidth_hz)
        clipping = ("clipping",) if report.clipped > MAX_CLIPPED_FRACTION else ()
        report = replace(report, warnings=(*clipping, *report.warnings), calibration_db=self._calibration_db)
        return Analysis(message.frame, message.samples, message.scores, _update_derived_fields(report))

    def reset(self) -> None:
        self.extractor.reset()


class CellStage(Stage):
    name = "cell_identifier"

    def __init__(self) -> None:
        self._tracker = CellTracker()

    def process_frame(self, message: Analysis) -> Analysis:
        report = resolve_candidates(
            message.report, lambda searched: self._tracker.identify_cells(searched, message.samples)
        )
        return replace(message, report=_update_derived_fields(report), tracks=None)

    def reset(self) -> None:
        self._tracker.reset()


class EmitterStage(Stage):
    name = "emitter_classifier"

    def __init__(self, model: EmitterModel | ModelPath = None, warn: Warn = warnings.warn) -> None:
        self._warn = warn
        self.set_model(model)

    def set_model(self, model: EmitterModel | ModelPath) -> None:
        model = model if isinstance(model, EmitterModel) else EmitterModel(model)
        self._classifier = EmitterClassifier(model, self._warn)

    def process_frame(self, message: Analysis) -> Analysis:
        report = self._classifier.classify_bands(message.report, message.frame)
        # The classifier adds bands for bursts that the extractor missed.
        report = limit_to_usable_bandwidth(report, report.usable_bandwidth_hz)
        return replace(message, report=_update_derived_fields(report), tracks=None)

    def reset(self) -> None:
        self._classifier.reset()


class TrackingStage(Stage):
    """Has no `reset`: ids stay unique, and tracks continue, when a flowgraph restarts."""

    name = "signal_tracker"

    def __init__(self) -> None:
        self._tracker = SignalTracker()

    def process_frame(self, message: Analysis) -> Analysis:
        report, tracks = self._tracker.update_tracks(message.report)
        return replace(message, report=report, tracks=tracks)
