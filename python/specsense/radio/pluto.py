"""One libiio connection to an ADALM-Pluto. Each setting is read back, and can be saved and restored."""

import errno
import re
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ConfigError, DependencyError, RadioError, SettingRejectedError, format_error
from .tuning import check_frequency, check_range, format_mhz

MAX_SAMPLE_RATE = 61.44e6
FULL_SCALE = 2048  # of the 12-bit ADC
DEFAULT_KERNEL_BUFFERS = 4
_MIN_SAMPLE_RATE = 0.521e6  # of pyadi-iio; the hardware's minimum is slightly lower
_PROBE_BUFFER_SAMPLES = 1024
_MAX_BANDWIDTH_HZ = 56e6
# Outside this fraction of the sample rate, the digital filter rolls off and out-of-band signals alias.
USABLE_FRACTION = _MAX_BANDWIDTH_HZ / MAX_SAMPLE_RATE
_AD9363_BANDWIDTH_HZ = 20e6
_AD9363_SAMPLE_RATE = 23.04e6  # the lowest 3GPP sample rate that covers that bandwidth
_TRACKING_ATTRIBUTES = ("quadrature_tracking_en", "rf_dc_offset_tracking_en", "bb_dc_offset_tracking_en")


@dataclass(frozen=True)
class PlutoConfig:
    io_timeout_ms: int = 3000
    settling_time_s: float = 0.005  # of the synthesizer and tracking loops; not measured on hardware
    min_bandwidth_fraction: float = 0.99  # of the usable bandwidth; a lower read-back indicates AD9363 mode


@dataclass(frozen=True)
class DeviceSettings:
    """The settings that `Pluto` modifies. The device retains them after a client disconnects."""

    sample_rate: int
    fir_enable: str
    has_fpga_decimation: bool
    attributes: dict[str, str]


def check_uri(uri: str) -> None:
    # libiio starts network discovery when the host is empty.
    if not re.fullmatch(r"ip:[!-~]+|usb:[!-~]*|local:", uri):
        raise ConfigError(f"'{uri}' is not a valid Pluto URI; use ip:HOST or usb:")


def check_sample_rate(sample_rate: float | None, max_rate: float = MAX_SAMPLE_RATE) -> None:
    if sample_rate is not None:
        check_range("sample rate", sample_rate / 1e6, _MIN_SAMPLE_RATE / 1e6, max_rate / 1e6, "MS/s")


def to_connection_error(uri: str, error: OSError) -> RadioError:
    """Convert the failure of an initial connection to an error that names a remedy."""
    if error.errno == errno.EBUSY:
        return RadioError(f"the Pluto at {uri} is in use; close the other program")
    return RadioError(f"cannot connect to a Pluto at {uri} ({format_error(error)}); check the cable and URI")


def release_traceback(error: BaseException | None) -> None:
    """Clear the traceback's local variables. They keep a context open, and USB allows only one."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _import_libraries() -> tuple[Any, Any]:
    try:
        import adi
        import iio
    except Exception as error:  # a missing or outdated libiio causes several exception types
        raise DependencyError(
            f"cannot load pyadi-iio ({format_error(error)}); install libiio 0.x, pyadi-iio and 'pylibiio<1'"
        ) from None
    return adi, iio


def _read_range(attribute: Any) -> tuple[float, float]:
    """Parse an IIO attribute of the form "[min step max]"."""
    low, _, high = map(float, attribute.value.strip("[] ").split())
    return low, high


@contextmanager
def _convert_rejection(setting: str) -> Iterator[None]:
    """The kernel driver answers EINVAL to a value that it does not support; the link is still usable."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise SettingRejectedError(f"the Pluto rejected {setting}") from None


class Pluto:
    """Methods raise SettingRejectedError for a setting that is out of range, and OSError on link failure."""

    def __init__(self, uri: str, config: PlutoConfig | None = None) -> None:
        check_uri(uri)
        self._config = config or PlutoConfig()
        adi, self._iio = _import_libraries()
        context = self._iio.Context(uri)
        context.set_timeout(self._config.io_timeout_ms)
        phy, self._adc = context.find_device("ad9361-phy"), context.find_device("cf-ad9361-lpc")
        if not (phy and self._adc and context.find_device("cf-ad9361-dds-core-lpc")):
            raise RadioError(f"{uri} is an IIO device, but not a Pluto or another AD936x radio")
        self._sdr, self._buffer = adi.Pluto(context), None
        rx = phy.find_channel("voltage0", False).attrs
        rx_lo = phy.find_channel("altvoltage0", True).attrs
        tx_lo = phy.find_channel("altvoltage1", True).attrs
        has_rx_ranges = {"hardwaregain_available", "sampling_frequency_available"} <= rx.keys()
        if not (has_rx_ranges and "frequency_available" in rx_lo and "powerdown" in tx_lo):
            raise RadioError(f"the firmware of the Pluto at {uri} is too old; update it to 0.32 or later")
        self._fir_enable = phy.find_channel("out", False).attrs["voltage_filter_fir_en"]
        self._rate_attribute = rx["sampling_frequency"]
        self._max_sample_rate = _read_range(rx["sampling_frequency_available"])[1]  # halved in 2r2t mode
        self._has_decimator = "sampling_frequency_available" in self._adc.find_channel("voltage0").attrs
        # iiod 1.x requeues a block after sending it. iiod 0.x does so at the next request.
        self.is_iiod_v1 = context.version[0] >= 1
        self._next_capture_s: float | None = None  # when the queued block started to fill, if it has
        self._gain_range = rx["hardwaregain_available"]
        # Restored in this order: the gain range depends on the frequency, and AGC modes reject a gain.
        rx_names = ("rf_bandwidth", *_TRACKING_ATTRIBUTES, "hardwaregain", "gain_control_mode")
        self._attributes = {
            "frequency": rx_lo["frequency"],
            "powerdown": tx_lo["powerdown"],
            **{name: rx[name] for name in rx_names},
        }
        self.tuning_range = _read_range(rx_lo["frequency_available"])
        self._is_ad9363 = context.attrs.get("ad9361-phy,model", "").startswith("ad9363")
        self.sample_rate = self.usable_bandwidth_hz = self.center_hz = self.gain_db = 0.0
        self.bandwidth_warning = ""  # set when the device provides less bandwidth than requested

    def claim_device(self, kernel_buffer_count: int) -> None:
        """Raise OSError(EBUSY), without changing any setting, if another client is streaming."""
        if self.is_iiod_v1:
            # iiod 1.x accepts a buffer count at any time, and shares a stream between clients.
            # Only a cyclic buffer requires exclusive access.
            self._create_buffer(_PROBE_BUFFER_SAMPLES, is_cyclic=True)
        self._adc.set_kernel_buffers_count(kernel_buffer_count)

    def read_settings(self) -> DeviceSettings:
        values = {name: attribute.value.split()[0] for name, attribute in self._attributes.items()}
        has_decimation = self._has_decimator and self._sdr.rx_dec8_filter_en
        return DeviceSettings(int(self._rate_attribute.value), self._fir_enable.value, has_decimation, values)

    def restore_settings(self, settings: DeviceSettings) -> None:
        """If the device rejects a value, restore the other settings before raising SettingRejectedError."""
        self._discard_buffer()
        self._adc.set_kernel_buffers_count(DEFAULT_KERNEL_BUFFERS)
        writes = [
            # Loads the default FIR, as taps cannot be read back.
            ("FIR", self._sdr, "sample_rate", max(settings.sample_rate, round(_MIN_SAMPLE_RATE))),
            ("sampling_frequency", self._rate_attribute, "value", str(settings.sample_rate)),
            ("filter_fir_en", self._fir_enable, "value", settings.fir_enable),
        ]
        if self._has_decimator:
            writes.append(("decimation", self._sdr, "rx_dec8_filter_en", settings.has_fpga_decimation))
        for name, value in (("gain_control_mode", "manual"), *settings.attributes.items()):
            writes.append((name, self._attributes[name], "value", value))
        rejections = []
        for name, target, property_name, new_value in writes:
            try:
                with _convert_rejection(f"{name} = {new_value}"):
                    setattr(target, property_name, new_value)
            except SettingRejectedError as error:
                rejections.append(error)
        if rejections:
            raise rejections[0]

    def configure_receiver(self, requested_rate: float | None) -> None:
        """Set the sample rate with the widest analog filter, select manual gain, and power down the TX LO.

        A `requested_rate` of None selects the device's highest rate.
        """
        check_sample_rate(requested_rate)
        sample_rate = requested_rate or self._max_sample_rate
        self._discard_buffer()
        with _convert_rejection(f"the receiver settings for {format_mhz(sample_rate)} MS/s"):
            self._attributes["gain_control_mode"].value = "manual"
            for name in ("powerdown", *_TRACKING_ATTRIBUTES):
                self._attributes[name].value = "1"
            max_bandwidth_hz = _AD9363_BANDWIDTH_HZ if self._is_ad9363 else _MAX_BANDWIDTH_HZ
            self._sdr.rx_rf_bandwidth = round(min(sample_rate, max_bandwidth_hz))
            bandwidth_hz = self._sdr.rx_rf_bandwidth  # AD9363 mode clamps the value without an error
            is_limited = bandwidth_hz < self._config.min_bandwidth_fraction * USABLE_FRACTION * sample_rate
            if is_limited:
                sample_rate = min(sample_rate, _AD9363_SAMPLE_RATE)
            check_sample_rate(sample_rate, self._max_sample_rate)
            self._sdr.sample_rate = round(sample_rate)
            if self._has_decimator:
                self._sdr.rx_dec8_filter_en = False
        self.sample_rate = float(self._sdr.sample_rate)
        self.usable_bandwidth_hz = round(min(bandwidth_hz, USABLE_FRACTION * self.sample_rate), 0)
        self.bandwidth_warning = ""
        if is_limited:
            self.bandwidth_warning = (
                f"this Pluto is limited to {format_mhz(bandwidth_hz)} MHz, so it runs at "
                f"{format_mhz(self.sample_rate)} MS/s; AD9364 mode gives 56 MHz (see docs/radios.md)"
            )
        elif requested_rate is None and sample_rate < MAX_SAMPLE_RATE:
            self.bandwidth_warning = (
                f"this Pluto is limited to {format_mhz(sample_rate)} MS/s, as in 2r2t mode; "
                "1r1t mode gives 61.44 MS/s (see docs/radios.md)"
            )

    def set_center_frequency(self, center_hz: float) -> None:
        check_frequency(center_hz, self.tuning_range)
        self._discard_buffer()
        with _convert_rejection(f"{format_mhz(center_hz)} MHz; AD9363 mode tunes from 325 to 3800 MHz"):
            self._sdr.rx_lo = round(center_hz)
        self.center_hz = float(self._sdr.rx_lo)

    def set_gain(self, gain_db: float) -> None:
        setting_name = f"gain at {format_mhz(self.center_hz)} MHz"
        check_range(setting_name, gain_db, *_read_range(self._gain_range), "dB")
        self._discard_buffer()
        with _convert_rejection(f"a {setting_name} of {gain_db:g} dB"):
            self._sdr.rx_hardwaregain_chan0 = float(round(gain_db))
        self.gain_db = float(self._sdr.rx_hardwaregain_chan0)

    def capture_samples(self, sample_count: int) -> tuple[NDArray[np.int16], float]:
        """Return [sample_count, 2] contiguous samples, and their start time on the host's monotonic clock.

        The time is valid with one kernel buffer. pyadi-iio's rx() needs eight times the CPU time.
        """
        if self._buffer is None:
            time.sleep(self._config.settling_time_s)
            self._buffer = self._create_buffer(sample_count + sample_count % 2)
            self._next_capture_s = time.monotonic()
        assert self._buffer is not None
        start_time_s = self._next_capture_s or time.monotonic()
        self._buffer.refill()
        self._next_capture_s = time.monotonic() if self.is_iiod_v1 else None
        return np.frombuffer(self._buffer.read(), "<i2").reshape(-1, 2)[:sample_count], start_time_s

    def _create_buffer(self, sample_count: int, is_cyclic: bool = False) -> Any:
        for name in ("voltage0", "voltage1"):
            self._adc.find_channel(name).enabled = True
        with _convert_rejection(f"a buffer of {sample_count} samples"):
            return self._iio.Buffer(self._adc, sample_count, is_cyclic)

    def _discard_buffer(self) -> None:
        """Destroying the IIO buffer discards the stale samples in all kernel buffers."""
        self._buffer = None

    def close(self) -> None:
        """Disconnect without waiting for a response. The buffer must be destroyed before its context."""
        if self._buffer is not None:
            with suppress(OSError):
                self._buffer.cancel()
        self._discard_buffer()
        vars(self).clear()  # dropping the last reference closes the context and releases the USB interface


def restore_device(uri: str, settings: DeviceSettings, pluto: Pluto | None = None) -> str:
    """Restore `settings` and disconnect. Connect to `uri` if `pluto` is None. Return a warning on failure."""
    try:
        with closing(pluto or Pluto(uri)) as connection:
            connection.restore_settings(settings)
    except (OSError, RadioError) as error:
        return f"could not restore the Pluto's settings ({format_error(error)})"
    return ""
