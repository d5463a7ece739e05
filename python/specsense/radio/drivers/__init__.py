"""The interface that every radio driver implements. Its submodules import GNU Radio."""

from typing import Any

from ..request import Notify, RadioRequest

__all__ = ["Driver", "Notify", "RadioRequest"]


class Driver:
    blocks: list[Any]  # to be connected in series
    settings: dict[str, Any]  # keyword arguments of the spectrogram block
    usable_bandwidth_hz: float  # the alias-free passband, at most that of the request
    centers_hz: list[float]  # of the sweep's steps; empty without a sweep
    adc_bits = 12
    antenna = ""  # the selected port, if the radio has several
    lost_duration_s = 0.0  # total duration of the samples that the radio lost without reporting an overflow

    def __init__(self, request: RadioRequest) -> None:
        self.request = request

    @property
    def gain_db(self) -> float:
        raise NotImplementedError

    @property
    def has_lost_link(self) -> bool:
        return False

    def check_stall(self) -> None:
        """Raise RadioError if the stream has stalled. Call this periodically while the flowgraph runs."""

    def check_end(self) -> None:
        """Raise RadioError unless a sweep has completed. Call this if the stream ended without a stop."""

    def close(self) -> None:
        """Restore the radio's original settings."""
