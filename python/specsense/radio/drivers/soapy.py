"""Driver for SoapySDR radios, based on gr-soapy. Its source tags each overflow, which ends the frame."""

import math
import time
from dataclasses import dataclass
from typing import Any

from ..._core import Geometry
from ...errors import RadioError, SettingRejectedError, format_error
from ..soapy_address import ADDRESS_PREFIX, parse_device_arguments
from ..soapy_profiles import (
    B200_INITIAL_CLOCK_HZ,
    B200_MAX_CLOCK_HZ,
    SoapyProfile,
    compute_b200_clock,
    select_profile,
)
from ..tuning import check_frequency, check_range, format_mhz
from . import Notify, RadioRequest
from .in_tree import InTreeDriver
from .stream_tagger import SourceState


@dataclass(frozen=True)
class SoapyConfig:
    stall_timeout_s: float = 10.0  # gr-soapy retries indefinitely after a disconnection
    settling_time_s: float = 0.25  # discarded after a retune, because the driver's queue depth is unknown
    sweep_usable_fraction: float = 0.75  # of the sample rate, because the filter response is unknown


def _find_nearest_value(ranges: list[Any], value: float) -> float:
    candidates = (min(max(value, interval.minimum()), interval.maximum()) for interval in ranges)
    return min(candidates, key=lambda candidate: abs(candidate - value), default=value)


class SoapyDriver(InTreeDriver):
    def __init__(self, request: RadioRequest, notify: Notify, config: SoapyConfig | None = None) -> None:
        super().__init__(request)
        self._notify, self._config = notify, config or SoapyConfig()
        self._progress: tuple[int, float] | None = None  # output item count, and when it last changed
        self._open_source()
        profile = select_profile(self._source.list_gains(0), self._source.list_antennas(0))
        self.adc_bits = profile.adc_bits
        self._set_master_clock(request.sample_rate or profile.sample_rate)
        self._sample_rate = self._set_sample_rate(profile.sample_rate)
        self.usable_bandwidth_hz = request.limit_bandwidth(self._set_bandwidth())
        self._set_antenna(request.antenna or profile.antenna)

        ranges = self._source.get_frequency_range(0)
        self._tuning_range = (
            min((interval.minimum() for interval in ranges), default=0),
            max((interval.maximum() for interval in ranges), default=math.inf),
        )
        self.centers_hz = (
            request.sweep.plan_centers(self.usable_bandwidth_hz, self._tuning_range) if request.sweep else []
        )
        # Tune first, because the gain range can depend on the frequency.
        self._set_center_frequency(self.centers_hz[0] if self.centers_hz else request.center_hz)
        self._set_gain(profile)
        frame_samples = Geometry(self._sample_rate).frame_samples
        self._create_blocks(self._read_state(), frame_samples, self._config.settling_time_s, self._count_loss)

    def _open_source(self, extra_arguments: str = "") -> None:
        from gnuradio import soapy

        self._source = None  # releases the device, which cannot be opened twice
        device_arguments = self.request.address.removeprefix(ADDRESS_PREFIX)
        try:
            self._source = soapy.source(device_arguments, "fc32", 1, extra_arguments, "", [""], [""])
        except (RuntimeError, ValueError) as error:
            raise RadioError(
                f"cannot open {self.request.address} ({format_error(ValueError(error))}); "
                "check that its SoapySDR module is installed, with SoapySDRUtil --find"
            ) from None

    def _set_master_clock(self, sample_rate: float) -> None:
        """A B200 or B210 lists only the divisors of its master clock, and gr-soapy rejects other rates."""
        if (
            self._source.get_master_clock_rate() == B200_INITIAL_CLOCK_HZ
            and "master_clock_rate" not in parse_device_arguments(self.request.address)
        ):
            # gr-soapy's setter requires a list of clock rates, which SoapyUHD does not provide.
            clock_hz = compute_b200_clock(min(sample_rate, B200_MAX_CLOCK_HZ))
            self._open_source(f"master_clock_rate={clock_hz:.0f}")

    def _set_sample_rate(self, default_rate: float) -> float:
        """Return the actual sample rate."""
        source, requested_rate = self._source, self.request.sample_rate
        sample_rate = _find_nearest_value(source.get_sample_rate_range(0), requested_rate or default_rate)
        if requested_rate and abs(sample_rate - requested_rate) > 1:
            raise SettingRejectedError(
                f"this radio does not support {format_mhz(requested_rate)} MS/s; "
                f"the nearest sample rate is {format_mhz(sample_rate)} MS/s"
            )
        source.set_sample_rate(0, sample_rate)
        return source.get_sample_rate(0)

    def _set_bandwidth(self) -> float:
        """Set the analog filter, and return the passband in Hz."""
        source = self._source
        if bandwidth_ranges := source.get_bandwidth_range(0):
            source.set_bandwidth(0, _find_nearest_value(bandwidth_ranges, self._sample_rate))
        max_passband_hz = self._sample_rate * (
            self._config.sweep_usable_fraction if self.request.sweep else 1
        )
        return min(source.get_bandwidth(0) or math.inf, max_passband_hz)  # 0 means unknown

    def _set_antenna(self, antenna: str | None) -> None:
        antenna_names = self._source.list_antennas(0)
        if antenna is not None:
            if antenna not in antenna_names:
                raise SettingRejectedError(
                    f"this radio has no antenna '{antenna}'; it has {', '.join(antenna_names) or 'no choice'}"
                )
            self._source.set_antenna(0, antenna)
        if len(antenna_names) > 1:
            self.antenna = self._source.get_antenna(0)

    def _set_gain(self, profile: SoapyProfile) -> None:
        source, gain_range = self._source, self._source.get_gain_range(0)
        if source.has_gain_mode(0):
            source.set_gain_mode(0, False)  # AGC steps resemble bursts
        min_db, max_db = gain_range.minimum(), gain_range.maximum()
        default_db = (min_db + max_db) / 2 if profile.gain_db is None else profile.gain_db
        gain_db = default_db if self.request.gain_db is None else self.request.gain_db
        check_range("gain", gain_db, min_db, max_db, "dB")
        if profile.distribute_gain:
            for element_name, element_db in profile.distribute_gain(gain_db).items():
                source.set_gain(0, element_name, element_db)
        else:
            source.set_gain(0, gain_db)

    def _set_center_frequency(self, center_hz: float) -> None:
        check_frequency(center_hz, self._tuning_range)
        self._source.set_frequency(0, center_hz)

    def _read_state(self) -> SourceState:
        center_hz, gain_db = self._source.get_frequency(0), self._source.get_gain(0)
        return SourceState(center_hz, self._sample_rate, gain_db, self.usable_bandwidth_hz)

    def _retune_source(self, center_hz: float) -> tuple[SourceState, int]:
        self._set_center_frequency(center_hz)
        stale_count = round(self._config.settling_time_s * self._sample_rate)
        return self._read_state(), self._source.nitems_written(0) + stale_count

    def _count_loss(self, duration_s: float) -> None:
        if not self.lost_duration_s:
            self._notify(
                f"{self.request.address} lost {duration_s * 1e3:.0f} ms of samples without reporting an "
                f"overflow, so frames can span gaps; use a --rate below {format_mhz(self._sample_rate)}M"
            )
        self.lost_duration_s += duration_s

    def check_stall(self) -> None:
        item_count, now_s = self._source.nitems_written(0), time.monotonic()
        if not self._progress or item_count != self._progress[0]:
            self._progress = item_count, now_s
        elif now_s - self._progress[1] > self._config.stall_timeout_s:
            self.check_end()
