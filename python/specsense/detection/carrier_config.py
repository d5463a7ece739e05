"""Thresholds of the carrier detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OfdmConfig:
    max_subband_count: int = 8  # bounds the cost for a wide carrier
    max_psd_ratio: float = 2  # to the subband's median; stronger bins are attenuated to it
    min_weight_snr: float = 0.15  # keeps a nonzero weight on a steady signal below the noise
    min_burst_power_ratio: float = 1.4  # to the median; four standard deviations of noise
    min_lag_peak_ratio: float = 6  # of the cyclic prefix statistic to its mean at adjacent lags
    min_chirp_delay_samples: int = 3  # impulses and spectral leakage correlate at shorter delays


@dataclass(frozen=True)
class StructureConfig:
    """Each threshold is followed by its false-alarm probability per test, without OFDM structure."""

    prefix_threshold: float = 20  # sum of 3 Rayleigh statistics; 5e-7
    lattice_threshold: float = 30  # sum of 8; 5e-7
    lte_threshold: float = 39  # sum of 14; 1e-6, or 4e-2 if the signal has LTE's 10 ms and 4 kHz periodicity
    max_periodicity_statistic: float = 10  # limits each of these two, because pulses can have them
    sample_threshold: float = 15  # maximum over about 90 independent timings and weightings; 3e-5
    conclusive_sample_threshold: float = 60  # skips the second weighting
    contradicting_lattice_threshold: float = 14  # sum of 2, for a CRS in a carrier labeled NR; 1e-5
    unexplained_repetition_threshold: float = 30  # used only without samples
    # A Zadoff-Chu statistic must exceed its threshold, and its ratio times the cyclic prefix statistic.
    median_zadoff_chu_threshold: float = 45  # over the subbands; a looped waveform reaches 35
    median_zadoff_chu_ratio: float = 0.1
    peak_zadoff_chu_threshold: float = 20  # in one subband
    peak_zadoff_chu_ratio: float = 0.7
    min_lte_subband_count: int = 4  # for the Zadoff-Chu test; the LTE PSS can occupy two
    refresh_frames: int = 250  # until an accepted carrier is tested again
    refresh_grace_frames: int = 25  # for which it keeps its label while that test fails
    max_retry_frames: int = 50  # limit of the exponential backoff of a failed test of the samples
    ofdm: OfdmConfig = OfdmConfig()


@dataclass(frozen=True)
class AliasConfig:
    max_width_fraction: float = 0.6  # of the capture bandwidth
    edge_fraction: float = 1 / 16  # of the capture bandwidth, compared at each end
    min_decay_db: float = 1.5  # from the outer third to the inner third
    max_gap_db: float = 1.5  # a deeper notch at the Nyquist frequency indicates a steep filter
    min_envelope_correlation: float = 0.85
    step_column_count: int = 5  # on each side of an edge
    min_step_db: float = 6  # of a sharp edge
    max_mirror_step_db: float = 1.5


@dataclass(frozen=True)
class MaskingConfig:
    max_bandwidth_hz: float = 5e6  # of the masked part of a carrier
    min_power_ratio: float = 0.5  # of every masked column to the carrier; a guard band is lower
    min_interferer_power_ratio: float = 2.5  # of the strongest masked column to the carrier
    min_feature_correlation: float = 0.8  # between the parts on both sides
    reference_column_count: int = 32  # beside the gap, whose lower quartile is the carrier's power


@dataclass(frozen=True)
class CarrierConfig:
    # A label needs a confidence of 1 - margin. The margin grows with the number of averaged frames.
    confidence_margin_per_frame: float = 0.03
    ssb_free_confidence_margin: float = 0.003  # per frame, for NR that is narrower than an SSB
    max_confidence_margin: float = 0.15
    min_ssb_bandwidth_hz: float = 3.3e6
    min_signal_confidence: float = 0.9  # for an Unknown band, when neither label reaches its threshold
    min_split_confidence: float = 0.9  # on both sides of a label change, to split a carrier there
    min_gap_probability: float = 0.3  # a dip in probability that stays above this does not split a carrier
    min_bandwidth_hz: float = 0.8e6  # the narrowest LTE carrier occupies 1.08 MHz
    min_capture_fraction: float = 0.7  # replaces `min_bandwidth_hz` in a narrow capture
    roll_off_fraction: float = 0.08  # of the capture bandwidth at each end, where filters mask an edge
    # A probability within this margin of 0 or 1 discards a column's history if the average contradicts it.
    decisive_margin: float = 0.05
    max_absent_confidence: float = 0.25  # below it, a carrier has ended
    min_averaged_columns: int = 4  # adjacent columns that the average must add to the carriers of a frame
    min_agreement_iou: float = 0.85  # for the averaged edges to replace those of the current frame
    # NR that transmits only in some frames is held until its next SSB.
    max_ssb_period_s: float = 0.16
    max_idle_duty: float = 0.25
    min_active_power_ratio: float = 2  # of an active row to the idle rows
    min_steady_frames: int = 3  # consecutive detections, which indicate an SSB in every frame
    structure: StructureConfig | None = StructureConfig()  # None accepts the network's labels
    aliases: AliasConfig = AliasConfig()
    masking: MaskingConfig = MaskingConfig()
