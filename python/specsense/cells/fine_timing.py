"""Joint estimation of PSS timing and sample clock drift from the PSS repetitions in a frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import EPSILON, compute_power
from .channel_estimation import estimate_ls_channel
from .config import FineTimingConfig
from .ofdm import OfdmDemodulator, SymbolSet
from .pss import PssPeak

_HALF_FRAME_MS = 5  # divides every LTE and NR synchronization period


class FineTiming(NamedTuple):
    pss: SymbolSet  # the repetitions that were detected
    drift: float  # relative error of the sample clock, positive when it is fast
    pss_metric: float  # peak-to-mean ratio of the delay profile, accumulated over the repetitions


def estimate_fine_timing(
    demodulator: OfdmDemodulator, peak: PssPeak, drifts: NDArray, config: FineTimingConfig
) -> FineTiming:
    """Select the delay, and the hypothesis in `drifts`, that maximize the summed PSS delay profiles."""
    signal, bin_count = demodulator.signal, config.delay_bins_per_symbol
    period, peak_start = _HALF_FRAME_MS * signal.rate_khz, peak.start_ms * signal.rate_khz
    starts = np.arange(peak_start % period, len(demodulator.samples), period)
    elapsed_samples = starts - peak_start
    sequence = signal.pss[peak.sector]
    channel = estimate_ls_channel(demodulator, SymbolSet(starts, sequence))
    delay_profiles = compute_power(signal.modulate_symbols(channel, bin_count))
    delay_profiles /= delay_profiles.mean(axis=1, keepdims=True) + EPSILON

    # LTE transmits a PSS in every half-frame. In NR, half-frames without an SSB contribute a constant.
    threshold = 0 if signal.is_lte else config.ssb_threshold_ratio
    delays = np.arange(-config.max_delay_bins, config.max_delay_bins + 1)
    drift_delays = np.rint(np.outer(drifts, elapsed_samples) * bin_count / signal.fft_size).astype(int)
    bins = (drift_delays[..., None] + delays) % bin_count
    metrics = delay_profiles[np.arange(len(starts))[:, None], bins]  # [drift, half-frame, delay]
    totals = np.maximum(metrics, threshold).sum(axis=1)

    # Among tied maxima, select the drift that is closest to their mean.
    drift_indices, delay_indices = np.nonzero(totals == totals.max())
    selected = np.abs(drifts[drift_indices] - drifts[drift_indices].mean()).argmin()
    drift_index, delay_index = drift_indices[selected], delay_indices[selected]
    drift, best_metrics = float(drifts[drift_index]), metrics[drift_index, :, delay_index]
    starts += delays[delay_index] * signal.fft_size / bin_count + drift * elapsed_samples
    pss_metric = float(np.maximum(best_metrics - threshold, 0).sum() + threshold)
    return FineTiming(SymbolSet(starts[best_metrics >= threshold], sequence), drift, pss_metric)
