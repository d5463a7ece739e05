"""Training and cross-validation of a model of user devices."""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from gnuradio.specsense import analyze
from gnuradio.specsense.classification.model import EmitterLibrary, EmitterModel
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.errors import TrainingError
from rich.console import Console
from rich.progress import track

from .augmentation import BurstAugmentationConfig
from .device_recordings import DeviceRecording, read_chunks
from .scenes import generate_interferer_scenes
from .tables import BurstTable, extract_bursts, label_bursts, label_scene
from .trainer import train_emitter_model

_TablesByRecording = dict[DeviceRecording, list[BurstTable]]


@dataclass(frozen=True)
class DeviceModelConfig:
    training_snr_range_db: tuple[float, float] = (0, 36)  # within the burst's bandwidth
    max_copy_count: int = 16  # augmented copies of each recording
    sample_budget: float = 1e9  # total samples of all copies; it reduces the copy count to as few as 2
    wideband_rate_range: tuple[float, float] = (6e6, 500e6)  # burst features are rate-independent in it
    min_confidence: float = 0.9
    test_snr_range_db: tuple[float, float] = (10, 30)  # for the overall accuracy; over the full bandwidth
    curve_snrs_db: tuple[int, ...] = (-5, 0, 5, 10, 20, 30)


_CONFIG = DeviceModelConfig()
# The ratios are large because low-cost remotes are clocked by an RC oscillator.
_AUGMENTATION = BurstAugmentationConfig(
    max_clock_ratio=1.06, min_ood_period_ratio=1.3, min_ood_duration_ratio=1.3, is_link=False
)


def _create_augmented_tables(recording: DeviceRecording, seed: int, copy_count: int) -> list[BurstTable]:
    rng, rate, tables = np.random.default_rng([0, seed]), recording.sample_rate, []
    for chunk in read_chunks(recording):
        for _ in range(copy_count if len(chunk.bursts) else 0):
            bandwidth_ratio_db = 10 * np.log10(np.median(chunk.bursts["width_hz"]) / rate)
            snr_db = rng.uniform(*_CONFIG.training_snr_range_db) + bandwidth_ratio_db
            samples, offset_hz = chunk.augment_samples(rng, snr_db)
            truth = chunk.bursts.copy()
            truth["offset_hz"] += offset_hz
            detected = extract_bursts(samples, rate)
            tables.append(label_bursts(detected, [(recording.name, truth)], rate, len(samples) / rate))
    return [table for table in tables if len(table.bursts)]


def _build_training_set(
    recordings: list[DeviceRecording], min_file_count: int
) -> tuple[_TablesByRecording, list[BurstTable]]:
    """Return augmented copies of each recording, and synthetic negatives at the min and max sample rate."""
    sample_count = sum(recording.sample_count for recording in recordings)
    copy_count = int(np.clip(_CONFIG.sample_budget / sample_count, 2, _CONFIG.max_copy_count))
    tables = {
        recording: _create_augmented_tables(recording, seed, copy_count)
        for seed, recording in enumerate(track(recordings, "Detecting bursts", console=Console(stderr=True)))
    }
    usable_counts = Counter(recording.name for recording in tables if tables[recording])
    for recording in tables:
        if recording.name and not tables[recording]:
            message = f"no burst was detected in {recording.path}"
            if usable_counts[recording.name] < min_file_count:
                raise TrainingError(f"{message}; record it at a higher SNR, with gaps between transmissions")
            print(f"{message}, so it is excluded from training", file=sys.stderr)
    rates = [recording.sample_rate for recording in recordings]
    negatives = [
        label_scene(scene)
        for rate in sorted({min(rates), max(rates)})
        for scene in generate_interferer_scenes(rate)
    ]
    return tables, [replace(table, names=[""] * len(table.names)) for table in negatives]


def _train_on_tables(
    tables: _TablesByRecording, negatives: list[BurstTable], step_count: int, output_path: Path
) -> None:
    tables_by_name: dict[str, list[BurstTable]] = {"": list(negatives)}
    for recording, recording_tables in tables.items():
        tables_by_name.setdefault(recording.name, []).extend(recording_tables)
    # A cross-validation fold may leave a device without training data.
    tables_by_name = {name: group for name, group in tables_by_name.items() if group or not name}
    # Oversample to balance the classes.
    max_count = max(map(len, tables_by_name.values()))
    balanced = [group[index % len(group)] for group in tables_by_name.values() for index in range(max_count)]
    rates = [recording.sample_rate for recording in tables]
    rate_range, wideband_range = (min(rates), max(rates)), _CONFIG.wideband_rate_range
    if max(rates) >= wideband_range[0]:
        rate_range = min(*rates, wideband_range[0]), wideband_range[1]
    library = EmitterLibrary(
        tuple(tables_by_name)[1:], rate_range, None, min_burst_count=1, min_confidence=_CONFIG.min_confidence
    )
    with TemporaryDirectory() as directory:
        run_directory = Path(directory)
        train_emitter_model(
            balanced, balanced, library, _AUGMENTATION, step_count, run_directory, output_path
        )


def train_device_model(recordings: list[DeviceRecording], step_count: int, output_path: Path) -> None:
    _train_on_tables(*_build_training_set(recordings, min_file_count=1), step_count, output_path)


def _count_predictions(
    recording: DeviceRecording, seed: int, model: EmitterModel, segmenter: SegmentationModel
) -> list[Counter[str]]:
    """Count the bands per predicted emitter: first at a random SNR, then at each of `curve_snrs_db`."""
    rng = np.random.default_rng([1, seed])
    snrs_db = (rng.uniform(*_CONFIG.test_snr_range_db), *_CONFIG.curve_snrs_db)
    counters: list[Counter[str]] = [Counter() for _ in snrs_db]
    for chunk in read_chunks(recording):
        for counter, snr_db in zip(counters, snrs_db, strict=True):
            samples = chunk.augment_samples(rng, snr_db)[0]
            reports = analyze(samples, chunk.sample_rate, model=segmenter, cells=False, emitter_model=model)
            counter.update(band.emitter for report in reports for band in report.bands if band.emitter)
    return counters


def cross_validate_devices(
    recordings: list[DeviceRecording], fold_count: int, step_count: int
) -> dict[str, Any]:
    """Run k-fold cross-validation, split by file."""
    for name, file_count in Counter(recording.name for recording in recordings).items():
        if name and file_count < 2:
            raise TrainingError(f"device '{name}' has 1 recording, but cross-validation requires at least 2")
    tables, negatives = _build_training_set(recordings, min_file_count=2)
    segmenter = SegmentationModel()
    predictions: dict[DeviceRecording, list[Counter[str]]] = {}
    for fold in range(min(fold_count, len(recordings))):
        test_set = recordings[fold::fold_count]
        training_tables = {recording: tables[recording] for recording in tables if recording not in test_set}
        with TemporaryDirectory() as directory:
            model_path = Path(directory, "fold.onnx")
            _train_on_tables(training_tables, negatives, step_count, model_path)
            model = EmitterModel(model_path)
        # A test file is evaluated even if its sample rate is outside the range of the training files.
        model.library = replace(model.library, sample_rates=(0, np.inf))
        for recording in test_set:
            predictions[recording] = _count_predictions(
                recording, recordings.index(recording), model, segmenter
            )

    def is_correct(recording: DeviceRecording, snr_index: int) -> bool:
        return set(predictions[recording][snr_index]) == {recording.name} - {""}

    def is_misclassified(recording: DeviceRecording, snr_index: int) -> bool:
        return bool(set(predictions[recording][snr_index]) - {recording.name})

    def compute_rates(snr_index: int) -> dict[str, float]:
        return {
            key: round(float(np.mean([predicate(recording, snr_index) for recording in recordings])), 4)
            for key, predicate in (("right", is_correct), ("misnamed", is_misclassified))
        }

    return {
        "files": len(recordings),
        **compute_rates(0),
        "by_snr": {snr_db: compute_rates(index) for index, snr_db in enumerate(_CONFIG.curve_snrs_db, 1)},
        "mistakes": {
            str(recording.path): dict(predictions[recording][0])
            for recording in recordings
            if not is_correct(recording, 0)
        },
    }
