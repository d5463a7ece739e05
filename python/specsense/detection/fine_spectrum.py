"""A PSD with a finer resolution than the front end's, computed from the samples when a signal needs it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ..intervals import Interval
from ..samples import to_complex


@dataclass(frozen=True)
class FineSpectrum:
    psd: NDArray[np.float32]  # power per bin, relative to full scale
    bin_hz: float
    segment_count: int

    def get_bins(self, span_hz: Interval) -> slice:
        low, high = (round(hz / self.bin_hz) + len(self.psd) // 2 for hz in span_hz)
        return slice(max(low, 0), min(max(high, low) + 1, len(self.psd)))

    def get_frequency(self, bin_index: float) -> float:
        return (bin_index - len(self.psd) // 2) * self.bin_hz


@lru_cache(maxsize=16)
def _get_hann_window(size: int) -> NDArray[np.float32]:
    window = np.sin(np.pi * np.arange(size) / size) ** 2
    return (window / np.sqrt(size * np.sum(window**2))).astype(np.float32)


def _average_periodograms(segments: NDArray, sample_rate: float) -> FineSpectrum:
    values = scipy.fft.fft(segments, overwrite_x=True).view(np.float32)
    psd = np.einsum("sk,sk->k", values, values)
    count, size = segments.shape
    return FineSpectrum(
        scipy.fft.fftshift(np.nan_to_num(psd[0::2] + psd[1::2])) / count, sample_rate / size, count
    )


def compute_fine_spectrum(
    samples: NDArray, sample_rate: float, intervals: list[slice], resolution_hz: float, max_sample_count: int
) -> FineSpectrum:
    """Welch's method over the sample `intervals`. The resolution is coarser if the longest is too short."""
    longest = max(interval.stop - interval.start for interval in intervals)
    # Few distinct sizes keep the FFT plans and windows cached.
    size = 2 ** max(int(np.log2(min(1.5 * sample_rate / resolution_hz, longest))), 3)
    starts = [
        int(start)
        for interval in intervals
        if (length := interval.stop - interval.start) >= size
        for start in np.linspace(interval.start, interval.stop - size, -(-2 * length // size) - 1)
    ]
    count = min(len(starts), max(max_sample_count // size, 1))
    segments = np.stack([samples[starts[i * len(starts) // count] :][:size] for i in range(count)])
    values = to_complex(segments.reshape(count * size, *segments.shape[2:])).reshape(count, size)
    return _average_periodograms(values * _get_hann_window(size), sample_rate)


def compute_burst_spectrum(
    samples: NDArray, sample_rate: float, intervals: list[slice], taper_size: int, max_sample_count: int
) -> FineSpectrum:
    """Average the periodograms of entire bursts, with the keying sidebands that a Hann window would remove.

    Each interval includes `taper_size` samples before and after its burst.
    """
    lengths = sorted(interval.stop - interval.start for interval in intervals)
    size = 1 << (lengths[-1] - 1).bit_length()
    count = min(len(intervals), max(max_sample_count // size, 1))
    segments, energy = np.zeros((count, size), np.complex64), 0.0
    taper = np.sin(np.pi / 2 * (np.arange(taper_size, dtype=np.float32) + 0.5) / taper_size) ** 2
    for segment, interval in zip(
        segments, sorted(intervals, key=lambda each: each.start - each.stop), strict=False
    ):
        length = interval.stop - interval.start
        segment[:length] = to_complex(samples[interval])
        segment[:taper_size] *= taper
        segment[length - taper_size : length] *= taper[::-1]
        energy += length - 1.25 * taper_size
    segments *= np.float32((count / (size * energy)) ** 0.5)
    return _average_periodograms(segments, sample_rate)
