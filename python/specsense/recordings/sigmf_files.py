"""Opens a SigMF recording from the path of its metadata, dataset or base name."""

import json
from pathlib import Path
from typing import Any

from ..errors import RecordingError
from .raw import parse_value_type
from .recording import Recording
from .sigmf_captures import add_captures, get_sample_start

META_SUFFIX, DATA_SUFFIX, COLLECTION_SUFFIX = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ARCHIVE_SUFFIXES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")


def find_file_with_suffix(base: Path, suffix: str) -> Path | None:
    """Append `suffix` to `base` in each capitalization that other programs use."""
    variants = (suffix, suffix.upper(), suffix.replace("sigmf", "SigMF"))
    paths = (base.with_name(base.name + variant) for variant in variants)
    return next((path for path in paths if path.is_file()), None)


def create_collection_error(path: Path) -> RecordingError:
    return RecordingError(
        f"{path} is a SigMF collection; pass the {META_SUFFIX} file of one of its recordings"
    )


def find_metadata(path: Path) -> Path | None:
    """Return None if `path` is not SigMF. Any file is SigMF if adjacent metadata has it as core:dataset."""
    suffix = path.suffix.lower()
    if suffix == META_SUFFIX:
        return path
    if suffix != DATA_SUFFIX and not path.is_file():
        return find_file_with_suffix(path, META_SUFFIX)
    if path.name.lower().endswith(ARCHIVE_SUFFIXES):
        return None
    candidates = (find_file_with_suffix(base, META_SUFFIX) for base in (path.with_suffix(""), path))
    for candidate in filter(None, candidates):
        dataset_name = parse_metadata(candidate.read_bytes(), candidate)["global"].get("core:dataset")
        if suffix == DATA_SUFFIX or dataset_name == path.name:
            return candidate
    return None


def _remove_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def parse_metadata(content: bytes, path: Path) -> dict[str, Any]:
    import sigmf  # a slow import that raw files do not need

    try:
        document = json.loads(content, object_hook=_remove_nulls)
        if "global" in document or "collection" not in document:
            sigmf_file = sigmf.SigMFFile({"captures": [], "annotations": []} | document)
            return {
                "global": sigmf_file.get_global_info(),
                "captures": sigmf_file.get_captures(),
                "annotations": sigmf_file.get_annotations(),
            }
    except (ValueError, TypeError, KeyError, AttributeError, sigmf.error.SigMFError) as error:
        raise RecordingError(f"invalid SigMF metadata in {path}: {error}") from None
    raise create_collection_error(path)


def open_sigmf_recording(meta_path: Path, format: str | None) -> Recording:
    metadata = parse_metadata(meta_path.read_bytes(), meta_path)
    dataset_name = metadata["global"].get("core:dataset")
    data_path = meta_path.parent / str(dataset_name) if dataset_name else None
    if not data_path or not data_path.is_file():
        data_path = find_file_with_suffix(meta_path.with_suffix(""), DATA_SUFFIX)
    if not data_path:
        expected_name = dataset_name or meta_path.stem + DATA_SUFFIX
        raise RecordingError(f"{meta_path} has no data file; expected {expected_name} in the same directory")
    return create_recording(data_path, data_path.stat().st_size, metadata, format, meta_path)


def create_recording(
    path: Path, byte_count: int, metadata: dict[str, Any], format: str | None, meta_path: Path | None = None
) -> Recording:
    """`byte_count` is the size of the dataset, which is `path` or a member of that archive."""
    global_fields = metadata["global"]
    if not (datatype := format or global_fields.get("core:datatype")):
        raise RecordingError(f"invalid SigMF metadata for {path}: missing core:datatype; pass --format")
    recording = Recording(path, parse_value_type(str(datatype)), [], meta_path=meta_path, metadata=metadata)
    try:
        channel_count = int(global_fields.get("core:num_channels", 1))
        recording.sample_rate = float(global_fields.get("core:sample_rate", 0))
        add_captures(recording, byte_count - int(global_fields.get("core:trailing_bytes", 0)))
        annotation_ends = [
            get_sample_start(annotation) + int(annotation.get("core:sample_count", 0))
            for annotation in metadata["annotations"]
        ]
    except RecordingError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise RecordingError(f"invalid SigMF metadata for {path}: a field is not a number: {error}") from None
    if channel_count != 1:
        raise RecordingError(f"{path} contains {channel_count} channels; split it into one recording each")
    if max(annotation_ends, default=0) > recording.first_index + (recording.sample_count or 0) + 1:
        recording.warnings.append(f"{path} ends before the end of its annotations, and may be truncated")
    return recording
