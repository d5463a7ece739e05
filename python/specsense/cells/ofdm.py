"""OFDM demodulation of the synchronization subcarriers at fractional symbol start times."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..phy.fft import compute_fft
from .arrays import ComplexArray, compute_phasors, get_sliding_windows
from .sync_signals import CYCLIC_PREFIX_FRACTION, SyncSignal

_PADDING_SYMBOLS = 5  # exceeds the largest distance between a PSS and its SSS


@dataclass(frozen=True)
class SymbolSet:
    """The repetitions of one known OFDM symbol."""

    starts: NDArray[np.float64]  # in samples, after the cyclic prefix
    sequence: NDArray  # [subcarrier] or [repetition, subcarrier]


class OfdmDemodulator:
    """A zero-padded copy of samples at `signal.rate_khz`. CFO correction and cancellation modify it."""

    def __init__(self, signal: SyncSignal, samples: ComplexArray) -> None:
        self.signal = signal
        self.scale = float(np.abs(samples[::16]).max()) or 1.0  # keeps fourth powers within float32 range
        self._padding = _PADDING_SYMBOLS * signal.fft_size
        self._padded = np.zeros(len(samples) + 2 * self._padding, np.complex64)
        self._windows = get_sliding_windows(self._padded, signal.fft_size)
        self.samples = self._padded[self._padding : -self._padding]  # the input divided by `scale`
        np.multiply(samples.view(np.float32), 1 / self.scale, out=self.samples.view(np.float32))

    def _locate_windows(self, starts: NDArray) -> tuple[NDArray[np.int_], ComplexArray]:
        """Return FFT window indices in mid cyclic prefix, and the phase ramps that undo this advance."""
        fft_size = self.signal.fft_size
        indices = np.rint(starts - CYCLIC_PREFIX_FRACTION * fft_size / 2).astype(int)
        phase_ramps = compute_phasors(np.outer(starts - indices, self.signal.subcarriers / fft_size))
        return indices + self._padding, phase_ramps

    def demodulate_symbols(self, starts: NDArray, subcarrier_offset: int = 0) -> ComplexArray:
        """Return the resource elements, [symbol, subcarrier], of the symbols at `starts`."""
        indices, phase_ramps = self._locate_windows(starts)
        values = compute_fft(self._windows[indices])[:, self.signal.subcarriers + subcarrier_offset]
        return values * (phase_ramps / self.signal.fft_size)

    def _reconstruct_windows(
        self, symbols: SymbolSet, channel: ComplexArray
    ) -> tuple[NDArray[np.int_], ComplexArray]:
        """Return FFT window indices, and the noise-free samples of `symbols` received through `channel`."""
        indices, phase_ramps = self._locate_windows(symbols.starts)
        values = channel * symbols.sequence * phase_ramps.conj()
        return indices, self.signal.modulate_symbols(values, self.signal.fft_size)

    def remove_modulation(self, symbols: SymbolSet, channel: ComplexArray) -> ComplexArray:
        """Return the received windows, [repetition, sample], times their conjugate reconstruction."""
        indices, replicas = self._reconstruct_windows(symbols, channel)
        return self._windows[indices] * replicas.conj()

    def subtract_symbols(self, symbols: SymbolSet, channel: ComplexArray) -> None:
        """Subtract the reconstruction of `symbols`, including their cyclic prefixes, from the samples."""
        fft_size = self.signal.fft_size
        extension = round(CYCLIC_PREFIX_FRACTION * fft_size / 2)
        offsets = np.arange(-extension, fft_size + extension)
        indices, replicas = self._reconstruct_windows(symbols, channel)
        self._padded[indices[:, None] + offsets] -= replicas[:, offsets % fft_size]
