"""Captures frames from a Pluto, with retuning, gain control and reconnection. Does not need GNU Radio."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._core import Geometry
from ..errors import RadioError, SettingRejectedError, format_error
from .clock import to_unix_time
from .gain import GainControl, GainControlConfig
from .pluto import (
    FULL_SCALE,
    DeviceSettings,
    Pluto,
    PlutoConfig,
    check_sample_rate,
    release_traceback,
    restore_device,
    to_connection_error,
)
from .request import Notify, RadioRequest


@dataclass(frozen=True)
class PlutoReceiverConfig:
    retry_interval_s: float = 0.25  # between reconnection attempts
    max_gain_control_count: int = 10_000  # one per center frequency; all are reset above this count
    max_queued_commands: int = 256  # the oldest are dropped
    device: PlutoConfig = field(default_factory=PlutoConfig)
    gain_control: GainControlConfig = field(default_factory=GainControlConfig)


@dataclass(frozen=True)
class ReceivedFrame:
    """One contiguous IIO buffer, with the settings read back from the device."""

    samples: NDArray[np.int16]  # [sample_count, 2] of 12-bit values
    center_hz: float
    sample_rate: float
    gain_db: float
    unix_time: float
    usable_bandwidth_hz: float


class PlutoReceiver:
    """The constructor connects and validates `request`. Only `queue_command` is thread-safe."""

    def __init__(
        self, request: RadioRequest, notify: Notify, config: PlutoReceiverConfig | None = None
    ) -> None:
        self._requested_rate = request.sample_rate
        check_sample_rate(self._requested_rate)
        self._config, self._notify = config or PlutoReceiverConfig(), notify
        self._limit_bandwidth = request.limit_bandwidth
        self._uri, self._reconnect_s = request.address, request.reconnect_s
        self._center_hz, self._fixed_gain_db, self._sweep = request.center_hz, request.gain_db, request.sweep
        self._commands: deque[tuple[str, float | None]] = deque(maxlen=self._config.max_queued_commands)
        self._gain_controls: dict[float, GainControl] = defaultdict(
            lambda: GainControl(FULL_SCALE, self._config.gain_control)
        )
        self._pluto: Pluto | None = None
        self._original_settings: DeviceSettings | None = None
        self._applied_tuning: tuple[float, float] | None = None  # center frequency and gain
        self.centers_hz: list[float] = []  # of the sweep's steps
        self.sample_rate = self.usable_bandwidth_hz = self.gain_db = 0.0
        self.outage_start_s: float | None = None  # on the monotonic clock; None while the link is up
        try:
            pluto = self._connect_device()
            if self._sweep:
                self.centers_hz = self._sweep.plan_centers(self.usable_bandwidth_hz, pluto.tuning_range)
            # The gain range depends on the frequency, so validate both ends of a sweep.
            initial_hz = (self.centers_hz[-1], self.centers_hz[0]) if self._sweep else (request.center_hz,)
            for center_hz in initial_hz:
                self._center_hz = center_hz
                self._apply_tuning(pluto)
        except BaseException as error:
            if isinstance(error, OSError):
                release_traceback(error)
                self._disconnect_device()  # after a timeout, a late response would corrupt this connection
                self._restore_device()
                raise to_connection_error(self._uri, error) from None
            self.close()
            raise
        if pluto.bandwidth_warning:
            notify(pluto.bandwidth_warning)

    def queue_command(self, name: str, value: float | None) -> None:
        """Set "freq", "rate" or "gain" before the next frame. Setting "freq" ends a sweep."""
        if value is not None or name == "gain":  # a gain of None enables gain control
            self._commands.append((name, value))

    def iterate_frames(self, stop_event: threading.Event) -> Iterator[ReceivedFrame]:
        frame_centers_hz = self._sweep.iterate_frame_centers(self.centers_hz) if self._sweep else iter(())
        while not stop_event.is_set():
            if self._sweep:
                if (center_hz := next(frame_centers_hz, None)) is None:
                    return
                self._center_hz = center_hz
            while not stop_event.is_set():
                if frame := self._try_capture_frame(stop_event):
                    yield frame
                    break

    def close(self) -> None:
        """Restore the device's settings and disconnect. A later `iterate_frames` reconnects."""
        warning = self._restore_device()
        if warning and self.outage_start_s is None:  # an outage is reported separately
            self._notify(warning)

    def _restore_device(self) -> str:
        """Return a warning on failure."""
        settings, self._original_settings = self._original_settings, None
        if not settings:
            self._disconnect_device()
            return ""
        pluto, self._pluto = self._pluto, None
        return restore_device(self._uri, settings, pluto)

    def _connect_device(self) -> Pluto:
        self._pluto = pluto = Pluto(self._uri, self._config.device)
        pluto.claim_device(kernel_buffer_count=1)
        # After a link failure the device can still have this receiver's settings, so keep the first snapshot.
        self._original_settings = self._original_settings or pluto.read_settings()
        self._set_sample_rate(pluto, self._requested_rate)
        return pluto

    def _disconnect_device(self) -> None:
        if self._pluto:
            self._pluto.close()
        self._pluto = None

    def _set_sample_rate(self, pluto: Pluto, sample_rate: float | None) -> None:
        pluto.configure_receiver(sample_rate)
        self._requested_rate, self._applied_tuning = sample_rate, None
        self.sample_rate = pluto.sample_rate
        self.usable_bandwidth_hz = self._limit_bandwidth(pluto.usable_bandwidth_hz)

    def _apply_tuning(self, pluto: Pluto) -> None:
        if len(self._gain_controls) > self._config.max_gain_control_count:
            self._gain_controls.clear()
        center_hz, gain_db = self._center_hz, self._fixed_gain_db
        if gain_db is None:
            gain_db = self._gain_controls[center_hz].gain_db
        previous_tuning, self._applied_tuning = self._applied_tuning, None
        if (center_hz, gain_db) != previous_tuning:
            if not previous_tuning or previous_tuning[0] != center_hz:
                pluto.set_center_frequency(center_hz)
            pluto.set_gain(gain_db)
        self._applied_tuning, self.gain_db = (center_hz, gain_db), pluto.gain_db

    def _execute_command(self, pluto: Pluto, name: str, value: float | None) -> None:
        previous_state = self._center_hz, self._fixed_gain_db, self._sweep
        try:
            if name == "gain":
                self._fixed_gain_db = value
            elif name == "freq" and value is not None:
                self._center_hz, self._sweep = value, None
            elif self._sweep:
                raise SettingRejectedError("the sample rate cannot change during a sweep")
            elif value is not None:
                self._set_sample_rate(pluto, value)
                if pluto.bandwidth_warning:
                    self._notify(pluto.bandwidth_warning)
            self._apply_tuning(pluto)
        except SettingRejectedError as error:
            self._center_hz, self._fixed_gain_db, self._sweep = previous_state
            if name == "rate":  # the filters can have changed before the rejection
                self._set_sample_rate(pluto, self._requested_rate)
            self._notify(f"{error}; the {name} command was ignored")

    def _capture_frame(self) -> ReceivedFrame | None:
        """Return None if the gain control discarded the frame."""
        pluto = self._pluto or self._connect_device()
        for _ in range(len(self._commands)):
            self._execute_command(pluto, *self._commands[0])
            self._commands.popleft()  # after execution, so that a link failure does not lose the command
        self._apply_tuning(pluto)
        samples, start_time_s = pluto.capture_samples(Geometry(pluto.sample_rate).frame_samples)
        if self._fixed_gain_db is None and not self._gain_controls[self._center_hz].update_gain(samples):
            return None
        return ReceivedFrame(
            samples,
            pluto.center_hz,
            pluto.sample_rate,
            pluto.gain_db,
            to_unix_time(start_time_s),
            self.usable_bandwidth_hz,
        )

    def _try_capture_frame(self, stop_event: threading.Event) -> ReceivedFrame | None:
        """Each outage produces one message: a notification after reconnecting, or RadioError on timeout."""
        attempt_start_s = time.monotonic()
        try:
            frame = self._capture_frame()
        except OSError as error:
            reason = format_error(error)
        else:
            if self.outage_start_s is not None:
                outage_s, self.outage_start_s = time.monotonic() - self.outage_start_s, None
                self._notify(f"lost the link to {self._uri}, and reconnected after {outage_s:.1f} s")
            return frame
        self._disconnect_device()
        self.outage_start_s = self.outage_start_s or attempt_start_s
        if time.monotonic() - self.outage_start_s >= self._reconnect_s:
            raise RadioError(
                f"lost the link to {self._uri} ({reason}), and could not reconnect within "
                f"{self._reconnect_s:g} s; check the cable and the power"
            )
        stop_event.wait(self._config.retry_interval_s)
        return None
