"""3GPP operating bands and channel numbers (EARFCN and NR-ARFCN), from the tables in `nrarfcn`."""

import re
from dataclasses import dataclass
from functools import cache

import nrarfcn

from ..errors import ConfigError
from ..report import Band

_3GPP_RELEASE = 19
_FR1_MAX_MHZ = 7125
_EDGE_TOLERANCE_MHZ = 0.2
# NR bands with a 15 or 30 kHz channel raster; the others have 100 kHz. TS 38.104 table 5.4.2.3-1.
_SCS_RASTER_BANDS = frozenset({"n41", "n46", "n48", "n77", "n78", "n79", "n90", "n96", "n102", "n104"})


@dataclass(frozen=True)
class Allocation:
    bands: tuple[str, ...] = ()  # operating bands whose downlink contains the entire carrier
    arfcn: int | None = None  # EARFCN or NR-ARFCN; None when it is ambiguous
    arfcn_is_exact: bool = False  # False: nearest to the measured center, which includes the tuning error

    def __str__(self) -> str:
        names = "/".join(self.bands) if len(self.bands) <= 2 else ""
        number = "" if self.arfcn is None else f"{'' if self.arfcn_is_exact else '~'}{self.arfcn}"
        return f"{names} {number}".strip()


def parse_band_name(text: str) -> str:
    """Return the canonical form, such as n78 or B3, of a case-insensitive operating band name."""
    if match := re.fullmatch(r"([nb])(\d{1,3})", text.strip().lower()):
        name = match[1].replace("b", "B") + str(int(match[2]))
        if _get_range_mhz(name, ""):
            return name
    raise ConfigError(f"'{text}' is not a 3GPP band; expected a name such as n78 for NR or B3 for LTE")


def get_band_range(name: str) -> tuple[float, float]:
    """Return the downlink range in Hz, or the uplink range of an uplink-only band."""
    low_mhz, high_mhz = _get_range_mhz(name, "") or (0, 0)
    return low_mhz * 1e6, high_mhz * 1e6


@cache
def _get_range_mhz(name: str, direction: str) -> tuple[float, float] | None:
    try:
        low_mhz, high_mhz = nrarfcn.get_frequency_range(name, direction, _3GPP_RELEASE)
        return float(low_mhz), float(high_mhz)
    except (ValueError, TypeError):  # undefined band, or "N/A" for this direction
        return None


@cache
def _list_band_names(label: str, frequency_mhz: int) -> list[str]:
    get_bands = nrarfcn.get_lte_bands_by_frequency if label == "LTE" else nrarfcn.get_bands_by_frequency
    return get_bands(frequency_mhz, _3GPP_RELEASE)


def _find_nr_arfcn(center_mhz: float, band_names: tuple[str, ...]) -> int:
    """Return the NR-ARFCN nearest to `center_mhz` on the finest channel raster of any of `band_names`."""
    # Each raster consists of multiples of its step, and the 30 kHz raster is a subset of the 15 kHz raster.
    steps_khz = [15 if name in _SCS_RASTER_BANDS else 100 for name in band_names]
    candidates_mhz = [round(center_mhz * 1e3 / step_khz) * step_khz / 1e3 for step_khz in steps_khz]
    return nrarfcn.get_nrarfcn(min(candidates_mhz, key=lambda candidate_mhz: abs(candidate_mhz - center_mhz)))


def find_allocation(band: Band, preferred_band: str | None = None) -> Allocation:
    """Return the operating bands and ARFCN of a carrier. `preferred_band` selects among overlapping bands."""
    low_mhz, high_mhz = band.low_hz / 1e6, band.high_hz / 1e6
    center_mhz = (low_mhz + high_mhz) / 2
    if band.label not in ("LTE", "NR") or not 0 < center_mhz < _FR1_MAX_MHZ:
        return Allocation()
    lower_edges_mhz = {
        name: downlink_mhz[0]
        for name in _list_band_names(band.label, round(center_mhz))
        if (downlink_mhz := _get_range_mhz(name, "dl"))
        and downlink_mhz[0] - _EDGE_TOLERANCE_MHZ <= low_mhz
        and high_mhz <= downlink_mhz[1] + _EDGE_TOLERANCE_MHZ
    }
    names = (
        (preferred_band,) if preferred_band and preferred_band in lower_edges_mhz else tuple(lower_edges_mhz)
    )
    if not names or not band.channel_hz:
        return Allocation(names)
    if band.label == "NR":
        return Allocation(names, _find_nr_arfcn(center_mhz, names))
    if len(names) > 1:  # each LTE band has a separate EARFCN range
        return Allocation(names)
    raster_hz = next(
        (cell.raster_hz for cell in band.cells if cell.technology == "LTE" and cell.raster_hz), None
    )
    # TS 36.101 clause 5.7.3: one EARFCN per 100 kHz from the lower edge of the downlink.
    earfcn_offset = round(10 * ((raster_hz / 1e6 if raster_hz else center_mhz) - lower_edges_mhz[names[0]]))
    return Allocation(names, nrarfcn.get_lte_earfcn_range(names[0], "dl")[0] + earfcn_offset, bool(raster_hz))
