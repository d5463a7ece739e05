"""Confirms in each frame that a decoded cell is still present, from its SSS at the predicted time."""

import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .._core import RowFft
from ..phy.fft import compute_fft
from ..samples import to_complex
from .arrays import EPSILON, ComplexArray, compute_phasors, compute_power
from .config import CellMonitorConfig
from .sync_signals import CYCLIC_PREFIX_FRACTION, SECTOR_COUNT, SyncSignal

_HALF_FRAME_S = 5e-3  # divides every LTE and NR synchronization period


@dataclass(frozen=True)
class SyncReference:
    """The SSS of the first cell that was decoded on one frequency."""

    signal: SyncSignal
    pci: int
    offset_hz: float  # from the center frequency
    start_s: float  # of one SSS symbol after its cyclic prefix, from the start of the frame
    half_frame: int  # of that symbol; selects one of the two LTE sequences
    repetition_count: int  # in the frame
    drift: float


@cache
def _get_delay_matrix(signal: SyncSignal, config: CellMonitorConfig) -> tuple[NDArray, ComplexArray]:
    """Return the delay hypotheses in symbols, and their steering vectors as [subcarrier, delay]."""
    step_count = round(config.max_delay_symbols * 2 * len(signal.subcarriers))
    delays = np.linspace(-config.max_delay_symbols, config.max_delay_symbols, 2 * step_count + 1)
    # The FFT window starts in the middle of the cyclic prefix.
    return delays, compute_phasors(np.outer(signal.subcarriers, delays + CYCLIC_PREFIX_FRACTION / 2))


class CellMonitor:
    """Follows the timing of one SSS. `time_s` is always the time of the first of the frame's samples."""

    def __init__(
        self, reference: SyncReference, time_s: float, sample_rate: float, config: CellMonitorConfig
    ) -> None:
        self._config, self._sample_rate = config, sample_rate
        self._signal, self.pci = reference.signal, reference.pci
        self._symbol_s = 1e-3 / self._signal.spacing_khz
        self._start_s, self._half_frame = time_s + reference.start_s, reference.half_frame
        self._period_s = _HALF_FRAME_S * (1 + reference.drift)
        self._fft_size = round(sample_rate * self._symbol_s)
        self._mixer = compute_phasors(-reference.offset_hz / sample_rate * np.arange(self._fft_size))
        self._bins = self._signal.subcarriers % self._fft_size
        self._transform = compute_fft if RowFft.supports_size(self._fft_size) else np.fft.fft
        self._delays, self._steering = _get_delay_matrix(self._signal, config)

    def _demodulate_sss(self, samples: NDArray, first: int) -> ComplexArray:
        """Return the resource elements of the FFT window that starts at sample `first`."""
        values = self._transform(to_complex(samples[first : first + self._fft_size]) * self._mixer)[
            self._bins
        ]
        magnitudes = np.abs(values)
        # The limiter suppresses a tone, such as the DC offset.
        values /= np.maximum(magnitudes, np.sort(magnitudes)[3 * len(values) // 4]) + EPSILON
        return values

    def _is_best_match(
        self, symbols: list[tuple[NDArray, int]], steering: NDArray, pcis: Container[int]
    ) -> bool:
        """The sequences of some PCIs correlate, so compare those of the sector at the detected delay."""
        sector = self.pci % SECTOR_COUNT
        energies = 0
        for values, half_frame in symbols:
            aligned = (values * steering).astype(np.complex64).view(np.float32).reshape(-1, 2)
            energies += np.square(self._signal.sss[sector::SECTOR_COUNT, half_frame] @ aligned).sum(axis=1)
        return SECTOR_COUNT * int(np.argmax(energies)) + sector in pcis

    def detect_sss(self, samples: NDArray, time_s: float, pcis: Container[int]) -> bool:
        """Accumulate SSS symbols until they are significant. `pcis` are the known cells on this frequency."""
        signal, config, rate = self._signal, self._config, self._sample_rate
        first = math.ceil((time_s + self._symbol_s - self._start_s) / self._period_s)
        end_s = time_s + len(samples) / rate - self._symbol_s
        steps = range(first, math.ceil((end_s - self._start_s) / self._period_s))
        delays, steering = self._delays, self._steering
        symbols: list[tuple[NDArray, int]] = []
        profile = np.zeros(len(delays))
        stride = signal.period_ms // 5
        for step in sorted(steps, key=lambda step: step % stride):
            if step % stride:  # most half-frames have no SSB, so the others are tested separately
                symbols, profile = [], np.zeros(len(delays))
            start_s, half_frame = (
                self._start_s + step * self._period_s,
                (self._half_frame + step) % signal.sss.shape[1],
            )
            window_start = (start_s - time_s) * rate - CYCLIC_PREFIX_FRACTION * self._fft_size / 2
            values = self._demodulate_sss(samples, round(window_start))
            symbols.append((values, half_frame))
            correlations = (values * signal.sss[self.pci, half_frame]) @ steering
            profile += compute_power(correlations) / (np.vdot(values, values).real + EPSILON)
            index, count = int(profile.argmax()), len(symbols)
            # An idle carrier repeats every 10 ms, so only two of the symbols are independent.
            threshold = config.single_threshold if count == 1 else count * config.mean_threshold
            is_unique = profile[index] > config.min_unique_coherence * count * len(values)
            if is_unique or (
                profile[index] > threshold and self._is_best_match(symbols, steering[:, index], pcis)
            ):
                error_s = float(delays[index]) * self._symbol_s + (round(window_start) - window_start) / rate
                self._period_s += config.drift_gain * error_s / max(step, config.min_drift_half_frames)
                self._start_s, self._half_frame = start_s + error_s, half_frame
                return True
        return False
