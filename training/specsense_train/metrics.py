"""Segmentation and carrier detection metrics, accumulated over frames."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.ndimage
from gnuradio.specsense.classes import CARRIER_LABELS, CLASSES
from gnuradio.specsense.geometry import compute_column_edges
from gnuradio.specsense.intervals import compute_iou, compute_overlap
from gnuradio.specsense.report import Band
from numpy.typing import NDArray

from .labels import Truth

_CLASS_COUNT = len(CLASSES)


@dataclass(frozen=True)
class MetricsConfig:
    snr_bin_width_db: int = 5
    min_carrier_iou: float = 0.5  # with a band of the same label, for a carrier to count as found
    min_band_coverage: float = 0.5  # by true carriers of its label; a band below this is a false carrier
    boundary_tolerance_fraction: float = 0.0075  # of the mask's diagonal, as in MATLAB's bfscore


DEFAULT_METRICS_CONFIG = MetricsConfig()


@dataclass
class _MetricCounts:
    confusion: NDArray[np.int64] = field(
        default_factory=lambda: np.zeros((_CLASS_COUNT, _CLASS_COUNT), np.int64)
    )
    # Boundary pixels per class. Rows: predicted, predicted and matched, true, true and matched.
    boundary_counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((4, _CLASS_COUNT), np.int64))
    carrier_count: int = 0
    found_carrier_count: int = 0
    false_carrier_count: int = 0
    edge_errors_hz: list[float] = field(default_factory=list)

    def to_metrics(self) -> dict[str, Any]:
        """Means are over the classes that occur in the ground truth."""
        true_counts, predicted_counts = self.confusion.sum(1), self.confusion.sum(0)
        correct_counts = self.confusion.diagonal()
        pixel_count, is_present = true_counts.sum(), true_counts > 0
        iou = correct_counts / np.maximum(true_counts + predicted_counts - correct_counts, 1)
        class_accuracy = correct_counts[is_present] / true_counts[is_present]
        precision, recall = self.boundary_counts[1::2] / np.maximum(self.boundary_counts[::2], 1)
        f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[self.boundary_counts[2] > 0]
        edge_error_hz = round(float(np.median(self.edge_errors_hz))) if self.edge_errors_hz else None
        return {
            "accuracy": _compute_ratio(correct_counts.sum(), pixel_count),
            "mean_accuracy": _compute_ratio(class_accuracy.sum(), is_present.sum()),
            "mean_iou": _compute_ratio(iou[is_present].sum(), is_present.sum()),
            "weighted_iou": _compute_ratio(iou @ true_counts, pixel_count),
            "boundary_f1": _compute_ratio(f1.sum(), len(f1)),
            "iou": {
                name: _compute_ratio(iou[index], is_present[index]) for index, name in enumerate(CLASSES)
            },
            "class_frequencies": {
                name: _compute_ratio(true_counts[index], pixel_count) for index, name in enumerate(CLASSES)
            },
            "confusion": self.confusion.tolist(),
            "carriers": self.carrier_count,
            "carriers_found": _compute_ratio(self.found_carrier_count, self.carrier_count),
            "phantoms": self.false_carrier_count,
            "median_edge_error_hz": edge_error_hz,
        }


def _compute_ratio(numerator: float, denominator: float) -> float | None:
    return round(float(numerator / denominator), 5) if denominator else None


def _find_boundary(region: NDArray[np.bool_]) -> NDArray[np.bool_]:
    padded = np.pad(region, 1, "edge")
    return region & ~(padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:])


def _count_boundary_pixels(
    true_mask: NDArray, predicted_mask: NDArray, tolerance_fraction: float
) -> NDArray[np.int64]:
    """Return `_MetricCounts.boundary_counts` for each column, as [columns, 4, classes]."""
    filter_size = 2 * max(1, round(tolerance_fraction * math.hypot(*true_mask.shape))) + 1
    counts = np.zeros((true_mask.shape[1], 4, _CLASS_COUNT), np.int64)
    for class_index in range(_CLASS_COUNT):
        predicted = _find_boundary(predicted_mask == class_index)
        true = _find_boundary(true_mask == class_index)
        for row, boundary, reference in ((0, predicted, true), (2, true, predicted)):
            if boundary.any():
                is_matched = boundary & scipy.ndimage.maximum_filter(reference, filter_size)
                counts[:, row, class_index] = boundary.sum(0)
                counts[:, row + 1, class_index] = is_matched.sum(0)
    return counts


class MetricsAccumulator:
    """Accumulates counts overall and per SNR bin. A column is assigned the SNR of the nearest signal."""

    def __init__(self, config: MetricsConfig = DEFAULT_METRICS_CONFIG) -> None:
        self.frame_count = 0
        self._config = config
        self._total_counts = _MetricCounts()
        self._counts_by_snr: dict[int, _MetricCounts] = {}

    def add_frame(
        self,
        sample_rate: float,
        truth: list[Truth],
        true_mask: NDArray,
        predicted_mask: NDArray,
        bands: tuple[Band, ...],
    ) -> None:
        """The masks are class indices, [rows, columns]. Frequencies are relative to the center frequency."""
        self.frame_count += 1
        edges_hz = compute_column_edges(sample_rate, true_mask.shape[1])
        centers_hz = (edges_hz[1:] + edges_hz[:-1]) / 2
        snr_bins = self._assign_column_snr_bins(truth, centers_hz)
        self._count_pixels(true_mask, predicted_mask, snr_bins)
        self._count_found_carriers(truth, bands, edges_hz)
        self._count_false_carriers(truth, bands, centers_hz, snr_bins)

    def compute_metrics(self) -> dict[str, Any]:
        by_snr = [
            {"from_db": low_db, "to_db": low_db + self._config.snr_bin_width_db} | counts.to_metrics()
            for low_db, counts in sorted(self._counts_by_snr.items())
        ]
        return {"frames": self.frame_count} | self._total_counts.to_metrics() | {"by_snr": by_snr}

    def _get_snr_bin(self, signal: Truth) -> int | None:
        """Return the lower limit in dB of the bin that contains the SNR of `signal`."""
        width_db = self._config.snr_bin_width_db
        return None if signal.snr_db is None else int(signal.snr_db // width_db) * width_db

    def _get_counts(self, snr_bin: int | None) -> list[_MetricCounts]:
        if snr_bin is None:
            return [self._total_counts]
        return [self._total_counts, self._counts_by_snr.setdefault(snr_bin, _MetricCounts())]

    def _assign_column_snr_bins(self, truth: list[Truth], centers_hz: NDArray) -> NDArray:
        if not truth:
            return np.full(len(centers_hz), None)
        low_hz, high_hz = np.array([signal.span_hz for signal in truth]).T[..., None]
        nearest_indices = np.maximum(low_hz - centers_hz, centers_hz - high_hz).argmin(0)
        return np.array([self._get_snr_bin(signal) for signal in truth], object)[nearest_indices]

    def _count_pixels(self, true_mask: NDArray, predicted_mask: NDArray, snr_bins: NDArray) -> None:
        confusion_indices = true_mask.astype(np.intp) * _CLASS_COUNT + predicted_mask
        boundary_counts = _count_boundary_pixels(
            true_mask, predicted_mask, self._config.boundary_tolerance_fraction
        )
        for snr_bin in set(snr_bins):
            is_in_bin = snr_bins == snr_bin
            confusion = np.bincount(confusion_indices[:, is_in_bin].ravel(), minlength=_CLASS_COUNT**2)
            for counts in self._get_counts(snr_bin):
                counts.confusion += confusion.reshape(_CLASS_COUNT, -1)
                counts.boundary_counts += boundary_counts[is_in_bin].sum(0)

    def _count_found_carriers(self, truth: list[Truth], bands: tuple[Band, ...], edges_hz: NDArray) -> None:
        for carrier in (signal for signal in truth if signal.label in CARRIER_LABELS):
            matches = [
                band
                for band in bands
                if band.label == carrier.label
                and compute_iou(band.span_hz, carrier.span_hz) >= self._config.min_carrier_iou
            ]
            for counts in self._get_counts(self._get_snr_bin(carrier)):
                counts.carrier_count += 1
                if matches:
                    counts.found_carrier_count += 1
                    # An edge in the first or last column may be truncated by the capture bandwidth.
                    counts.edge_errors_hz += [
                        abs(band_edge_hz - true_edge_hz)
                        for band_edge_hz, true_edge_hz in zip(
                            matches[0].span_hz, carrier.span_hz, strict=True
                        )
                        if edges_hz[1] < true_edge_hz < edges_hz[-2]
                    ]

    def _count_false_carriers(
        self, truth: list[Truth], bands: tuple[Band, ...], centers_hz: NDArray, snr_bins: NDArray
    ) -> None:
        for band in (band for band in bands if band.label in CARRIER_LABELS):
            covered_hz = sum(
                compute_overlap(band.span_hz, signal.span_hz)
                for signal in truth
                if signal.label == band.label
            )
            if covered_hz < self._config.min_band_coverage * band.width_hz:
                center_column = np.abs(centers_hz - sum(band.span_hz) / 2).argmin()
                for counts in self._get_counts(snr_bins[center_column]):
                    counts.false_carrier_count += 1
