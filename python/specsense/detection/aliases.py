"""Recognizes carriers that the sampler folded into the capture bandwidth."""

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from .carrier_config import AliasConfig
from .carriers import Carrier
from .cfar import to_db

_MIN_POWER = 1e-3  # relative to the noise floor


def _to_decibels(power: NDArray) -> NDArray:
    return to_db(np.maximum(power, _MIN_POWER))


def is_wrapped_alias(frame: Frame, carrier: Carrier, config: AliasConfig) -> bool:
    """Return whether `carrier` continues a signal at the opposite end of the capture bandwidth.

    The spectrum is periodic, so such a signal crosses the Nyquist frequency without a gap and with the same
    envelope. The anti-aliasing filter is symmetric and monotonic, so the folded part is the weaker one at
    equal distances from the Nyquist frequency, and decays towards the center.
    """
    columns = carrier.columns
    if (columns.start == 0) == (columns.stop == frame.columns):
        return False
    width = columns.stop - columns.start
    if not 3 <= width <= config.max_width_fraction * frame.columns:
        return False
    power = frame.power if columns.start == 0 else frame.power[:, ::-1]
    width = min(width, frame.columns // 2)
    levels_db, third = _to_decibels(power.mean(axis=0)), max(width // 3, 2)
    decay_db = np.median(levels_db[:third]) - np.median(levels_db[width - third : width])
    if decay_db < config.min_decay_db:
        return False
    count = max(3, min(width, round(config.edge_fraction * frame.columns)))
    gap_db = np.median(levels_db[:count]) - (levels_db[0] + levels_db[-1]) / 2
    if gap_db > config.max_gap_db or np.median(levels_db[::-1][:count] - levels_db[:count]) < 0:
        return False
    own, opposite = (_to_decibels(edge).mean(axis=1) for edge in (power[:, :count], power[:, -count:]))
    covariance = np.mean((own - own.mean()) * (opposite - opposite.mean()))
    return bool(covariance > config.min_envelope_correlation * own.std() * opposite.std())


def has_impossible_width(frame: Frame, carrier: Carrier, config: AliasConfig) -> bool:
    """Return whether `carrier` is LTE with two sharp edges, but without a standard bandwidth.

    The CRS spans the entire carrier even when it is idle. An edge that has a counterpart at the negative
    frequency belongs to the receiver's filter, and is not counted.
    """
    columns, count = carrier.columns, config.step_column_count
    is_inside = count < columns.start and columns.stop + count < frame.columns
    if carrier.label != "LTE" or carrier.channel_hz or carrier.cut or not is_inside:
        return False
    levels_db = _to_decibels(frame.power.mean(axis=0))

    def measure_rise(levels_db: NDArray, edge: int) -> float:
        return float(np.median(levels_db[edge : edge + count]) - np.median(levels_db[edge - count : edge]))

    edges = ((levels_db, columns.start), (levels_db[::-1], frame.columns - columns.stop))
    return all(
        measure_rise(levels, edge) > config.min_step_db
        and (edge > frame.columns / 2 - count or measure_rise(levels[::-1], edge) < config.max_mirror_step_db)
        for levels, edge in edges
    )
