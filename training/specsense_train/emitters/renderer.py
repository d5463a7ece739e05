"""Renders bursts one at a time into a receiver's samples, which avoids a full-band FFT for each hop."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
import scipy.signal
from gnuradio.specsense.phy.baseband import Samples, compute_phasors, db_to_amplitude
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from ..synth.channels import draw_channel
from ..synth.distributions import draw_integer
from ..synth.receiver import add_spurs, digitize_samples, draw_receiver
from ..synth.scene import SpectrumBuffer
from .modulations import Modulation

NOISE_BANDWIDTH_KHZ = 20_000  # the reference bandwidth of every SNR


@dataclass(frozen=True)
class RendererConfig:
    max_passband_loss_db: float = 6  # SNR loss in the receiver's filters that limits the usable bandwidth
    channel_grid_khz: int = 50  # frequency resolution of the channel response
    buffer_step_ms: float = 0.25  # the duration of a burst's FFT buffer is a multiple of this value
    taps_per_phase: int = 8  # of the polyphase interpolation filter


_CONFIG = RendererConfig()


@dataclass(frozen=True)
class Transmission:
    start_ms: float
    duration_ms: float
    frequency_khz: float
    modulation: Modulation


class ReceiverModel:
    """A random receiver, with one realization of its noise and spurs that several scenes can share."""

    def __init__(self, rng: Generator, rate_khz: int, duration_ms: int) -> None:
        self.rate_khz, self.duration_ms = rate_khz, duration_ms
        self.receiver = draw_receiver(rng, rate_khz)
        spectrum_buffer = SpectrumBuffer(rate_khz, duration_ms, self.receiver)
        spectrum_buffer.add_noise(rng)
        add_spurs(rng, spectrum_buffer.spectrum)
        self.noise_samples, self.noise_power = (
            spectrum_buffer.to_samples(),
            float(spectrum_buffer.noise_psd.sum()),
        )

    def is_in_passband(self, offsets_khz: NDArray) -> NDArray[np.bool_]:
        snr_gain = self.receiver.passband(offsets_khz) / self.receiver.compute_noise_psd(
            offsets_khz, self.rate_khz
        )
        min_snr_gain = 10 ** (-_CONFIG.max_passband_loss_db / 10)
        return (np.abs(offsets_khz) < self.rate_khz / 2) & (snr_gain > min_snr_gain)


@cache
def _select_interpolation_factor(rate_khz: int, burst_rate_khz: int) -> int:
    """Return the largest factor that oversamples the burst 1.5 times and divides the buffer length."""
    max_factor = max(1, int(rate_khz / burst_rate_khz / 1.5))
    step_samples = rate_khz * _CONFIG.buffer_step_ms
    return next(factor for factor in range(max_factor, 0, -1) if step_samples % factor == 0 or factor == 1)


@cache
def _design_low_pass(factor: int) -> NDArray:
    return factor * scipy.signal.firwin(_CONFIG.taps_per_phase * factor, 1 / factor, window=("kaiser", 7))


def _interpolate_band_pass(samples: Samples, factor: int, cycles_per_sample: float) -> Samples:
    """Upsample by `factor`, keeping the spectral image that is centered on `cycles_per_sample`."""
    if factor == 1:
        return samples
    tap_count = _CONFIG.taps_per_phase
    taps = _design_low_pass(factor) * compute_phasors(cycles_per_sample * np.arange(tap_count * factor))
    windows = sliding_window_view(np.pad(samples, (tap_count // 2 - 1, tap_count // 2)), tap_count)
    return (windows.copy() @ taps.reshape(tap_count, factor)[::-1].astype(np.complex64)).ravel()


class BurstRenderer:
    """Accumulates the samples of one scene, for a receiver that is tuned to `center_khz`."""

    def __init__(self, rng: Generator, receiver_model: ReceiverModel, center_khz: float) -> None:
        self._rng, self.receiver_model, self.center_khz = rng, receiver_model, center_khz
        noise = receiver_model.noise_samples
        self._samples = np.roll(noise, draw_integer(rng, 0, len(noise)))

    def _compute_offsets_khz(self, bursts: list[Transmission]) -> NDArray:
        return np.array([burst.frequency_khz - self.center_khz for burst in bursts])

    def is_in_passband(self, bursts: list[Transmission]) -> NDArray[np.bool_]:
        return self.receiver_model.is_in_passband(self._compute_offsets_khz(bursts))

    def add_emitter(self, bursts: list[Transmission], snr_db: float) -> None:
        """Add `bursts` through one fading channel. `snr_db` is the mean over those in the passband."""
        max_offset_khz, step_khz = 0.6 * self.receiver_model.rate_khz, _CONFIG.channel_grid_khz
        bursts = [
            burst
            for burst in bursts
            if abs(burst.frequency_khz - self.center_khz) < max_offset_khz + burst.modulation.width_khz
        ]
        if not bursts:
            return
        offsets_khz = self._compute_offsets_khz(bursts)
        margin_khz = max(burst.modulation.rate_khz for burst in bursts) / 2
        grid = np.arange(offsets_khz.min() - margin_khz, offsets_khz.max() + margin_khz + step_khz, step_khz)
        starts_ms = np.array([burst.start_ms for burst in bursts])
        responses = draw_channel(self._rng).draw_response(self._rng, starts_ms, grid)

        widths_khz = np.array([burst.modulation.width_khz for burst in bursts])
        is_occupied = np.abs(grid - offsets_khz[:, None]) < np.maximum(widths_khz[:, None] / 3, step_khz)
        powers = np.mean(np.abs(responses) ** 2, axis=1, where=is_occupied)
        is_in_passband = self.is_in_passband(bursts)
        mean_power = powers[is_in_passband].mean() if is_in_passband.any() else 1
        responses *= db_to_amplitude(snr_db) * np.sqrt(NOISE_BANDWIDTH_KHZ / mean_power)
        responses *= np.sqrt(self.receiver_model.receiver.passband(grid))
        for burst, offset_khz, response in zip(bursts, offsets_khz, responses, strict=True):
            self._add_burst(burst, offset_khz, grid - offset_khz, response)

    def _add_burst(
        self, burst: Transmission, offset_khz: float, grid_khz: NDArray, response: NDArray
    ) -> None:
        modulation, rate_khz, step_ms = burst.modulation, self.receiver_model.rate_khz, _CONFIG.buffer_step_ms
        buffer_ms = step_ms * scipy.fft.next_fast_len(math.ceil(burst.duration_ms / step_ms + 0.2))
        guard_samples = round(0.02 * modulation.rate_khz)  # for the filters' impulse response
        baseband = np.zeros(round(buffer_ms * modulation.rate_khz), np.complex64)
        payload = baseband[guard_samples:][: max(2, round(burst.duration_ms * modulation.rate_khz))]
        payload[:] = modulation.generate_waveform(len(payload))

        bins = np.arange(len(baseband)) - len(baseband) // 2
        if modulation.transmit_filter:
            response = response * modulation.transmit_filter(grid_khz)
        spectrum = scipy.fft.fftshift(scipy.fft.fft(baseband, norm="forward"))
        spectrum *= np.interp(bins / buffer_ms, grid_khz, response)
        factor = _select_interpolation_factor(rate_khz, modulation.rate_khz)
        aliased = np.zeros(round(buffer_ms * rate_khz / factor), np.complex64)
        for first_bin in range(0, len(bins), len(aliased)):
            chunk = slice(first_bin, first_bin + len(aliased))
            aliased[(bins[chunk] + round(offset_khz * buffer_ms)) % len(aliased)] += spectrum[chunk]
        decimated = scipy.fft.ifft(aliased, norm="forward")
        samples = _interpolate_band_pass(decimated, factor, offset_khz / rate_khz)

        start = round((burst.start_ms - guard_samples / modulation.rate_khz) * rate_khz)
        samples = samples[max(-start, 0) :]
        destination = self._samples[max(start, 0) :][: len(samples)]
        destination += samples[: len(destination)]

    def digitize_samples(self) -> Samples:
        """Apply the receiver's impairments and ADC. Call it once, after the last `add_emitter`."""
        model = self.receiver_model
        return digitize_samples(self._rng, self._samples, model.duration_ms, model.noise_power)
