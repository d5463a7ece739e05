"""Detects interferers inside a carrier, and tells them from the carrier's own traffic.

Traffic is scheduled in slots, with a lower level in the control symbols. An interferer must be stronger than
the carrier around it in nearly every row, and must not follow the slot timing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..geometry import BINS_PER_COLUMN, STFT_FRAME_S
from ..intervals import find_runs
from .background import Background
from .cfar import from_db, pad_edges, reduce_windows
from .continuous import find_narrow_peaks
from .measurement import to_columns

_STFT_FRAMES_PER_SUBFRAME = round(1e-3 / STFT_FRAME_S)


@dataclass(frozen=True)
class InterferenceConfig:
    min_tone_db: float = 8  # over the highest of the adjacent bins
    tone_guard_count: int = 3
    tone_reference_count: int = 7  # spans the spacing of LTE's reference signals
    max_fraction: float = 0.4  # of the carrier's bandwidth
    min_mean_rise_db: float = 4  # of a candidate's mean power
    min_row_rise_db: float = 9  # of its strongest column in a row, over the adjacent columns' upper quartile
    reference_column_count: int = 10
    min_presence: float = 0.85  # fraction of the rows
    min_folded_level: float = 0.7  # of the mean, at every time within the subframe
    min_subframe_count: int = 5


def _has_slot_timing(image: NDArray, config: InterferenceConfig) -> bool:
    pixels = image[: len(image) // _STFT_FRAMES_PER_SUBFRAME * _STFT_FRAMES_PER_SUBFRAME]
    envelope = np.einsum("tc->t", np.exp(pixels * np.float32(np.log(10) / 10)))
    folded = np.median(envelope.reshape(-1, _STFT_FRAMES_PER_SUBFRAME), axis=0)
    return bool(folded.min() < config.min_folded_level * folded.mean())


def _is_steady(power: NDArray, config: InterferenceConfig) -> bool:
    envelope = power.sum(axis=1)
    return bool(np.mean(envelope > envelope.mean() / 3) >= config.min_presence)


def _find_wideband_interferers(
    frame: Frame, mean: NDArray, carrier: slice, config: InterferenceConfig
) -> list[slice]:
    levels = mean[carrier]
    quartile = np.sort(levels)[len(levels) // 4]
    if levels.max() <= quartile * from_db(config.min_mean_rise_db):
        return []
    radius = max(int(config.max_fraction * len(levels) / 2), 1)
    eroded = reduce_windows(np.minimum, pad_edges(levels, radius), 2 * radius + 1)
    baseline = np.maximum(
        reduce_windows(np.maximum, pad_edges(eroded, radius), 2 * radius + 1),
        quartile,
    )
    interferers = []
    for run in find_runs(levels > baseline * from_db(config.min_mean_rise_db)):
        count = config.reference_column_count
        sides = (
            levels[max(run.start - count - 1, 0) : max(run.start - 1, 0)],
            levels[run.stop + 1 : run.stop + 1 + count],
        )
        reference = max((np.sort(side)[len(side) * 3 // 4] for side in sides if len(side)), default=np.inf)
        if levels[run].sum() < config.min_presence * reference * from_db(config.min_row_rise_db):
            continue
        columns = slice(carrier.start + run.start, carrier.start + run.stop)
        is_present = frame.power[:, columns].max(axis=1) > reference * from_db(config.min_row_rise_db)
        if is_present.mean() >= config.min_presence and not _has_slot_timing(frame.image[:, columns], config):
            interferers.append(columns)
    return interferers


def find_interferers(
    frame: Frame, background: Background, carriers: list[slice], config: InterferenceConfig
) -> list[slice]:
    """Return the bins of each interferer. `carriers` are ranges of columns."""
    if not carriers or frame.stft_frame_count < config.min_subframe_count * _STFT_FRAMES_PER_SUBFRAME:
        return []
    center, interferers = len(background.psd) // 2, []
    tones = find_narrow_peaks(
        background.mean_psd, from_db(config.min_tone_db), config.tone_guard_count, config.tone_reference_count
    )
    for carrier in carriers:
        inside = [
            bins
            for bins in tones
            if carrier.start <= to_columns(bins).start and to_columns(bins).stop <= carrier.stop
        ]
        inside = [bins for bins in inside if _is_steady(frame.power[:, to_columns(bins)], config)]
        for columns in _find_wideband_interferers(frame, background.mean_columns, carrier, config):
            bins = slice(columns.start * BINS_PER_COLUMN, columns.stop * BINS_PER_COLUMN)
            total = background.mean_psd[bins].sum()
            contained = [tone for tone in inside if bins.start < tone.stop and tone.start < bins.stop]
            if (
                sum(background.mean_psd[tone].sum() for tone in contained) < total / 2
            ):  # not just a tone's leakage
                inside = [*(tone for tone in inside if tone not in contained), bins]
        interferers += inside
    # The receiver's DC spike and its flicker noise are not interferers.
    return [
        bins for bins in interferers if abs(bins.start + int(background.mean_psd[bins].argmax()) - center) > 3
    ]
