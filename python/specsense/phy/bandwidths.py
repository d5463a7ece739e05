"""The channel bandwidths that 3GPP defines."""

SUBCARRIERS_PER_PRB = 12

# PRB count by channel bandwidth in MHz. TS 36.101 table 5.6-1.
LTE_PRB_COUNTS = {1.4: 6, 3: 15, 5: 25, 10: 50, 15: 75, 20: 100}
# PRB count by subcarrier spacing in kHz, then by channel bandwidth in MHz. TS 38.104 table 5.3.2-1.
NR_PRB_COUNTS: dict[int, dict[float, int]] = {
    15: {5: 25, 10: 52, 15: 79, 20: 106, 25: 133, 30: 160, 35: 188, 40: 216, 45: 242, 50: 270},
    30: {
        5: 11, 10: 24, 15: 38, 20: 51, 25: 65, 30: 78, 35: 92, 40: 106,
        45: 119, 50: 133, 60: 162, 70: 189, 80: 217, 90: 245, 100: 273,
    },
}  # fmt: skip
# The widths that later releases added to that table, at 15 kHz only. They are separate because seeded
# training scenes depend on the entries of NR_PRB_COUNTS and their order.
NR_NARROW_PRB_COUNTS: dict[float, int] = {3: 15, 7: 35}

# A measured bandwidth matches an occupied bandwidth within the sum of these tolerances.
_ABSOLUTE_TOLERANCE_HZ = 150e3
_RELATIVE_TOLERANCE = 0.02


def compute_occupied_bandwidth(prb_count: int, spacing_khz: int = 15) -> float:
    """Return the bandwidth of `prb_count` resource blocks, in Hz."""
    return prb_count * SUBCARRIERS_PER_PRB * spacing_khz * 1e3


def _list_bandwidths(prb_counts: dict[float, int], spacing_khz: int) -> list[tuple[float, float]]:
    """Return (occupied bandwidth, channel bandwidth) pairs in Hz."""
    return [
        (compute_occupied_bandwidth(prb_count, spacing_khz), channel_mhz * 1e6)
        for channel_mhz, prb_count in prb_counts.items()
    ]


_BANDWIDTHS_BY_LABEL = {
    "LTE": _list_bandwidths(LTE_PRB_COUNTS, 15),
    "NR": [
        *_list_bandwidths(NR_PRB_COUNTS[15] | NR_NARROW_PRB_COUNTS, 15),
        *_list_bandwidths(NR_PRB_COUNTS[30], 30),
    ],
}


def match_channel_bandwidth(label: str, width_hz: float) -> tuple[float, float] | None:
    """Return the standard (occupied, channel) bandwidths in Hz that match the measured `width_hz`, if any."""
    if label not in _BANDWIDTHS_BY_LABEL:
        return None
    occupied_hz, channel_hz = min(_BANDWIDTHS_BY_LABEL[label], key=lambda pair: abs(pair[0] - width_hz))
    tolerance_hz = _ABSOLUTE_TOLERANCE_HZ + _RELATIVE_TOLERANCE * occupied_hz
    return (occupied_hz, channel_hz) if abs(occupied_hz - width_hz) <= tolerance_hz else None
