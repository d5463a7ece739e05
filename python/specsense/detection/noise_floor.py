"""Estimates the receiver's noise floor under a stationary PSD.

A receiver's floor is highest near DC, and falls outwards on both sides alike. So the floor at a frequency
is the lowest level between it and DC, or between it and the end of the capture if that is higher. A signal
that covers DC violates this, and is recognized by its edges.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import BINS_PER_COLUMN
from .cfar import compute_moving_mean, pad_edges, reduce_windows, to_db
from .leakage import compute_sidelobe_envelope


@dataclass(frozen=True)
class FloorConfig:
    max_smoothed_variance: float = 1 / 1500  # relative; sets the smoothing width
    max_smoothing_radius: int = 12  # bins
    dc_radius: int = 3  # bins that the DC spike or a DC blocker's notch may cover
    min_edge_db: float = 3.0  # the smallest drop that is a signal's edge
    max_flicker_slope_db: float = 25  # per decade of offset from DC
    min_soft_edge_bins: int = 20
    min_filter_fraction: float = 0.27  # of the capture bandwidth: the narrowest receiver filter
    max_edge_fraction: float = 0.8  # of the capture bandwidth: any wider plateau is suspected to be a filter
    max_asymmetry_db: float = 0.5
    min_roll_off_db: float = 15
    max_passband_height_db: float = 40  # of the antenna's noise over the ADC's


@dataclass(frozen=True)
class NoiseFloor:
    smoothed_db: NDArray  # the PSD from which the floor was estimated
    floor_db: NDArray
    smoothing_radius: int
    passband_db: float  # the floor near DC, outside the flicker noise
    has_centered_signal: bool
    passband_bins: slice | None  # a centered plateau that was attributed to the receiver's filter


# Returns whether other evidence shows that a plateau is a signal. The arguments are its bins, and the
# side (0 for the lower) that has an edge, or None for both.
PlateauTest = Callable[[slice, int | None], bool]


class _EdgeWindows(NamedTuple):
    """For each offset from DC, three pairs of bins around it, and the drop that flicker noise can give."""

    offsets: NDArray
    radii: NDArray
    inner: NDArray  # [3, offsets]: a wide, a narrow and a soft window
    outer: NDArray
    max_drops_db: NDArray
    leakage_db: NDArray  # of the DC spike


@lru_cache(maxsize=16)
def _get_edge_windows(count: int, radius: int, config: FloorConfig) -> _EdgeWindows:
    offsets = np.arange(config.dc_radius + radius + 2, count)
    radii = np.maximum(offsets // 5, radius + 1)
    inner = np.array([offsets - radii, offsets - radius - 2, offsets * 7 // 10])
    outer = np.minimum([offsets + radii, offsets + radius + 2, offsets * 4 // 3], count - 1)
    # A strong signal's edge is deep, and a weak signal's is sharp.
    max_drops_db = config.max_flicker_slope_db * np.log10(outer / inner) + [[1.5], [config.min_edge_db], [0]]
    # Beyond the corner of flicker noise, a flat top with a soft edge is not flicker noise either.
    is_soft = (offsets >= config.min_soft_edge_bins) & (outer[2] < 0.9 * config.min_filter_fraction * count)
    max_drops_db[2] = np.where(is_soft, config.min_edge_db + 0.7, np.inf)
    leakage_db = to_db(compute_sidelobe_envelope(np.maximum(inner[1] - radius, 1))) + 5
    return _EdgeWindows(offsets, radii, inner, outer, max_drops_db, leakage_db)


def _find_edge(
    envelope_db: NDArray, dc_db: float, radius: int, config: FloorConfig
) -> tuple[int, int] | None:
    """Return the middle and the foot of the first drop that is too steep for flicker noise.

    `envelope_db` is nonincreasing, and starts at DC. `dc_db` is the power of the DC spike.
    """
    if envelope_db[0] - envelope_db[-1] < config.min_edge_db:
        return None
    offsets, radii, inner, outer, max_drops_db, leakage_db = _get_edge_windows(
        len(envelope_db), radius, config
    )
    tops_db = envelope_db.take(inner)
    drops_db = tops_db - envelope_db.take(outer)
    is_deep, is_sharp, is_soft = drops_db > max_drops_db
    is_soft &= envelope_db.take(offsets // 4) - tops_db[2] < drops_db[2] / 3
    is_edge = (is_deep | is_sharp | is_soft) & (tops_db[1] > dc_db + leakage_db)
    if not is_edge.any():
        return None
    first = int(is_edge.argmax())
    last = first + int(np.append(is_edge[first:], False).argmin()) - 1
    start = min(offsets[first] - radii[first], offsets[first] * 7 // 10)
    foot = min(offsets[last] + radii[last] + 1, len(envelope_db) - 1)
    if envelope_db[start] - envelope_db[foot] < config.min_edge_db:
        # The soft window is wider than the others, so it has reached an edge that lies beyond `foot`.
        last = int(np.flatnonzero(is_edge & (offsets <= outer[2, last]))[-1])
        foot = min(offsets[last] + radii[last] + 1, len(envelope_db) - 1)
    level_db = envelope_db[start] - min((envelope_db[start] - envelope_db[foot]) / 2, 10)
    middle = int(start + np.argmax(envelope_db[start:] <= level_db))
    width = radius + 1 + middle // 50
    slopes_db = envelope_db[middle - 1 : -width] - envelope_db[middle - 1 + width :]
    if (is_flat := slopes_db < np.maximum.accumulate(slopes_db) / 8).any():
        foot = min(foot, middle + int(is_flat.argmax()) + width - 1)
    return middle, int(foot)


def _find_centered_floor(
    sides_db: list[NDArray],
    envelopes_db: list[NDArray],
    dc_db: float,
    radius: int,
    is_signal: PlateauTest,
    config: FloorConfig,
) -> tuple[float, slice | None]:
    """Return the floor under a signal that covers DC, or infinity, and any plateau that is the passband."""
    half_count = len(sides_db[0])
    edges = [_find_edge(envelope_db, dc_db, radius, config) for envelope_db in envelopes_db]
    if not (found := [(*edge, side) for side, edge in enumerate(edges) if edge]):
        return np.inf, None
    offset, foot, side = min(found)
    far_offset, far_foot, far_side = max(found)
    # Ripple on a signal's top can look like an edge, so test the wider extent first.
    is_wider = config.min_filter_fraction * half_count <= offset < 0.9 * far_offset
    if is_wider and is_signal(slice(half_count - far_offset, half_count + far_offset), None):
        return float(envelopes_db[far_side][far_foot]), None
    near_db, far_db = envelopes_db[side], envelopes_db[1 - side]
    top_db, foot_db = float(near_db[offset * 3 // 4]), float(near_db[foot])
    if offset < config.min_filter_fraction * half_count:
        return foot_db, None
    # A filter raises both sides of DC.
    opposite_db = float(far_db[offset // 2])
    if abs(opposite_db - foot_db) < config.min_edge_db and top_db - opposite_db > 2 * config.min_edge_db:
        return foot_db, None

    # A hump or another signal can mask the filter on one side, so one edge alone is no proof.
    width = radius + 2 + offset // 50
    before, after = offset - width, min(offset + width, half_count - 1)
    is_sharp = near_db[before] - near_db[after] > config.min_edge_db
    is_mirrored = sides_db[1 - side][before] - sides_db[1 - side][after] > config.min_edge_db / 3
    if is_sharp and not is_mirrored and offset < config.max_edge_fraction * half_count:
        far_edge = edges[1 - side]
        has_equal_floor = (
            far_edge
            and far_edge[0] > after + width
            and abs(far_db[far_edge[1]] - foot_db) < 2 * config.min_edge_db
        )
        if has_equal_floor or (
            far_db[after] > foot_db + config.min_edge_db
            and is_signal(slice(half_count - offset, half_count + offset), side)
        ):
            return foot_db, None

    bins = slice(half_count - offset, half_count + offset)
    shelf_db = near_db[min(foot + (foot - offset), half_count - 1)]
    has_shelf = foot < 0.97 * half_count and foot_db - shelf_db < (top_db - foot_db) / 4
    # If the filter's roll-off lies beyond the shelf, the shelf is the passband.
    has_roll_off = (
        min(top_db - foot_db, *(foot_db - each[-1] for each in envelopes_db)) > config.min_roll_off_db
    )
    if (has_shelf and (has_roll_off or top_db - foot_db > config.max_passband_height_db)) or is_signal(
        bins, None
    ):
        return foot_db, None
    return np.inf, bins if has_shelf and offset < config.max_edge_fraction * half_count else None


def fill_carriers(psd: NDArray, columns: NDArray, is_free: NDArray[np.bool_]) -> NDArray:
    """Return `psd` with each carrier replaced by a line between the columns beside it."""
    if is_free.all() or not is_free.any():
        return psd
    free = np.flatnonzero(is_free)
    levels = columns[free]
    levels = reduce_windows(np.minimum, pad_edges(levels, 3), 7)  # beyond the carrier's skirts
    line = np.interp(np.arange(len(columns)), free, levels).astype(np.float32)
    return np.where(is_free.repeat(BINS_PER_COLUMN), psd, np.minimum(line, columns).repeat(BINS_PER_COLUMN))


def _remove_cut_signal(
    outer_db: NDArray, opposite_db: NDArray, floor_db: NDArray, radius: int, config: FloorConfig
) -> NDArray:
    """Decimation can raise the floor at both ends, but gradually. A step in `outer_db` is a cut signal."""
    width = 4 * radius + len(outer_db) // 32
    rise_db = outer_db - np.maximum(pad_edges(outer_db, width)[: len(outer_db)], floor_db)
    is_step = rise_db > config.min_edge_db * np.where(outer_db > opposite_db + config.min_edge_db, 1, 2.3)
    if not is_step.any():
        return outer_db
    return np.minimum(outer_db, outer_db[max(int(is_step.argmax()) - width, 0)])


def estimate_noise_floor(
    psd: NDArray, variance: float, is_signal: PlateauTest, config: FloorConfig
) -> NoiseFloor:
    """`variance` is the relative variance of one bin of `psd`."""
    center = len(psd) // 2
    max_radius = min(config.max_smoothing_radius, max(center // 16, 1))
    radius = int(np.clip(variance / config.max_smoothed_variance / 2, 1, max_radius))
    smoothed_db = compute_moving_mean(to_db(psd), radius)
    sides_db = [smoothed_db[center - 1 :: -1].copy(), smoothed_db[center:].copy()]
    dc_count = min(config.dc_radius + radius, center // 2)
    for side_db in sides_db:
        side_db[:dc_count] = side_db[dc_count]
    # A notch of a few bins, such as an unused DC subcarrier, is not the floor.
    if center >= 16 * (width := 2 * dc_count):
        for side_db in sides_db:
            side_db[:width] = np.maximum(
                side_db[:width], min(each[width : 2 * width].min() for each in sides_db)
            )
    dc_db = float(to_db(psd[center - 1 : center + 2].sum()))
    inner_db = [np.minimum.accumulate(side_db) for side_db in sides_db]
    centered_db, passband_bins = _find_centered_floor(sides_db, inner_db, dc_db, radius, is_signal, config)

    # Inside the narrowest filter, the floor is symmetric.
    symmetric_offsets = np.minimum(np.arange(center), int(config.min_filter_fraction * center))
    symmetric_db = np.minimum(*inner_db)[symmetric_offsets] + config.max_asymmetry_db
    outer_db = [np.minimum.accumulate(side_db[::-1])[::-1] for side_db in sides_db]
    floors_db = []
    for side in (0, 1):
        floor_db = np.minimum(inner_db[side], symmetric_db)
        raised_db = _remove_cut_signal(outer_db[side], outer_db[1 - side], floor_db, radius, config)
        floors_db.append(np.minimum(np.maximum(floor_db, raised_db), centered_db))
    floor_db = np.concatenate([floors_db[0][::-1], floors_db[1]])
    passband_db = max(float(floors[center // 8]) for floors in floors_db)
    return NoiseFloor(
        smoothed_db,
        floor_db,
        radius,
        passband_db,
        bool(np.isfinite(centered_db)),
        passband_bins,
    )
