"""Loads, validates and runs the segmentation network."""

import json
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from .._core import FRONT_END, Frame
from ..analysis import Scores
from ..classes import CLASSES
from ..errors import ModelError
from ..inference import DEFAULT_PROVIDER, ModelPath, open_session
from .carriers import CarrierConfig

SHIPPED_MODEL = Path(__file__).parent.parent / "data" / "segmenter.onnx"
INPUTS = ("image", "spectrum", "lags")
METADATA_KEY = "specsense"
FORMAT_VERSION = 2  # version 1 has no `thresholds`
REQUIRED_METADATA = {"classes": list(CLASSES), "front_end": FRONT_END}
# A threshold whose name ends in one of these is between 0 and 1.
_UNIT_INTERVAL_SUFFIXES = ("_confidence", "_margin", "_margin_per_frame", "_probability", "_fraction", "_iou")


def check_thresholds(thresholds: object) -> None:
    """Raise ModelError unless `thresholds` maps numeric fields of CarrierConfig to valid values."""
    if not isinstance(thresholds, dict):
        raise ModelError(f"thresholds must be a JSON object, got {thresholds!r}")
    field_types = {field.name: field.type for field in fields(CarrierConfig) if field.type in (int, float)}
    for name, value in thresholds.items():
        if name not in field_types:
            raise ModelError(f"unknown threshold {name!r}; choose from {', '.join(field_types)}")
        if field_types[name] is int and type(value) is not int:
            raise ModelError(f"threshold {name} must be an integer, got {value!r}")
        max_value = 1 if name.endswith(_UNIT_INTERVAL_SUFFIXES) else sys.float_info.max
        if type(value) not in (int, float) or not 0 <= value <= max_value:
            expected = "a number from 0 to 1" if max_value == 1 else "a finite, non-negative number"
            raise ModelError(f"threshold {name} must be {expected}, got {value!r}")


def _read_thresholds(path: Path, metadata: dict[str, Any]) -> dict[str, Any]:
    thresholds = metadata.get("thresholds", {}) if metadata["format_version"] > 1 else {}
    try:
        check_thresholds(thresholds)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    return thresholds


def _check_metadata(path: Path, metadata: dict[str, Any]) -> None:
    if (version := metadata.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise ModelError(
            f"{path} has format_version {version}, but this release reads 1 to {FORMAT_VERSION}; "
            "upgrade, or export it again"
        )
    for key, expected in REQUIRED_METADATA.items():
        actual = metadata.get(key)
        if isinstance(expected, dict) and isinstance(actual, dict):  # report only the entries that differ
            equal_keys = [name for name in expected if actual.get(name) == expected[name]]
            actual, expected = (
                {name: entries[name] for name in entries if name not in equal_keys}
                for entries in (actual, expected)
            )
        if actual != expected:
            raise ModelError(f"{path} has {key} {actual}, but this release needs {expected}; train it again")


class SegmentationModel:
    """Rejects a model that was trained on another front end. `path` defaults to the shipped model.

    `thresholds` has the fields of CarrierConfig that the model overrides, and may be empty.
    """

    def __init__(self, path: ModelPath = None, provider: str = DEFAULT_PROVIDER, threads: int = 1) -> None:
        self.path = Path(path) if path else SHIPPED_MODEL
        self._session = open_session(self.path, provider, threads)
        try:
            self.metadata = dict(json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]))
        except (KeyError, TypeError, ValueError):
            raise ModelError(
                f"{self.path} has no valid '{METADATA_KEY}' metadata; make it with specsense-train export"
            ) from None
        _check_metadata(self.path, self.metadata)
        self.thresholds = _read_thresholds(self.path, self.metadata)
        self._input_names = [node.name for node in self._session.get_inputs()]
        if not set(self._input_names) <= set(INPUTS):
            raise ModelError(f"{self.path} takes {self._input_names}, but the front end gives {list(INPUTS)}")

    def compute_scores(self, frame: Frame) -> Scores:
        inputs = {name: getattr(frame, name)[None] for name in self._input_names}
        scores = self._session.run(None, inputs)[0][0]
        if scores.shape != (len(CLASSES), *frame.power.shape):
            raise ModelError(
                f"{self.path}: model output has shape {scores.shape} for a frame of {frame.power.shape}"
            )
        if not np.isfinite(scores.max()):
            raise ModelError(f"{self.path}: model output contains NaN or infinity; train or export it again")
        return scores
