"""The default Pluto driver, based on pyadi-iio and libiio."""

from . import Driver, Notify, RadioRequest
from .pluto_stream import PlutoStream


class PyadiDriver(Driver):
    def __init__(self, request: RadioRequest, notify: Notify) -> None:
        super().__init__(request)
        self._source = PlutoStream(request, "ci16", notify)
        receiver = self._source.receiver
        self.blocks = [self._source]
        self.usable_bandwidth_hz, self.centers_hz = receiver.usable_bandwidth_hz, receiver.centers_hz
        # A sweep applies backpressure, because a dropped frame would leave a gap in its coverage.
        when_busy = "wait" if request.sweep else "drop"
        self.settings = {"sample_rate": receiver.sample_rate, "type": "ci16", "when_busy": when_busy}

    @property
    def gain_db(self) -> float:
        return self._source.receiver.gain_db

    @property
    def has_lost_link(self) -> bool:
        return self._source.receiver.outage_start_s is not None

    def close(self) -> None:
        self._source.stop()
