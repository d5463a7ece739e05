"""Resolves the DATA directories of the command line to lists of shard paths."""

import sys
from functools import cache, partial
from itertools import chain
from pathlib import Path

from gnuradio.specsense.errors import TrainingError

from . import annotated_recordings, shards

_VALIDATION_STRIDE = 10  # without a validation subdirectory, every tenth recording is held out
_SPLIT_BY_SUBDIRECTORY = {"validation": "validation", "val": "validation", "test": "test"}


def _find_shards(directory: Path) -> list[Path]:
    return sorted(directory.glob("*" + shards.SUFFIX))


def _find_recordings_by_split(directory: Path) -> dict[str, list[Path]]:
    """Recordings outside the subdirectories of `_SPLIT_BY_SUBDIRECTORY` belong to the train split."""
    splits: dict[str, list[Path]] = {"train": [], "validation": [], "test": []}
    for path in annotated_recordings.find_recordings(directory):
        subdirectory = path.relative_to(directory).parts[0].lower()
        splits[_SPLIT_BY_SUBDIRECTORY.get(subdirectory, "train")].append(path)
    if not any(splits.values()):
        raise TrainingError(f"{directory} contains neither a data set from synth nor SigMF recordings")
    return splits


def _convert_recordings(recordings: list[Path], temporary_directory: Path) -> list[list[Path]]:
    """Return the shard paths of each recording. Each distinct warning is printed once."""
    log_warning = cache(partial(print, file=sys.stderr))
    return [
        annotated_recordings.convert_to_shards(path, temporary_directory / f"{index:06}", log_warning)
        for index, path in enumerate(recordings)
    ]


def collect_training_shards(
    directories: list[Path], temporary_directory: Path
) -> tuple[list[Path], list[Path]]:
    """Return the training and validation shards. Recordings are oversampled to a third of the former."""
    train_shards: list[Path] = []
    validation_shards: list[Path] = []
    train_recordings: list[Path] = []
    validation_recordings: list[Path] = []
    for directory in directories:
        if synthetic_shards := _find_shards(directory / "train"):
            train_shards += synthetic_shards
            validation_shards += _find_shards(directory / "validation")
        else:
            splits = _find_recordings_by_split(directory)
            if not splits["train"] + splits["validation"]:
                raise TrainingError(f"{directory} contains only test recordings, which only evaluate reads")
            train_recordings += splits["train"]
            validation_recordings += splits["validation"]
    if not validation_recordings:  # split by recording, because the frames of one recording are correlated
        validation_recordings = train_recordings[1::_VALIDATION_STRIDE]
        del train_recordings[1::_VALIDATION_STRIDE]
    if not validation_shards + validation_recordings or not train_shards + train_recordings:
        raise TrainingError(
            "the train or validation split is empty; give two or more recordings, or a data set with both"
        )
    converted = _convert_recordings(train_recordings + validation_recordings, temporary_directory)
    recorded_shards = list(chain(*converted[: len(train_recordings)]))
    validation_shards += chain(*converted[len(train_recordings) :])
    repeat_count = max(1, len(train_shards) // (2 * len(recorded_shards) or 1))
    return train_shards + recorded_shards * repeat_count, validation_shards


def collect_evaluation_shards(directories: list[Path], temporary_directory: Path) -> list[Path]:
    """Return each directory's shards, or else its test split, or else all of its recordings as shards."""
    shard_paths: list[Path] = []
    recordings: list[Path] = []
    for directory in directories:
        if synthetic_shards := _find_shards(directory) or _find_shards(directory / "test"):
            shard_paths += synthetic_shards
        else:
            splits = _find_recordings_by_split(directory)
            recordings += splits["test"] or splits["train"] + splits["validation"]
    return [*shard_paths, *chain(*_convert_recordings(recordings, temporary_directory))]
