"""Reference scenes for the stand-in, with their command-line options and error metrics."""

import math
from collections.abc import Sequence
from typing import Any

from ...geometry import COLUMN_HZ
from .signals import Signal

JsonObject = dict[str, Any]

TWO_CARRIERS = (Signal("LTE", 2335e6, 20, pci=301), Signal("NR", 2362e6, 20, pci=500))
TWO_CARRIERS_OPTIONS = ("--freq", "2350M")

# The steps are 37.5 MHz apart and 56 MHz wide. Carriers straddle steps, and one is 100 MHz wide.
WIDEBAND = (
    Signal("LTE", 3412e6, 10, pci=1),
    Signal("LTE", 3437e6, 20, pci=2),
    Signal("NR", 3510e6, 100, pci=3),
    Signal("NR", 3590e6, 40, pci=4),
    Signal("LTE", 3625e6, 5, pci=5),
    Signal("NR", 3660e6, 20, pci=6),
    Signal("LTE", 3686e6, 15, pci=7),
)
WIDEBAND_OPTIONS = ("--sweep", "3400M:3700M")

# Each of five steps has one carrier at a distinct offset, so stale samples give a wrong frequency.
STAGGERED = tuple(
    Signal("LTE", 1002.5e6 + 5e6 * step + 0.5e6 * (step - 2), 1.4, 25, step) for step in range(5)
)
STAGGERED_OPTIONS = ("--sweep", "1000M:1025M", "--rate", "7.68M", "--dwell", 1)


def compute_max_edge_error(bands: Sequence[JsonObject], signals: Sequence[Signal]) -> float:
    """Return the error in Hz, or infinity unless the labels of `bands` equal those of `signals`, in order."""
    if [band["label"] for band in bands] != [signal.label for signal in signals]:
        return math.inf
    return max(
        abs(band[field] - expected_hz)
        for band, signal in zip(bands, signals, strict=True)
        for field, expected_hz in zip(("low_hz", "high_hz"), signal.edges_hz, strict=True)
    )


def select_strong_bands(report: JsonObject, min_snr_db: float = 3.0) -> list[JsonObject]:
    """Exclude false positives on noise."""
    return [band for band in report["bands"] if band["snr_db"] > min_snr_db]


def is_stale(report: JsonObject) -> bool:
    """Return False only if a report of STAGGERED has its step's carrier, and no band outside that carrier."""
    expected = min(STAGGERED, key=lambda signal: abs(signal.center_hz - report["center_hz"]))
    bands, (low_hz, high_hz) = select_strong_bands(report), expected.edges_hz
    has_carrier = any(compute_max_edge_error([band], [expected]) <= COLUMN_HZ for band in bands)
    return not has_carrier or any(
        band["low_hz"] < low_hz - COLUMN_HZ or band["high_hz"] > high_hz + COLUMN_HZ for band in bands
    )
