"""The output of an emitter. Synthesis uses kHz and ms, so rate times duration is a sample count."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from gnuradio.specsense.phy.baseband import Samples
from numpy.typing import NDArray

FrequencyResponse = Callable[[NDArray[np.float64]], NDArray]  # takes frequency offsets in kHz

MIN_LABELED_SNR_DB = -12  # signals and subcarriers below this in-band SNR are not labeled


@dataclass
class Emission:
    """One baseband signal at its native sample rate, with the duration of the scene.

    While it transmits, its PSD is 1 per kHz, which is an in-band SNR of 0 dB.
    """

    samples: Samples
    rate_khz: int
    label: str
    span_khz: tuple[float, float] | None  # labeled band edges relative to 0 Hz; None for no label
    offset_khz: float = 0.0  # baseband 0 Hz relative to the emitter's center frequency
    gain_db: float = 0.0
    bursts_ms: list[tuple[float, float]] | None = None  # None labels the entire frame
    transmit_filter: FrequencyResponse | None = None  # amplitude response
    metadata: dict[str, float | str] = field(default_factory=dict)  # stored as `Truth.facts`


def design_low_pass(passband_khz: float, stopband_khz: float, stopband_db: float = -60) -> FrequencyResponse:
    """Return an amplitude response whose gain in dB falls quadratically between the two band edges."""

    def compute_gain(frequencies_khz: NDArray[np.float64]) -> NDArray:
        transition = np.clip((np.abs(frequencies_khz) - passband_khz) / (stopband_khz - passband_khz), 0, 1)
        return 10 ** (stopband_db / 20 * transition**2)

    return compute_gain
