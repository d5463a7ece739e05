"""Carriers of uncertain technology, which only a decoded cell can confirm."""

from collections.abc import Callable
from dataclasses import replace

from ..intervals import compute_overlap
from ..report import Band, Report

_MIN_CONTAINED_FRACTION = 0.5
_MAX_INTERFERER_FRACTION = 0.1  # of the carrier's bandwidth


def _is_inside(band: Band, candidate: Band) -> bool:
    return compute_overlap(band.span_hz, candidate.span_hz) > _MIN_CONTAINED_FRACTION * band.width_hz


def separate_candidates(bands: list[Band]) -> tuple[list[Band], list[Band]]:
    """Return the bands to report, and the candidates for which energy detections are reported instead."""
    detections = [band for band in bands if band.bursts]
    candidates = [
        band
        for band in bands
        if not band.is_carrier
        and not band.bursts
        and any(
            compute_overlap(band.span_hz, other.span_hz) > min(band.width_hz, other.width_hz) / 2
            for other in detections
        )
    ]
    return [band for band in bands if band not in candidates], candidates


def resolve_candidates(report: Report, identify_cells: Callable[[Report], Report]) -> Report:
    """Search the candidates instead of their contents. One with a cell replaces its traffic."""
    if not report.candidates:
        return identify_cells(report)
    contents = [band for band in report.bands if any(_is_inside(band, each) for each in report.candidates)]
    searched = [*(band for band in report.bands if band not in contents), *report.candidates]
    bands = identify_cells(replace(report, bands=tuple(searched))).bands
    rejected = [band for band in report.candidates if band in bands]
    confirmed = [band for band in report.candidates if band not in rejected]
    kept = [
        band
        for band in contents
        if not any(
            _is_inside(band, each)
            and (band.duty < 1 or band.width_hz > _MAX_INTERFERER_FRACTION * each.width_hz)
            for each in confirmed
        )
    ]
    kept += [band for band in bands if band not in rejected]
    return replace(
        report, bands=tuple(sorted(kept, key=lambda band: band.low_hz)), candidates=tuple(rejected)
    )
