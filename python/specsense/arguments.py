"""Argument parsing shared by spectrum_sense.py, the stand-in and specsense-train."""

import argparse
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import NoReturn

from .errors import UsageError

_SI_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_FREQUENCY_PATTERN = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([kmg]?)(?:hz|s/s|sps)?"


class ArgumentParser(argparse.ArgumentParser):
    """Raises UsageError instead of printing the usage text and exiting."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see --help)")


def parse_frequency(text: str) -> float:
    """Return the value in Hz of a string such as 2.35e9, 2350M or 2.35GHz."""
    match = re.fullmatch(_FREQUENCY_PATTERN, text.strip().lower())
    frequency_hz = float(Decimal(match[1]) * _SI_PREFIXES[match[2]]) if match else math.nan
    if not math.isfinite(frequency_hz):
        raise argparse.ArgumentTypeError(f"'{text}' is not a frequency; write it as 2.35e9, 2350M or 2.35GHz")
    return frequency_hz


def make_count_parser(max_count: float = math.inf) -> Callable[[str], int]:
    def parse_count(text: str) -> int:
        if not text.strip().isdecimal() or not 1 <= int(text) <= max_count:
            limit = "of at least 1" if math.isinf(max_count) else f"from 1 to {max_count}"
            raise argparse.ArgumentTypeError(f"'{text}' is not an integer {limit}")
        return int(text)

    return parse_count
