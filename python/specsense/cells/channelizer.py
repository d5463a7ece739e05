"""FFT channelizer: one forward transform per frame, and a small inverse transform per extracted channel."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from ..phy.fft import compute_ifft, write_spectrum
from .arrays import ComplexArray
from .config import ToneSuppressionConfig


@dataclass(frozen=True)
class Channelizer:
    """The spectra of consecutive 1 ms blocks, in 1 kHz bins. Frequencies are offsets from the frame's center.

    Blocks do not overlap. This halves the computation, but distorts a few samples at each block boundary.
    """

    spectra: ComplexArray  # [block, bin]
    low_khz: int  # frequency of bin 0
    gains: ComplexArray  # [bin]

    @classmethod
    def from_samples(
        cls, samples: NDArray, sample_rate: float, low_hz: float = -np.inf, high_hz: float = np.inf
    ) -> "Channelizer":
        """Store only the bins from `low_hz` to `high_hz`, because page faults cost as much as the FFT."""
        fft_size = round(sample_rate / 1e3)
        starts = np.rint(np.arange(0, len(samples) - fft_size / 16, sample_rate / 1e3)).astype(int)
        low_khz, high_khz = (int(np.clip(hz / 1e3, -fft_size / 2, fft_size / 2)) for hz in (low_hz, high_hz))
        spectra = np.empty((len(starts), high_khz - low_khz), np.complex64)
        for spectrum, start in zip(spectra, starts, strict=True):
            write_spectrum(samples[start : start + fft_size], fft_size, fft_size // 2 + low_khz, spectrum)
        spectra[~np.isfinite(spectra[:, 0])] = 0  # one NaN or infinite sample corrupts every bin of its block
        return cls(spectra, low_khz, np.ones(high_khz - low_khz, np.complex64))

    @property
    def duration_ms(self) -> int:
        return len(self.spectra)

    def select_band(self, low_khz: float, high_khz: float, config: ToneSuppressionConfig) -> "Channelizer":
        """Return the band from `low_khz` to `high_khz`, with tones such as the DC offset suppressed."""
        first_bin = max(round(low_khz) - self.low_khz, 0)
        spectra = self.spectra[:, first_bin : max(round(high_khz) - self.low_khz, first_bin + 1)]
        return Channelizer(spectra, self.low_khz + first_bin, _compute_suppression_gains(spectra, config))

    def extract_channel(self, center_khz: int, rate_khz: int, span_ms: slice = slice(None)) -> ComplexArray:
        """Return baseband samples around `center_khz`. `rate_khz` must be a supported FFT size."""
        spectra, half_size, center_bin = self.spectra[span_ms], rate_khz // 2, center_khz - self.low_khz
        channel_spectra = np.zeros((len(spectra), rate_khz), np.complex64)
        for source_bin, target_bin in ((center_bin, 0), (center_bin - half_size, half_size)):
            low, high = max(source_bin, 0), min(source_bin + half_size, spectra.shape[1])
            if low < high:
                target = channel_spectra[:, target_bin + low - source_bin : target_bin + high - source_bin]
                np.multiply(spectra[:, low:high], self.gains[low:high], out=target)
        return compute_ifft(channel_spectra).ravel()


def _compute_suppression_gains(spectra: ComplexArray, config: ToneSuppressionConfig) -> ComplexArray:
    """Return the gain per bin that attenuates each tone to the local median PSD."""
    components = spectra.view(np.float32)
    component_power = np.einsum("tk,tk->k", components, components)
    psd = component_power[0::2] + component_power[1::2]
    windows = np.pad(psd, (0, -len(psd) % config.window_khz), "reflect").reshape(-1, config.window_khz)
    # The maximum over three windows prevents the bins at a carrier edge from being detected as tones.
    median_psd = scipy.ndimage.maximum_filter1d(np.median(windows[:, ::7], axis=1), 3)
    median_psd = np.repeat(median_psd, config.window_khz)[: len(psd)]
    power_gains = np.divide(
        median_psd, psd, np.ones_like(psd), where=psd > config.threshold_ratio * median_psd
    )
    return np.sqrt(power_gains).astype(np.complex64)
