"""Thresholds and search sizes of each step of the cell search."""

from dataclasses import dataclass

from ..phy.raster import MAX_TUNING_ERROR_HZ


@dataclass(frozen=True)
class ToneSuppressionConfig:
    window_khz: int = 480  # of the median that estimates the local PSD
    threshold_ratio: float = 10  # bin power over that median


@dataclass(frozen=True)
class CoarseTimingConfig:
    # Cyclic prefix correlation power over its noise level. A false alarm only adds a PSS search.
    detection_threshold_ratio: float = 10
    reliable_threshold_ratio: float = 50
    max_timing_count: int = 2
    white_noise_power_per_product: float = 0.7  # lower bound of the noise level, after row weighting
    # An SSB follows the long cyclic prefix closely, so it starts later than a uniform symbol grid predicts.
    ssb_delay_ms: float = 0.16e-3


@dataclass(frozen=True)
class SsbCandidateConfig:
    shape_uncertainty_columns: int = 2  # frequency search radius around a match of the PSS guard bands
    energy_uncertainty_subcarriers: int = 24  # frequency search radius around an energy maximum
    # Energy maxima that are tested per segment.
    fast_count: int = 1
    exhaustive_count_with_timing: int = 2
    exhaustive_count_without_timing: int = 5


@dataclass(frozen=True)
class PssConfig:
    min_detection_statistic: float = 1  # SSS detection is skipped for lower peaks
    # Search over time.
    symbols_per_block: int = 8  # overlap-save FFT size; must be even
    lte_peak_count: int = 8  # includes the ambiguity peaks of the Zadoff-Chu sequence
    nr_peak_count: int = 1
    # Search over frequency.
    subsequence_radius_subcarriers: int = 32
    shared_subsequence_radius_subcarriers: int = 24  # of the one that serves NR's three sectors
    refinement_count: int = 300  # hypotheses that are correlated with the complete sequence
    max_delay_samples: int = 6
    refined_peak_count: int = 3


@dataclass(frozen=True)
class FineTimingConfig:
    max_drift_ppm: float = 120
    drift_count: int = 41
    max_drift_correction_ppm: float = 10  # second pass, after CFO correction
    drift_correction_count: int = 21
    min_drift_baseline_ms: float = 14  # a drift measured over a shorter interval is reported as 0
    delay_bins_per_symbol: int = 512
    max_delay_bins: int = 12
    ssb_threshold_ratio: float = 7  # peak over mean of the delay profile of a half-frame with an SSB


@dataclass(frozen=True)
class SssConfig:
    false_alarm_probability: float = 1e-7  # per tested PSS peak
    tap_threshold_sigmas: float = 2.5  # channel taps within this margin of the noise level are zeroed
    # An NR PSS metric above the threshold is added to the SSS detection statistic, up to the limit.
    pss_bonus_threshold: float = 20
    max_pss_bonus: float = 5


@dataclass(frozen=True)
class CancellationConfig:
    max_cell_count: int = 6
    dynamic_range_db: float = 20  # weaker detections may be cancellation residue
    peak_count: int = 12  # PSS peaks per search of the residual
    refinement_pass_count: int = 3


@dataclass(frozen=True)
class CellSearchConfig:
    min_bandwidth_hz: float = 0.7e6  # three quarters of the LTE PSS
    edge_tolerance_khz: float = 300  # maximum error of a band edge
    lte_center_radius_khz: float = MAX_TUNING_ERROR_HZ / 1e3 + 5
    min_lte_center_separation_khz: float = 20
    max_visible_edge_fraction: float = 0.85  # of the Nyquist frequency; beyond it, the filter sets the edge
    period_overlap_ms: float = 0.2  # includes a PSS that straddles the end of its period
    cfo_iteration_count: int = 2  # one iteration underestimates a large CFO
    tone_suppression: ToneSuppressionConfig = ToneSuppressionConfig()
    coarse_timing: CoarseTimingConfig = CoarseTimingConfig()
    ssb_candidates: SsbCandidateConfig = SsbCandidateConfig()
    pss: PssConfig = PssConfig()
    fine_timing: FineTimingConfig = FineTimingConfig()
    sss: SssConfig = SssConfig()
    cancellation: CancellationConfig = CancellationConfig()


@dataclass(frozen=True)
class CellMonitorConfig:
    max_delay_symbols: float = 0.05  # search radius around the predicted timing
    # Of the correlation power over its noise level, for a false-alarm probability of 1e-5 per delay.
    single_threshold: float = 12
    mean_threshold: float = 7.3  # over two or more symbols
    min_unique_coherence: float = 0.6  # above the squared correlation between the sequences of two PCIs
    drift_gain: float = 0.3  # of the loop that tracks the sample clock
    min_drift_half_frames: int = 8  # limits that gain for closely spaced detections
    # Consecutive frames without the SSS, before the band is searched again.
    sparse_ssb_miss_count: int = 3  # for one SSB in a frame; the longest SSB period is four frames
    max_miss_count: int = 100  # limit of the backoff when that search finds the same cell
    backoff_reset_frames: int = 25  # consecutive detections that end the backoff


@dataclass(frozen=True)
class CellTrackerConfig:
    """Intervals are in sample time, not wall-clock time, so results for a recording are reproducible."""

    refresh_interval_s: float = 30.0
    relabeled_refresh_interval_s: float = 4.0  # when the cells contradict the segmenter's label
    # Backoff after each consecutive search without a cell. Four frames span the longest SSB period.
    nr_retry_intervals_s: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0, 4.0, 30.0)
    lte_retry_intervals_s: tuple[float, ...] = (0.0, 1.0, 4.0, 30.0)
    unknown_retry_intervals_s: tuple[float, ...] = (4.0, 30.0, 60.0)
    candidate_retry_intervals_s: tuple[float, ...] = (0.0, 4.0, 30.0, 60.0)
    min_fast_search_snr_db: float = 0  # at this SNR or above, a fast search detects any PSS in the frame
    expiry_frames: int = 25  # a carrier that is absent for longer is treated as new
    min_due_fraction: float = 0.25  # of a band's width, so that edge jitter does not trigger a search
    max_unknown_bands_per_frame: int = 8
    min_burst_s: float = 0.1e-3  # a PSS and an SSS at 30 kHz span three symbols
    max_carrier_overlap: float = 0.5  # fraction of an Unknown band; above it, the band is not searched
    edge_fraction: float = (
        0.02  # of the sample rate; a band that ends within it reaches the Nyquist frequency
    )
    max_tuning_count: int = 1024
    search: CellSearchConfig = CellSearchConfig()
    monitor: CellMonitorConfig = CellMonitorConfig()


DEFAULT_SEARCH_CONFIG = CellSearchConfig()
DEFAULT_TRACKER_CONFIG = CellTrackerConfig()
