"""The tuning that SDR programs write into filenames."""

import re
from dataclasses import dataclass
from decimal import Decimal

_SI_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_NUMBER = r"\d+(?:\.\d+)?"
_EXPONENTIAL = rf"{_NUMBER}(?:e\+?\d\d?)?"
_URH_NUMBER = r"\d+(?:[_.,]\d+)?[kmg]?"  # URH replaces the decimal separator with an underscore
# `origin` matches the part that identifies the program.
_TUNING_PATTERNS = (
    r"(?P<origin>gqrx_\d{8}_\d{6})_(?P<center>\d+)_(?P<rate>\d+)_fc",
    rf"-f(?P<center>{_EXPONENTIAL})-s(?P<rate>{_EXPONENTIAL})(?P<origin>-t\d{{14}})?(?![^-_.])",  # osmocom
    rf"(?P<origin>\d{{8}}_\d{{6}})?-(?P<center>{_URH_NUMBER})hz-(?P<rate>{_URH_NUMBER})sps",  # URH
    rf"(?P<origin>^g\d{{3,}})?(?:^|_)(?P<center>{_NUMBER}m)_(?P<rate>{_NUMBER}k)(?![^_.])",  # rtl_433
)
_MIN_SAMPLE_RATE = 250e3
# Matches x_7100kHz_RF.wav, x_7100000Hz.wav and "x 7.100MHz.wav", but not the bandwidth in lte_20MHz.wav.
_WAV_FREQUENCY = re.compile(r"_(\d+k?)hz| (\d+\.\d{3,}m)hz")
_WAV_PROGRAM = re.compile(r"(sdrsharp|hdsdr|sdruno|sdrconnect|baseband)_|\d\d-[a-z]{3}-\d{4} ")


@dataclass(frozen=True)
class Tuning:
    center_hz: float = 0.0
    sample_rate: float = 0.0


def _parse_quantity(text: str) -> float:
    number = text.rstrip("kmg")
    return float(Decimal(re.sub("[_,]", ".", number)) * _SI_PREFIXES[text[len(number) :]])


def parse_tuning(filename: str) -> Tuning:
    """Parse a name from Gqrx, osmocom_fft, URH or rtl_433. Both values are 0 for any other name."""
    for pattern in _TUNING_PATTERNS:
        if match := re.search(pattern, filename.lower()):
            center_hz, sample_rate = _parse_quantity(match["center"]), _parse_quantity(match["rate"])
            # In nr_20M_15k and lte_5M_7680k, the numbers are a bandwidth and a spacing or rate.
            if match["origin"] or _MIN_SAMPLE_RATE <= sample_rate < center_hz:
                return Tuning(center_hz, sample_rate)
    return Tuning()


def list_wav_frequencies(filename: str) -> list[float]:
    """Return every distinct value in the name of a WAV file that has the form of a center frequency."""
    if center_hz := parse_tuning(filename).center_hz:
        return [center_hz]
    values = {_parse_quantity(match[1] or match[2]) for match in _WAV_FREQUENCY.finditer(filename.lower())}
    return sorted(values - {0})


def select_wav_center(filename: str, sample_rate: float) -> float | None:
    """Return the center frequency in Hz, 0 if the name has none, or None if the name is ambiguous."""
    frequencies = list_wav_frequencies(filename)
    if not frequencies or (len(frequencies) == 1 and _WAV_PROGRAM.match(filename.lower())):
        return max(frequencies, default=0.0)
    # A capture centered below half its sample rate would include negative frequencies.
    candidates = [frequency for frequency in frequencies if frequency >= sample_rate / 2]
    return candidates[0] if len(candidates) == 1 else None
