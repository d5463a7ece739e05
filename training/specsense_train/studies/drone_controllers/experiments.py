"""Accuracy against cut-off, SNR and training set size. Model selection uses only validation data."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...emitters.links import FAMILIES
from .captures import add_noise_at_snr, estimate_snr_db, generate_capture
from .classifier import LabeledImages, PaperNetwork, train_paper_network
from .images import HEIGHT, WIDTH, compute_spectrogram_db, render_spectrogram_image, render_waveform_image

# An image type is a key of CUT_OFFS_DB, or _WAVEFORM. It appears in the results and in run directory names.
CUT_OFFS_DB = {"none": None, "0 dB": 0, "10 dB": 10, "20 dB": 20}
_WAVEFORM = "waveform"
_IMAGE_TYPES = (*CUT_OFFS_DB, _WAVEFORM)


@dataclass(frozen=True)
class PaperExperimentConfig:
    training_snrs_db: tuple[int, ...] = (-10, -5, 0, 5, 10, 15, 20, 30)
    unseen_snrs_db: tuple[int, ...] = (-7, -2, 2, 7, 12, 25)  # in the test set only
    subset_snr_db: int = 0  # of the experiment on training set size
    subset_fractions: tuple[float, ...] = (0.125, 0.25, 0.5, 1)
    merged_step_factor: int = 4  # training steps of the merged model, relative to a single-SNR model


_CONFIG = PaperExperimentConfig()


@dataclass
class _ImageDataset:
    """Captures at one SNR. The families are interleaved, so every prefix is class-balanced."""

    images: dict[str, NDArray[np.uint8]]  # by image type
    labels: NDArray[np.int64]
    estimated_snrs_db: NDArray[np.float64]

    def get_images(self, image_type: str, count: int | None = None) -> LabeledImages:
        return self.images[image_type][:count], self.labels[:count]


def _generate_datasets(
    seed: int, captures_per_family: int, snrs_db: tuple[int, ...]
) -> dict[int, _ImageDataset]:
    labels = np.tile(np.arange(len(FAMILIES)), captures_per_family)
    shape = (len(labels), 3, HEIGHT, WIDTH)
    datasets = {
        snr_db: _ImageDataset(
            {image_type: np.zeros(shape, np.uint8) for image_type in _IMAGE_TYPES},
            labels,
            np.zeros(len(labels)),
        )
        for snr_db in snrs_db
    }
    for index, label in enumerate(labels):
        rng = np.random.default_rng([seed, index])
        capture = generate_capture(rng, FAMILIES[label])
        for snr_db, dataset in datasets.items():
            samples = add_noise_at_snr(rng, capture, snr_db)
            spectrogram_db = compute_spectrogram_db(samples)
            for image_type, cut_off_db in CUT_OFFS_DB.items():
                dataset.images[image_type][index] = render_spectrogram_image(spectrogram_db, cut_off_db)
            dataset.images[_WAVEFORM][index] = render_waveform_image(samples)
            dataset.estimated_snrs_db[index] = estimate_snr_db(samples)
    return datasets


def _compute_accuracy(network: PaperNetwork, dataset: _ImageDataset, image_type: str) -> float:
    return round(float(np.mean(network.predict_labels(dataset.images[image_type]) == dataset.labels)), 4)


def _concatenate_training_snrs(datasets: dict[int, _ImageDataset], image_type: str) -> LabeledImages:
    subsets = [datasets[snr_db].get_images(image_type) for snr_db in _CONFIG.training_snrs_db]
    images, labels = zip(*subsets, strict=True)
    return np.concatenate(images), np.concatenate(labels)


def _compute_accuracy_by_estimated_snr(
    models: dict[int, tuple[str, PaperNetwork]], dataset: _ImageDataset
) -> float:
    """Classify each capture with the model whose training SNR is nearest to the capture's estimated SNR."""
    snrs_db = _CONFIG.training_snrs_db
    nearest_snrs_db = np.take(snrs_db, np.abs(dataset.estimated_snrs_db[:, None] - snrs_db).argmin(axis=1))
    correct_count = 0
    for snr_db in set(nearest_snrs_db):
        (image_type, network), mask = models[snr_db], nearest_snrs_db == snr_db
        predictions = network.predict_labels(dataset.images[image_type][mask])
        correct_count += np.count_nonzero(predictions == dataset.labels[mask])
    return round(correct_count / len(nearest_snrs_db), 4)


def run_experiments(work_directory: Path, captures_per_family: int, step_count: int) -> dict[str, Any]:
    snrs_db = _CONFIG.training_snrs_db
    test_snrs_db = tuple(sorted(snrs_db + _CONFIG.unseen_snrs_db))
    training = _generate_datasets(0, captures_per_family, snrs_db)
    validation = _generate_datasets(1, math.ceil(captures_per_family / 5), snrs_db)
    test = _generate_datasets(2, math.ceil(captures_per_family / 3), test_snrs_db)
    work_directory = work_directory / f"paper-{captures_per_family}-{step_count}"

    def train_at_snr(snr_db: int, image_type: str, subset_size: int = captures_per_family) -> PaperNetwork:
        return train_paper_network(
            work_directory / f"{snr_db} dB, {image_type}, {subset_size}",
            training[snr_db].get_images(image_type, subset_size * len(FAMILIES)),
            validation[snr_db].get_images(image_type),
            step_count,
        )

    accuracies: dict[str, dict[int, float]] = {image_type: {} for image_type in _IMAGE_TYPES}
    best_models, validation_totals = {}, dict.fromkeys(CUT_OFFS_DB, 0.0)
    for snr_db in snrs_db:
        networks = {image_type: train_at_snr(snr_db, image_type) for image_type in _IMAGE_TYPES}
        for image_type, network in networks.items():
            accuracies[image_type][snr_db] = _compute_accuracy(network, test[snr_db], image_type)
        scores = {}
        for cut_off in CUT_OFFS_DB:
            scores[cut_off] = _compute_accuracy(networks[cut_off], validation[snr_db], cut_off)
            validation_totals[cut_off] += scores[cut_off]
        best_cut_off = max(scores, key=scores.__getitem__)
        best_models[snr_db] = best_cut_off, networks[best_cut_off]

    snr_db, cut_off = _CONFIG.subset_snr_db, best_models[_CONFIG.subset_snr_db][0]
    subset_sizes = {max(1, round(fraction * captures_per_family)) for fraction in _CONFIG.subset_fractions}
    accuracy_by_size = {
        size: _compute_accuracy(train_at_snr(snr_db, cut_off, size), test[snr_db], cut_off)
        for size in sorted(subset_sizes)
    }

    merged_cut_off = max(validation_totals, key=validation_totals.__getitem__)
    merged_network = train_paper_network(
        work_directory / "merged",
        _concatenate_training_snrs(training, merged_cut_off),
        _concatenate_training_snrs(validation, merged_cut_off),
        _CONFIG.merged_step_factor * step_count,
    )
    images, labels = _concatenate_training_snrs(test, merged_cut_off)
    confusion = np.zeros((len(FAMILIES),) * 2, int)
    np.add.at(confusion, (labels, merged_network.predict_labels(images)), 1)
    snr_errors_db = np.concatenate([dataset.estimated_snrs_db - snr_db for snr_db, dataset in test.items()])
    return {
        "test_captures_per_snr": len(test[snrs_db[0]].labels),
        "waveform_image": accuracies.pop(_WAVEFORM),
        "by_cut_off": accuracies,
        "chosen_cut_off": {snr_db: cut_off for snr_db, (cut_off, _) in best_models.items()},
        "gain_from_truncation": {
            snr_db: round(accuracies[cut_off][snr_db] - accuracies["none"][snr_db], 4)
            for snr_db, (cut_off, _) in best_models.items()
        },
        "snr_estimate_rms_error_db": round(float(np.sqrt(np.mean(snr_errors_db**2))), 2),
        "by_estimated_snr": {
            snr_db: _compute_accuracy_by_estimated_snr(best_models, test[snr_db]) for snr_db in test
        },
        "merged_cut_off": merged_cut_off,
        "merged": {
            snr_db: _compute_accuracy(merged_network, test[snr_db], merged_cut_off) for snr_db in test
        },
        "unseen_snrs_db": _CONFIG.unseen_snrs_db,
        "by_captures_per_family": accuracy_by_size,
        "families": FAMILIES,
        "confusion": confusion.tolist(),
    }
