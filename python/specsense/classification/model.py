"""The emitter classification network, run with onnxruntime."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from ..errors import ModelError
from ..inference import ModelPath, open_session
from .bursts import Bursts
from .features import FEATURE_COUNT, IS_PRESENT, NEIGHBOR_COUNT, compute_features, select_neighbors

SHIPPED_MODEL = Path(__file__).parent.parent / "data" / "emitters.onnx"
METADATA_KEY = "specsense_emitters"
FORMAT_VERSION = 1  # also covers burst detection, measurement and features


@dataclass(frozen=True)
class EmitterLibrary:
    """The classes and thresholds in a model's metadata."""

    names: tuple[str, ...]
    sample_rates: tuple[float, float]  # the supported min and max
    band_hz: tuple[float, float] | None  # bursts outside this range are not classified
    min_burst_count: int  # of one emitter; stored as "fewest_bursts"
    min_confidence: float  # stored as "least_confidence"

    def to_json(self) -> str:
        return json.dumps(
            {
                "format_version": FORMAT_VERSION,
                "names": self.names,
                "sample_rates": self.sample_rates,
                "band_hz": self.band_hz,
                "fewest_bursts": self.min_burst_count,
                "least_confidence": self.min_confidence,
            }
        )


def _parse_range(values: list[float]) -> tuple[float, float]:
    low, high = map(float, values)
    return low, high


def _parse_library(path: Path, metadata: dict[str, str]) -> EmitterLibrary:
    try:
        fields = json.loads(metadata[METADATA_KEY])
        if (version := fields["format_version"]) == FORMAT_VERSION:
            return EmitterLibrary(
                tuple(map(str, fields["names"])),
                _parse_range(fields["sample_rates"]),
                _parse_range(fields["band_hz"]) if fields["band_hz"] else None,
                int(fields["fewest_bursts"]),
                float(fields["least_confidence"]),
            )
    except (KeyError, TypeError, ValueError):
        raise ModelError(
            f"{path} is not an emitter model: its {METADATA_KEY} metadata is missing or invalid; "
            "train one with specsense-train emitters"
        ) from None
    raise ModelError(
        f"{path} has format_version {version}, but this release requires {FORMAT_VERSION}; retrain the model"
    )


class EmitterModel:
    """Loads the model at `path`, by default the shipped model of drone controller links."""

    def __init__(self, path: ModelPath = None) -> None:
        self.path = Path(path) if path else SHIPPED_MODEL
        self._session = open_session(self.path)
        self.library = _parse_library(self.path, self._session.get_modelmeta().custom_metadata_map)
        shapes = [node.shape[1:] for node in (*self._session.get_inputs(), *self._session.get_outputs())]
        expected = [[1 + NEIGHBOR_COUNT, FEATURE_COUNT], [len(self.library.names) + 1 + NEIGHBOR_COUNT]]
        if shapes != expected:
            raise ModelError(
                f"{self.path} has input and output shapes {shapes}, but the names in its metadata "
                f"require {expected}; retrain the model"
            )

    def describe_unsupported_rate(self, sample_rate: float) -> str:
        """Return a warning if the model does not support `sample_rate`, otherwise an empty string."""
        low, high = self.library.sample_rates
        if 0.99 * low <= sample_rate <= 1.01 * high:
            return ""
        rates = f"{low / 1e6:g}" + f" to {high / 1e6:g}" * (high > low)
        return (
            f"{self.path.name} classifies emitters at {rates} MS/s, not at {sample_rate / 1e6:g} MS/s; "
            "change the sample rate, or train a model with specsense-train emitters learn"
        )

    def compute_probabilities(self, bursts: Bursts, anchors: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return [anchor, class] probabilities. 1 minus a row's sum is the out-of-distribution probability.

        The logits of an anchor and its neighbors are averaged, each weighted by the predicted probability
        that it has the anchor's emitter. A row is zero if fewer than `min_burst_count` bursts support it.
        """
        anchor_neighbors = select_neighbors(bursts, anchors)
        voters, voter_indices = np.unique(anchor_neighbors, return_inverse=True)
        voter_indices = voter_indices.reshape(anchor_neighbors.shape)
        anchor_rows = voter_indices[:, 0]
        voter_neighbors = select_neighbors(bursts, voters)
        voter_neighbors[anchor_rows] = anchor_neighbors
        features = compute_features(bursts, voter_neighbors)
        output = self._session.run(None, {self._session.get_inputs()[0].name: features})[0]
        class_logits, same_emitter_logits = output[:, :-NEIGHBOR_COUNT], output[anchor_rows, -NEIGHBOR_COUNT:]
        weights = np.insert(expit(same_emitter_logits), 0, 1, axis=1) * features[anchor_rows, :, IS_PRESENT]
        support = weights.sum(axis=1, keepdims=True)
        pooled = softmax(np.einsum("an,anc->ac", weights / support, class_logits[voter_indices]), axis=1)
        return pooled[:, :-1] * (support > self.library.min_burst_count - 0.5)
