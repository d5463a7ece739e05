"""Rejects detections that the receiver creates from a stronger signal, or from its own gain changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..intervals import find_runs
from .cfar import from_db

_IQ_IMAGE_FEATURE = 8  # index of X[k] X[-k] in Frame.lags


@dataclass(frozen=True)
class SpuriousConfig:
    min_leakage_db: float = 12  # below the stronger signal's power
    min_explained_fraction: float = 0.5  # of a burst's power that must follow the stronger signal's envelope
    min_splatter_db: float = 20  # the same, for a fragment beside it that is too weak to show its envelope
    min_skirt_db: float = 6  # below the adjacent signal's PSD
    min_image_rejection_db: float = 18
    min_image_correlation: float = 3.0  # in noise it is about 1
    min_common_rise_db: float = 2.5  # of a burst in all columns
    max_baseline_db: float = 1.2  # of the level between such bursts; an AGC does not return to one level
    max_pulse_rows: int = 2
    min_long_burst_db: float = 13  # for longer ones, which may be the leakage of a signal outside the capture
    min_network_score: float = 0.8


def is_leakage(
    envelope: NDArray,
    is_active: NDArray[np.bool_],
    power: float,
    references: list[NDArray],
    reference_powers: list[float],
    config: SpuriousConfig,
) -> bool:
    """Return whether the power in the active rows follows one of the envelopes in `references`.

    Skirts, harmonics, aliases and the IQ image of a burst all start and stop with it.
    """
    min_power = power * from_db(config.min_leakage_db)
    stronger = np.array(
        [each for each, level in zip(references, reference_powers, strict=True) if level > min_power]
    )
    if not len(stronger) or is_active.all():
        return False
    # A true signal may also contain a few rows of the stronger one's skirt.
    envelope = np.minimum(envelope, 2 * np.median(envelope[is_active]))
    deviations = stronger - stronger.mean(axis=1, keepdims=True)
    slopes = deviations @ envelope / (np.einsum("sr,sr->s", deviations, deviations) + 1e-20)
    contrast = is_active / is_active.sum() - ~is_active / (~is_active).sum()
    explained = np.maximum(slopes, 0) * (deviations @ contrast)
    return bool(explained.max() > config.min_explained_fraction * abs(envelope @ contrast))


def is_skirt(excess: NDArray, core: slice, config: SpuriousConfig) -> bool:
    """Return whether the columns `core` of a spectrum only continue the slope of a stronger neighbor."""
    peak_index = core.start + int(excess[core].argmax())
    threshold = excess[peak_index] * from_db(config.min_skirt_db)
    is_left = (
        peak_index <= core.start + (core.stop - core.start) // 3 + 1
        and excess[: core.start].max(initial=-np.inf) > threshold
    )
    is_right = (
        peak_index >= core.stop - (core.stop - core.start) // 3 - 2
        and excess[core.stop :].max(initial=-np.inf) > threshold
    )
    has_valley = [
        excess[index : index + 1].max(initial=0) < excess[peak_index] / 2
        for index in (core.start - 1, core.stop)
    ]
    return bool((is_left and not has_valley[0]) or (is_right and not has_valley[1]))


def is_iq_image(
    columns: slice, excess: float, column_power: NDArray, lags: NDArray, config: SpuriousConfig
) -> bool:
    """`excess` is the detection's mean power, and `column_power` that of each column of the frame."""
    count = len(column_power)
    mirror = slice(max(count - columns.stop, 0), count - columns.start + 1)
    if mirror.start < columns.stop and columns.start < mirror.stop - 1:
        return False
    if column_power[mirror].sum() < excess * from_db(config.min_image_rejection_db):
        return False
    real, imaginary = lags[:, _IQ_IMAGE_FEATURE, columns].sum(axis=1)
    return bool(
        np.hypot(real, imaginary) > config.min_image_correlation * (columns.stop - columns.start) ** 0.5
    )


def find_common_bursts(gain: NDArray, unknown_scores: NDArray, config: SpuriousConfig) -> NDArray[np.bool_]:
    """Return the rows in which a rise of all columns is a signal. Both arrays have one value per row."""
    is_raised = gain > from_db(config.min_common_rise_db)
    is_signal = np.zeros(len(gain), bool)
    baseline = np.sort(gain[~is_raised])
    max_baseline = baseline[len(baseline) // 20] * from_db(config.max_baseline_db) if len(baseline) > 2 else 0
    is_steady = max_baseline and baseline[len(baseline) * 9 // 10] < max_baseline
    for run in find_runs(is_raised):
        is_inside = run.start > 1 and run.stop < len(gain) - 1
        is_inside = (
            is_inside
            and is_steady
            and gain[run.start - 2 : run.start].min() < max_baseline
            and gain[run.stop : run.stop + 2].min() < max_baseline
        )
        is_pulse = run.stop - run.start <= config.max_pulse_rows or gain[run].max() > from_db(
            config.min_long_burst_db
        )
        is_signal[run] = (is_inside and is_pulse) or unknown_scores[run].max() > config.min_network_score
    return is_signal
