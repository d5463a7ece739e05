"""Opens recordings from files and standard input. docs/recordings.md lists the formats."""

from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from .._core import Geometry
from ..errors import RecordingError
from ..geometry import MIN_FRAME_S
from . import signatures
from .file_meta import find_detached_header, open_file_meta_recording
from .matlab import open_matlab_recording
from .npy import open_npy_recording
from .raw import open_raw_recording
from .recording import NS_PER_S, Capture, Recording
from .sdriq import open_sdriq_recording
from .sigmf_archive import ARCHIVE_FORMATS, open_archive_recording
from .sigmf_files import (
    ARCHIVE_SUFFIXES,
    COLLECTION_SUFFIX,
    create_collection_error,
    find_file_with_suffix,
    find_metadata,
    open_sigmf_recording,
)
from .type_detection import check_sample_type
from .wav import open_wav_recording

__all__ = ["DEMO", "Capture", "Recording", "open_recording"]

DEMO = Path(__file__).parent.parent / "data" / "demo.sigmf-meta"

_Opener = Callable[[Path, str | None], Recording]
_OPENERS_BY_FORMAT: dict[str, _Opener] = {
    signatures.WAV: open_wav_recording,
    signatures.FILE_META: open_file_meta_recording,
    signatures.SDRIQ: open_sdriq_recording,
    signatures.NPY: open_npy_recording,
    signatures.MATLAB: open_matlab_recording,
} | dict.fromkeys(ARCHIVE_FORMATS, open_archive_recording)
# A file with one of these extensions and no signature has a corrupt header, which its opener reports.
_OPENERS_BY_SUFFIX: dict[str, _Opener] = {
    ".wav": open_wav_recording,
    ".sdriq": open_sdriq_recording,
    ".npy": open_npy_recording,
    ".mat": open_matlab_recording,
} | dict.fromkeys(ARCHIVE_SUFFIXES, open_archive_recording)
_MAX_TIME_ROUNDING_NS = NS_PER_S // 1000


def _select_container_opener(path: Path) -> _Opener | None:
    """Return None for raw samples."""
    if not path.is_file():
        return None
    if not (file_format := signatures.identify_file(path)):
        if find_detached_header(path):
            return open_file_meta_recording
        name = path.name.lower()
        return next((opener for suffix, opener in _OPENERS_BY_SUFFIX.items() if name.endswith(suffix)), None)
    if file_format == signatures.SIGMF_COLLECTION:
        raise create_collection_error(path)
    if file_format not in _OPENERS_BY_FORMAT:
        raise RecordingError(
            f"{path} is {file_format}, which is not supported; convert it to SigMF or raw IQ"
        )
    return _OPENERS_BY_FORMAT[file_format]


def _check_dataset_header(recording: Recording) -> None:
    """Reject SigMF metadata that describes the header of its dataset as samples."""
    if recording.captures[0].first_byte == 0:
        with recording.open_data() as file:
            file_format = signatures.identify_prefix(file.read(signatures.PREFIX_BYTES))
        if file_format:
            raise RecordingError(
                f"the dataset of {recording.name} is {file_format}, not raw samples; "
                "set core:header_bytes, or open the dataset without this metadata"
            )


def _inherit_container_fields(recording: Recording) -> None:
    """Keep the start time and scale of a container for which --annotate has written SigMF metadata."""
    path, capture = recording.data_path, recording.captures[0]
    with suppress(RecordingError):  # the metadata is sufficient to read the samples
        if path and (opener := _select_container_opener(path)):
            container = opener(path, None)
            first = container.captures[0]
            if (first.first_byte, container.value_type) == (capture.first_byte, recording.value_type):
                recording.value_scale = container.value_scale
                recording.is_type_reliable = container.is_type_reliable
                capture.start_time_ns = capture.start_time_ns or first.start_time_ns


def _open_path(path: Path, format: str | None) -> Recording:
    if not path.name:
        return open_raw_recording(path, format)
    if meta_path := find_metadata(path):
        recording = open_sigmf_recording(meta_path, format)
        _inherit_container_fields(recording)
        return recording
    if not path.exists():  # it may be a base name
        suffixes = (*ARCHIVE_SUFFIXES, COLLECTION_SUFFIX)
        path = next(filter(None, (find_file_with_suffix(path, suffix) for suffix in suffixes)), path)
    if path.suffix.lower() == COLLECTION_SUFFIX:
        raise create_collection_error(path)
    return (_select_container_opener(path) or open_raw_recording)(path, format)


def _discard_backward_times(recording: Recording) -> None:
    """The analysis derives time_s from the start times, and requires it to increase."""
    end_ns, overlap_ns = None, 0
    for capture in recording.captures:
        if capture.start_time_ns is not None and capture.start_time_ns < (end_ns or 0):
            overlap_ns = max(overlap_ns, (end_ns or 0) - capture.start_time_ns)
            capture.start_time_ns = None
        if (start_ns := end_ns if capture.start_time_ns is None else capture.start_time_ns) is not None:
            end_ns = start_ns + round((capture.sample_count or 0) / recording.sample_rate * NS_PER_S)
    if overlap_ns > _MAX_TIME_ROUNDING_NS:
        recording.warnings.append(
            f"{recording.name} has a capture that starts {overlap_ns / NS_PER_S:g} s before the previous one "
            "ends; its start time is ignored, and rx_time continues from the previous capture"
        )


def open_recording(
    source: str | PathLike[str],
    format: str | None = None,
    sample_rate: float | None = None,
    center_hz: float | None = None,
) -> Recording:
    """Open a path, or "-" for standard input. The other arguments override the file's metadata."""
    recording = open_raw_recording(None, format) if source == "-" else _open_path(Path(source), format)
    if recording.metadata:
        _check_dataset_header(recording)
    check_sample_type(recording, format)
    if sample_rate is not None:
        recording.sample_rate = sample_rate
    elif not recording.sample_rate:
        remedy = "add core:sample_rate to its metadata, or pass" if recording.metadata else "pass"
        raise RecordingError(f"{recording.name} has no sample rate; {remedy} --rate, as in 30.72M")
    min_samples = Geometry(recording.sample_rate).min_samples
    if center_hz is not None:
        for capture in recording.captures:
            capture.center_hz = center_hz
    elif recording.center_warning:
        recording.warnings.append(recording.center_warning)
    _discard_backward_times(recording)

    if recording.sample_count == 0:
        raise RecordingError(f"{recording.name} contains no samples")
    if all(
        capture.sample_count is not None and capture.sample_count < min_samples
        for capture in recording.captures
    ):
        raise RecordingError(
            f"{recording.name} is too short: analysis needs {min_samples} contiguous samples "
            f"({MIN_FRAME_S * 1e3:g} ms)"
        )
    return recording
