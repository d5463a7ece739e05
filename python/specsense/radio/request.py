"""The settings that a user requests from any radio."""

from collections.abc import Callable
from dataclasses import dataclass

from .sweep import Sweep

DEFAULT_RECONNECT_S = 30.0  # longer than a Pluto's reboot

Notify = Callable[[str], object]  # receives one-line warnings and status messages


@dataclass(frozen=True)
class RadioRequest:
    """A field that is None takes the driver's default."""

    address: str
    center_hz: float
    sample_rate: float | None = None
    gain_db: float | None = None
    sweep: Sweep | None = None
    reconnect_s: float = DEFAULT_RECONNECT_S  # timeout for reconnecting after a link failure
    usable_bandwidth_hz: float | None = None  # narrows the reports and the sweep's steps
    antenna: str | None = None

    def limit_bandwidth(self, passband_hz: float) -> float:
        """Return the usable bandwidth for a radio whose alias-free passband is `passband_hz`."""
        return min(passband_hz, self.usable_bandwidth_hz or passband_hz)
