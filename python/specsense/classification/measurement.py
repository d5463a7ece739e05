"""Measures the timing, width and shape of a frame's bursts, vectorized over bursts to run in real time."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from .._core import Frame
from ..geometry import STFT_FRAME_S, compute_column_edges
from .bursts import KEYING_LAGS, SPECTRUM_DELAYS_US, Bursts, create_bursts
from .config import BurstDetectionConfig

_EPSILON = 1e-3


@dataclass(frozen=True)
class DetectionLayer:
    """Maps of [STFT frame, bin], relative to the noise floor. `background` and `statistic` may be coarser."""

    power: NDArray[np.float32]
    background: NDArray[np.float32]  # level of the noise and of wider signals
    statistic: NDArray[np.float32]  # the detection statistic
    extent_threshold: float  # a burst is a connected component of `statistic` above this value
    peak_threshold: float  # at least one bin of the component must exceed this value
    columns_per_bin: int  # of `power`


def _find_components(layer: DetectionLayer, max_count: int) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Return each connected component's first and last STFT frame, center bin, and mean width in bins."""
    mask = layer.statistic > layer.extent_threshold
    flat_indices, bin_ratio = np.flatnonzero(mask), layer.power.shape[1] // mask.shape[1]
    # Close the one-bin gaps that a slow chirp has at its wraparound and in fades.
    mask[:, 1:] |= mask[:, :-1]
    mask[1:-1] |= mask[:-2] & mask[2:]
    label_map, count = scipy.ndimage.label(mask)
    labels, statistic = label_map.ravel()[flat_indices] - 1, layer.statistic.ravel()[flat_indices]
    stft_frames, bins = np.divmod(flat_indices, mask.shape[1])
    first, last = np.full(count, len(mask)), np.zeros(count, int)
    np.minimum.at(first, labels, stft_frames)
    np.maximum.at(last, labels, stft_frames)
    weights = np.bincount(labels, statistic, count)
    selected = np.flatnonzero(np.bincount(labels, statistic > layer.peak_threshold, count))
    selected = selected[np.argsort(-weights[selected], kind="stable")[:max_count]]
    centers = np.bincount(labels, statistic * bins, count)[selected] / weights[selected]
    widths = np.bincount(labels, minlength=count)[selected] / (last - first + 1)[selected]
    return first[selected], last[selected], ((centers + 0.5) * bin_ratio).astype(int), widths * bin_ratio


class _BurstSegments:
    """Indexes the concatenated STFT frames of all bursts, each padded by one STFT frame at both ends."""

    def __init__(self, first: NDArray, last: NDArray) -> None:
        sizes = last - first + 3
        self.first_indices, self.last_indices = np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1
        self.burst_indices = np.repeat(np.arange(len(sizes)), sizes)
        offsets = np.arange(sizes.sum()) - self.first_indices[self.burst_indices]
        self.stft_frames = first[self.burst_indices] - 1 + offsets
        # A burst fills its first and last STFT frame only partially.
        margins = np.where(sizes > 4, 2, 1)[self.burst_indices]
        self._is_interior = (offsets >= margins) & (offsets < sizes[self.burst_indices] - margins)
        self._interior_counts = np.add.reduceat(self._is_interior, self.first_indices, dtype=np.float32)

    def compute_means(self, values: NDArray) -> NDArray:
        """Average the last axis of `values` over the interior STFT frames of each burst."""
        sums = np.add.reduceat(values * self._is_interior, self.first_indices, axis=-1)
        return sums / self._interior_counts

    def compute_root_autocovariances(self, series: NDArray) -> NDArray:
        """Return the signed square root of the autocovariance, as [series, KEYING_LAGS, burst]."""
        centered = (series - self.compute_means(series)[:, self.burst_indices]) * self._is_interior
        lagged_indices = np.arange(len(self.burst_indices)) - np.array(KEYING_LAGS)[:, None]
        is_same_burst = lagged_indices >= self.first_indices[self.burst_indices]
        lagged = centered.take(lagged_indices, axis=1, mode="clip")
        covariance = self.compute_means(centered[:, None] * lagged * is_same_burst)
        return np.sign(covariance) * np.sqrt(np.abs(covariance))


def measure_bursts(
    frame: Frame, noise_floor: NDArray[np.float32], layer: DetectionLayer, config: BurstDetectionConfig
) -> Bursts:
    if layer.statistic.max() <= layer.peak_threshold:
        return create_bursts()
    first, last, center_bins, component_widths = _find_components(layer, config.max_bursts_per_layer)
    segments, bin_count = _BurstSegments(first, last), layer.power.shape[1]
    burst_indices, profile_size = segments.burst_indices, min(config.profile_bins, bin_count)
    bin_offsets = np.arange(profile_size)[:, None] - profile_size // 2
    bins = (center_bins + bin_offsets) % bin_count
    stft_frames = np.clip(segments.stft_frames, 0, frame.stft_frame_count - 1)
    background_bins = center_bins * layer.background.shape[1] // bin_count
    background = layer.background[stft_frames, background_bins[burst_indices]]
    noise = noise_floor[bins * layer.columns_per_bin]
    excess = (layer.power[stft_frames, bins[:, burst_indices]] - 1) * (stft_frames == segments.stft_frames)

    profile = segments.compute_means(excess)
    normalized_profile = profile / np.maximum(profile.sum(axis=0), _EPSILON)
    # The centroid is a circular mean, because at low sample rates a burst may wrap around at Nyquist.
    resultant = (profile * np.exp(2j * np.pi * bin_offsets / profile_size)).sum(axis=0)
    centroids = np.angle(resultant) * profile_size / (2 * np.pi)
    centroid_offsets = (bin_offsets - centroids + profile_size / 2) % profile_size - profile_size / 2
    template = np.maximum(profile, _EPSILON)
    snr = (template**2).sum(axis=0) / template.sum(axis=0)
    widths = np.maximum(template.sum(axis=0) / snr, component_widths - config.smoothing_spread_bins)

    # Matched filtering across frequency gives each burst's envelope and frequency deviation over time.
    matched = excess * (template / (template**2).sum(axis=0))[:, burst_indices]
    envelope = matched.sum(axis=0)
    discriminator = np.sin(np.pi * np.clip(centroid_offsets / widths, -0.5, 0.5))
    deviation = (matched * discriminator[:, burst_indices]).sum(axis=0)
    edge_offsets = np.arange(3)[:, None]
    start = first + 2 - np.clip(envelope[segments.first_indices + edge_offsets].sum(axis=0), 0, 3)
    stop = last - 1 + np.clip(envelope[segments.last_indices - edge_offsets].sum(axis=0), 0, 3)
    start = np.clip(start, 0, frame.stft_frame_count - 0.5)

    column_hz = frame.sample_rate / frame.columns
    columns = ((center_bins + centroids + 0.5) * layer.columns_per_bin) % frame.columns
    power = (template * noise).sum(axis=0) * layer.columns_per_bin * np.maximum(widths / profile_size, 1)
    cycles = np.multiply.outer(SPECTRUM_DELAYS_US, centroid_offsets * column_hz / 1e6)
    cosine_transform = (normalized_profile * np.cos(2 * np.pi * cycles)).sum(axis=1)
    autocovariances = segments.compute_root_autocovariances(np.array([envelope, deviation]))
    bursts = create_bursts(len(first))
    bursts["start_s"] = frame.time_s + start * STFT_FRAME_S
    bursts["stop_s"] = frame.time_s + np.clip(stop, start + 0.5, frame.stft_frame_count) * STFT_FRAME_S
    bursts["offset_hz"] = compute_column_edges(frame.sample_rate, frame.columns)[0] + columns * column_hz
    bursts["width_hz"] = widths * layer.columns_per_bin * column_hz
    bursts["power_dbfs"] = frame.floor_dbfs + 10 * np.log10(power)
    bursts["snr_db"] = 10 * np.log10(snr)
    bursts["cover_db"] = segments.compute_means(10 * np.log10(background))
    bursts["spectrum"] = np.clip(cosine_transform, -1.5, 1.5).T
    bursts["keying"] = np.clip(np.concatenate(autocovariances), -2, 2).T
    bursts["lacks_start"], bursts["lacks_stop"] = first == 0, last == frame.stft_frame_count - 1
    return bursts
