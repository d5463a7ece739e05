"""Applies the structure test to each new carrier, and caches its result across frames."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._core import Frame
from ..classes import CARRIER_LABELS
from .carrier_config import StructureConfig
from .carriers import Carrier
from .structure import StructureTest


class CarrierVerifier:
    """State is indexed by [label, column], because carriers split and merge. Times are frame counts."""

    def __init__(self, column_count: int, config: StructureConfig) -> None:
        self._config, self._frame_count = config, 0
        shape = len(CARRIER_LABELS), column_count
        self._accepted_until = np.full(shape, -np.inf)
        self._retry_frames = np.zeros(shape)
        self._retry_intervals = np.zeros(shape)

    def _verify_carrier(self, frame: Frame, carrier: Carrier, samples: NDArray | None) -> bool:
        config, now = self._config, self._frame_count
        index = CARRIER_LABELS.index(carrier.label), carrier.columns
        accepted_until = np.sort(self._accepted_until[index])[(index[1].stop - index[1].start) // 2]
        if now < accepted_until - config.refresh_grace_frames:
            self._accepted_until[index] = accepted_until
            return True
        test = StructureTest(frame, carrier, config)
        decision = test.check_features()
        is_accepted = decision == "accept"
        if decision == "undecided" and samples is None:
            is_accepted = test.check_without_samples()
        elif decision == "undecided" and samples is not None and np.median(self._retry_frames[index]) <= now:
            is_accepted = test.check_samples(samples)
            interval = np.clip(2 * np.median(self._retry_intervals[index]), 1, config.max_retry_frames)
            self._retry_intervals[index], self._retry_frames[index] = interval, now + interval
        if is_accepted:
            self._accepted_until[index] = now + config.refresh_frames + config.refresh_grace_frames
            self._retry_intervals[index] = self._retry_frames[index] = 0
        return is_accepted or bool(now < accepted_until)

    def verify_carriers(
        self, frame: Frame, carriers: list[Carrier], samples: NDArray | None, held: list[Carrier]
    ) -> list[Carrier]:
        """Return `carriers`, with the label Unknown for those that fail. Call this once per frame.

        The results for the `held` carriers stay valid even if they are not in `carriers`.
        """
        self._frame_count += 1
        verified = [
            carrier
            if carrier.label == "Unknown" or self._verify_carrier(frame, carrier, samples)
            else replace(carrier, label="Unknown", channel_hz=None)
            for carrier in carriers
        ]
        is_vacant = np.ones(frame.columns, bool)
        for carrier in carriers + held:
            is_vacant[carrier.columns] = False
        self._accepted_until[:, is_vacant] = -np.inf
        # The backoff outlasts the gaps of an intermittent signal, then starts again.
        is_expired = is_vacant & (self._retry_frames + self._config.max_retry_frames < self._frame_count)
        self._retry_intervals[is_expired] = 0
        return verified
