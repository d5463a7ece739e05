"""Converts annotated SigMF recordings to shards."""

from collections.abc import Callable, Iterator
from pathlib import Path

from gnuradio.specsense import FrontEnd
from gnuradio.specsense.errors import TrainingError
from gnuradio.specsense.geometry import split_into_frames
from gnuradio.specsense.recordings import Recording, open_recording
from gnuradio.specsense.recordings.reader import read_samples
from gnuradio.specsense.recordings.sigmf_files import ARCHIVE_SUFFIXES, META_SUFFIX

from . import shards
from .annotations import Annotation, parse_annotation
from .labels import Truth


def _compute_frame_truth(
    annotations: list[Annotation], sample_rate: float, center_hz: float, first_sample: int, sample_count: int
) -> list[Truth]:
    """Clip `annotations` to the frame of `sample_count` samples that starts at `first_sample`."""
    truth = []
    nyquist_hz = sample_rate / 2
    for annotation in annotations:
        start = annotation.start_sample - first_sample
        stop = sample_count if annotation.stop_sample is None else annotation.stop_sample - first_sample
        if annotation.label == "Noise" or stop <= 0 or start >= sample_count:
            continue
        low_hz = -nyquist_hz if annotation.low_hz is None else max(annotation.low_hz - center_hz, -nyquist_hz)
        high_hz = (
            nyquist_hz if annotation.high_hz is None else min(annotation.high_hz - center_hz, nyquist_hz)
        )
        if low_hz >= high_hz:
            raise TrainingError(
                f"the annotation {annotation.text!r} is outside the capture bandwidth; "
                "core:freq_lower_edge and core:freq_upper_edge are absolute frequencies in Hz"
            )
        start_s, stop_s = max(start, 0) / sample_rate, min(stop, sample_count) / sample_rate
        truth.append(Truth(annotation.label, low_hz, high_hz, start_s, stop_s, annotation.snr_db))
    return truth


def _iterate_frames(
    recording: Recording, annotations: list[Annotation]
) -> Iterator[tuple[shards.Arrays, list[Truth]]]:
    sample_rate, capture_start = recording.sample_rate, recording.first_index
    front_end = FrontEnd(sample_rate)
    with recording.open_data() as file:
        for capture in recording.captures:
            sample_count = capture.sample_count or 0
            if sample_count >= front_end.geometry.min_samples:
                for frame_slice in split_into_frames(sample_count, front_end.geometry):
                    frame = front_end.analyze(read_samples(recording, file, capture, frame_slice))
                    first_sample = capture_start + frame_slice.start
                    truth = _compute_frame_truth(
                        annotations, sample_rate, capture.center_hz, first_sample, frame.sample_count
                    )
                    yield shards.create_frame_arrays(frame, truth), truth
            capture_start += sample_count


def find_recordings(directory: Path) -> list[Path]:
    """Return the SigMF metadata files and archives under `directory`, sorted, excluding hidden files."""
    return sorted(
        path
        for path in directory.rglob("[!.]*")
        if path.name.lower().endswith((META_SUFFIX, *ARCHIVE_SUFFIXES))
    )


def convert_to_shards(
    path: Path, output_stem: Path, log_warning: Callable[[str], object] = print
) -> list[Path]:
    """Write one shard per frame, with the prefix `output_stem`. Unannotated regions are labelled Noise."""
    shard_paths = []
    try:
        recording = open_recording(path)
        annotations = [parse_annotation(fields) for fields in recording.metadata["annotations"]]
        if not annotations:
            raise TrainingError("no annotations; a noise-only recording needs one with the label Noise")
        for frame_index, frame in enumerate(_iterate_frames(recording, annotations)):
            shard_path = output_stem.with_name(f"{output_stem.name}-{frame_index:06}{shards.SUFFIX}")
            shard_path.write_bytes(shards.encode_shard(shards.stack_frames(recording.sample_rate, [frame])))
            shard_paths.append(shard_path)
    except ValueError as error:
        raise TrainingError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    for warning in recording.warnings:
        log_warning(warning)
    for annotation in annotations:
        if annotation.label == "Unknown" and annotation.text.lower() != "unknown":
            log_warning(f"the label {annotation.text!r} is mapped to the class Unknown")
    return shard_paths
