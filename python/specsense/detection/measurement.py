"""Measures a detected signal: occupied bandwidth, power, and the times at which it is on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..geometry import BINS_PER_COLUMN, STFT_FRAMES_PER_ROW, compute_column_edges
from ..intervals import Interval, find_runs
from .background import Background
from .cfar import compute_moving_mean, from_db, pad_edges, reduce_windows
from .occupied_bandwidth import find_support, measure_occupied_bins


@dataclass(frozen=True)
class MeasurementConfig:
    significance_std: float = 3.5  # of a bin or row that extends a signal already detected
    skirt_db: float = 32  # below the peak; the support ends there
    body_db: float = 10  # below the peak; down to this, the support has no limit of width
    on_fraction: float = 0.3  # of the nearby peak power, from which a signal counts as on
    max_paused_duty: float = 0.93  # rarer dips of a continuous signal are fades
    min_energy_std: float = 5  # of the measured bursts, which may differ from the window that detected them
    min_timing_std: float = 6  # of the power in one STFT frame; weaker bursts are timed in rows


@dataclass
class Detection:
    """Powers are on the scale of the frame's feature maps, and frequencies are offsets from its center."""

    span_hz: Interval  # the occupied bandwidth
    support_hz: Interval  # where it was above the noise, at the resolution at which it was detected
    power: float  # while it is on, without the noise
    noise_density: float  # per Hz
    is_on: NDArray[np.bool_]  # per STFT frame
    is_continuous: bool

    @property
    def width_hz(self) -> float:
        return self.span_hz[1] - self.span_hz[0]

    @property
    def is_active_row(self) -> NDArray[np.bool_]:
        return self.is_on.reshape(-1, STFT_FRAMES_PER_ROW).any(axis=1)


def merge_detections(first: Detection, second: Detection) -> Detection:
    """Combine two groups of bursts on one channel. The one with more energy gives the edges."""
    energies = [each.power * each.is_on.sum() for each in (first, second)]
    is_on = first.is_on | second.is_on
    power = (energies[0] + second.power * (second.is_on & ~first.is_on).sum()) / is_on.sum()
    return replace(first if energies[0] >= energies[1] else second, is_on=is_on, power=float(power))


def to_columns(bins: slice) -> slice:
    return slice(bins.start // BINS_PER_COLUMN, -(-bins.stop // BINS_PER_COLUMN))


class SignalMeter:
    def __init__(self, frame: Frame, background: Background, config: MeasurementConfig) -> None:
        self.background, self._config = background, config
        self._image, self.power = frame.image, frame.power
        edges_hz = compute_column_edges(frame.sample_rate, frame.columns)
        self._low_hz, self.column_hz = float(edges_hz[0]), frame.sample_rate / frame.columns
        self._is_valid = background.is_valid_row.repeat(STFT_FRAMES_PER_ROW)

    def to_frequencies(self, edges: tuple[float, float], columns_per_index: float = 1) -> Interval:
        low, high = (self._low_hz + edge * columns_per_index * self.column_hz for edge in edges)
        return low, high

    def get_columns(self, span_hz: Interval) -> slice:
        low, high = ((hz - self._low_hz) / self.column_hz for hz in span_hz)
        start = min(max(int(low + 1e-6), 0), self.power.shape[1] - 1)
        return slice(start, min(max(int(np.ceil(high - 1e-6)), start + 1), self.power.shape[1]))

    def compute_envelope(self, columns: slice) -> NDArray:
        """Return the total power in each row."""
        return np.einsum("rc->r", self.power[:, columns])

    def _compute_stft_envelope(self, columns: slice, is_selected: NDArray[np.bool_]) -> NDArray:
        pixels = self._image[is_selected, columns] * np.float32(np.log(10) / 10)
        envelope = np.zeros(len(is_selected), np.float32)
        envelope[is_selected] = np.einsum("tc->t", np.exp(pixels, out=pixels))
        return envelope

    def _find_on_frames(self, excess: NDArray, noise_std: float) -> NDArray[np.bool_]:
        """A burst ends where its power falls to a fraction of its own peak, so its length is unbiased."""
        peak = reduce_windows(np.maximum, pad_edges(excess, 2), 5)
        is_on = excess > np.maximum(
            self._config.on_fraction * peak, self._config.significance_std * noise_std
        )
        return is_on & self._is_valid

    def measure_continuous(self, bins: slice, psd: NDArray, floor: NDArray) -> Detection:
        """`psd` and `floor` are per bin, scaled like `Background.psd`."""
        excess = (psd[bins] - floor[bins]) / BINS_PER_COLUMN
        low, high = measure_occupied_bins(excess)
        span_hz = self.to_frequencies((bins.start + low, bins.start + high), 1 / BINS_PER_COLUMN)
        support_hz = self.to_frequencies((bins.start, bins.stop), 1 / BINS_PER_COLUMN)
        power, is_on = max(float(excess.sum()), 1e-9), self._is_valid
        columns = self.get_columns(span_hz)
        noise = (
            float(floor[columns.start * BINS_PER_COLUMN : columns.stop * BINS_PER_COLUMN].sum())
            / BINS_PER_COLUMN
        )
        row_excess = self.compute_envelope(columns)[self.background.is_valid_row] - noise
        if power > 5 * noise and (columns.stop - columns.start <= 8 or row_excess.min() < power / 2):
            is_on = self._is_valid & (
                self._compute_stft_envelope(columns, self._is_valid) - noise > min(power / 4, 4 * noise)
            )
            is_on = (
                is_on
                if 0 < is_on.sum() < self._config.max_paused_duty * self._is_valid.sum()
                else self._is_valid
            )
            power *= self._is_valid.sum() / is_on.sum()
        noise_density = float(floor[bins].mean()) / self.column_hz
        return Detection(span_hz, support_hz, power, noise_density, is_on, True)

    def _find_burst_columns(
        self, core: slice, is_active: NDArray, is_free: NDArray, gain: NDArray
    ) -> tuple[slice, NDArray]:
        """Return the columns that the signal occupies in the active rows, and each column's excess power."""
        background, config = self.background, self._config
        noise = background.columns * gain[is_active].mean()
        excess = (self.power[is_active].mean(axis=0) - noise) * is_free
        variance = background.row_variance * (1 / is_active.sum() + background.estimate_variance)
        threshold = noise * np.sqrt(variance) * config.significance_std
        level, width = excess, core.stop - core.start
        if (
            np.median(excess[core] / threshold[core]) < 2 and len(excess) >= 16
        ):  # weak: average over frequency too
            level, threshold = compute_moving_mean(excess, 2), threshold / 5**0.5
        peak = float(level[core].max())
        is_significant = (
            (level > np.maximum(threshold, peak / from_db(config.skirt_db))) & (level < 4 * peak) & is_free
        )
        if level is not excess:
            is_significant &= level > 0.4 * np.median(level[core])
        body = find_support(is_significant & (level > peak / from_db(config.body_db)), core, width // 16)
        # A skirt is narrow; a low level that continues is another signal.
        columns, radius = find_support(is_significant, body, width // 16), (body.stop - body.start) // 2 + 1
        columns = slice(max(columns.start, body.start - radius), min(columns.stop, body.stop + radius))
        # A large detection window marks columns beyond the signal's edges.
        inside = np.flatnonzero(is_significant[columns])
        if len(inside):
            columns = slice(columns.start + int(inside[0]), columns.start + int(inside[-1]) + 1)
        return columns, excess

    def _extend_rows(
        self, columns: slice, is_active: NDArray, noise: NDArray, noise_std: float
    ) -> NDArray[np.bool_]:
        """Return the runs of rows above half the signal's level that touch the active rows."""
        excess = self.compute_envelope(columns) - noise
        level = float(np.median(excess[is_active]))
        radius = min(int((2 * self._config.significance_std * noise_std / max(level, 1e-9)) ** 2 / 2), 4)
        is_above = compute_moving_mean(excess, radius) > min(
            level / 2, 2 * self._config.significance_std * noise_std
        )
        for run in find_runs(is_above):
            is_above[run] = is_active[run].any()
        is_above &= self.background.is_valid_row
        return is_above if is_above.any() else is_active

    def measure_bursts(
        self, core: slice, is_active: NDArray, is_free: NDArray, is_common: bool = False
    ) -> Detection | None:
        """`is_common` marks bursts in all columns, which the background's gain contains."""
        background = self.background
        gain = np.ones_like(background.gain) if is_common else background.gain
        columns, excess = self._find_burst_columns(core, is_active, is_free, gain)
        column_noise = background.columns[columns]
        noise = float(column_noise.sum())
        noise_std = float(np.sqrt(np.dot(column_noise**2, background.row_variance[columns])))
        if (power := float(excess[columns].sum())) <= 0:
            return None
        stft_std = noise_std * STFT_FRAMES_PER_ROW**0.5
        if power < 3 * self._config.min_timing_std * stft_std:
            is_active = self._extend_rows(columns, is_active, noise * gain, noise_std)
        is_on = is_active.repeat(STFT_FRAMES_PER_ROW)
        is_near = np.convolve(is_on, np.ones(7, bool), "same")
        stft_excess = (
            self._compute_stft_envelope(columns, is_near) - noise * gain.repeat(STFT_FRAMES_PER_ROW)
        ) * is_near
        # The power-weighted mean is the level while on, whatever the fraction of the time.
        on_level = float(np.dot(stft_excess, stft_excess) - is_near.sum() * stft_std**2) / max(
            float(stft_excess.sum()), 1e-9
        )
        if (
            on_level > self._config.min_timing_std * stft_std
            and (fine := self._find_on_frames(stft_excess, stft_std)).any()
        ):
            is_on = fine
        power = float(stft_excess[is_near].sum()) / is_on.sum()
        if power * is_on.sum() ** 0.5 < self._config.min_energy_std * stft_std:
            return None
        low, high = measure_occupied_bins(excess[columns])
        span_hz = self.to_frequencies((columns.start + low, columns.start + high))
        support_hz = self.to_frequencies((columns.start, columns.stop))
        return Detection(
            span_hz, support_hz, power, float(np.median(column_noise)) / self.column_hz, is_on, False
        )
