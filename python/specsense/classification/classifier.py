"""Classifies the bursts of each frame, with those of the preceding frames as context."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..classes import CARRIER_LABELS
from ..report import Report
from .bands import ClassifiedBursts, assign_emitter
from .bursts import Bursts
from .config import EmitterClassifierConfig
from .history import BurstHistory
from .model import EmitterModel


class EmitterClassifier:
    def __init__(
        self,
        model: EmitterModel,
        warn: Callable[[str], object] = warnings.warn,
        config: EmitterClassifierConfig | None = None,
    ) -> None:
        self._model, self._config = model, config or EmitterClassifierConfig()
        self._history = BurstHistory(self._config.history)
        self._warn, self._last_warning = warn, ""
        self.reset()

    def reset(self) -> None:
        self._history.reset()
        # For each emitter, the time of the last frame in which it reached `min_confidence`.
        self._confirmed_at_s = np.full(len(self._model.library.names), -np.inf)

    def _select_anchors(self, report: Report, bursts: Bursts) -> NDArray[np.intp]:
        """Return the indices of this frame's bursts that lie in the model's band and outside all carriers."""
        frequency_hz = report.center_hz + bursts["offset_hz"].astype(float)
        is_eligible = bursts["stop_s"] > report.time_s + 1e-9
        if report.center_hz and (band_hz := self._model.library.band_hz):
            is_eligible &= (band_hz[0] <= frequency_hz) & (frequency_hz <= band_hz[1])
        for band in report.bands:
            if band.label in CARRIER_LABELS:
                is_eligible &= (frequency_hz < band.low_hz) | (band.high_hz < frequency_hz)
        return np.flatnonzero(is_eligible)

    def classify_bands(self, report: Report, frame: Frame) -> Report:
        """Return `report` with emitter names on its bands.

        The decision has hysteresis: after one burst of an emitter reaches the model's `min_confidence`,
        `min_burst_probability` is sufficient for its other bursts within the history window.
        """
        if warning := self._model.describe_unsupported_rate(frame.sample_rate):
            if warning != self._last_warning:
                self._last_warning = warning
                self._warn(warning)
            return report
        library, bursts = self._model.library, self._history.add_frame(frame)
        anchors = self._select_anchors(report, bursts)
        if not len(anchors):
            return report
        probabilities = self._model.compute_probabilities(bursts, anchors)
        self._confirmed_at_s[probabilities.max(axis=0) >= library.min_confidence] = report.time_s
        predictions, confidences = probabilities.argmax(axis=1), probabilities.max(axis=1)
        is_confirmed = self._confirmed_at_s[predictions] > report.time_s - self._config.history.window_s
        is_classified = is_confirmed & (confidences > self._config.min_burst_probability)
        for class_index in np.unique(predictions[is_classified]):
            mask = is_classified & (predictions == class_index)
            emitter = library.names[class_index]
            classified = ClassifiedBursts(emitter, bursts[anchors[mask]], confidences[mask])
            report = replace(report, bands=assign_emitter(report, classified, self._config))
        return report
