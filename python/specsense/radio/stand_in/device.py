"""The IIO attributes of the emulated Pluto: names, valid ranges and change history."""

import errno
import re
import time
from collections import deque
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

from ...errors import ConfigError
from .receiver import Tuning

PHY, DAC, ADC = "iio:device0", "iio:device1", "iio:device2"
_DEVICE_NAMES = {PHY: "ad9361-phy", DAC: "cf-ad9361-dds-core-lpc", ADC: "cf-ad9361-lpc"}
_CHANNEL_NAMES = {"altvoltage0": "RX_LO", "altvoltage1": "TX_LO"}
_RX, _TX = f"{PHY} INPUT voltage0", f"{PHY} OUTPUT voltage0"
_RX_LO, _TX_LO = f"{PHY} OUTPUT altvoltage0", f"{PHY} OUTPUT altvoltage1"

# Protocol path -> key in `Device.values`, sysfs filename, and value after boot (None if read-only).
_ATTRIBUTES = {
    f"{_RX_LO} frequency": ("rx_lo", "out_altvoltage0_RX_LO_frequency", "2400000000"),
    f"{_RX_LO} frequency_available": ("lo_range", "out_altvoltage0_RX_LO_frequency_available", None),
    f"{_TX_LO} frequency": ("tx_lo", "out_altvoltage1_TX_LO_frequency", "2450000000"),
    f"{_TX_LO} powerdown": ("tx_off", "out_altvoltage1_TX_LO_powerdown", "0"),
    f"{_RX} gain_control_mode": ("gain_mode", "in_voltage0_gain_control_mode", "slow_attack"),
    f"{_RX} hardwaregain": ("gain", "in_voltage0_hardwaregain", "50.000000 dB"),
    f"{_RX} hardwaregain_available": ("gain_range", "in_voltage0_hardwaregain_available", None),
    f"{_RX} sampling_frequency": ("rate", "in_voltage_sampling_frequency", "30720000"),
    f"{_RX} sampling_frequency_available": ("rate_range", "in_voltage_sampling_frequency_available", None),
    f"{_RX} rf_bandwidth": ("bandwidth", "in_voltage_rf_bandwidth", "18000000"),
    f"{_RX} rf_bandwidth_available": ("bandwidth_range", "in_voltage_rf_bandwidth_available", None),
    f"{_RX} quadrature_tracking_en": ("quadrature", "in_voltage_quadrature_tracking_en", "1"),
    f"{_RX} rf_dc_offset_tracking_en": ("rf_dc", "in_voltage_rf_dc_offset_tracking_en", "1"),
    f"{_RX} bb_dc_offset_tracking_en": ("bb_dc", "in_voltage_bb_dc_offset_tracking_en", "1"),
    f"{_TX} sampling_frequency": ("rate", "out_voltage_sampling_frequency", "30720000"),
    f"{_TX} rf_bandwidth": ("tx_bandwidth", "out_voltage_rf_bandwidth", "18000000"),
    f"{PHY} INPUT out voltage_filter_fir_en": ("fir_on", "in_out_voltage_filter_fir_en", "0"),
    f"{PHY} filter_fir_config": ("fir", "", ""),
    f"{PHY} tx_path_rates": ("tx_rates", "", None),
    f"{ADC} INPUT voltage0 sampling_frequency": ("adc_rate", "in_voltage_sampling_frequency", None),
    f"{ADC} INPUT voltage0 sampling_frequency_available": (
        "adc_rates", "in_voltage_sampling_frequency_available", None,
    ),
    f"{ADC} DEBUG direct_reg_access": ("register", "", None),
}  # fmt: skip
_MIN_RATE_WITHOUT_FIR, _MIN_RATE_WITH_FIR = 2_083_333, 520_833


@dataclass(frozen=True)
class BoardConfig:
    """The differences between boards and firmware versions."""

    is_2r2t: bool = False  # two channels share the CMOS interface, which halves the maximum sample rate
    has_decimator: bool = True  # in the FPGA
    initial_sample_rate: int = 30_720_000  # as left by the previous client
    is_iiod_v1: bool = False

    def __post_init__(self) -> None:
        if not _MIN_RATE_WITH_FIR <= self.initial_sample_rate <= self.max_sample_rate:
            raise ConfigError(
                f"the initial sample rate must be from {_MIN_RATE_WITH_FIR} to {self.max_sample_rate} S/s, "
                f"not {self.initial_sample_rate}"
            )

    @property
    def max_sample_rate(self) -> int:
        return 30_720_000 if self.is_2r2t else 61_440_000


def _check_value(is_valid: bool) -> None:
    if not is_valid:
        raise ValueError("attribute value is out of range")


class Device:
    """`ad9363_mode` selects the factory limits instead of AD9364 mode. AGC modes keep the gain constant."""

    def __init__(self, ad9363_mode: bool = False, board: BoardConfig | None = None) -> None:
        self._is_ad9363, self.board = ad9363_mode, board or BoardConfig()
        self._attributes = {
            path: entry
            for path, entry in _ATTRIBUTES.items()
            if self.board.has_decimator or entry[0] != "adc_rates"
        }
        self.values = {name: value for name, _, value in _ATTRIBUTES.values() if value is not None}
        self.values["rate"] = str(self.board.initial_sample_rate)
        self.values["fir_on"] = str(int(self.board.initial_sample_rate < _MIN_RATE_WITHOUT_FIR))
        self.kernel_buffer_count = 4
        self.decimation = 1  # in the FPGA
        self._fir: tuple[int, tuple[int, ...]] | None = None
        self._lo_range = (325e6, 3800e6) if ad9363_mode else (70e6, 6000e6)
        self._history = deque([(0.0, self.tuning)], maxlen=1024)

    @property
    def tuning(self) -> Tuning:
        values = self.values
        return Tuning(
            float(values["rx_lo"]),
            float(values["rate"]) / self.decimation,
            float(values["bandwidth"]),
            float(values["gain"].split()[0]),
            self._fir if values["fir_on"] == "1" else None,
            None if values["tx_off"] == "1" else float(values["tx_lo"]),
        )

    def get_tunings(self, start_s: float, stop_s: float) -> list[tuple[float, Tuning]]:
        """Return (start time, tuning) for each tuning in effect between two monotonic times."""
        history = list(self._history)
        initial = next((tuning for time_s, tuning in reversed(history) if time_s <= start_s), history[0][1])
        return [(start_s, initial), *(entry for entry in history if start_s < entry[0] < stop_s)]

    def _get_gain_range(self) -> tuple[int, int]:
        lo_hz = float(self.values["rx_lo"])
        return (-1, 73) if lo_hz <= 1.3e9 else (-3, 71) if lo_hz <= 4e9 else (-10, 62)

    def _get_rate_range(self) -> tuple[int, int]:
        min_rate = _MIN_RATE_WITH_FIR if self.values["fir_on"] == "1" else _MIN_RATE_WITHOUT_FIR
        return min_rate, self.board.max_sample_rate

    def _get_key(self, path: str) -> str:
        if path not in self._attributes:
            raise OSError(errno.ENOENT, path)
        return self._attributes[path][0]

    def read_attribute(self, path: str) -> str:
        rate = int(self.values["rate"])
        derived = {
            "lo_range": "[{:.0f} 1 {:.0f}]".format(*self._lo_range),
            "gain_range": "[{} 1 {}]".format(*self._get_gain_range()),
            "rate_range": "[{} 1 {}]".format(*self._get_rate_range()),
            "bandwidth_range": "[200000 1 56000000]",  # also reported in AD9363 mode
            "tx_rates": f"BBPLL:{32 * rate} DAC:{8 * rate} T2:{rate} T1:{rate} TF:{rate} TXSAMP:{rate}",
            "adc_rate": str(rate // self.decimation),
            "adc_rates": f"{rate} {rate // 8} ",
            "register": "0x4",  # the overflow flag, which is always set over USB
        }
        return (self.values | derived)[self._get_key(path)]

    def write_attribute(self, path: str, text: str) -> None:
        """Raise ValueError for a value that the kernel driver rejects."""
        name = self._get_key(path)
        if name == "rx_lo":
            _check_value(self._lo_range[0] <= int(text) <= self._lo_range[1])
        elif name == "rate":
            min_rate, max_rate = self._get_rate_range()
            _check_value(min_rate <= int(text) <= max_rate)
        elif name == "bandwidth":
            text = str(min(max(int(text), 200_000), 20_000_000 if self._is_ad9363 else 56_000_000))
        elif name == "gain":
            low, high = self._get_gain_range()
            _check_value(self.values["gain_mode"] == "manual" and low <= float(text) <= high)
            text = f"{int(float(text)):.6f} dB"
        elif name == "gain_mode":
            _check_value(text in ("manual", "slow_attack", "fast_attack", "hybrid"))
        elif name == "fir_on":
            can_bypass_fir = int(self.values["rate"]) >= _MIN_RATE_WITHOUT_FIR
            _check_value(self._fir is not None if int(text) else can_bypass_fir)
        elif name == "fir":
            taps = tuple(map(int, re.findall(r"^(-?\d+),", text, re.MULTILINE)))
            _check_value(sum(taps) > 0)
            self._fir, text = (4 if "DEC 4" in text else 2, taps), f"FIR Rx: {len(taps)}"
        elif name == "adc_rate":
            _check_value(self.board.has_decimator)
            self.decimation = 8 if int(text) < int(self.values["rate"]) / 2 else 1
        elif name == "tx_lo":
            _check_value(int(text) > 0)
        if name in self.values:
            self.values[name] = text
        if self.tuning != self._history[-1][1]:
            self._history.append((time.monotonic(), self.tuning))

    def to_xml(self) -> str:
        context = Element("context", name="network", description="A stand-in for the ADALM-Pluto")
        model = "ad9363a" if self._is_ad9363 else "ad9364"
        SubElement(context, "context-attribute", name="ad9361-phy,model", value=model)
        parents = {
            key: SubElement(context, "device", id=key, name=name) for key, name in _DEVICE_NAMES.items()
        }

        def get_channel(device: str, direction: str, name: str) -> Element:
            if (key := f"{device} {direction} {name}") not in parents:
                parents[key] = SubElement(parents[device], "channel", id=name, type=direction.lower())
                if name in _CHANNEL_NAMES:
                    parents[key].set("name", _CHANNEL_NAMES[name])
            return parents[key]

        for index in range(4 if self.board.is_2r2t else 2):
            scan_channel = get_channel(ADC, "INPUT", f"voltage{index}")
            SubElement(scan_channel, "scan-element", index=str(index), format="le:S12/16>>0")
        for path, (_, filename, _) in self._attributes.items():
            device, *scope, name = path.split()
            if len(scope) == 2:
                SubElement(get_channel(device, *scope), "attribute", name=name, filename=filename)
            else:
                SubElement(parents[device], "debug-attribute" if scope else "attribute", name=name)
        prolog = f'<?xml version="1.0" encoding="utf-8"?>{_generate_doctype(context)}'
        return prolog + tostring(context, "unicode")


def _generate_doctype(context: Element) -> str:
    """libiio validates the XML, and logs errors for elements that the DTD does not declare."""
    fields: dict[str, dict[str, str]] = {}
    for element in context.iter():
        fields.setdefault(element.tag, {}).update(element.attrib)
    declarations = "".join(
        f"<!ELEMENT {tag} ANY><!ATTLIST {tag} {' '.join(f'{name} CDATA #IMPLIED' for name in names)}>"
        for tag, names in fields.items()
    )
    return f"<!DOCTYPE context [{declarations}]>"
