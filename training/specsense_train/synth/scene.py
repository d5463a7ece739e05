"""Sums emissions and noise in the frequency domain, and records the ground truth of each emission."""

from dataclasses import dataclass, field

import numpy as np
import scipy.fft
from gnuradio.specsense.phy.baseband import Samples, db_to_amplitude
from numpy.random import Generator
from numpy.typing import NDArray

from ..labels import Truth
from .channels import Channel
from .distributions import draw_complex_gaussian
from .emission import MIN_LABELED_SNR_DB, Emission
from .receiver import Receiver

# Where the receiver loses more SNR than this, only signals that stay above MIN_LABELED_SNR_DB are labeled.
_MAX_IGNORED_LOSS_DB = 6


@dataclass
class Scene:
    samples: Samples
    sample_rate: float
    truth: list[Truth]


@dataclass
class SpectrumBuffer:
    """The FFT of a scene, as [rate_khz, duration_ms]: one row per kHz. Antenna noise has a PSD of 1."""

    rate_khz: int
    duration_ms: int
    receiver: Receiver
    truth: list[Truth] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.spectrum = np.zeros((self.rate_khz, self.duration_ms), np.complex64)
        self.frequencies_khz = np.arange(self.rate_khz, dtype=float) - self.rate_khz // 2
        self.noise_psd = self.receiver.compute_noise_psd(self.frequencies_khz, self.rate_khz)
        power_gains = self.receiver.passband(self.frequencies_khz)
        self._snr_gains_db = 10 * np.log10(power_gains / (self.noise_psd + 1e-12) + 1e-12)

    def add_emission(
        self,
        rng: Generator,
        emission: Emission,
        center_khz: float,
        snr_db: float,
        channel: Channel | None = None,
    ) -> None:
        """Add and label `emission`. Power outside the capture bandwidth is filtered, then aliased."""
        center_khz += emission.offset_khz
        snr_db += emission.gain_db
        if abs(center_khz) - emission.rate_khz / 2 > self.receiver.stopband_edge * self.rate_khz:
            return
        offsets_khz = np.arange(emission.rate_khz, dtype=float) - emission.rate_khz // 2
        gains = db_to_amplitude(snr_db) * np.sqrt(self.receiver.passband(offsets_khz + round(center_khz)))
        if emission.transmit_filter:
            gains = gains * emission.transmit_filter(offsets_khz)
        if channel:
            fading = channel.draw_response(rng, np.zeros(1), offsets_khz)[0]
            gains = gains * fading / np.sqrt(np.mean(np.abs(fading) ** 2))

        spectrum = scipy.fft.fft(emission.samples, norm="forward")
        spectrum = np.roll(spectrum, emission.rate_khz // 2 * self.duration_ms).reshape(-1, self.duration_ms)
        spectrum *= gains.astype(np.complex64)[:, None]
        source, target = spectrum.ravel(), self.spectrum.reshape(-1)
        start = round((center_khz + offsets_khz[0] - self.frequencies_khz[0]) * self.duration_ms)
        while len(source):
            start %= len(target)
            bin_count = min(len(source), len(target) - start)
            target[start : start + bin_count] += source[:bin_count]
            source, start = source[bin_count:], start + bin_count
        self._add_truth(emission, center_khz, snr_db)

    def add_noise(self, rng: Generator, power_gain: float = 1.0) -> None:
        self.spectrum += self._draw_noise_spectrum(rng, power_gain * self.noise_psd)

    def draw_colored_noise(self, rng: Generator, psd: NDArray) -> Samples:
        """Return time-domain noise. `psd` has one value per kHz."""
        return self._compute_ifft(self._draw_noise_spectrum(rng, psd))

    def to_samples(self) -> Samples:
        return self._compute_ifft(self.spectrum)

    def _add_truth(self, emission: Emission, center_khz: float, snr_db: float) -> None:
        if emission.span_khz is None:
            return
        low_khz, high_khz = (center_khz + edge_khz for edge_khz in emission.span_khz)
        is_in_band = (self.frequencies_khz >= low_khz) & (self.frequencies_khz <= high_khz)
        is_detectable = self._snr_gains_db >= min(-_MAX_IGNORED_LOSS_DB, MIN_LABELED_SNR_DB - snr_db)
        labeled_khz = self.frequencies_khz[is_in_band & is_detectable]
        if len(labeled_khz) < 10 or snr_db < MIN_LABELED_SNR_DB:
            return
        edges_hz = labeled_khz[0] * 1e3, labeled_khz[-1] * 1e3
        for start_ms, stop_ms in emission.bursts_ms or [(0, self.duration_ms)]:
            times_s = start_ms / 1e3, stop_ms / 1e3
            self.truth.append(Truth(emission.label, *edges_hz, *times_s, snr_db, emission.metadata))

    def _draw_noise_spectrum(self, rng: Generator, psd: NDArray) -> Samples:
        # The bins must be Gaussian. Faster distributions also give Gaussian samples, but their
        # periodogram has too little variance, and a network learns that difference.
        amplitudes = np.sqrt(psd / self.duration_ms).astype(np.float32)
        return draw_complex_gaussian(rng, *self.spectrum.shape) * amplitudes[:, None]

    def _compute_ifft(self, spectrum: Samples) -> Samples:
        bins = np.roll(spectrum.ravel(), -(self.rate_khz // 2) * self.duration_ms)
        return scipy.fft.ifft(bins, norm="forward", overwrite_x=True)
