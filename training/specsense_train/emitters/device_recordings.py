"""Recordings of user devices: one directory of SigMF files per device, without annotations."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gnuradio.specsense import Geometry
from gnuradio.specsense.classification.bursts import Bursts, compute_durations_s
from gnuradio.specsense.errors import TrainingError
from gnuradio.specsense.phy.baseband import Samples, compute_phasors, db_to_amplitude
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.reader import read_samples
from gnuradio.specsense.samples import to_complex
from numpy.random import Generator

from ..annotated_recordings import find_recordings
from ..synth.distributions import draw_complex_gaussian
from .tables import extract_bursts

NEGATIVES_DIRECTORY = "other"  # contains recordings that the model must reject
MAX_DEVICE_COUNT, MAX_SAMPLE_COUNT = 200, 2_000_000_000


@dataclass(frozen=True)
class ChunkConfig:
    max_duration_s: float = 2
    max_sample_count: int = 1 << 24
    # Bursts that are further below the recording's median burst power belong to other emitters.
    max_attenuation_db: float = 15


_DEFAULT_CONFIG = ChunkConfig()


@dataclass(frozen=True)
class DeviceRecording:
    name: str  # of the device; empty in NEGATIVES_DIRECTORY
    path: Path
    sample_rate: float
    sample_count: int


@dataclass(frozen=True)
class RecordingChunk:
    samples: Samples
    sample_rate: float
    bursts: Bursts  # only those of the device
    burst_power: float  # the recording's energy-weighted median, linear

    def augment_samples(self, rng: Generator, snr_db: float) -> tuple[Samples, float]:
        """Apply a random frequency offset and gain, and add white noise at `snr_db` over the full bandwidth.

        Return the samples and the offset in Hz.
        """
        cycles_per_sample = rng.uniform(-0.5, 0.5)
        phase_cycles = cycles_per_sample * np.arange(len(self.samples)) + rng.random()
        samples = self.samples * compute_phasors(phase_cycles)
        noise_amplitude = np.float32(self.burst_power**0.5 / db_to_amplitude(snr_db))
        samples += draw_complex_gaussian(rng, len(samples)) * noise_amplitude
        gain = np.float32(db_to_amplitude(rng.uniform(-40, -10)))
        return samples * gain, cycles_per_sample * self.sample_rate


def list_device_recordings(directory: Path) -> list[DeviceRecording]:
    """Validate the data set from its metadata only, so that errors are reported before any processing."""
    subdirectories = sorted(
        path for path in directory.iterdir() if path.is_dir() and not path.name.startswith(".")
    )
    device_count = sum(path.name.lower() != NEGATIVES_DIRECTORY for path in subdirectories)
    if not 1 <= device_count <= MAX_DEVICE_COUNT:
        raise TrainingError(
            f"{directory} must contain 1 to {MAX_DEVICE_COUNT} subdirectories of recordings, "
            f"one per device, not {device_count}"
        )
    recordings = []
    for subdirectory in subdirectories:
        name = subdirectory.name
        if not name.isprintable() or not name.strip():
            raise TrainingError(f"device name {name!r} is blank or not printable; rename its directory")
        if not (paths := find_recordings(subdirectory)):
            raise TrainingError(f"{subdirectory} contains no SigMF recording (.sigmf-meta or .sigmf)")
        name = "" if name.lower() == NEGATIVES_DIRECTORY else name
        for path in paths:
            recording = open_recording(path)
            recordings.append(DeviceRecording(name, path, recording.sample_rate, recording.sample_count or 0))
    if (sample_count := sum(entry.sample_count for entry in recordings)) > MAX_SAMPLE_COUNT:
        raise TrainingError(
            f"{directory} contains {sample_count:,} samples, over the limit of {MAX_SAMPLE_COUNT:,}; "
            "trim the recordings"
        )
    return recordings


def _read_sample_chunks(path: Path, config: ChunkConfig) -> Iterator[Samples]:
    recording = open_recording(path)
    chunk_size = min(round(config.max_duration_s * recording.sample_rate), config.max_sample_count)
    with recording.open_data() as file:
        for capture in recording.captures:
            count = capture.sample_count or 0
            for start in range(0, count - Geometry(recording.sample_rate).min_samples + 1, chunk_size):
                samples = read_samples(recording, file, capture, slice(start, min(start + chunk_size, count)))
                yield np.nan_to_num(to_complex(samples), posinf=0, neginf=0)


def _compute_median_power_dbfs(bursts: Bursts) -> float:
    """Return the median burst power, weighted by burst energy."""
    bursts = bursts[np.argsort(bursts["power_dbfs"])]
    energy = np.cumsum(10 ** (bursts["power_dbfs"] / 10) * compute_durations_s(bursts))
    return float(bursts["power_dbfs"][np.searchsorted(energy, energy[-1] / 2)])


def read_chunks(
    recording: DeviceRecording, config: ChunkConfig = _DEFAULT_CONFIG
) -> Iterator[RecordingChunk]:
    """Read in two passes: the median power must cover all chunks, as one may contain only interference."""
    rate = recording.sample_rate
    chunk_bursts = [extract_bursts(samples, rate) for samples in _read_sample_chunks(recording.path, config)]
    has_bursts = any(map(len, chunk_bursts))
    median_dbfs = _compute_median_power_dbfs(np.concatenate(chunk_bursts)) if has_bursts else None
    for samples, bursts in zip(_read_sample_chunks(recording.path, config), chunk_bursts, strict=True):
        if median_dbfs is None:
            yield RecordingChunk(samples, rate, bursts, float(np.mean(np.abs(samples) ** 2)))
        else:
            device_bursts = bursts[bursts["power_dbfs"] > median_dbfs - config.max_attenuation_db]
            yield RecordingChunk(samples, rate, device_bursts, 10 ** (median_dbfs / 10))
