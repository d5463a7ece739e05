"""Merges a run's annotations with those of earlier runs, and preserves every edit."""

import hashlib
import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..classes import CARRIER_LABELS
from ..geometry import COLUMN_HZ, ROW_S
from ..intervals import Interval, compute_iou
from ..recordings.sigmf_writer import GENERATOR, Fields, make_annotation

FINGERPRINT_KEY = "specsense:fingerprint"
_DETECTED_EXTENT_KEY = "specsense:detected_extent"  # identifies the signal after a user resized the box
_VERSION_1_KEYS = {*make_annotation("", 0, 1, 0, 0), "core:comment", "core:generator"}
_VERSION_1_COMMENT = re.compile(r"((?:[^;]+; ){0,2})confidence [01]\.\d\d; SNR -?\d+ dB")
_GENERATED_COMMENT = re.compile(r"confidence [01]\.\d\d; (SNR|track)")


@dataclass(frozen=True)
class MergeConfig:
    min_duplicate_iou: float = 0.3  # in frequency, as in track association
    # A version 1 annotation is replaced only if the run reproduces it within these tolerances.
    carrier_edge_tolerance_hz: float = 15e3
    burst_edge_tolerance_hz: float = COLUMN_HZ
    time_tolerance_s: float = ROW_S  # also the longest remainder of a duplicate that is discarded


class Extent(NamedTuple):
    """A rectangle on the metadata's sample and frequency axes."""

    start: float
    stop: float
    low_hz: float = -math.inf
    high_hz: float = math.inf

    @property
    def span_hz(self) -> Interval:
        return self.low_hz, self.high_hz


def _parse_extent(values: object) -> Extent | None:
    is_valid = isinstance(values, list) and [type(value) in (int, float) for value in values] == [True] * 4
    return Extent(*values) if is_valid else None  # type: ignore[misc]


def _get_extent(annotation: Fields) -> Extent | None:
    """Return None if a user removed a bound, or made it non-numeric."""
    keys = "core:sample_start", "core:sample_count", "core:freq_lower_edge", "core:freq_upper_edge"
    extent = _parse_extent([annotation.get(key) for key in keys])
    return extent and extent._replace(stop=extent.start + extent.stop)


def _compute_fingerprint(annotation: Fields) -> str:
    """Ignore the key order and the difference between 1 and 1.0, which editors change when they save."""
    fields = {key: value for key, value in annotation.items() if key != FINGERPRINT_KEY}
    canonical_text = json.dumps(json.loads(json.dumps(fields), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical_text.encode()).hexdigest()[:16]


def add_fingerprint(annotation: Fields) -> Fields:
    annotation = annotation | {_DETECTED_EXTENT_KEY: list(_get_extent(annotation) or ())}
    return annotation | {FINGERPRINT_KEY: _compute_fingerprint(annotation)}


def has_valid_fingerprint(annotation: Fields) -> bool:
    return FINGERPRINT_KEY in annotation and annotation[FINGERPRINT_KEY] == _compute_fingerprint(annotation)


def _has_generated_origin(annotation: Fields) -> bool:
    """Version 1 told users to change core:generator in a correction, so the comment counts too."""
    return (
        FINGERPRINT_KEY in annotation
        or annotation.get("core:generator") == GENERATOR
        or bool(_GENERATED_COMMENT.search(str(annotation.get("core:comment"))))
    )


def _parse_version_1_details(annotation: Fields) -> set[str] | None:
    """Return the channel and identity in the comment, or None if the keys or the comment were edited."""
    has_keys = annotation.keys() - {"specsense:snr_db"} == _VERSION_1_KEYS
    if not has_keys or annotation["core:generator"] != GENERATOR:
        return None
    match = _VERSION_1_COMMENT.fullmatch(str(annotation["core:comment"]))
    return set(filter(None, match[1].split("; "))) if match else None


def _subtract_extents(annotation: Fields, extents: Iterable[Extent], min_count: float) -> Iterator[Fields]:
    """Yield the parts of `annotation` outside the sample ranges of `extents`, if longer than `min_count`."""
    start = annotation["core:sample_start"]
    stop = start + annotation["core:sample_count"]
    for extent in [*sorted(extents), Extent(stop, stop)]:
        if (sample_count := min(extent.start, stop) - start) > min_count:
            yield annotation | {"core:sample_start": int(start), "core:sample_count": int(sample_count)}
        start = max(start, extent.stop)


class _ExtentIndex:
    """Finds extents by sample range. A long recording has too many bursts to compare all pairs."""

    def __init__(self, entries: Iterable[tuple[Extent | None, Fields]]) -> None:
        self._entries = sorted(((extent, fields) for extent, fields in entries if extent), key=lambda e: e[0])
        self._starts = [extent.start for extent, _ in self._entries]
        self._max_stops = list(accumulate((extent.stop for extent, _ in self._entries), max))
        self._stops = np.array([extent.stop for extent, _ in self._entries], float)

    def find_overlapping(self, extent: Extent) -> list[tuple[Extent, Fields]]:
        first, last = bisect_right(self._max_stops, extent.start), bisect_left(self._starts, extent.stop)
        indexes = first + np.flatnonzero(self._stops[first:last] > extent.start)
        return [self._entries[index] for index in indexes]


class AnnotationMerger:
    """`generated` are a run's annotations; `analyzed` are the extents it covered."""

    def __init__(
        self,
        generated: list[Fields],
        analyzed: list[Extent],
        sample_rate: float,
        config: MergeConfig | None = None,
    ) -> None:
        self._config = config or MergeConfig()
        self._tolerance_count = self._config.time_tolerance_s * sample_rate
        self._generated = [
            (extent, fields) for fields in map(add_fingerprint, generated) if (extent := _get_extent(fields))
        ]
        self._generated_index = _ExtentIndex(self._generated)
        self._analyzed_index = _ExtentIndex((extent, {}) for extent in analyzed)

    def merge_annotations(self, existing: Iterable[Fields]) -> tuple[list[Fields], int]:
        """Return all annotations, and the number that were kept only because of possible edits."""
        kept, replaced, remainders, edited_count = [], [], [], 0
        for annotation in existing:
            extent = _get_extent(annotation)
            if not extent or not _has_generated_origin(annotation):
                kept.append(annotation)
                continue
            analyzed = self._find_analyzed_extents(extent)
            outside = list(_subtract_extents(annotation, analyzed, 0))
            if has_valid_fingerprint(annotation):
                overlapping = self._generated_index.find_overlapping(extent) if outside else []
                is_kept = not analyzed or self._contains_signal(overlapping, extent, annotation)
            else:
                is_kept = bool(outside) or not self._is_reproduced(annotation, extent)
                edited_count += is_kept and not outside
            if is_kept:
                kept.append(annotation)
            else:
                replaced.append((extent, annotation))
                remainders += outside
        added = [*remainders, *self._remove_duplicates(kept, _ExtentIndex(replaced))]
        return kept + list(map(add_fingerprint, added)), edited_count

    def _find_analyzed_extents(self, extent: Extent) -> list[Extent]:
        return [
            analyzed
            for analyzed, _ in self._analyzed_index.find_overlapping(extent)
            if analyzed.low_hz - 1 <= extent.low_hz and extent.high_hz <= analyzed.high_hz + 1  # rounding
        ]

    def _is_same_signal(self, new: Extent, old: Extent, old_annotation: Fields) -> bool:
        spans = [new.span_hz]
        if FINGERPRINT_KEY not in old_annotation:  # version 1 widened a narrow signal to integer columns
            spans.append((new.low_hz - COLUMN_HZ, new.high_hz + COLUMN_HZ))
        return any(compute_iou(span, old.span_hz) > self._config.min_duplicate_iou for span in spans)

    def _contains_signal(
        self, entries: list[tuple[Extent, Fields]], extent: Extent, annotation: Fields
    ) -> bool:
        return any(
            fields["core:label"] == annotation["core:label"] and self._is_same_signal(extent, other, fields)
            for other, fields in entries
        )

    def _is_reproduced(self, annotation: Fields, extent: Extent) -> bool:
        """Version 1 has no fingerprint, so an edit of its label or box shows only as a different result."""
        if (details := _parse_version_1_details(annotation)) is None:
            return False
        label, config = annotation["core:label"], self._config
        edge_hz = (
            config.carrier_edge_tolerance_hz if label in CARRIER_LABELS else config.burst_edge_tolerance_hz
        )
        tolerances = self._tolerance_count, self._tolerance_count, edge_hz, edge_hz
        return any(
            fields["core:label"] == label
            and details <= set(fields["core:comment"].split("; "))
            and np.all(np.abs(np.subtract(new, extent)) <= tolerances)
            for new, fields in self._generated_index.find_overlapping(extent)
        )

    def _remove_duplicates(self, kept: list[Fields], replaced_index: _ExtentIndex) -> Iterator[Fields]:
        """Yield the parts of the generated annotations that `kept` does not describe, now or before edits."""
        kept_index = _ExtentIndex(
            (extent, fields)
            for fields in filter(_has_generated_origin, kept)
            for extent in (_get_extent(fields), _parse_extent(fields.get(_DETECTED_EXTENT_KEY)))
        )
        for new, annotation in self._generated:
            duplicates = [
                old
                for old, fields in kept_index.find_overlapping(new)
                if self._is_same_signal(new, old, fields)
                # A separate annotation at the same time means two signals, such as a burst in a carrier.
                and not self._contains_signal(replaced_index.find_overlapping(old), new, annotation)
            ]
            yield from _subtract_extents(annotation, duplicates, self._tolerance_count if duplicates else 0)
