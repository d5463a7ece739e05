"""Tuning parameters of burst detection and emitter classification.

The defaults of `BurstDetectionConfig` and `NeighborConfig` determine the network input. Changing one
invalidates existing models and requires a new `model.FORMAT_VERSION`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BurstDetectionConfig:
    """Noise floor estimation, CFAR detection and measurement. Ratios are linear power ratios."""

    max_floor_step_ratio: float = 4.0  # a larger rise between frames is attributed to a burst
    floor_slew_ratio: float = 1.25  # rise per frame of the noise floor under such a burst

    extent_false_alarm_probability: float = 1e-3  # per bin, of the threshold that delimits a burst
    peak_false_alarm_probability: float = 1e-7  # per bin, of the threshold that a burst's peak must exceed
    wide_radius_blocks: int = 3  # of the morphological opening; bursts over 3.4 MHz count as wide
    wide_extent_threshold_ratio: float = 1.1  # thresholds of wide bursts, relative to those of narrow ones
    wide_peak_threshold_ratio: float = 1.2
    gain_margin_ratio: float = 1.03  # applied to the gain estimate of each STFT frame
    ripple_margin_ratio: float = 2.5  # applied to a wide burst's power above that gain estimate
    sidelobe_ratio: float = 1 / 30  # min background level, relative to a peak at a nearby frequency
    pulse_gap_ratio: float = 1 / 8  # min background level, relative to a peak within the pulse window
    pulse_window_stft_frames: int = 151

    max_bursts_per_layer: int = 128  # per frame; those of highest energy are kept
    profile_bins: int = 17  # width of the power profile that is measured around a burst
    smoothing_spread_bins: int = 5  # added to the width of a connected component by smoothing

    spur_min_attenuation_db: float = 6  # of an IQ image or harmonic, relative to the burst that causes it
    spur_tolerance_stft_frames: float = 1.5  # of its start and stop times
    spur_tolerance_fraction: float = 0.03  # of the burst's duration, added to that tolerance
    fragment_max_snr_db: float = 8  # of a fragment of a low-SNR spur
    fragment_min_attenuation_db: float = 25

    # Normalized distance in center frequency and width under which bursts merge at a frame boundary.
    max_merge_distance: float = 0.6


@dataclass(frozen=True)
class NeighborConfig:
    """The dissimilarity by which a burst's neighbors are selected."""

    log_duration_weight: float = 8
    duration_offset_s: float = 2e-4  # added before the logarithm
    truncated_duration_factor: float = 0.1  # scales the duration term of a truncated anchor
    log_width_weight: float = 2
    power_scale_db: float = 10
    same_channel_hz: float = 150e3  # max frequency difference of bursts on one channel
    max_same_channel_dissimilarity: float = 1.5
    delay_offset_s: float = 3e-3  # added before the logarithm


@dataclass(frozen=True)
class HistoryConfig:
    window_s: float = 0.2
    # Some radios take rx_time from the host clock, which jitters. A dropped buffer exceeds this tolerance.
    rx_time_tolerance_s: float = 0.02
    detection: BurstDetectionConfig = BurstDetectionConfig()


@dataclass(frozen=True)
class EmitterClassifierConfig:
    # Per burst, once its emitter has reached the model's `min_confidence` within the history window.
    min_burst_probability: float = 0.5
    sidelobe_margin_hz: float = 3e6  # width that the segmenter may add to a strong burst
    min_band_overlap_fraction: float = 0.5  # of a band's on-time, for it to take an emitter's name
    history: HistoryConfig = HistoryConfig()
