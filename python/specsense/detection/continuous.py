"""Detects continuous signals in a stationary PSD."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..intervals import find_runs
from .cfar import compute_reference, compute_threshold, from_db, to_db
from .leakage import compute_leakage
from .noise_floor import NoiseFloor

_MAIN_LOBE_BIN_COUNT = 2  # on each side of a peak; `compute_leakage` excludes them


@dataclass(frozen=True)
class ContinuousConfig:
    min_rise_db: float = 3.0  # over the floor, for a signal with a sharp edge
    min_smooth_rise_db: float = 6.5  # over the passband's noise; the floor has smooth humps up to this
    min_prominence_db: float = 4.0  # over the bins on both sides, for a signal with soft edges
    max_notch_fraction: float = 0.06  # of the narrower side; OFDM leaves its DC subcarrier unused
    min_edge_db: float = 2.5  # within `edge_fraction`, for an edge to be sharp
    stopband_edge_db: float = 5  # added to that, where the floor is below the passband's
    edge_fraction: float = 0.004  # of the capture bandwidth
    min_peak_db: float = 0.5  # of a narrow signal over its reference bins, besides the CFAR threshold
    peak_guard_count: int = 2  # bins
    peak_reference_count: int = 3
    min_valley_db: float = 5.0  # between two adjacent signals
    max_channel_bins: int = 28  # wider peaks split only at a valley that reaches the floor: it may be fading
    skirt_db: float = 20  # below a peak; what lies lower and adjoins it belongs to the same signal
    min_pedestal_db: float = 8  # of a narrow signal over a flat pedestal, to be measured without it
    end_fraction: float = 0.03  # of the capture bandwidth at each end, where noise folds in
    leakage_margin: float = 4.0  # over the expected spectral leakage


def find_narrow_peaks(psd: NDArray, threshold: float, guard_count: int, reference_count: int) -> list[slice]:
    """Greatest-of CFAR on pairs of bins, because a tone between two bins divides its power."""
    pairs = (psd[1:] + psd[:-1]) / 2
    is_peak = pairs > threshold * compute_reference(pairs, guard_count, reference_count)
    return [slice(max(run.start - 1, 0), min(run.stop + 2, len(psd))) for run in find_runs(is_peak)]


def find_valleys(levels_db: NDArray, min_depth_db: float) -> list[int]:
    """Return the minima that lie at least `min_depth_db` below the maxima on both sides."""
    slopes = np.diff(levels_db) > 0
    extrema = np.flatnonzero(slopes[1:] != slopes[:-1]) + 1
    valleys, peak_db, valley_db, valley = [], -np.inf, np.inf, 0
    for index, level_db in zip(
        [*extrema.tolist(), -1], [*levels_db[extrema].tolist(), levels_db[-1]], strict=True
    ):
        if min(level_db, peak_db) - valley_db >= min_depth_db:
            valleys.append(valley)
            peak_db = valley_db = level_db
        elif level_db > peak_db:
            peak_db = valley_db = level_db
        elif level_db < valley_db:
            valley, valley_db = index, level_db
    return valleys


def _count_top_bins(levels_db: NDArray, depth_db: float) -> int:
    return int(np.count_nonzero(levels_db > levels_db.max() - depth_db))


def _split_region(region: slice, floor: NoiseFloor, config: ContinuousConfig) -> list[slice]:
    """Split at the valleys between narrow channels."""
    levels_db = floor.smoothed_db[region]
    if len(levels_db) < 5 or not (valleys := find_valleys(levels_db, config.min_valley_db)):
        return [region]
    bounds = [0, *valleys, len(levels_db)]
    lobes_db = [levels_db[start:stop] for start, stop in zip(bounds, bounds[1:], strict=False)]
    is_narrow = [
        _count_top_bins(lobe_db, config.min_valley_db) <= config.max_channel_bins for lobe_db in lobes_db
    ]
    # Fading of one wide signal gives lobes of all widths, whereas a channel raster gives only narrow ones.
    narrow_fraction = sum(
        len(lobe) for lobe, narrow in zip(lobes_db, is_narrow, strict=True) if narrow
    ) / len(levels_db)
    splits = [
        valley
        for valley, left, right, left_db, right_db in zip(
            valleys, is_narrow, is_narrow[1:], lobes_db, lobes_db[1:], strict=False
        )
        if (narrow_fraction > 0.6 and (left or right))
        or (
            min(left_db.max(), right_db.max()) - levels_db[valley] > config.skirt_db + 5
            and not 0.8 < len(left_db) / len(right_db) < 1.25
        )
    ]
    bounds = [0, *splits, len(levels_db)]
    return [
        slice(region.start + start, region.start + stop)
        for start, stop in zip(bounds, bounds[1:], strict=False)
    ]


def _trim_pedestal(bins: slice, levels_db: NDArray, config: ContinuousConfig) -> slice:
    lobe_db = levels_db[bins]
    ordered_db = np.sort(lobe_db)
    pedestal_db = ordered_db[len(lobe_db) // 2]
    is_flat = pedestal_db - ordered_db[len(lobe_db) // 8] < config.min_rise_db
    if (
        len(lobe_db) < config.max_channel_bins
        or not is_flat
        or ordered_db[-1] < pedestal_db + config.min_pedestal_db
    ):
        return bins
    top = int(lobe_db.argmax())
    peak = next(run for run in find_runs(lobe_db > pedestal_db + 2) if run.start <= top < run.stop)
    # A pedestal that has more power than the peak is the signal, and the peak is its pilot.
    power = 10 ** (lobe_db / 10)
    if power[peak].sum() < power.sum() / 3 or peak.stop - peak.start > config.max_channel_bins:
        return bins
    return slice(bins.start + peak.start, bins.start + peak.stop)


def _join_regions(regions: list[slice], levels_db: NDArray, config: ContinuousConfig) -> list[slice]:
    """Join two halves of equal width and level that only a narrow notch separates."""
    joined: list[slice] = []
    for region in regions:
        if joined:
            previous = joined[-1]
            narrower, wider = sorted(each.stop - each.start for each in (previous, region))
            is_notch = (
                region.start - previous.stop <= config.max_notch_fraction * narrower
                and wider < 1.2 * narrower
            )
            if is_notch and abs(levels_db[previous].mean() - levels_db[region].mean()) < config.min_rise_db:
                region = slice(joined.pop().start, region.stop)
        joined.append(region)
    return joined


def _measure_prominence(bins: slice, levels_db: NDArray) -> float:
    width = (bins.stop - bins.start) // 2 + 3
    sides_db = (
        levels_db[max(bins.start - width, 0) : bins.start + 1],
        levels_db[bins.stop - 1 : bins.stop + width],
    )
    return float(levels_db[bins].max() - max(side_db.min() for side_db in sides_db))


def _measure_peak_db(psd: NDArray, index: int) -> float:
    return float(to_db(psd[index] / psd.take([index - 3, index + 3], mode="clip").max()))


def _has_sharp_edge(bins: slice, floor: NoiseFloor, threshold_db: float, config: ContinuousConfig) -> bool:
    """Test the edges that face DC; on the other side, the receiver's filter is sharp too."""
    count = len(floor.smoothed_db)
    width = 2 * floor.smoothing_radius + max(round(config.edge_fraction * count), 1)
    levels_db = floor.smoothed_db[max(bins.start - width, 0) : bins.stop + width]
    if len(levels_db) <= width:
        return False
    steps_db = levels_db[width:] - levels_db[:-width]
    has_rise, has_fall = steps_db.max() > threshold_db, steps_db.min() < -threshold_db
    return bool(
        has_rise if bins.start > count / 2 else has_fall if bins.stop < count / 2 else has_rise or has_fall
    )


def _is_sidelobe(bins: slice, other: slice, levels_db: NDArray, config: ContinuousConfig) -> bool:
    main_width = _count_top_bins(levels_db[other], config.skirt_db)
    gap = max(bins.start - other.stop, other.start - bins.stop)
    return bool(
        main_width > config.max_channel_bins
        and gap < main_width
        and levels_db[bins].max() < levels_db[other].max() - config.skirt_db
        and main_width / 10 < bins.stop - bins.start < main_width
    )


def _is_wrapped_leakage(bins: slice, psd: NDArray, is_leakage: NDArray[np.bool_]) -> bool:
    """Return whether `bins` hold only the leakage of a peak at the other end; the DFT is periodic."""
    if bins.start > 0 and bins.stop < len(psd):
        return False
    step = 1 if bins.start == 0 else -1
    opposite = psd[::-step][: _MAIN_LOBE_BIN_COUNT + 1]  # from the other end inwards
    main_lobe_count = _MAIN_LOBE_BIN_COUNT - int(opposite.argmax())
    return bool(psd[bins].max() < opposite.max() and is_leakage[bins][::step][main_lobe_count:].all())


def find_continuous_signals(
    psd: NDArray,
    variance: float,
    floor: NoiseFloor,
    is_free: NDArray[np.bool_],
    false_alarm_probability: float,
    config: ContinuousConfig,
) -> list[slice]:
    """Return the bins of each signal. `is_free` marks the bins outside carriers."""
    levels_db = floor.smoothed_db
    rise_db = levels_db - floor.floor_db
    smoothed_variance = 2 * variance / (2 * floor.smoothing_radius + 1)  # the reference is an estimate too
    noise_db = float(to_db(compute_threshold(smoothed_variance, false_alarm_probability)))
    min_rise_db = max(config.min_rise_db, config.min_rise_db / 2 + noise_db)
    regions = _join_regions(find_runs((rise_db > min_rise_db) & is_free), levels_db, config)
    threshold = from_db(config.min_peak_db) * compute_threshold(variance * 0.7, false_alarm_probability)
    peaks = find_narrow_peaks(psd, float(threshold), config.peak_guard_count, config.peak_reference_count)
    peaks = [peak for peak in peaks if is_free[peak].all()]
    if not regions and not peaks:
        return []

    is_leakage = psd < config.leakage_margin * compute_leakage(psd)
    signals = []
    for bins in (bins for region in regions for bins in _split_region(region, floor, config)):
        top = bins.start + int(psd[bins].argmax())
        first, last = max(bins.start - 1, 0), min(bins.stop, len(psd) - 1)
        # Next to a carrier, a signal must rise above the carrier's skirt.
        ends = (first, bins.start), (last, bins.stop - 1)
        skirt_db = max((float(to_db(psd[end])) for edge, end in ends if not is_free[edge]), default=-np.inf)
        if is_leakage[top] or levels_db[bins].max() < skirt_db + config.min_valley_db:
            continue
        if _is_wrapped_leakage(bins, psd, is_leakage):
            continue
        is_high = levels_db[bins].max() > max(floor.floor_db[top], floor.passband_db) + max(
            config.min_smooth_rise_db, min_rise_db + 2
        )
        end_count = max(config.end_fraction * len(psd), 4)
        if (bins.stop < end_count or bins.start > len(psd) - end_count) and not (
            is_high and psd[top] > psd[0 if top > end_count else -1]
        ):
            continue
        # In the stopband, a weak hump of the floor has steep flanks too.
        is_in_stopband = floor.floor_db[top] < floor.passband_db - config.min_rise_db
        edge_db = max(config.min_edge_db, noise_db + 0.7) + config.stopband_edge_db * is_in_stopband
        is_high = is_high or (
            not is_in_stopband
            and _measure_prominence(bins, levels_db) > max(config.min_prominence_db, 3 + noise_db)
        )
        if is_high or _has_sharp_edge(bins, floor, edge_db, config):
            signals.append(_trim_pedestal(bins, levels_db, config))
    signals = [
        bins
        for bins in signals
        if not any(
            _is_sidelobe(bins, other, levels_db, config)
            for other in signals
            if other.stop - other.start > config.max_channel_bins
        )
    ]

    is_covered = np.zeros(len(psd), bool)
    for bins in signals:
        is_covered[bins] = True
    for peak in peaks:
        top = peak.start + int(psd[peak].argmax())
        if (
            floor.floor_db[top] < floor.passband_db - config.min_rise_db
            and _measure_peak_db(psd, top) < config.stopband_edge_db
        ):
            continue
        if not is_covered[top] and not is_leakage[top] and 2 < top < len(psd) - 3:
            signals.append(peak)
    return signals
