"""A time segment of one band at baseband, with the features that coarse timing and SSB detection use."""

from functools import cached_property

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from ..geometry import COLUMN_HZ
from ..phy.fft import compute_fft_power, find_fast_size
from .arrays import EPSILON
from .channelizer import Channelizer

_BINS_PER_COLUMN = 4  # 30 kHz bins: a row is as short as the shortest OFDM symbol
COLUMN_KHZ = round(COLUMN_HZ / 1e3)
ROWS_PER_MS = COLUMN_KHZ // _BINS_PER_COLUMN  # a row is one STFT frame


class Segment:
    """Times are relative to the first sample, and frequencies to `center_khz`."""

    def __init__(self, channelizer: Channelizer, low_khz: float, high_khz: float, span_ms: slice) -> None:
        min_fft_size = _BINS_PER_COLUMN * int((high_khz - low_khz) / COLUMN_KHZ + 1)
        column_count = find_fast_size(min_fft_size, 2 * _BINS_PER_COLUMN) // _BINS_PER_COLUMN
        self.center_khz = round((low_khz + high_khz) / 2)
        self.rate_khz = column_count * COLUMN_KHZ
        self.samples = channelizer.extract_channel(self.center_khz, self.rate_khz, span_ms)
        half_bin = 0.5 / _BINS_PER_COLUMN
        self.column_edges_khz = (np.arange(column_count) - column_count / 2 - half_bin) * COLUMN_KHZ  # lower
        self._rows = self.samples.reshape(-1, self.rate_khz // ROWS_PER_MS)

    @cached_property
    def row_weights(self) -> NDArray[np.float32]:
        """Inverse power of each row, so that strong uplink bursts do not dominate a correlation."""
        components = self._rows.view(np.float32)
        row_power = np.einsum("ij,ij->i", components, components) / self._rows.shape[1]
        row_power += 1e-6 * row_power.max() + EPSILON
        return 1 / scipy.ndimage.maximum_filter1d(row_power, 3, origin=-1)  # a symbol spans up to 3 rows

    @cached_property
    def cumulative_spectrogram(self) -> NDArray[np.float32]:
        """Log power relative to each column's median, [column, row], as a cumulative sum over columns."""
        bin_power = compute_fft_power(self._rows)
        first_bins, *other_bins = (bin_power[:, index::_BINS_PER_COLUMN] for index in range(_BINS_PER_COLUMN))
        spectrogram = np.ascontiguousarray(np.fft.fftshift(sum(other_bins, first_bins).T, axes=0))
        median_index = spectrogram.shape[1] // 10  # in every fifth row
        medians = np.partition(spectrogram[:, ::5], median_index)[:, median_index]
        smoothed = scipy.ndimage.uniform_filter1d(medians, 5)
        reference = smoothed + 1e-4 * medians.mean() + 1e-6 * spectrogram.max() + EPSILON
        spectrogram *= 0.5 / reference[:, None]
        spectrogram += 0.5
        np.log(spectrogram, out=spectrogram)
        for previous, column in zip(spectrogram, spectrogram[1:], strict=False):  # faster than np.cumsum
            column += previous
        return spectrogram
