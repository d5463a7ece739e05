"""Detects bursts in a spectrogram that is normalized by its background, and groups them by frequency."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from ..intervals import compute_iou, compute_overlap
from .cfar import compute_threshold, from_db

SEPARATOR = -1e9  # a column with this ratio lies in no detection window


@dataclass(frozen=True)
class BurstConfig:
    scales: tuple[tuple[int, int], ...] = (
        (1, 1),
        (1, 4),
        (1, 16),
        (4, 1),
        (4, 4),
        (16, 1),
        (16, 4),
        (4, 32),
    )  # rows, columns
    min_ratio_db: float = 1.3  # over the background, at any scale: the noise is never exactly stationary
    strong_db: float = 10.0  # from here up, bursts are separated by level
    level_step_db: float = 6.0
    contour_db: float = 9.0  # below a strong burst's peak
    min_contour_db: float = 5.0
    max_component_count: int = 400  # per level; the largest are kept
    min_skirt_db: float = 12.0
    min_group_iou: float = 0.5
    max_group_power_db: float = 6.0  # between a chirp's full and partial sweeps


@dataclass
class BurstGroup:
    columns: slice
    is_active: NDArray[np.bool_]  # per row
    row_power: float  # of the largest burst's strongest row, in units of the background
    is_swept: bool  # that burst occupies few of its columns at a time


@dataclass(frozen=True)
class _Component:
    rows: slice
    columns: slice
    row_power: float
    peak: float

    @property
    def area(self) -> int:
        return (self.rows.stop - self.rows.start) * (self.columns.stop - self.columns.start)


def _find_components(
    ratios: NDArray, mask: NDArray, is_seed: NDArray, config: BurstConfig
) -> list[_Component]:
    """Return the 8-connected components of `mask` that contain a seed."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    # Labeling is slow, so it gets only the occupied columns and one separator after each run.
    columns = np.union1d(columns, np.minimum(columns + 1, mask.shape[1] - 1))
    row_range = slice(rows[0], rows[-1] + 1)
    labels, count = scipy.ndimage.label(mask[row_range, columns], np.ones((3, 3)))
    has_seed = np.bincount(labels[is_seed[row_range, columns]], minlength=count + 1) > 0
    boxes = [box for label, box in enumerate(scipy.ndimage.find_objects(labels), 1) if has_seed[label]]
    boxes.sort(key=lambda box: -labels[box].size)
    components = []
    for box_rows, box_columns in boxes[: config.max_component_count]:
        box_rows = slice(box_rows.start + row_range.start, box_rows.stop + row_range.start)
        box_columns = slice(int(columns[box_columns.start]), int(columns[box_columns.stop - 1]) + 1)
        excess = float(ratios[box_rows, box_columns].sum(axis=1).max()) - (
            box_columns.stop - box_columns.start
        )
        components.append(
            _Component(box_rows, box_columns, max(excess, 1e-3), float(ratios[box_rows, box_columns].max()))
        )
    return components


def _widen_slice(index_range: slice, count: int = 1) -> slice:
    return slice(max(index_range.start - count, 0), index_range.stop + count)


def _extract_strong_bursts(ratios: NDArray, is_seed: NDArray, config: BurstConfig) -> list[_Component]:
    """From the highest level down, so that a weaker burst that touches a stronger one stays separate.

    Each burst found is replaced with the background in `ratios`.
    """
    components: list[_Component] = []
    while (peak := float((ratios * is_seed).max())) > from_db(config.strong_db):
        level = max(peak / from_db(config.level_step_db), from_db(config.strong_db))
        contour = max(level / from_db(config.contour_db), from_db(config.min_contour_db))
        is_level_seed = is_seed & (ratios >= level)
        for component in _find_components(ratios, ratios > contour, is_level_seed, config):
            components.append(component)
            ratios[_widen_slice(component.rows), _widen_slice(component.columns)] = 1
        ratios[is_level_seed] = 1  # those beyond `max_component_count`
    return components


class _WindowSums:
    """Sums over windows of 2 ** n values along one axis. Windows wider than 2 overlap by half."""

    def __init__(self, values: NDArray, axis: int) -> None:
        self._axis, self._sums = axis, {1: values}

    @staticmethod
    def get_stride(width: int) -> int:
        return max(width // 2, 1)

    def get_sums(self, width: int) -> NDArray:
        if width not in self._sums:
            halves = self.get_sums(width // 2).swapaxes(0, self._axis)
            sums = halves[:-1] + halves[1:] if width == 2 else halves[:-2:2] + halves[2::2]
            self._sums[width] = sums.swapaxes(0, self._axis)
        return self._sums[width]


def _extract_weak_bursts(
    ratios: NDArray,
    row_variance: NDArray,
    estimate_variance: float,
    gain_variance: float,
    probability: float,
    config: BurstConfig,
) -> list[_Component]:
    mask = np.zeros(ratios.shape, bool)
    row_sums, variance_sums = _WindowSums(ratios, 0), _WindowSums(row_variance, 0)
    column_sums: dict[int, _WindowSums] = {}
    for height, width in config.scales:
        if height > len(ratios) or width > ratios.shape[1]:
            continue
        variance = (
            variance_sums.get_sums(width) * ((1 / height + estimate_variance) / width**2)
            + gain_variance / height
        )
        threshold = np.maximum(compute_threshold(variance, probability), from_db(config.min_ratio_db))
        if height not in column_sums:
            column_sums[height] = _WindowSums(row_sums.get_sums(height), 1)
        sums = column_sums[height].get_sums(width)
        is_hit = sums > (threshold * (height * width)).astype(sums.dtype)
        if not is_hit.any():
            continue
        if height == width == 1:  # a larger window must not trigger on one pixel, and blur its position
            np.minimum(ratios, threshold, out=ratios)
        # Each window marks its central half, so that adjacent windows join.
        row_stride, column_stride = _WindowSums.get_stride(height), _WindowSums.get_stride(width)
        is_hit = is_hit.repeat(row_stride, axis=0).repeat(column_stride, axis=1)
        mask[height // 4 :, width // 4 :][: len(is_hit), : is_hit.shape[1]] |= is_hit
    return _find_components(ratios, mask, mask, config) if mask.any() else []


def _remove_skirts(components: list[_Component], config: BurstConfig) -> list[_Component]:
    """Remove each component that adjoins a much stronger one in frequency, and is on only while that is."""
    if len(components) < 2:
        return components
    boxes = np.array(
        [
            (each.rows.start, each.rows.stop, each.columns.start, each.columns.stop, each.peak)
            for each in components
        ]
    )
    first, last, low, high, peak = boxes.T
    is_skirt = peak[:, None] * from_db(config.min_skirt_db) < peak
    is_skirt &= (first[:, None] >= first - 1) & (last[:, None] <= last + 1)
    is_skirt &= (
        (low[:, None] <= high + 1) & (high[:, None] >= low - 1) & ((high - low)[:, None] <= high - low + 2)
    )
    return [
        component
        for component, is_removed in zip(components, is_skirt.any(axis=1), strict=True)
        if not is_removed
    ]


def _group_components(components: list[_Component], row_count: int, config: BurstConfig) -> list[BurstGroup]:
    groups: list[BurstGroup] = []
    max_power_ratio = from_db(config.max_group_power_db)
    for component in sorted(
        components, key=lambda each: (each.columns.start - each.columns.stop, -each.area)
    ):
        span = component.columns.start, component.columns.stop
        for group in groups:
            if group.columns.stop <= span[0] or group.columns.start >= span[1]:
                continue
            group_span = group.columns.start, group.columns.stop
            overlap = compute_overlap(span, group_span)
            is_inside = overlap >= span[1] - span[0] - 1
            is_equal_power = 1 / max_power_ratio < component.row_power / group.row_power < max_power_ratio
            is_at_frame_edge = component.rows.start == 0 or component.rows.stop == row_count
            if compute_iou(span, group_span) >= config.min_group_iou or (
                is_inside and group.is_swept and is_equal_power and is_at_frame_edge
            ):
                break
        else:
            is_swept = component.row_power < component.peak * (span[1] - span[0]) / 3
            group = BurstGroup(component.columns, np.zeros(row_count, bool), component.row_power, is_swept)
            groups.append(group)
        group.is_active[component.rows] = True
    return groups


def find_burst_groups(
    ratios: NDArray,
    is_occupied: NDArray[np.bool_],
    row_variance: NDArray,
    estimate_variance: float,
    gain_variance: float,
    false_alarm_probability: float,
    config: BurstConfig,
) -> list[BurstGroup]:
    """`ratios` is [rows, columns] of power over the background, and is overwritten.

    `is_occupied` marks the columns of continuous signals. The variances are those of `background.Background`.
    """
    variance = row_variance * (1 + estimate_variance) + gain_variance
    is_separator = ratios[0] < 0
    is_seed = ratios > compute_threshold(variance, false_alarm_probability).astype(np.float32)
    components = _extract_strong_bursts(ratios, is_seed, config) if is_seed.any() else []
    ratios[:, is_occupied] = 1  # a continuous signal's fluctuation is not that of noise
    ratios[:, is_separator] = SEPARATOR
    components += _extract_weak_bursts(
        ratios, row_variance, estimate_variance, gain_variance, false_alarm_probability, config
    )
    return _group_components(_remove_skirts(components, config), len(ratios), config)
