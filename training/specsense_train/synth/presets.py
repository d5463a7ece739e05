"""The data set presets, and their division into independently seeded shards."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np
from gnuradio.specsense import FrontEnd, Geometry
from numpy.random import Generator

from .. import shards
from . import mathworks
from .field import draw_capture_format, generate_field_scene
from .hard_negatives import generate_aliasing_scene, generate_leakage_scene
from .interference import generate_interference_scene
from .scene import Scene

_COLUMNS_PER_SHARD = 2560

_get_front_end = lru_cache(maxsize=64)(FrontEnd)


@dataclass(frozen=True)
class ShardJob:
    """The parameters that determine the contents of one shard."""

    preset: str
    split: str
    seed: int
    index: int
    frame_count: int = 0

    @property
    def capture_format(self) -> tuple[int, int]:
        """The sample rate in kHz and the duration in ms, common to all frames of the shard."""
        return PRESETS[self.preset].draw_format(self._create_rng(0))

    @property
    def name(self) -> str:
        return f"{self.preset}-{self.seed}-{self.index:05}-{self.frame_count}"

    def generate_scenes(self) -> Iterator[Scene]:
        for frame_index in range(self.frame_count):
            yield PRESETS[self.preset].generate_scene(self._create_rng(1 + frame_index), self, frame_index)

    def generate_shard(self) -> bytes:
        """Return the contents of the shard's safetensors file."""
        frames = []
        for scene in self.generate_scenes():
            arrays = shards.create_frame_arrays(
                _get_front_end(scene.sample_rate).analyze(scene.samples), scene.truth
            )
            if self.preset == "mathworks":
                arrays["picture"] = mathworks.compute_example_image(scene.samples)
            frames.append((arrays, scene.truth))
        return shards.encode_shard(shards.stack_frames(scene.sample_rate, frames))

    def _create_rng(self, stream_index: int) -> Generator:
        split_hash = zlib.crc32(f"{self.preset}/{self.split}".encode())
        return np.random.default_rng([self.seed, split_hash, self.index, stream_index])


@dataclass(frozen=True)
class Preset:
    splits: dict[str, int]  # split name -> frame count
    draw_format: Callable[[Generator], tuple[int, int]]
    generate_scene: Callable[[Generator, ShardJob, int], Scene]  # the int is the frame index in the shard


def _generate_field_frame(rng: Generator, job: ShardJob, frame_index: int) -> Scene:
    # Resampled and simulated recordings have a flat noise floor, which must not be detected as a signal.
    return generate_field_scene(
        rng, *job.capture_format, allow_cellular=job.split != "quiet", has_flat_floor=job.index % 8 == 7
    )


def _generate_mathworks_frame(rng: Generator, job: ShardJob, frame_index: int) -> Scene:
    labels = ["LTE", "NR"]
    return mathworks.generate_mathworks_scene(
        rng, labels if job.split == "mixed" else [labels[frame_index % 2]]
    )


def _draw_low_cost_format(rng: Generator) -> tuple[int, int]:
    return draw_capture_format(rng, 5000, 30_720)  # receivers with higher rates have a sharp digital filter


PRESETS = {
    "field": Preset(
        {"train": 72_000, "validation": 1500, "test": 2000, "quiet": 1000},
        draw_capture_format,
        _generate_field_frame,
    ),
    "rough": Preset(
        {"train": 6000, "validation": 200, "test": 500},
        _draw_low_cost_format,
        lambda rng, job, _: generate_aliasing_scene(rng, *job.capture_format),
    ),
    "refarmed": Preset(
        {"train": 2000, "validation": 100, "test": 300},
        _draw_low_cost_format,
        lambda rng, job, _: generate_aliasing_scene(rng, *job.capture_format, is_refarmed=True),
    ),
    # Leakage resembles a carrier only in a narrow capture bandwidth.
    "leaky": Preset(
        {"train": 9000, "validation": 300, "test": 500},
        lambda rng: draw_capture_format(rng, 1000, 12_500),
        lambda rng, job, _: generate_leakage_scene(rng, *job.capture_format),
    ),
    "interference": Preset(
        {"train": 24_000, "validation": 400, "test": 1000},
        lambda rng: draw_capture_format(rng, 1900, 125_000),
        lambda rng, job, _: generate_interference_scene(rng, *job.capture_format),
    ),
    # The example splits 900 frames per technology 80/10/10, and also tests frames with both technologies.
    "mathworks": Preset(
        {"train": 1440, "validation": 180, "test": 180, "mixed": 500},
        lambda _: (mathworks.RATE_KHZ, mathworks.FRAME_MS),
        _generate_mathworks_frame,
    ),
}


def plan_shard_jobs(preset: str, split: str, seed: int, total_frame_count: int) -> Iterator[ShardJob]:
    """Divide a split into shards of 2 to 32 frames, with more frames per shard at lower sample rates."""
    remaining_count = total_frame_count
    for index in count():
        if remaining_count <= 0:
            return
        rate_khz, _ = ShardJob(preset, split, seed, index).capture_format
        capacity = 2 * int(np.clip(_COLUMNS_PER_SHARD / 2 / Geometry(rate_khz * 1e3).columns, 1, 16))
        yield ShardJob(preset, split, seed, index, min(remaining_count, capacity))
        remaining_count -= capacity
