"""Burst tables: the detected bursts of a scene or recording, labeled with their emitters."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from gnuradio.specsense import Frame, FrontEnd
from gnuradio.specsense.classification.bursts import BURST_DTYPE, Bursts, compute_durations_s, create_bursts
from gnuradio.specsense.classification.config import HistoryConfig
from gnuradio.specsense.classification.history import BurstHistory
from gnuradio.specsense.classification.model import FORMAT_VERSION
from gnuradio.specsense.errors import TrainingError
from gnuradio.specsense.geometry import split_into_frames
from numpy.typing import NDArray

from ..synth.presets import ShardJob
from .scenes import GROUP_SIZE, SCENE_MS, LinkScene, generate_scene_group

NO_EMITTER = -1  # the emitter index of a false alarm, a spur or a burst fragment


@dataclass(frozen=True)
class LabelingConfig:
    min_time_iou: float = 0.7  # between a detected burst and the ground-truth bursts that it overlaps
    frequency_tolerance_hz: float = 150e3  # beyond the edge of a ground-truth burst
    min_crop_overlap_s: float = 1e-4  # cropping drops a burst with less time inside the interval


_CONFIG = LabelingConfig()
_get_front_end = lru_cache(maxsize=16)(FrontEnd)


@dataclass(frozen=True)
class BurstTable:
    bursts: Bursts
    emitter_indices: NDArray[np.int16]  # for each burst, an index into `names`, or NO_EMITTER
    names: list[str]
    duration_s: float

    def select_bursts(self, mask: NDArray[np.bool_]) -> "BurstTable":
        return replace(self, bursts=self.bursts[mask], emitter_indices=self.emitter_indices[mask])

    def crop_interval(self, start_s: float, stop_s: float) -> "BurstTable":
        """Return the table as observed only from `start_s` to `stop_s`."""
        margin_s = _CONFIG.min_crop_overlap_s
        table = self.select_bursts(
            (self.bursts["stop_s"] > start_s + margin_s) & (self.bursts["start_s"] < stop_s - margin_s)
        )
        bursts = table.bursts
        bursts["lacks_start"] |= bursts["start_s"] < start_s
        bursts["lacks_stop"] |= bursts["stop_s"] > stop_s
        for edge in ("start_s", "stop_s"):
            bursts[edge] = np.clip(bursts[edge], start_s, stop_s)
        return table


def _compute_frames(samples: NDArray, sample_rate: float) -> Iterator[Frame]:
    front_end = _get_front_end(sample_rate)
    for frame_slice in split_into_frames(len(samples), front_end.geometry):
        frame = front_end.analyze(samples[frame_slice])
        frame.time_s = frame_slice.start / sample_rate
        yield frame


def extract_bursts(samples: NDArray, sample_rate: float) -> Bursts:
    """Return all bursts in `samples`, using the runtime's detector."""
    history = BurstHistory(HistoryConfig(window_s=math.inf))
    for frame in _compute_frames(samples, sample_rate):
        history.add_frame(frame)
    return history.bursts


def label_bursts(
    bursts: Bursts, ground_truth: list[tuple[str, Bursts]], sample_rate: float, duration_s: float
) -> BurstTable:
    """Assign each burst to the emitter with the highest IoU in time, at its frequency or an alias of it."""
    emitter_indices = np.full(len(bursts), NO_EMITTER, np.int16)
    best_iou = np.full(len(bursts), _CONFIG.min_time_iou)
    for index, (_, truth) in enumerate(ground_truth):
        truth = truth[:, None]
        overlap_start_s = np.maximum(truth["start_s"], bursts["start_s"])
        overlap_s = np.minimum(truth["stop_s"], bursts["stop_s"]) - overlap_start_s
        normalized_offset = (truth["offset_hz"] - bursts["offset_hz"]) / sample_rate
        distance_hz = np.abs(normalized_offset - np.rint(normalized_offset)) * sample_rate
        is_match = (distance_hz < truth["width_hz"] / 2 + _CONFIG.frequency_tolerance_hz) & (overlap_s > 0)
        # Sum over the matches, because closely spaced low-SNR bursts are detected as one.
        overlap_s = (overlap_s * is_match).sum(axis=0)
        truth_s = (compute_durations_s(truth) * is_match).sum(axis=0)
        iou = overlap_s / (truth_s + compute_durations_s(bursts) - overlap_s)
        emitter_indices[iou > best_iou], best_iou = index, np.maximum(iou, best_iou)
    return BurstTable(bursts, emitter_indices, [name for name, _ in ground_truth], duration_s)


def label_scene(scene: LinkScene) -> BurstTable:
    ground_truth = []
    for emitter in scene.emitters:
        bursts, truth = emitter.bursts, create_bursts(len(emitter.bursts))
        truth["start_s"] = [max(burst.start_ms, 0) / 1e3 for burst in bursts]
        truth["stop_s"] = [min(burst.start_ms + burst.duration_ms, SCENE_MS) / 1e3 for burst in bursts]
        truth["offset_hz"] = [1e3 * burst.frequency_khz - scene.center_hz for burst in bursts]
        truth["width_hz"] = [1e3 * burst.modulation.width_khz for burst in bursts]
        ground_truth.append((emitter.name, truth))
    detected = extract_bursts(scene.samples, scene.sample_rate)
    return label_bursts(detected, ground_truth, scene.sample_rate, SCENE_MS / 1e3)


class BurstTableJob(ShardJob):
    """Generates one group of scenes and serializes their burst tables as one shard."""

    def generate_shard(self) -> bytes:
        arrays: dict[str, NDArray] = {}
        names = []
        for index, scene in enumerate(generate_scene_group(self.split, self.preset, self.index)):
            table = label_scene(scene)
            arrays[f"bursts{index}"] = table.bursts.view(np.uint8)
            arrays[f"senders{index}"] = table.emitter_indices
            names.append(table.names)
        metadata = json.dumps({"format_version": FORMAT_VERSION, "names": names})
        return safetensors.numpy.save(arrays, {"specsense": metadata})


def create_table_jobs(split: str, preset: str, scene_count: int) -> list[ShardJob]:
    group_count = math.ceil(scene_count / GROUP_SIZE)
    return [BurstTableJob(preset, split, 0, index, GROUP_SIZE) for index in range(group_count)]


def read_table_shard(path: Path) -> list[BurstTable]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {})["specsense"])
            if (version := metadata["format_version"]) != FORMAT_VERSION:
                raise TrainingError(
                    f"{path} has format_version {version}, but this release requires {FORMAT_VERSION}; "
                    "delete it and rerun the command"
                )
            return [
                BurstTable(
                    file.get_tensor(f"bursts{index}").view(BURST_DTYPE),
                    file.get_tensor(f"senders{index}"),
                    names,
                    SCENE_MS / 1e3,
                )
                for index, names in enumerate(metadata["names"])
            ]
    except (safetensors.SafetensorError, KeyError) as error:
        raise TrainingError(
            f"{path} is not a valid burst table shard; delete it and rerun the command"
        ) from error
