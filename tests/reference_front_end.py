"""The front end in NumPy and double precision: the definition of every feature map."""

import numpy as np
import scipy.signal

# (comb spacing, symbol rate)
PILOT_LATTICES_KHZ = [(45, 4), (45, 7), (90, 2), (90, 6), (30, 2), (60, 1), (60, 2)]


def sum_columns(bins):
    return bins.reshape(*bins.shape[:-1], -1, 8).sum(-1)


def to_decibels(ratio):
    return 10 * np.log10(np.maximum(ratio, 1e-3))


def compute_phasor(cycles):
    return np.exp(2j * np.pi * cycles)


def sum_feature(terms):
    """Sum [stft_frame_count, fft_size] terms over time and each column, normalized for unit noise."""
    return sum_columns(terms.sum(0)) / np.sqrt(8 * max(len(terms), 1))


def compute_reference_features(samples, sample_rate, fft_size):
    """Return the feature maps and `floor_dbfs`, keyed by their attribute names in Frame."""
    window_size = int(sample_rate / 15e3)
    indices = np.arange(600)
    offsets = indices // 150 * round(sample_rate / 100) + (indices % 150 * sample_rate / 15e3).astype(int)
    stft_frame_count = np.count_nonzero(offsets + window_size <= len(samples)) // 5 * 5
    indices, offsets = indices[:stft_frame_count], offsets[:stft_frame_count]
    window = scipy.signal.windows.tukey(window_size + 2, 0.25)[1:-1]
    segments = samples[offsets[:, None] + np.arange(window_size)] * window
    stft = np.fft.fftshift(np.fft.fft(segments / np.sqrt(fft_size * np.sum(window**2)), fft_size), axes=1)
    bin_hz = (np.arange(fft_size) - fft_size // 2) * sample_rate / fft_size

    power = np.abs(stft) ** 2
    mean_power = power.mean(0)
    column_power = sum_columns(mean_power)
    noise_floor = max(np.sort(column_power)[fft_size // 80], 1e-7 * column_power.max())
    image, spectrum = to_decibels(sum_columns(power) / noise_floor), to_decibels(8 * mean_power / noise_floor)

    scale = mean_power + 1e-3 * noise_floor / 8
    normalized = stft / np.sqrt(scale)
    lags = []
    for lag_s in (1 / 15e3, 1 / 30e3):
        phase_ramp = compute_phasor(bin_hz * (lag_s - np.diff(offsets, prepend=0)[:, None] / sample_rate))
        for shift in (0, 2, -2):
            previous = np.pad(np.roll(normalized, 1, 0), ((0, 0), (2, 2)))[:, 2 - shift :][:, :fft_size]
            cyclic_phasor = compute_phasor(-np.sign(shift) * 28e3 * offsets[indices % 150] / sample_rate)
            weights = cyclic_phasor * (indices % 150 > 0)
            lags.append(sum_feature(normalized * previous.conj() * phase_ramp * weights[:, None]))
    lags += [sum_feature(normalized[lag:] * normalized[:-lag].conj()) for lag in (150, 300)]
    lags.append(sum_feature(normalized * np.pad(normalized[:, :0:-1], ((0, 0), (1, 0))) * (bin_hz != 0)))
    for comb_khz, symbol_rate_khz in PILOT_LATTICES_KHZ:
        for sign in (-1, 1):
            cycles = bin_hz / comb_khz / 1e3 + sign * symbol_rate_khz * indices[:, None] / 15
            lags.append(sum_feature((power - mean_power) / scale * compute_phasor(cycles)))
    ripple = (spectrum - np.repeat(sum_columns(spectrum) / 8, 8)) * np.log(10) / 10
    for comb_khz in (30, 45, 60, 90):
        comb = compute_phasor(bin_hz / comb_khz / 1e3)
        lags.append(sum_feature(ripple[None] * comb) * np.sqrt(stft_frame_count))
    envelope = image - image.mean(0)
    envelope_norm = np.sqrt(np.maximum(np.sum(envelope**2, 0), 1))
    lags += [compute_phasor(-khz * indices / 15) @ envelope / envelope_norm for khz in range(1, 8)]

    return {
        "image": image,
        "power": sum_columns(power).reshape(-1, 5, fft_size // 8).mean(1) / noise_floor,
        "spectrum": spectrum,
        "lags": np.stack([np.real(lags), np.imag(lags)]),
        "floor_dbfs": 10 * np.log10(noise_floor),
    }
