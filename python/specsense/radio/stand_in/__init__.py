"""An ADALM-Pluto emulator on 127.0.0.1 for unmodified libiio clients."""

from .device import BoardConfig, Device
from .server import FAULTS, StandIn
from .signals import DEFAULT_SIGNALS, Signal

__all__ = ["DEFAULT_SIGNALS", "FAULTS", "BoardConfig", "Device", "Signal", "StandIn"]
