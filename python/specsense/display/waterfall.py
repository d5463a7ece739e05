"""Accumulates the pixels of any number of frames in bounded memory."""

import numpy as np

from .image import STFT_FRAME_MS, Pixels


class WaterfallBuffer:
    """Decimates time by 2 whenever it is full. Max pooling preserves short bursts."""

    def __init__(self, column_count: int, max_row_count: int = 1200) -> None:
        self._rows = np.zeros((max_row_count // 2 * 2, column_count), np.uint8)
        self._stft_frame_count, self._decimation = 0, 1

    def append_pixels(self, pixels: Pixels) -> None:
        while self._stft_frame_count + len(pixels) > len(self._rows) * self._decimation:
            half_count = len(self._rows) // 2
            self._rows[:half_count] = np.maximum(self._rows[::2], self._rows[1::2])
            self._rows[half_count:] = 0
            self._decimation *= 2
        row_indexes = (self._stft_frame_count + np.arange(len(pixels))) // self._decimation
        chunks = np.split(pixels, np.flatnonzero(np.diff(row_indexes)) + 1)
        for row_index, chunk in enumerate(chunks, row_indexes[0]):
            np.maximum(self._rows[row_index], chunk.max(axis=0), out=self._rows[row_index])
        self._stft_frame_count += len(pixels)

    @property
    def pixels(self) -> Pixels:
        return self._rows[: -(-self._stft_frame_count // self._decimation)]

    @property
    def duration_ms(self) -> float:
        return self._stft_frame_count * STFT_FRAME_MS
