import math
import sys
from typing import Any

import pmt

from ..errors import ConfigError
from ..radio.drivers.pluto_stream import PlutoStream
from ..radio.pluto import MAX_SAMPLE_RATE
from ..radio.request import DEFAULT_RECONNECT_S, Notify, RadioRequest
from ..radio.sweep import DEFAULT_DWELL, Sweep


def _print_message(text: str) -> None:
    print(f"pluto_source: {text}", file=sys.stderr)


def _parse_commands(message: Any) -> list[tuple[str, float | None]]:
    """Return the (name, value) pairs of a PMT dictionary or pair, or none if any value is invalid."""
    try:
        is_pair = pmt.is_pair(message) and pmt.is_symbol(pmt.car(message))
        settings = dict([pmt.to_python(message)] if is_pair else pmt.to_python(message))
        return [
            (name, None if (name, settings[name]) == ("gain", "auto") else float(settings[name]))
            for name in ("rate", "freq", "gain")
            if name in settings
        ]
    except (TypeError, ValueError, RuntimeError):
        return []


class pluto_source(PlutoStream):
    """Receives 40 ms bursts from an ADALM-Pluto.

    Each burst is tagged with rx_freq, rx_rate, rx_gain, rx_bandwidth, rx_time and packet_len. `gain` is in
    dB; None adjusts it between frames to avoid clipping. `sweep` is (low, high) in Hz, with `dwell` frames
    per step; the stream ends after `passes` sweeps, or never if `passes` is 0. Port "command" accepts a
    dictionary or a pair with freq, rate or gain. `notify` receives warnings and status messages.

    The default `sample_rate` selects the device's highest rate. A nonzero `usable_bandwidth`, in Hz, narrows
    rx_bandwidth and the sweep's steps.
    """

    def __init__(
        self,
        uri: str,
        center_freq: float = 0.0,
        sample_rate: float = MAX_SAMPLE_RATE,
        gain: float | None = None,
        type: str = "cf32",
        sweep: tuple[float, float] | None = None,
        dwell: int = DEFAULT_DWELL,
        passes: int = 0,
        reconnect_s: float = DEFAULT_RECONNECT_S,
        notify: Notify = _print_message,
        usable_bandwidth: float = 0.0,
    ) -> None:
        if not (usable_bandwidth == 0 or 1e3 <= usable_bandwidth < math.inf):
            raise ConfigError(f"usable_bandwidth must be 0 or at least 1000 Hz, not {usable_bandwidth:g}")
        requested_rate = None if sample_rate == MAX_SAMPLE_RATE else sample_rate
        sweep_plan = Sweep(*sweep, dwell, passes) if sweep else None
        request = RadioRequest(
            uri, center_freq, requested_rate, gain, sweep_plan, reconnect_s, usable_bandwidth
        )
        super().__init__(request, type, notify)
        self._notify = notify
        self.message_port_register_in(pmt.intern("command"))
        self.set_msg_handler(pmt.intern("command"), self.handle_command)

    def set_center_freq(self, center_freq: float | None) -> None:
        """Setting a frequency ends a sweep. None is ignored."""
        self.receiver.queue_command("freq", center_freq)

    def set_sample_rate(self, sample_rate: float) -> None:
        self.receiver.queue_command("rate", sample_rate)

    def set_gain(self, gain: float | None) -> None:
        self.receiver.queue_command("gain", gain)

    def handle_command(self, message: Any) -> None:
        commands = _parse_commands(message)
        if not commands:
            self._notify(
                "ignoring an invalid command; send a dictionary with a number for freq, rate or gain"
            )
        for name, value in commands:
            self.receiver.queue_command(name, value)
