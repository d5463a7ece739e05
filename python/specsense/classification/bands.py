"""Assignment of classified bursts to the bands of a report."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..geometry import ROW_S
from ..report import Band, Burst, Report
from .bursts import Bursts
from .config import EmitterClassifierConfig


@dataclass(frozen=True)
class ClassifiedBursts:
    """The bursts of one emitter in one frame."""

    emitter: str
    bursts: Bursts
    confidences: NDArray


def _match_bursts_to_bands(
    bursts: Bursts, bands: list[Band], center_hz: float, config: EmitterClassifierConfig
) -> NDArray[np.bool_]:
    """Return a [band, burst] mask.

    A band matches only if `bursts` account for most of its on-time and width, so that a narrow hop does
    not relabel the Wi-Fi channel that contains it.
    """
    low_hz, high_hz = np.array([band.span_hz for band in bands]).T[..., None] - center_hz
    is_candidate = (low_hz <= bursts["offset_hz"]) & (bursts["offset_hz"] <= high_hz)
    is_candidate &= high_hz - low_hz < 2 * bursts["width_hz"] + config.sidelobe_margin_hz
    intervals = np.array([(burst.start_s, burst.duration_s) for band in bands for burst in band.bursts])
    start_s, duration_s = intervals.T[..., None]
    overlap_start_s = np.maximum(start_s, bursts["start_s"] - ROW_S)
    overlap_s = np.minimum(start_s + duration_s, bursts["stop_s"] + ROW_S) - overlap_start_s
    first_indices = np.cumsum([0] + [len(band.bursts) for band in bands[:-1]])
    overlap_s = np.add.reduceat(np.maximum(overlap_s, 0), first_indices) * is_candidate
    min_overlap_s = config.min_band_overlap_fraction * np.add.reduceat(duration_s, first_indices)
    return (overlap_s > 0) & (overlap_s.sum(axis=1, keepdims=True) > min_overlap_s)


def _create_band(report: Report, classified: ClassifiedBursts, selection: NDArray) -> Band:
    """Create a band from the bursts of one channel, which `selection` indexes."""
    confidence = round(float(classified.confidences[selection].max()), 3)
    bursts = classified.bursts[selection]
    rows = sorted(bursts[["start_s", "stop_s", "offset_hz", "width_hz", "power_dbfs", "snr_db"]].tolist())
    offset_hz, width_hz, power_dbfs, snr_db = (
        sum(column) / len(rows) for column in list(zip(*rows, strict=True))[2:]
    )
    intervals = [(max(start, report.time_s), stop) for start, stop, *_ in rows]
    nyquist_hz = report.sample_rate / 2
    return Band(
        "Unknown",
        round(report.center_hz + max(offset_hz - width_hz / 2, -nyquist_hz), 0),
        round(report.center_hz + min(offset_hz + width_hz / 2, nyquist_hz), 0),
        confidence,
        round(power_dbfs, 1),
        round(snr_db, 1),
        duty=round(min(sum(stop - start for start, stop in intervals) / report.duration_s, 1.0), 3),
        start_s=round(intervals[0][0], 7),
        duration_s=round(max(stop for _, stop in intervals) - intervals[0][0], 7),
        cut=abs(offset_hz) + width_hz / 2 > nyquist_hz,
        bursts=tuple(Burst(round(start, 7), round(stop - start, 7)) for start, stop in intervals),
        emitter=classified.emitter,
        emitter_confidence=confidence,
    )


def _merge_bands(band: Band, burst_band: Band) -> Band:
    """Extend `band` over `burst_band`: the segmenter may mark only one column of a burst that spans two."""
    return replace(
        band,
        low_hz=min(band.low_hz, burst_band.low_hz),
        high_hz=max(band.high_hz, burst_band.high_hz),
        emitter=burst_band.emitter,
        emitter_confidence=burst_band.emitter_confidence,
    )


def assign_emitter(
    report: Report, classified: ClassifiedBursts, config: EmitterClassifierConfig
) -> tuple[Band, ...]:
    """Return the bands of `report`, with the emitter set on those that consist of the classified bursts."""
    bursts = classified.bursts
    bands = [band for band in report.bands if band.emitter or not band.bursts]
    is_unmatched = np.ones(len(bursts), bool)
    if unclassified := [band for band in report.bands if band.bursts and not band.emitter]:
        matches = _match_bursts_to_bands(bursts, unclassified, report.center_hz, config)
        is_unmatched = ~matches.any(axis=0)
        for band, mask, has_match in zip(unclassified, matches, matches.any(axis=1), strict=True):
            bands.append(_merge_bands(band, _create_band(report, classified, mask)) if has_match else band)

    # Bursts that the segmenter missed, or merged into another signal, form one new band per channel.
    unmatched = np.flatnonzero(is_unmatched)
    if len(unmatched):
        unmatched = unmatched[np.argsort(bursts["offset_hz"][unmatched])]
        is_new_channel = np.diff(bursts["offset_hz"][unmatched]) > bursts["width_hz"][unmatched[1:]] / 2
        for indices in np.split(unmatched, np.flatnonzero(is_new_channel) + 1):
            bands.append(_create_band(report, classified, indices))
    return tuple(sorted(bands, key=lambda band: band.low_hz))
