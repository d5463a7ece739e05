"""Model of the Pluto's receive path: filters, aliasing, gain, DC offset and a 12-bit ADC."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ...phy.baseband import Samples
from .signals import BIN_HZ, PERIOD_S, Signal, compute_spectrum

_NOISE_RMS_LSB = 12  # thermal noise in I or Q, at a gain of 50 dB and 61.44 MS/s
_DC_OFFSET_LSB = 1.5
_TX_LO_LEAKAGE = 3000  # relative to the noise amplitude in one bin
_RESPONSE_POINTS = 4096


@dataclass(frozen=True)
class Tuning:
    center_hz: float
    sample_rate: float
    bandwidth_hz: float
    gain_db: float
    fir: tuple[int, tuple[int, ...]] | None  # decimation and taps, as loaded by the client
    tx_lo_hz: float | None  # None when powered down


@lru_cache(maxsize=2)
def _compute_filter_response(
    sample_count: int, bandwidth_hz: float, fir: tuple[int, tuple[int, ...]] | None
) -> NDArray[np.float32]:
    """Return the magnitude response in 2 * `sample_count` bins, from -sample_rate to +sample_rate."""
    frequencies = np.linspace(-1, 1, 2 * _RESPONSE_POINTS + 1)
    relative_to_cutoff = frequencies * sample_count * BIN_HZ / (bandwidth_hz / 2)
    analog = ((1 + (relative_to_cutoff / 1.4) ** 6) * (1 + (relative_to_cutoff / 2.5) ** 2)) ** -0.5
    decimation, taps = fir or (2, np.sinc(np.arange(-23, 24) / 2) * np.blackman(47))
    fir_response = np.abs(np.fft.rfft(taps, decimation * _RESPONSE_POINTS))
    digital = np.interp(
        np.abs(frequencies) * _RESPONSE_POINTS, np.arange(len(fir_response)), fir_response / fir_response[0]
    )
    return np.interp(
        np.arange(-sample_count, sample_count) / sample_count, frequencies, analog * digital
    ).astype(np.float32)


@lru_cache(maxsize=2)
def _generate_noise(sample_count: int, seed: int) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(2 * sample_count, np.float32)


@lru_cache(maxsize=16)
def render_period(signals: tuple[Signal, ...], tuning: Tuning) -> bytes:
    """Return one signal period in the Pluto's format: interleaved 12-bit I and Q in little-endian int16."""
    sample_count = round(tuning.sample_rate * PERIOD_S)
    response = _compute_filter_response(sample_count, tuning.bandwidth_hz, tuning.fir)
    components: list[tuple[float, Samples]] = [
        (signal.center_hz, compute_spectrum(signal))
        for signal in signals
        if abs(signal.center_hz - tuning.center_hz) < tuning.sample_rate + signal.channel_mhz * 1e6 / 2
    ]
    if tuning.tx_lo_hz:
        components.append((tuning.tx_lo_hz, np.array([_TX_LO_LEAKAGE], np.complex64)))

    oversampled = np.zeros(2 * sample_count, np.complex64)
    for center_hz, bins in components:
        first_bin = sample_count + round((center_hz - tuning.center_hz) / BIN_HZ) - len(bins) // 2
        start, stop = np.clip([first_bin, first_bin + len(bins)], 0, len(oversampled))
        if start < stop:
            oversampled[start:stop] += bins[start - first_bin : stop - first_bin] * response[start:stop]
    aliased = oversampled[:sample_count] + oversampled[sample_count:]
    noise = np.roll(_generate_noise(sample_count, 0).view(np.complex64), round(tuning.center_hz / BIN_HZ))
    aliased += noise * np.sqrt((response[:sample_count] ** 2 + response[sample_count:] ** 2) / 2)

    values = scipy.fft.ifft(aliased, norm="ortho", overwrite_x=True).view(np.float32)
    values *= _NOISE_RMS_LSB * 10 ** ((tuning.gain_db - 50) / 20) * (2 * tuning.sample_rate / 61.44e6) ** 0.5
    values += _generate_noise(sample_count, 1)  # ADC noise, independent of the gain
    values += _DC_OFFSET_LSB
    return np.rint(values, out=values).clip(-2048, 2047, out=values).astype("<i2").tobytes()
