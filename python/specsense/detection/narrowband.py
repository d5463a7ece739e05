"""Refines narrow signals from the samples, and examines what lies too close to DC for the front end."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..geometry import BINS_PER_COLUMN, COLUMN_HZ, STFT_FRAME_S
from ..intervals import Interval, find_runs
from .cfar import compute_moving_mean, compute_threshold, from_db, pad_edges, reduce_windows, to_db
from .continuous import find_valleys
from .fine_spectrum import FineSpectrum, compute_burst_spectrum, compute_fine_spectrum
from .measurement import Detection
from .occupied_bandwidth import measure_occupied_bins


@dataclass(frozen=True)
class NarrowbandConfig:
    resolution_hz: float = 700
    max_continuous_hz: float = 5 * COLUMN_HZ  # wider signals are measured well enough without the samples
    max_burst_hz: float = 16 * COLUMN_HZ
    max_sample_count: int = 2**19  # for continuous signals; and for all bursts of a frame together
    max_burst_sample_count: int = 2**15
    min_burst_segment_count: int = 6
    refresh_frame_count: int = 25
    max_psd_change: float = 0.1  # relative; a larger change refreshes the spectrum at once
    significance_probability: float = 1e-5
    min_channel_spacing_hz: float = 10e3
    max_channel_hz: float = 25e3
    max_line_bins: int = 6
    max_line_count: int = 2
    min_channel_valley_db: float = 10
    min_clipping_dbfs: float = -6  # of a burst that causes the frame's clipping
    max_fade_symbols: float = 5
    max_fade_radius: int = 3  # STFT frames; a keyed tone has true gaps
    dc_zone_hz: float = 180e3
    min_dc_asymmetry_db: float = 9  # the DC spike's skirts are symmetric
    max_flicker_slope_db: float = 25  # per decade
    brick_wall_db: float = 12  # within `brick_wall_fraction`; receivers' filters fall more slowly
    brick_wall_fraction: float = 0.004  # of the edge's offset from DC


def _to_sample_intervals(is_on: NDArray[np.bool_], frame: Frame) -> list[slice]:
    step = frame.sample_rate * STFT_FRAME_S
    return [
        slice(int(run.start * step), min(int(run.stop * step), frame.sample_count))
        for run in find_runs(is_on)
    ]


def _compute_excess(spectrum: FineSpectrum, bins: slice, noise_per_bin: float, probability: float) -> NDArray:
    """Return the signal-to-noise ratio of each bin, or 0 where it is insignificant."""
    ratios = spectrum.psd[bins] / noise_per_bin
    if 4 <= (dc := len(spectrum.psd) // 2 - bins.start) < len(ratios) - 4:  # remove the DC offset
        np.minimum(
            ratios[dc - 2 : dc + 3],
            ratios[[dc - 4, dc - 3, dc + 3, dc + 4]].max(),
            out=ratios[dc - 2 : dc + 3],
        )
    is_significant = ratios > 1.3 * compute_threshold(1.3 / spectrum.segment_count, probability)
    radius = max(min(30 // spectrum.segment_count, len(ratios) // 16), 1)
    smoothed = compute_moving_mean(ratios, radius)
    threshold = 1.3 * compute_threshold(2.5 / (spectrum.segment_count * (2 * radius + 1)), probability)
    is_significant |= (smoothed > threshold) & (ratios > 1 + (smoothed - 1) / 10)
    excess = np.maximum(ratios - 1, 0) * is_significant
    if not excess.any():
        return excess
    # The tails that decide the occupied bandwidth show only in an average over many bins.
    low, high = measure_occupied_bins(excess)
    radius = int((high - low) / 8) + 1
    tails = compute_moving_mean(np.where(is_significant, 0, ratios - 1), radius)
    is_tail = tails > 2 * (2.5 / (spectrum.segment_count * (2 * radius + 1))) ** 0.5 + 0.03
    is_tail &= np.abs(np.arange(len(tails)) - (low + high) / 2) < high - low
    return excess + tails * is_tail


def _split_channels(excess: NDArray, bin_hz: float, config: NarrowbandConfig) -> list[slice]:
    """Separate adjacent narrow channels, which the front end's bins cannot resolve."""
    levels_db = to_db(1 + reduce_windows(np.maximum, pad_edges(excess, 1), 3))
    if not (valleys := find_valleys(levels_db, config.min_channel_valley_db)):
        return [slice(0, len(excess))]
    bounds = [0, *valleys, len(excess)]
    peaks = [
        start + int(excess[start:stop].argmax()) for start, stop in zip(bounds, bounds[1:], strict=False)
    ]
    # Lobes closer than any channel spacing are the sidebands of one signal.
    is_apart = np.diff(peaks) * bin_hz >= config.min_channel_spacing_hz
    bounds = [0, *np.array(valleys)[is_apart].tolist(), len(excess)]
    lobes = [slice(start, stop) for start, stop in zip(bounds, bounds[1:], strict=False)]
    tops = [
        np.flatnonzero(levels_db[lobe] > levels_db[lobe].max() - config.min_channel_valley_db)
        for lobe in lobes
    ]
    top_widths_hz = np.array([top[-1] - top[0] + 1 for top in tops]) * bin_hz
    # A wider signal's skirts have lobes too, and FM with a periodic modulation is a comb of lines.
    is_comb = np.count_nonzero(top_widths_hz <= config.max_line_bins * bin_hz) > config.max_line_count
    powers = np.add.reduceat(excess, bounds[:-1])
    is_main = powers * from_db(config.min_channel_valley_db) >= powers.max()
    if top_widths_hz[is_main].max() > config.max_channel_hz or (is_comb and is_main.sum() > 1):
        return [slice(0, len(excess))]
    return lobes


def _close_fades(detection: Detection, is_valid: NDArray[np.bool_], config: NarrowbandConfig) -> Detection:
    """A narrow signal's envelope fades for a few times 1 / bandwidth; such a gap does not end a burst."""
    radius = min(
        int(config.max_fade_symbols / max(detection.width_hz, 1) / STFT_FRAME_S / 2 + 0.5),
        config.max_fade_radius,
    )
    if not radius or detection.is_on.all():
        return detection
    dilated = reduce_windows(np.maximum, np.pad(detection.is_on, 2 * radius), 2 * radius + 1)
    is_on = reduce_windows(np.minimum, dilated, 2 * radius + 1) & is_valid
    return replace(detection, is_on=is_on, power=detection.power * float(detection.is_on.sum() / is_on.sum()))


class NarrowbandAnalyzer:
    """Keeps the fine spectrum of continuous signals until their coarse PSD changes."""

    def __init__(self, config: NarrowbandConfig) -> None:
        self._config = config
        self.reset()

    def reset(self) -> None:
        self._spectrum: FineSpectrum | None = None
        self._spectrum_psd: NDArray = np.zeros(0)
        self._age = 0

    def begin_frame(self, frame: Frame, samples: NDArray, psd: NDArray, is_valid: NDArray[np.bool_]) -> None:
        """`psd` is the frame's stationary PSD. `is_valid` marks the STFT frames that have samples."""
        self._frame, self._samples, self._is_valid = frame, samples, is_valid
        self._scale = from_db(frame.floor_dbfs)
        self._psd = psd * self._scale
        self._burst_budget = self._config.max_sample_count
        self._age += 1

    def end_frame(self) -> None:
        """Release the frame, so that it can return to its pool."""
        del self._frame, self._samples

    def _get_spectrum(self, span_hz: Interval) -> FineSpectrum:
        config, frame = self._config, self._frame
        low, high = (round((hz / frame.sample_rate + 0.5) * len(self._psd)) for hz in span_hz)
        bins = slice(max(low - 1, 0), high + 2)
        is_stale = self._spectrum is None or self._age > config.refresh_frame_count
        if not is_stale and self._age:
            change = np.abs(self._psd[bins] - self._spectrum_psd[bins]).sum()
            is_stale = change > config.max_psd_change * self._psd[bins].sum()
        if is_stale or self._spectrum is None:
            intervals = _to_sample_intervals(self._is_valid, frame)
            self._spectrum = compute_fine_spectrum(
                self._samples, frame.sample_rate, intervals, config.resolution_hz, config.max_sample_count
            )
            self._spectrum_psd, self._age = self._psd, 0
        return self._spectrum

    def _compute_burst_spectrum(self, detection: Detection) -> FineSpectrum:
        config, frame = self._config, self._frame
        is_narrow = detection.width_hz < 2.5 * COLUMN_HZ
        resolution_hz = config.resolution_hz if is_narrow else detection.width_hz / 100
        segment_size = frame.sample_rate / resolution_hz
        max_count = max(config.max_burst_sample_count, int(config.min_burst_segment_count * segment_size))
        margin = 3 if is_narrow else 2  # STFT frames, of which the outermost is tapered
        is_near = reduce_windows(np.maximum, pad_edges(detection.is_on, margin), 2 * margin + 1)
        intervals = _to_sample_intervals(is_near & self._is_valid, frame)
        if max(interval.stop - interval.start for interval in intervals) > max_count:
            spectrum = compute_fine_spectrum(
                self._samples, frame.sample_rate, intervals, resolution_hz, max_count
            )
        else:
            taper_size = int(frame.sample_rate * STFT_FRAME_S)
            spectrum = compute_burst_spectrum(
                self._samples, frame.sample_rate, intervals, taper_size, max_count
            )
        self._burst_budget -= spectrum.segment_count * len(spectrum.psd)
        return spectrum

    def refine_detection(self, detection: Detection) -> list[Detection]:
        config, frame = self._config, self._frame
        if detection.width_hz > (
            config.max_continuous_hz if detection.is_continuous else config.max_burst_hz
        ):
            return [detection]
        if detection.is_continuous:
            spectrum = self._get_spectrum(detection.support_hz)
        elif self._burst_budget > 0:
            spectrum = self._compute_burst_spectrum(detection)
        else:
            return [detection]
        margin_hz = 0 if detection.is_continuous else COLUMN_HZ / BINS_PER_COLUMN + detection.width_hz / 4
        support_hz = detection.support_hz[0] - margin_hz, detection.support_hz[1] + margin_hz
        # Clipping spreads a burst over the capture; the detector misses that because the noise drops.
        if (
            not detection.is_continuous
            and frame.clipped
            and frame.sample_rate <= config.max_burst_hz
            and detection.power * self._scale > from_db(config.min_clipping_dbfs)
        ):
            support_hz = -frame.sample_rate / 2, frame.sample_rate / 2
        noise_per_bin = detection.noise_density * self._scale * spectrum.bin_hz
        bins = spectrum.get_bins(support_hz)
        if bins.stop - bins.start < 3:
            return [detection]
        excess = _compute_excess(spectrum, bins, noise_per_bin, config.significance_probability)
        if not (total := float(excess.sum())):
            return [detection]
        refined = []
        for channel in (
            _split_channels(excess, spectrum.bin_hz, config)
            if detection.is_continuous
            else [slice(0, len(excess))]
        ):
            edges = measure_occupied_bins(excess[channel])
            low_hz, high_hz = (
                spectrum.get_frequency(bins.start + channel.start + edge - 0.5) for edge in edges
            )
            power = detection.power * max(float(excess[channel].sum()) / total, 1e-12)
            refined.append(replace(detection, span_hz=(low_hz, high_hz), power=power))
        return [_close_fades(each, self._is_valid, config) for each in refined]

    @property
    def samples(self) -> NDArray:
        return self._samples

    def is_brick_wall(self, edge_hz: float) -> bool:
        """Return whether the PSD falls outwards at `edge_hz` faster than a receiver's filter can."""
        config = self._config
        if config.brick_wall_fraction * abs(edge_hz) < 3 * config.resolution_hz:
            return False
        radius_hz = 4 * COLUMN_HZ / BINS_PER_COLUMN + abs(edge_hz) / 50
        span_hz = edge_hz - radius_hz, edge_hz + radius_hz
        spectrum = self._get_spectrum(span_hz)
        width = int(config.brick_wall_fraction * abs(edge_hz) / spectrum.bin_hz)
        levels_db = to_db(compute_moving_mean(spectrum.psd[spectrum.get_bins(span_hz)], width // 4))
        if not 3 <= width < len(levels_db) or spectrum.segment_count * (width // 2 + 1) < 20:
            return False
        return bool(
            (np.sign(edge_hz) * (levels_db[:-width] - levels_db[width:])).max() > config.brick_wall_db
        )

    def find_signal_near_dc(self, noise_density: float) -> Detection | None:
        """Return a signal that a DC offset and flicker noise, both symmetric and smooth, cannot explain."""
        config = self._config
        zone_hz = min(config.dc_zone_hz, self._frame.sample_rate / 4)
        spectrum = self._get_spectrum((-zone_hz, zone_hz))
        center, count = len(spectrum.psd) // 2, int(zone_hz / spectrum.bin_hz)
        noise_per_bin = noise_density * self._scale * spectrum.bin_hz
        ratios = spectrum.psd[center - count : center + count + 1] / noise_per_bin
        variance = 1.3 / spectrum.segment_count
        if count < 8 or variance > 0.25:
            return None
        margin = float(compute_threshold(2 * variance, 1e-9))
        is_signal = ratios > max(from_db(config.min_dc_asymmetry_db), margin) * np.maximum(
            compute_moving_mean(ratios[::-1], 1), 1
        )
        is_signal[count] = False

        folded_db = to_db(np.maximum(compute_moving_mean(ratios + ratios[::-1], 1)[count:] / 2, 1))
        starts = np.arange(3, count * 2 // 3 - 2)
        inner, outer = (
            np.tile(starts, 2),
            np.concatenate([starts * 3 // 2 + 2, np.minimum(starts + 6, count)]),
        )
        drop_db = folded_db[inner] - folded_db[outer] - config.max_flicker_slope_db * np.log10(outer / inner)
        if (is_edge := drop_db > 10 * np.log10(margin) + 1).any():
            radius = int(outer[is_edge].max())
            is_signal[count - radius : count + radius + 1] = True
        if not is_signal.any():
            return None
        excess = np.maximum(ratios - 1, 0) * is_signal
        if not is_edge.any():  # the opposite side shows what the receiver contributes
            excess = np.maximum(ratios - np.maximum(ratios[::-1], 1), 0) * np.convolve(
                is_signal, np.ones(3, bool), "same"
            )
        low, high = (
            spectrum.get_frequency(center - count + edge - 0.5) for edge in measure_occupied_bins(excess)
        )
        power = float(excess.sum()) * noise_per_bin / self._scale
        return Detection((low, high), (low, high), power, noise_density, self._is_valid, True)
