"""A signal's frequency extent, and how the partial extents from several sweep steps combine."""

from dataclasses import replace
from typing import NamedTuple

from ..intervals import Interval
from ..phy.bandwidths import match_channel_bandwidth
from ..report import Band
from .config import TrackerConfig


class Extent(NamedTuple):
    band: Band
    is_cut: tuple[bool, bool]  # lower and upper edge: the signal may continue beyond it
    usable_span_hz: Interval  # of the tuning that observed `band`


def get_extent(band: Band, usable_span_hz: Interval, config: TrackerConfig) -> Extent:
    low_hz, high_hz = usable_span_hz
    margin_hz = (0.5 - config.cut_edge_fraction) * (high_hz - low_hz)
    is_cut = band.cut and band.low_hz < low_hz + margin_hz, band.cut and band.high_hz > high_hz - margin_hz
    return Extent(band, is_cut, usable_span_hz)


def is_narrow(band: Band, config: TrackerConfig) -> bool:
    return band.width_hz <= config.max_narrow_width_hz and not (band.is_carrier or band.emitter)


def smooth_edges(previous: Extent, latest: Extent, config: TrackerConfig) -> Extent:
    """Return an exponential moving average, which reduces jitter and follows drift."""
    low_hz, high_hz = (
        previous_hz + config.narrow_edge_smoothing * (latest_hz - previous_hz)
        for previous_hz, latest_hz in zip(previous.band.span_hz, latest.band.span_hz, strict=True)
    )
    return latest._replace(band=replace(latest.band, low_hz=low_hz, high_hz=high_hz))


def _get_rank(extent: Extent) -> tuple[bool, float]:
    return bool(extent.band.channel_hz), extent.band.confidence * extent.band.width_hz


def merge_extents(first: Extent, second: Extent, label: str, config: TrackerConfig) -> Extent:
    """Return the better estimate, with each cut edge replaced by the other's if that one is more complete."""
    best, other = sorted((first, second), key=_get_rank, reverse=True)
    edges_hz, is_cut = list(best.band.span_hz), list(best.is_cut)
    for side, sign in enumerate((-1, 1)):
        extension_hz = sign * (other.band.span_hz[side] - edges_hz[side])
        if is_cut[side] and extension_hz > (0 if other.is_cut[side] else -config.edge_tolerance_hz):
            edges_hz[side], is_cut[side] = other.band.span_hz[side], other.is_cut[side]
    low_hz, high_hz = edges_hz
    if ((low_hz, high_hz), tuple(is_cut)) == (best.band.span_hz, best.is_cut) or low_hz >= high_hz:
        return best
    channel_hz = None
    if not any(is_cut) and (match := match_channel_bandwidth(label, high_hz - low_hz)):
        occupied_hz, channel_hz = match
        low_hz, high_hz = (low_hz + high_hz - occupied_hz) / 2, (low_hz + high_hz + occupied_hz) / 2
    band = replace(best.band, low_hz=low_hz, high_hz=high_hz, channel_hz=channel_hz, cut=any(is_cut))
    return Extent(band, (is_cut[0], is_cut[1]), best.usable_span_hz)


def merge_hops(first: Extent, second: Extent) -> Extent:
    """Return the extent that covers both; a frequency hopper occupies all of its channels."""
    band = replace(
        first.band,
        low_hz=min(first.band.low_hz, second.band.low_hz),
        high_hz=max(first.band.high_hz, second.band.high_hz),
        cut=first.band.cut or second.band.cut,
    )
    return first._replace(band=band)
