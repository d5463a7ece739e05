"""The paper's spectrogram and waveform images, as uint8 arrays of [RGB, frequency or amplitude, time]."""

import matplotlib
import numpy as np
import scipy.fft
import scipy.signal
from gnuradio.specsense.phy.baseband import Samples
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .captures import NOISE_ONLY_MS, RATE_KHZ

HEIGHT, WIDTH = 32, 42
_FFT_SIZE, _STRIDE, _STFT_FRAME_COUNT = 128, 112, 10 * WIDTH
_HANN_WINDOW = scipy.signal.get_window("hann", _FFT_SIZE).astype(np.float32)
_COLORMAP = matplotlib.colormaps["viridis"](np.arange(256), bytes=True)[:, :3].T


def compute_spectrogram_db(samples: Samples) -> NDArray[np.float32]:
    """Return [STFT frame, bin] in dB above the mean power of the noise-only interval."""
    segments = sliding_window_view(samples, _FFT_SIZE)[::_STRIDE][:_STFT_FRAME_COUNT] * _HANN_WINDOW
    power = np.abs(scipy.fft.fftshift(scipy.fft.fft(segments), axes=1)) ** 2 + np.float32(1e-20)
    return 10 * np.log10(power / power[: int(NOISE_ONLY_MS * RATE_KHZ / _STRIDE) - 1].mean())


def _downsample_image(intensities: NDArray) -> NDArray[np.uint8]:
    """Average [STFT frame, a multiple of HEIGHT] intensities of 0 to 1 down to [HEIGHT, WIDTH] bytes."""
    columns = intensities.reshape(WIDTH, _STFT_FRAME_COUNT // WIDTH, -1).mean(axis=1)
    return np.rint(255 * columns.reshape(WIDTH, HEIGHT, -1).mean(axis=2).T).astype(np.uint8)


def render_spectrogram_image(spectrogram_db: NDArray, cut_off_db: float | None) -> NDArray[np.uint8]:
    """Clamp values below `cut_off_db`, and scale the remaining range to the colormap."""
    min_db = spectrogram_db.min() if cut_off_db is None else cut_off_db
    intensities = np.maximum(spectrogram_db - min_db, 0) / max(spectrogram_db.max() - min_db, 1e-6)
    return _COLORMAP[:, _downsample_image(intensities)]


def render_waveform_image(samples: Samples) -> NDArray[np.uint8]:
    """Return a grayscale line plot of the in-phase component."""
    segments = samples.real[: _STFT_FRAME_COUNT * _STRIDE].reshape(_STFT_FRAME_COUNT, _STRIDE)
    low, high = segments.min(axis=1, keepdims=True), segments.max(axis=1, keepdims=True)
    amplitudes = np.linspace(-1, 1, 2 * HEIGHT) * max(-low.min(), high.max())
    return np.repeat(_downsample_image((low <= amplitudes) & (amplitudes <= high))[None], 3, axis=0)
