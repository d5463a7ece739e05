"""Writes the tracks as annotations to the SigMF metadata of the analyzed recording."""

import json
import math
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from ..analysis import Analysis
from ..errors import OutputError
from ..files import write_atomically
from ..recordings import DEMO, Recording
from ..recordings.raw import parse_value_type
from ..recordings.sigmf_captures import GAIN_KEY, resolve_frequencies
from ..recordings.sigmf_writer import (
    DATA_SUFFIX,
    META_SUFFIX,
    Fields,
    declare_extension,
    encode_metadata,
    get_sample_start,
    make_metadata,
)
from ..report import Report
from . import Output
from .annotation_merge import AnnotationMerger, Extent, add_fingerprint, has_valid_fingerprint
from .occurrences import OccurrenceJoiner, TrackResolver, list_occurrences
from .paths import check_write_access

# Marks metadata generated for a raw file. A later run may correct its datatype, rate and frequency.
_RAW_FILE_KEY = "specsense:of_raw_file"


def _load_metadata(path: Path) -> Fields:
    """Parse as plain JSON, because the sigmf library adds fields and changes core:version."""
    try:
        metadata = json.loads(path.read_bytes())
    except ValueError as error:
        raise OutputError(f"{path} is invalid SigMF metadata, and was not modified: {error}") from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise OutputError(f"{path} is invalid SigMF metadata, and was not modified: missing 'global' object")
    annotations = metadata["annotations"] = metadata.get("annotations") or []
    if not isinstance(annotations, list) or not all(isinstance(fields, dict) for fields in annotations):
        raise OutputError(f"{path} is invalid SigMF metadata, and was not modified: invalid 'annotations'")
    return metadata


def _correct_raw_file_metadata(metadata: Fields, generated: Fields) -> None:
    """Take the datatype, rate and frequency of `generated`, and convert the annotations' edges to them."""
    fields, (capture,) = metadata["global"], metadata["captures"]
    old_center_hz = capture.get("core:frequency") or 0
    center_hz = capture["core:frequency"] = generated["captures"][0]["core:frequency"] or old_center_hz
    rate_ratio = generated["global"]["core:sample_rate"] / (fields.get("core:sample_rate") or math.inf) or 1
    fields |= {key: generated["global"][key] for key in ("core:datatype", "core:sample_rate")}
    if (center_hz, rate_ratio) != (old_center_hz, 1):
        for annotation in metadata["annotations"]:
            for key in ("core:freq_lower_edge", "core:freq_upper_edge"):
                annotation[key] = center_hz + (annotation[key] - old_center_hz) * rate_ratio
            annotation |= add_fingerprint(annotation)


def _select_metadata_path(data_path: Path) -> Path:
    """Return x.sigmf-meta for x.cf32, or x.cf32.sigmf-meta if another recording uses that name."""
    if data_path.suffix.lower() == DATA_SUFFIX:
        return data_path.with_suffix(META_SUFFIX)
    for base_name in (data_path.stem, data_path.name):
        meta_path = data_path.with_name(base_name + META_SUFFIX)
        if meta_path.exists() and _load_metadata(meta_path)["global"].get("core:dataset") == data_path.name:
            return meta_path
        if not meta_path.exists() and not data_path.with_name(base_name + DATA_SUFFIX).exists():
            return meta_path
    raise OutputError(f"{meta_path} belongs to another recording; rename {data_path.name}")


class Annotator(Output):
    """Writes the file in `close`. The stream must be `recording`, from its first sample."""

    def __init__(self, recording: Recording, warn: Callable[[str], object] = print) -> None:
        data_path = recording.data_path
        if not data_path or not data_path.is_file():
            raise OutputError("a stream has no metadata to annotate; save it as a file first")
        if recording.is_archive:
            raise OutputError(f"{data_path} is an archive; extract it, and annotate the extracted recording")
        if not recording.meta_path and not recording.is_one_byte_range:
            raise OutputError(
                f"{data_path} does not store its samples as one range of interleaved IQ, so SigMF metadata "
                "cannot be generated for it; use --record DIR to save annotated frames"
            )
        if data_path.samefile(DEMO.with_suffix(DATA_SUFFIX)):
            raise OutputError(f"the demo recording is part of the package; annotate a copy of {DEMO}")
        self._recording, self._data_path, self._warn = recording, data_path, warn
        self.path = check_write_access(recording.meta_path or _select_metadata_path(data_path))
        if not os.access(self.path.resolve().parent, os.W_OK):
            raise OutputError(f"{self.path} is in a read-only directory; annotate a copy")
        datatype = self._prepare_metadata()["global"].get("core:datatype")
        if datatype and parse_value_type(datatype).itemsize != recording.value_type.itemsize:
            raise OutputError(
                f"{self.path} has core:datatype {datatype}, whose sample size differs from the selected "
                "format, so the annotations' sample indexes would be wrong; correct core:datatype first"
            )
        self._capture_stops = list(accumulate(capture.sample_count or 0 for capture in recording.captures))
        self._joiners_by_capture: dict[int, OccurrenceJoiner] = defaultdict(
            lambda: OccurrenceJoiner(recording.sample_rate)
        )
        self._resolver = TrackResolver()
        self._analyzed_by_capture: dict[int, list[Extent]] = defaultdict(list)  # on the stream's axes

    def write_analysis(self, analysis: Analysis) -> None:
        capture_index = bisect_right(self._capture_stops, analysis.report.first_sample)
        if capture_index < len(self._capture_stops):  # ignore the repetitions of a repeating source
            self._joiners_by_capture[capture_index].add_occurrences(list_occurrences(analysis.report))
            self._resolver.add_tracks(analysis.tracks or ())
            self._add_analyzed_extent(self._analyzed_by_capture[capture_index], analysis.report)

    @staticmethod
    def _add_analyzed_extent(extents: list[Extent], report: Report) -> None:
        stop = report.first_sample + round(report.duration_s * report.sample_rate)
        span_hz = report.usable_span_hz if report.usable_bandwidth_hz else (-math.inf, math.inf)
        if extents and extents[-1].span_hz == span_hz and extents[-1].stop >= report.first_sample:
            extents[-1] = extents[-1]._replace(stop=max(stop, extents[-1].stop))
        else:
            extents.append(Extent(report.first_sample, stop, *span_hz))

    def _prepare_metadata(self) -> Fields:
        """Return the file's current metadata, or new metadata for a raw file."""
        recording = self._recording
        center_hz = recording.captures[0].center_hz
        generated = make_metadata(recording.value_type, recording.sample_rate, center_hz)
        if not self.path.exists():
            dataset = {} if self._data_path.suffix == DATA_SUFFIX else {"core:dataset": self._data_path.name}
            generated["global"] |= dataset | {_RAW_FILE_KEY: True}
            (capture,) = recording.captures
            if capture.gain_db is not None:
                generated["captures"][0][GAIN_KEY] = capture.gain_db
            if capture.first_byte:  # the header of a container, such as WAV
                generated["captures"][0]["core:header_bytes"] = capture.first_byte
                stop_byte = capture.first_byte + (capture.sample_count or 0) * recording.sample_size
                generated["global"]["core:trailing_bytes"] = self._data_path.stat().st_size - stop_byte
            return generated
        metadata = _load_metadata(self.path)
        # Edited and external annotations refer to the stored rate and frequency, which must then not change.
        is_correctable = metadata["global"].get(_RAW_FILE_KEY) and len(metadata.get("captures") or ()) == 1
        if is_correctable and all(map(has_valid_fingerprint, metadata["annotations"])):
            _correct_raw_file_metadata(metadata, generated)
        return metadata

    def _create_merger(self, metadata: Fields) -> AnnotationMerger:
        """Convert the edges to the rate and frequency in `metadata`, which viewers use despite overrides."""
        recording, offset = self._recording, self._recording.first_index
        rate_ratio = float(metadata["global"].get("core:sample_rate") or 0) / recording.sample_rate or 1
        stored_captures: list[Fields] = sorted(metadata.get("captures") or [{}], key=get_sample_start)
        stored_starts = list(map(get_sample_start, stored_captures))
        stored_centers_hz = resolve_frequencies(stored_captures)
        nyquist_hz = recording.sample_rate / 2
        annotations, analyzed = [], []
        for capture_index, joiner in self._joiners_by_capture.items():
            capture = recording.captures[capture_index]
            start = offset + self._capture_stops[capture_index] - (capture.sample_count or 0)
            center_hz = stored_centers_hz[max(bisect_right(stored_starts, start) - 1, 0)]
            resolved = OccurrenceJoiner(recording.sample_rate)  # merged tracks may now be contiguous
            resolved.add_occurrences(self._resolver.resolve_occurrences(joiner.occurrences))
            for occurrence in resolved.occurrences:
                low_hz, high_hz = (
                    center_hz + min(max(edge_hz - capture.center_hz, -nyquist_hz), nyquist_hz) * rate_ratio
                    for edge_hz in occurrence.band.span_hz
                )
                annotations.append(occurrence.to_annotation(offset, (low_hz, high_hz)))
            for extent in self._analyzed_by_capture[capture_index]:
                edges_hz = (center_hz + (edge - capture.center_hz) * rate_ratio for edge in extent.span_hz)
                analyzed.append(Extent(offset + extent.start, offset + extent.stop, *edges_hz))
        return AnnotationMerger(annotations, analyzed, recording.sample_rate)

    def close(self) -> None:
        if not self._joiners_by_capture:
            return
        metadata = self._prepare_metadata()  # reload, to preserve edits made during the run
        annotations, edited_count = self._create_merger(metadata).merge_annotations(metadata["annotations"])
        declare_extension(metadata)
        write_atomically(self.path, encode_metadata(metadata, annotations))
        if edited_count:
            self._warn(
                f"{self.path}: kept {edited_count} earlier annotation{'s' * (edited_count > 1)} that may "
                "have been edited; delete one to have it regenerated"
            )
