"""Test signals in plain NumPy, independent of the synthesis code that the shipped model was trained on."""

import numpy as np
import scipy.ndimage
from gnuradio.specsense.recordings.sigmf_writer import write_recording
from support import generate_noise

SAMPLE_RATE, CENTER_HZ = 20e6, 2.44e9
DEVICE_SAMPLE_RATE = 250e3
NOISE_POWER = 2 * 0.05**2  # of generate_noise


def generate_background(duration_s, sample_rate=SAMPLE_RATE):
    return generate_noise(round(duration_s * sample_rate))


def add_burst(samples, waveform, start_s, offset_hz, snr_db, sample_rate=SAMPLE_RATE):
    """Add `waveform` in place. `snr_db` is relative to the noise power over the full bandwidth."""
    segment = samples[round(start_s * sample_rate) :][: len(waveform)]
    phasors = np.exp(2j * np.pi * offset_hz / sample_rate * np.arange(len(segment)))
    amplitude = np.sqrt(NOISE_POWER * 10 ** (snr_db / 10))
    segment += (waveform[: len(segment)] * phasors * amplitude).astype(np.complex64)


def generate_fsk(rng, duration_s, baud, deviation_hz, sample_rate=SAMPLE_RATE):
    symbols = rng.choice([-1.0, 1.0], int(duration_s * baud) + 1)
    levels = symbols[(np.arange(duration_s * sample_rate) * baud / sample_rate).astype(int)]
    frequency_hz = deviation_hz * scipy.ndimage.uniform_filter1d(levels, int(sample_rate / baud / 2))
    return np.exp(2j * np.pi * np.cumsum(frequency_hz) / sample_rate)


def generate_band_limited_noise(rng, duration_s, width_hz):
    frequency_hz = np.fft.fftfreq(round(duration_s * SAMPLE_RATE), 1 / SAMPLE_RATE)
    spectrum = np.exp(2j * np.pi * rng.random(len(frequency_hz))) * (np.abs(frequency_hz) < width_hz / 2)
    waveform = np.fft.ifft(spectrum)
    return waveform / waveform.std()


def _add_link(samples, snr_db, burst_s, period_s, baud, deviation_hz, channels_hz):
    rng = np.random.default_rng(1)
    channels_hz = rng.permutation(channels_hz)
    for index, start_s in enumerate(np.arange(1e-3, len(samples) / SAMPLE_RATE, period_s)):
        if abs(offset_hz := channels_hz[index % len(channels_hz)] - CENTER_HZ) < 0.45 * SAMPLE_RATE:
            add_burst(samples, generate_fsk(rng, burst_s, baud, deviation_hz), start_s, offset_hz, snr_db)
    return samples


def add_frsky_link(samples, snr_db, burst_s=4.3e-3, period_s=9e-3):
    """Add FrSky D16 in place, and return `samples`."""
    return _add_link(samples, snr_db, burst_s, period_s, 70e3, 57e3, 2404e6 + 1.5e6 * np.arange(47))


def add_flysky_link(samples, snr_db):
    """Add FlySky AFHDS2A in place, and return `samples`."""
    return _add_link(samples, snr_db, 1.25e-3, 3.85e-3, 500e3, 186e3, 2402.5e6 + 5e6 * np.arange(16))


def write_device_recording(path, pulse_s=None):
    """Write 120 ms of SigMF with 20 pulses of duration `pulse_s`, or with noise only if it is None."""
    samples = generate_background(0.12, DEVICE_SAMPLE_RATE)
    for start_s in np.arange(0.02, 0.1, 0.004) if pulse_s else ():
        pulse = np.ones(round(pulse_s * DEVICE_SAMPLE_RATE))
        add_burst(samples, pulse, start_s, 40e3, 20, DEVICE_SAMPLE_RATE)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_recording(path, samples, DEVICE_SAMPLE_RATE)
