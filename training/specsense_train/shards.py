"""The data set format: one directory per split, with safetensors files (shards) of equally sized frames."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from gnuradio.specsense import FRONT_END, Frame
from gnuradio.specsense.errors import TrainingError
from numpy.typing import NDArray

from .labels import Truth, rasterize_truth

FORMAT_VERSION = 1
IMAGE_STEP_DB = 0.5
SUFFIX = ".safetensors"
_MAX_HEADER_BYTES = 1 << 24

Arrays = dict[str, NDArray]


@dataclass
class Shard:
    """The first axis of each array is the frame index."""

    sample_rate: float
    arrays: Arrays
    truth: list[list[Truth]]


def create_frame_arrays(frame: Frame, truth: list[Truth]) -> Arrays:
    """Return the features and targets of `frame`, quantized to the dtypes that a shard stores."""
    mask, class_fractions = rasterize_truth(truth, frame.sample_rate, frame.stft_frame_count, frame.columns)
    quantized_image = np.rint((frame.image - FRONT_END["lowest_db"]) / IMAGE_STEP_DB)
    return {
        "image": np.minimum(quantized_image, 255).astype(np.uint8),
        "spectrum": frame.spectrum.astype(np.float16),
        "lags": frame.lags.astype(np.float16),
        "mask": mask,
        "shares": class_fractions.astype(np.float16),
    }


def stack_frames(sample_rate: float, frames: Iterable[tuple[Arrays, list[Truth]]]) -> Shard:
    arrays_by_frame, truth = zip(*frames, strict=True)
    arrays_by_name = {
        name: np.stack([arrays[name] for arrays in arrays_by_frame]) for name in arrays_by_frame[0]
    }
    return Shard(sample_rate, arrays_by_name, list(truth))


def encode_shard(shard: Shard) -> bytes:
    metadata = {
        "format_version": FORMAT_VERSION,
        "front_end": FRONT_END,
        "sample_rate": shard.sample_rate,
        "truth": [[vars(signal) for signal in frame_truth] for frame_truth in shard.truth],
    }
    # safetensors ignores strides, so it would transpose a column-major array.
    arrays = {name: np.ascontiguousarray(array) for name, array in shard.arrays.items()}
    # Use a single metadata key, because safetensors writes multiple keys in nondeterministic order.
    return safetensors.numpy.save(arrays, {"specsense": json.dumps(metadata)})


def compute_digest(paths: list[Path]) -> str:
    """Return the SHA-256 of the shard headers, which contain the array shapes and the ground truth."""
    sha256 = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            sha256.update(file.read(min(header_size, _MAX_HEADER_BYTES)))
    return sha256.hexdigest()


def read_shard(path: Path) -> Shard:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {})["specsense"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (safetensors.SafetensorError, KeyError) as error:
        raise TrainingError(
            f"{path} is not a valid shard ({error}); delete it and run synth again"
        ) from error
    if metadata["format_version"] != FORMAT_VERSION or metadata["front_end"] != FRONT_END:
        raise TrainingError(
            f"{path} has the format_version or front_end of a newer release; upgrade, or run synth again"
        )
    truth = [[Truth(**fields) for fields in frame_truth] for frame_truth in metadata["truth"]]
    return Shard(metadata["sample_rate"], arrays, truth)
