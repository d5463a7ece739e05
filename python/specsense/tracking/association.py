"""The one rule that decides whether two bands are the same signal."""

from ..intervals import Interval, compute_iou, compute_overlap
from .config import TrackerConfig
from .extent import Extent, is_narrow


def _clip_to_cut_edges(extent: Extent, other: Extent) -> Interval:
    """Return the interval of `extent` that `other` could observe."""
    low_hz, high_hz = extent.band.span_hz
    return (
        max(low_hz, other.band.low_hz) if other.is_cut[0] else low_hz,
        min(high_hz, other.band.high_hz) if other.is_cut[1] else high_hz,
    )


def _is_partial_carrier(partial: Extent, carrier: Extent) -> bool:
    """A sweep step that covers a carrier partially may report it under any label."""
    low_hz, high_hz = partial.usable_span_hz
    return (
        carrier.band.is_carrier
        and not partial.band.channel_hz
        and partial.usable_span_hz != carrier.usable_span_hz
        and partial.band.width_hz < carrier.band.width_hz
        and (carrier.band.low_hz < low_hz or carrier.band.high_hz > high_hz)
    )


def compute_similarity(first: Extent, second: Extent, config: TrackerConfig) -> float:
    """Return a score of up to 1 if the extents belong to one signal, and otherwise 0."""
    a, b = first.band, second.band
    if (a.is_carrier and b.carrier_id is not None) or (b.is_carrier and a.carrier_id is not None):
        return 0.0
    if is_narrow(a, config) and is_narrow(b, config):
        # The edges of a tone vary by more than its width, so its IoU can be 0.
        distance = abs(a.center_hz - b.center_hz) / config.max_drift_hz
        if distance <= 1:
            return 1 - distance / 2
    if not (overlap_hz := compute_overlap(a.span_hz, b.span_hz)):
        return 0.0
    is_same_label = a.label == b.label
    # An idle carrier may occupy only a fraction of its channel.
    may_be_idle = is_same_label and a.is_carrier and not (a.channel_hz and b.channel_hz)
    if may_be_idle or _is_partial_carrier(first, second) or _is_partial_carrier(second, first):
        fraction = overlap_hz / min(a.width_hz, b.width_hz)
        if fraction > config.min_contained_fraction:
            return fraction

    is_across_steps = first.usable_span_hz != second.usable_span_hz and (a.cut or b.cut)
    # An Unknown band without bursts is a carrier whose technology the network could not determine.
    is_unclassified_carrier = a.is_carrier != b.is_carrier and not (a.bursts or b.bursts)
    if not (is_same_label or is_across_steps or is_unclassified_carrier):
        return 0.0
    if is_across_steps:
        iou = compute_iou(_clip_to_cut_edges(first, second), _clip_to_cut_edges(second, first))
    else:
        iou = compute_iou(a.span_hz, b.span_hz)
    return iou if iou > (config.min_iou if is_same_label else config.min_relabeled_iou) else 0.0
