"""Limits reports to the receiver's passband. Outside it lie the filter roll-off and aliases."""

from dataclasses import replace

from ..geometry import COLUMN_HZ
from ..report import Band, Report


def _limit_bands(bands: tuple[Band, ...], low_hz: float, high_hz: float) -> tuple[Band, ...]:
    limited = []
    for band in bands:
        if band.high_hz <= low_hz or band.low_hz >= high_hz:
            continue
        if band.low_hz < low_hz - COLUMN_HZ or band.high_hz > high_hz + COLUMN_HZ:
            band = replace(band, cut=True, channel_hz=None)
        limited.append(replace(band, low_hz=max(band.low_hz, low_hz), high_hz=min(band.high_hz, high_hz)))
    return tuple(limited)


def limit_to_usable_bandwidth(report: Report, usable_bandwidth_hz: float | None) -> Report:
    """Remove the bands outside `usable_bandwidth_hz`, and mark those that cross its edges as cut."""
    if not usable_bandwidth_hz or usable_bandwidth_hz >= report.sample_rate:
        return report
    span_hz = report.center_hz - usable_bandwidth_hz / 2, report.center_hz + usable_bandwidth_hz / 2
    bands, candidates = (_limit_bands(each, *span_hz) for each in (report.bands, report.candidates))
    return replace(report, bands=bands, candidates=candidates, usable_bandwidth_hz=usable_bandwidth_hz)
