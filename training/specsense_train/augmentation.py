"""Data augmentation for the default network: frequency crop, circular time shift and spectrum inversion."""

from dataclasses import dataclass

import numpy as np
from gnuradio.specsense.geometry import STFT_FRAMES_PER_ROW

from .shards import Arrays


@dataclass(frozen=True)
class AugmentationConfig:
    crop_probability: float = 0.75
    min_columns_for_crop: int = 64
    max_crop_column_pairs: int = 7  # removed from each edge
    # Few receivers invert the spectrum, and NR is asymmetric: its CORESET starts at the lower edge.
    inversion_probability: float = 0.2


DEFAULT_AUGMENTATION = AugmentationConfig()


def augment_frames(
    arrays: Arrays, rng: np.random.Generator, config: AugmentationConfig = DEFAULT_AUGMENTATION
) -> Arrays:
    """Apply the same random transform to the features and targets of all frames in `arrays`."""
    arrays = dict(arrays)
    _, row_count, column_count = arrays["mask"].shape
    if column_count >= config.min_columns_for_crop and rng.random() < config.crop_probability:
        # Cropping shifts each signal relative to the convolution strides, which reduces overfitting.
        crop_columns = 2 * int(rng.integers(1, config.max_crop_column_pairs + 1))
        for name in ("image", "spectrum", "lags", "mask", "shares"):
            crop_size = crop_columns * arrays[name].shape[-1] // column_count
            arrays[name] = np.ascontiguousarray(arrays[name][..., crop_size:-crop_size])
    row_shift = int(rng.integers(row_count))
    arrays["mask"] = np.roll(arrays["mask"], row_shift, 1)
    arrays["image"] = np.roll(arrays["image"], row_shift * STFT_FRAMES_PER_ROW, 1)
    if rng.random() < config.inversion_probability:
        return {name: array[..., ::-1].copy() for name, array in arrays.items()}
    return arrays
