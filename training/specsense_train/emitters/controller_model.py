"""Training of the drone controller model, and its open-set evaluation on held-out families."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.stats
from gnuradio.specsense.classification.model import EmitterLibrary, EmitterModel
from gnuradio.specsense.geometry import FRAME_S
from numpy.typing import ArrayLike, NDArray

from ..synth.shard_writer import get_shard_path, write_missing_shards
from .augmentation import BurstAugmentationConfig
from .links import FAMILIES
from .scenes import BAND_HZ, GROUP_SIZE, ONE_LINK_PRESET, TEST_SNRS_DB, TRAINING_PRESET
from .tables import BurstTable, create_table_jobs, read_table_shard
from .trainer import train_emitter_model

LIBRARY = EmitterLibrary(FAMILIES, (4e6, 500e6), BAND_HZ, min_burst_count=2, min_confidence=0.95)
AUGMENTATION = BurstAugmentationConfig(
    max_clock_ratio=1.002, min_ood_period_ratio=1.025, min_ood_duration_ratio=1.15, is_link=True
)
FOLD_COUNT = 4


def _load_tables(
    work_directory: Path, split: str, preset: str, scene_count: int, worker_count: int | None
) -> list[BurstTable]:
    """Generate the shards that `work_directory` lacks, then read all of them."""
    jobs = create_table_jobs(split, preset, scene_count)
    write_missing_shards(work_directory, jobs, worker_count)
    return [table for job in jobs for table in read_table_shard(get_shard_path(work_directory, job))]


def _remove_families(table: BurstTable, families: tuple[str, ...]) -> BurstTable:
    """Remove the bursts of `families`, which would otherwise leak into training as negative examples."""
    removed_indices = [index for index, name in enumerate(table.names) if name in families]
    return table.select_bursts(~np.isin(table.emitter_indices, removed_indices))


def train_controller_model(
    work_directory: Path,
    output_path: Path,
    scene_count: int,
    step_count: int,
    worker_count: int | None,
    held_out: tuple[str, ...] = (),
) -> None:
    def load_split(split: str, count: int) -> list[BurstTable]:
        tables = _load_tables(work_directory, split, TRAINING_PRESET, count, worker_count)
        return [_remove_families(table, held_out) for table in tables]

    training = load_split("train", scene_count)
    validation = load_split("validation", min(scene_count, 6 * GROUP_SIZE))
    library = replace(LIBRARY, names=tuple(name for name in FAMILIES if name not in held_out))
    run_directory = work_directory / f"{output_path.stem}-{scene_count}-{step_count}"
    train_emitter_model(training, validation, library, AUGMENTATION, step_count, run_directory, output_path)


def compute_max_confidences(model: EmitterModel, table: BurstTable) -> NDArray:
    """Return the highest probability of each class when the scene is processed frame by frame."""
    confidences = np.zeros(len(model.library.names))
    for frame_index in range(round(table.duration_s / FRAME_S)):
        bursts = table.crop_interval(0, (frame_index + 1) * FRAME_S).bursts
        if len(anchors := np.flatnonzero(bursts["stop_s"] > frame_index * FRAME_S)):
            confidences = np.maximum(confidences, model.compute_probabilities(bursts, anchors).max(axis=0))
    return confidences


def compute_auroc(positive_scores: ArrayLike, negative_scores: ArrayLike) -> float:
    """Return the probability that a positive scores above a negative. A tie counts as 0.5."""
    pair_count = np.size(positive_scores) * np.size(negative_scores)
    return round(float(scipy.stats.mannwhitneyu(positive_scores, negative_scores).statistic / pair_count), 4)


def evaluate_held_out_families(
    work_directory: Path, scene_count: int, step_count: int, worker_count: int | None
) -> dict[str, Any]:
    """Hold out each family in one fold. Other families of its manufacturer may stay in the training set."""
    test_scene_count = 2 * len(FAMILIES) * len(TEST_SNRS_DB)
    tables = _load_tables(work_directory, "test", ONE_LINK_PRESET, test_scene_count, worker_count)
    tables = [table for table in tables if table.names]
    families = np.array([table.names[0] for table in tables])
    fold_aurocs, false_accept_rates = [], {}
    for fold in range(FOLD_COUNT):
        held_out, model_path = FAMILIES[fold::FOLD_COUNT], work_directory / f"without-{fold}.onnx"
        train_controller_model(work_directory, model_path, scene_count, step_count, worker_count, held_out)
        model = EmitterModel(model_path)
        scores = np.array([compute_max_confidences(model, table).max() for table in tables])
        is_held_out = np.isin(families, held_out)
        fold_aurocs.append(compute_auroc(scores[~is_held_out], scores[is_held_out]))
        for family in held_out:
            is_accepted = scores[families == family] >= LIBRARY.min_confidence
            false_accept_rates[family] = round(float(np.mean(is_accepted)), 3)
    return {
        "scenes": len(tables),
        "auroc": round(float(np.mean(fold_aurocs)), 4),
        "auroc_by_fold": fold_aurocs,
        "given_a_name": round(float(np.mean(list(false_accept_rates.values()))), 4),
        "given_a_name_by_family": false_accept_rates,
    }
