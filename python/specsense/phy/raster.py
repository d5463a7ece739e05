"""The LTE channel raster and the NR synchronization raster."""

import numpy as np
from numpy.typing import NDArray

MAX_TUNING_ERROR_HZ = 100e3
_MAX_RASTER_OFFSET_HZ = MAX_TUNING_ERROR_HZ + 2e3  # includes the CFO estimation error
_LTE_RASTER_HZ = 100e3  # TS 36.101 clause 5.7.2
_DRIFT_TOLERANCE_HZ = _LTE_RASTER_HZ / 4  # 100 kHz is also the smallest step of the NR raster

# Frequencies of GSCN 2 and above, up to 24.25 GHz. TS 38.104 table 5.4.3.1-1.
_FIRST_GSCN = 2
_GSCN_FREQUENCIES_HZ = np.r_[
    (np.arange(1, 2500)[:, None] * 1.2e6 + (50e3, 150e3, 250e3)).ravel(), 3e9 + np.arange(14757) * 1.44e6
]


def is_near_sync_raster(frequencies_hz: NDArray, tolerance_hz: float = 0.0) -> NDArray[np.bool_]:
    """Return whether each frequency is within the tuning error plus `tolerance_hz` of a GSCN."""
    radius_hz = _MAX_RASTER_OFFSET_HZ + tolerance_hz
    first_indices = np.searchsorted(_GSCN_FREQUENCIES_HZ, frequencies_hz - radius_hz)
    return first_indices < np.searchsorted(_GSCN_FREQUENCIES_HZ, frequencies_hz + radius_hz)


def match_raster(technology: str, measured_hz: float, drift: float) -> tuple[float | None, int | None]:
    """Return the raster frequency and GSCN of a synchronization signal, or None if none matches.

    Several raster frequencies can lie within the tuning error. The local oscillator and the sample clock
    usually share one reference, so `drift`, the relative error of the sample clock, selects among them.
    """
    if technology == "LTE":
        raster_hz = (round(measured_hz / _LTE_RASTER_HZ) + np.arange(-1, 2)) * _LTE_RASTER_HZ
    else:
        raster_hz = _GSCN_FREQUENCIES_HZ
    indices = np.flatnonzero((np.abs(raster_hz - measured_hz) <= _MAX_RASTER_OFFSET_HZ) & (raster_hz > 0))
    if len(indices) > 1:
        indices = indices[np.abs(raster_hz[indices] - measured_hz * (1 + drift)) <= _DRIFT_TOLERANCE_HZ]
    if not len(indices):
        return None, None
    return float(raster_hz[indices[0]]), None if technology == "LTE" else _FIRST_GSCN + int(indices[0])
