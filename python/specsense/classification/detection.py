"""CFAR burst detection. The segmenter has too coarse a time resolution, and misses low-SNR bursts."""

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray
from scipy.special import gammainccinv

from .._core import Frame
from ..geometry import STFT_FRAME_S
from ..noise import WIDEBAND_COLUMN_COUNT, count_looks
from .bursts import Bursts, compute_durations_s
from .config import BurstDetectionConfig
from .measurement import DetectionLayer, measure_bursts

_BLOCK_COLUMNS = 4  # a block is every second pair of columns


def _pad_circularly(values: NDArray, radius: int) -> NDArray:
    """Pad the frequency axis, which is periodic, by `radius` columns on each side."""
    if values.shape[1] < radius:
        return np.pad(values, ((0, 0), (radius, radius)), "wrap")
    return np.concatenate([values[:, -radius:], values, values[:, :radius]], axis=1)


def _filter_columns(operation: np.ufunc, values: NDArray, radius: int) -> NDArray:
    """Return the sliding np.minimum or np.maximum within `radius` columns, in O(log radius) passes."""
    values, span = _pad_circularly(values, radius), 1
    while step := min(span, 2 * radius + 1 - span):
        values, span = operation(values[:, step:], values[:, :-step]), span + step
    return values


def _smooth_in_time(values: NDArray) -> NDArray:
    """Return the moving average over three STFT frames."""
    total = values.copy()
    total[1:] += values[:-1]
    total[:-1] += values[1:]
    total[[0, -1]] *= 1.5
    total *= 1 / 3
    return total


def _remove_spurs(bursts: Bursts, config: BurstDetectionConfig) -> Bursts:
    """Remove IQ images, harmonics and sidelobes, which start and stop together with a stronger burst."""
    min_tolerance_s = STFT_FRAME_S * config.spur_tolerance_stft_frames
    tolerance_s = min_tolerance_s + config.spur_tolerance_fraction * compute_durations_s(bursts)
    start_lag_s, stop_lag_s = (bursts[edge][:, None] - bursts[edge] for edge in ("start_s", "stop_s"))
    is_spur = bursts["power_dbfs"][:, None] < bursts["power_dbfs"] - config.spur_min_attenuation_db
    is_spur &= (np.abs(start_lag_s) < tolerance_s) & (np.abs(stop_lag_s) < tolerance_s)
    # A spur near the threshold is detected as fragments within the stronger burst's interval.
    max_snr_db = np.minimum(bursts["snr_db"] - config.fragment_min_attenuation_db, config.fragment_max_snr_db)
    is_fragment = bursts["snr_db"][:, None] < max_snr_db
    is_fragment &= (start_lag_s > -tolerance_s) & (stop_lag_s < tolerance_s)
    return bursts[~(is_spur | is_fragment).any(axis=1)]


def detect_bursts(frame: Frame, noise_floor: NDArray[np.float32], config: BurstDetectionConfig) -> Bursts:
    """Detect wide bursts, then narrow ones above them, so that a hop inside a Wi-Fi packet stays separate."""
    power = frame.image * np.float32(np.log(10) / 10)
    np.exp(power, out=power)
    power /= noise_floor
    # Detection runs on pairs of columns, smoothed over three pairs and three STFT frames.
    pairs = _pad_circularly(power[:, ::2] + power[:, 1::2], 1)
    frequency_smoothed = pairs[:, :-2] + pairs[:, 2:]
    frequency_smoothed += pairs[:, 1:-1]
    frequency_smoothed *= 1 / 6
    smoothed = _smooth_in_time(frequency_smoothed)
    gamma_shape = 3 * min(6, frame.columns) * count_looks(frame)
    probabilities = [config.extent_false_alarm_probability, config.peak_false_alarm_probability]
    extent_threshold, peak_threshold = (gammainccinv(gamma_shape, probabilities) / gamma_shape).tolist()

    blocks = np.ascontiguousarray(smoothed[:, ::2])
    local_peak = _filter_columns(np.maximum, blocks, 1)
    # This mask keeps time smoothing from lengthening a strong burst. Its radius covers a chirp's wraparound.
    is_active = _filter_columns(np.maximum, 3 * frequency_smoothed[:, ::2], 2) > local_peak
    layers, background, radius = [], np.ones_like(blocks), config.wide_radius_blocks
    is_wideband = frame.columns >= WIDEBAND_COLUMN_COUNT
    if is_wideband:
        wide_power = _filter_columns(np.maximum, _filter_columns(np.minimum, blocks, radius), radius + 1)
        layers.append(
            DetectionLayer(
                wide_power,
                background,
                wide_power * is_active,
                config.wide_extent_threshold_ratio * extent_threshold,
                config.wide_peak_threshold_ratio * peak_threshold,
                _BLOCK_COLUMNS,
            )
        )
        # A gain step raises all columns equally, whereas the ripple of a wide signal needs a margin.
        subsampled = blocks[:, :: max(1, blocks.shape[1] // 20)]
        lower_quartile = np.sort(subsampled, axis=1)[:, subsampled.shape[1] // 4, None]
        gain, margin = np.maximum(lower_quartile * config.gain_margin_ratio, 1), config.ripple_margin_ratio
        background = np.maximum(gain, margin * wide_power - (margin - 1) * gain)
    sidelobe_level = config.sidelobe_ratio * _filter_columns(np.maximum, local_peak, radius - 1)
    reference_level = np.maximum(background, sidelobe_level)
    if not is_wideband:  # there are too few columns to estimate gain changes between pulses
        pulse_peak = scipy.ndimage.maximum_filter1d(blocks, config.pulse_window_stft_frames, axis=0)
        reference_level = np.maximum(reference_level, config.pulse_gap_ratio * pulse_peak)
    scale = is_active / reference_level
    smoothed[:, ::2] *= scale
    smoothed[:, 1::2] *= scale
    layers.append(DetectionLayer(power, background, smoothed, extent_threshold, peak_threshold, 1))
    bursts = np.concatenate([measure_bursts(frame, noise_floor, layer, config) for layer in layers])
    return _remove_spurs(bursts, config)
