"""The signal tracker's thresholds."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SpuriousConfig:
    """The thresholds for aliases, IQ images and spurs."""

    # The least that an anti-aliasing filter attenuates, by distance beyond the Nyquist frequency.
    min_edge_attenuation_db: float = 10.0
    attenuation_slope_db: float = 150.0  # per sample rate
    min_stopband_attenuation_db: float = 40.0
    min_alias_overlap_fraction: float = 0.7  # of an alias that must fold from its source
    min_alias_width_ratio: float = 0.25  # to its source; also the IoU of an IQ image with its mirror band
    min_alias_duty_ratio: float = 0.5  # to its source
    min_image_rejection_db: float = 18.0
    min_reliable_snr_db: float = 3.0  # below it, a signal may be missed, or detected only in fragments
    min_unknown_snr_db: float = 10.0  # at which an Unknown signal is detected in every frame
    level_tolerance_db: float = 4.0  # of one signal at two tunings
    offset_tolerance_hz: float = 1e3  # of one spur at two tunings
    offset_tolerance_fraction: float = 0.05  # the same, of the width of a wide spur
    max_tone_width_hz: float = 5e3
    min_steady_fraction: float = 0.9  # of the frames, and of the time in a frame
    max_covered_offset_fraction: float = 0.42  # of the sample rate; the filter roll-off lies beyond it
    max_miss_interval_s: float = 10.0  # between a detection and its absence at another tuning
    min_repeat_count: int = 2  # of dwells with a detection, and of dwells without one


@dataclass(frozen=True)
class TrackerConfig:
    timeout_s: float = 30.0  # observation time without a detection after which a track expires
    min_iou: float = 0.3  # between bands with the same label
    min_relabeled_iou: float = 0.5  # between bands with different labels
    min_contained_fraction: float = 0.5  # of a partial carrier that must overlap the full carrier
    cut_edge_fraction: float = 0.41  # of the usable bandwidth; a cut band's edge beyond it is not measured
    edge_tolerance_hz: float = 1e6  # between two sweep steps' estimates of one edge
    min_same_edges_iou: float = 0.85  # for two detections to support one estimate of a track's edges
    min_edge_support_fraction: float = 0.1  # of the best-supported estimate's detections
    max_edge_estimate_count: int = 6
    min_interferer_fraction: float = 0.9  # of an Unknown band that must overlap a carrier to lie inside it
    max_narrow_width_hz: float = 25e3  # narrower Unknown bands also match by their center frequency
    max_drift_hz: float = 5e3  # of that center between detections; under half of a 12.5 kHz channel spacing
    narrow_edge_smoothing: float = 0.25  # weight of the latest detection in a narrow track's edges
    spurious: SpuriousConfig = field(default_factory=SpuriousConfig)
    max_expired_tracks: int = 10_000  # that a TrackHistory retains
