"""The input of the throughput benchmarks: two LTE and two NR carriers."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from gnuradio.specsense.recordings.raw import parse_value_type
from numpy.typing import NDArray
from specsense_train.synth.carriers import CarrierSpec, ReceptionConfig
from specsense_train.synth.random_carriers import generate_carrier
from specsense_train.synth.receiver import create_ideal_receiver
from specsense_train.synth.scene import SpectrumBuffer

CENTER_HZ = 2.14e9
APP_COMMAND = [
    sys.executable,
    str(Path(__file__).resolve().parents[1] / "apps" / "spectrum_sense.py"),
    f"--freq={CENTER_HZ}",
]
_FRAME_MS, _SNR_DB = 40, 15
# Each carrier with its offset from CENTER_HZ, in kHz.
_CARRIERS = [
    (CarrierSpec("LTE", 20), -19_000),
    (CarrierSpec("LTE", 10), -3000),
    (CarrierSpec("NR", 10), 8000),
    (CarrierSpec("NR", 15, 30), 21_500),
]


@cache
def _generate_frame(rate_khz: int) -> NDArray[np.float32]:
    """Return one frame as [sample_count, 2], 5% below full scale."""
    rng = np.random.default_rng(3)
    buffer = SpectrumBuffer(rate_khz, _FRAME_MS, create_ideal_receiver(rate_khz))
    reception = ReceptionConfig(_FRAME_MS, -rate_khz, rate_khz, _SNR_DB)
    for spec, center_khz in _CARRIERS:
        for emission in generate_carrier(rng, spec, reception):
            buffer.add_emission(rng, emission, center_khz, _SNR_DB)
    buffer.add_noise(rng)
    iq_pairs = buffer.to_samples().view(np.float32).reshape(-1, 2)
    return iq_pairs / (1.05 * np.abs(iq_pairs).max())


def encode_frame(rate_khz: int, sample_type: str) -> NDArray:
    """Return one frame as IQ pairs of `sample_type`, such as ci16."""
    dtype = parse_value_type(sample_type)
    scale = 1 if dtype.kind == "f" else 2 ** (8 * dtype.itemsize - 1)
    return (_generate_frame(rate_khz) * scale + scale * (dtype.kind == "u")).astype(dtype)


def write_frames(path: Path, rate_khz: int, frame_count: int) -> Path:
    """Write `frame_count` copies of one frame. The extension of `path` is the sample type."""
    iq_pairs = encode_frame(rate_khz, path.suffix[1:])
    with path.open("wb") as file:
        for _ in range(frame_count):
            iq_pairs.tofile(file)
    return path
