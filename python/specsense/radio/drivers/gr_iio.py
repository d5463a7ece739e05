"""Pluto driver based on gr-iio's PlutoSDR Source.

That block cannot set the RF bandwidth, read settings back or restore them. A separate libiio connection does
this before the block opens and after it stops, because USB allows only one connection at a time.
"""

import ctypes
from contextlib import closing

from ..._core import Geometry
from ..gain import GainControl
from ..pluto import (
    DEFAULT_KERNEL_BUFFERS,
    FULL_SCALE,
    DeviceSettings,
    Pluto,
    check_sample_rate,
    release_traceback,
    restore_device,
    to_connection_error,
)
from . import Notify, RadioRequest
from .in_tree import InTreeDriver
from .stream_tagger import SourceState


class GrIioDriver(InTreeDriver):
    def __init__(self, request: RadioRequest, notify: Notify) -> None:
        super().__init__(request)
        self._notify = notify
        self._original_settings: DeviceSettings | None = None
        self._actual_centers_hz: dict[float, float] = {}  # by requested center frequency
        check_sample_rate(request.sample_rate)
        try:
            self._configure_device()
            self._open_source()
        except BaseException as error:
            self._has_failed = isinstance(error, OSError)
            release_traceback(error)
            self.close()
            if isinstance(error, OSError):
                raise to_connection_error(request.address, error) from None
            raise

    def _configure_device(self) -> None:
        """Validates every center frequency, because gr-iio ignores errors."""
        request = self.request
        with closing(Pluto(request.address)) as pluto:
            pluto.claim_device(DEFAULT_KERNEL_BUFFERS)
            self._original_settings = pluto.read_settings()
            pluto.configure_receiver(request.sample_rate)
            self._sample_rate = pluto.sample_rate
            self._stale_buffer_count = DEFAULT_KERNEL_BUFFERS + pluto.is_iiod_v1
            self.usable_bandwidth_hz = request.limit_bandwidth(pluto.usable_bandwidth_hz)
            self.centers_hz = (
                request.sweep.plan_centers(self.usable_bandwidth_hz, pluto.tuning_range)
                if request.sweep
                else []
            )
            gain_control = GainControl(FULL_SCALE)
            for center_hz in self.centers_hz or [request.center_hz]:
                pluto.set_center_frequency(center_hz)
                self._actual_centers_hz[center_hz] = pluto.center_hz
                if request.gain_db is None:
                    _reduce_gain_until_unclipped(pluto, gain_control)
                else:
                    pluto.set_gain(request.gain_db)
            self._gain_db = pluto.gain_db
            if pluto.bandwidth_warning:
                self._notify(pluto.bandwidth_warning)

    def _open_source(self) -> None:
        from gnuradio import iio

        self._buffer_samples = Geometry(self._sample_rate).frame_samples // 2 * 2
        self._source = iio.fmcomms2_source_fc32(self.request.address, [True, True], self._buffer_samples)
        # Leak a reference: before GNU Radio 3.10.8, the block's destructor can deadlock.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._source))
        self._source.set_len_tag_key("packet_len")
        requested_hz = self.centers_hz[-1] if self.centers_hz else self.request.center_hz
        self._create_blocks(self._get_state(requested_hz), self._buffer_samples)
        if self.centers_hz:
            self.settings["when_busy"] = "wait"  # a dropped frame would leave a gap in the sweep's coverage

    def _get_state(self, requested_hz: float) -> SourceState:
        center_hz = self._actual_centers_hz[requested_hz]
        return SourceState(center_hz, self._sample_rate, self._gain_db, self.usable_bandwidth_hz)

    def _retune_source(self, center_hz: float) -> tuple[SourceState, int]:
        self._source.set_frequency(round(center_hz))
        # The current buffer and the other filled kernel buffers are stale.
        buffer_index = self._source.nitems_written(0) // self._buffer_samples
        return self._get_state(center_hz), (buffer_index + self._stale_buffer_count) * self._buffer_samples

    def close(self) -> None:
        settings, self._original_settings = self._original_settings, None
        warning = restore_device(self.request.address, settings) if settings else ""
        if warning and not self._has_failed:  # otherwise an exception reports the link failure
            self._notify(warning)


def _reduce_gain_until_unclipped(pluto: Pluto, gain_control: GainControl) -> None:
    """gr-iio cannot change the gain at a buffer boundary, so all center frequencies share one gain."""
    while True:
        pluto.set_gain(gain_db := gain_control.gain_db)
        samples, _ = pluto.capture_samples(Geometry(pluto.sample_rate).frame_samples // 4)
        gain_control.update_gain(samples)
        gain_control.gain_db = min(gain_control.gain_db, gain_db)
        if gain_control.gain_db == gain_db:
            return
