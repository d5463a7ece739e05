"""Encodes a frame's power and classes as one image of palette indexes."""

import numpy as np
from numpy.typing import NDArray

from ..analysis import Scores
from ..classes import CLASS_COLORS, CLASSES, NOISE
from ..geometry import STFT_FRAME_S, compute_column_edges

_MIN_POWER_DB, _MAX_POWER_DB = -5, 35  # the color scale's range, relative to the noise floor
_LEVEL_COUNT = 256 // len(CLASSES)
STFT_FRAME_MS = 1e3 * STFT_FRAME_S
BACKGROUND_COLOR, FOREGROUND_COLOR = "#101114", "#E8E8E8"

Pixels = NDArray[np.uint8]  # [time, frequency]; the palette index increases with power


def get_class_color(label: str) -> str:
    return CLASS_COLORS[CLASSES.index(label)]


def _create_palette() -> NDArray[np.uint8]:
    """Hue encodes the class and lightness the power. The hue is still visible at the lowest level."""
    levels, palette = np.linspace(0, 1, _LEVEL_COUNT), np.empty((_LEVEL_COUNT, len(CLASSES), 3))
    for class_index, color in enumerate(CLASS_COLORS):
        for channel, value in enumerate(bytes.fromhex(color[1:])):
            stops = (10, 160, 255) if class_index == NOISE else (0.25 * value, value, (value + 2 * 255) / 3)
            palette[:, class_index, channel] = np.interp(levels, (0, 0.6, 1), stops)
    return palette.reshape(-1, 3).round().astype(np.uint8)


PALETTE = _create_palette()


def compute_pixels(image: NDArray[np.float32], scores: Scores) -> Pixels:
    """`image` is in dB over the noise floor, with several STFT frames for each row of `scores`."""
    levels = (image - _MIN_POWER_DB) * np.float32(_LEVEL_COUNT / (_MAX_POWER_DB - _MIN_POWER_DB))
    pixels = np.clip(levels, 0, _LEVEL_COUNT - 1, out=levels).astype(np.uint8)
    pixels *= len(CLASSES)
    # This loop is several times faster than argmax along the first axis.
    max_scores, classes = scores.max(axis=0), np.zeros(scores.shape[1:], np.uint8)
    for class_index in range(1, len(CLASSES)):
        classes[scores[class_index] == max_scores] = class_index
    pixels_by_row = pixels.reshape(len(classes), -1, pixels.shape[1])
    pixels_by_row += classes[:, None]
    return pixels


def compute_span_mhz(center_hz: float, sample_rate: float, column_count: int) -> tuple[float, float]:
    low_mhz, high_mhz = (center_hz + compute_column_edges(sample_rate, column_count)[[0, -1]]) / 1e6
    return float(low_mhz), float(high_mhz)
