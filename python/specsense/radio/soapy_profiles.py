"""Defaults for SoapySDR radios by type.

gr-soapy's Python binding omits the driver key, and a device string need not contain `driver=`. The type is
therefore identified by the names of the gain elements and antenna ports.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

B200_INITIAL_CLOCK_HZ = 16e6
B200_MAX_CLOCK_HZ = 61.44e6
_HACKRF_AMP_DB = 14
_HACKRF_LNA_MAX_DB, _HACKRF_LNA_STEP_DB = 40, 8
_HACKRF_VGA_MAX_DB, _HACKRF_VGA_STEP_DB = 62, 2


@dataclass(frozen=True)
class SoapyProfile:
    adc_bits: int = 12
    sample_rate: float = 23.04e6  # covers a 20 MHz carrier, within the throughput of USB 3
    gain_db: float | None = None  # None selects the middle of the range
    antenna: str | None = None  # None keeps the module's default
    distribute_gain: Callable[[float], dict[str, float]] | None = None  # total gain -> gain by element


def distribute_hackrf_gain(gain_db: float) -> dict[str, float]:
    """Enable the RF amplifier, which strong signals can damage, only above the range of the LNA and VGA."""
    amp_db = _HACKRF_AMP_DB if gain_db > _HACKRF_LNA_MAX_DB + _HACKRF_VGA_MAX_DB else 0
    remaining_db = gain_db - amp_db
    lna_db = min(_HACKRF_LNA_STEP_DB * round(remaining_db / 2 / _HACKRF_LNA_STEP_DB), _HACKRF_LNA_MAX_DB)
    vga_db = _HACKRF_VGA_STEP_DB * round((remaining_db - lna_db) / _HACKRF_VGA_STEP_DB)
    return {"AMP": amp_db, "LNA": lna_db, "VGA": vga_db}


def compute_b200_clock(sample_rate: float) -> float:
    """Return the highest master clock rate in Hz that half-band filters decimate to `sample_rate`."""
    return sample_rate * 2 ** math.floor(math.log2(B200_MAX_CLOCK_HZ / sample_rate))


def select_profile(gain_names: Collection[str], antenna_names: Collection[str]) -> SoapyProfile:
    if set(gain_names) == {"AMP", "LNA", "VGA"}:  # HackRF
        return SoapyProfile(adc_bits=8, sample_rate=20e6, gain_db=32, distribute_gain=distribute_hackrf_gain)
    if "TUNER" in gain_names:  # RTL-SDR, which overflows above 2.4 MS/s
        return SoapyProfile(adc_bits=8, sample_rate=2.4e6)
    if "LNAW" in antenna_names:  # LimeSDR, which starts on its low-band port
        return SoapyProfile(antenna="Auto" if "Auto" in antenna_names else "LNAW")
    return SoapyProfile()
