"""Writes a synthetic scene as an annotated SigMF recording."""

from pathlib import Path

import numpy as np
from gnuradio.specsense.recordings.sigmf_writer import make_annotation, write_recording
from numpy.typing import NDArray

from ..labels import Truth
from .scene import Scene


def write_scene(
    scene: Scene, base_path: Path, description: str, as_int8: bool = False, center_hz: float = 0.0
) -> None:
    """Write cf32 samples, or ci8 if `as_int8`. A scene without signals gets one Noise annotation."""
    samples: NDArray = scene.samples
    if as_int8:
        samples = np.clip(np.rint(128 * samples.view(np.float32)), -128, 127).astype(np.int8)
    annotations = []
    nyquist_hz, duration_s = scene.sample_rate / 2, len(scene.samples) / scene.sample_rate
    for truth in scene.truth or [Truth("Noise", -nyquist_hz, nyquist_hz, 0, duration_s)]:
        start, stop = round(truth.start_s * scene.sample_rate), round(truth.stop_s * scene.sample_rate)
        low_hz, high_hz = center_hz + truth.low_hz, center_hz + truth.high_hz
        annotation = make_annotation(truth.label, start, stop, low_hz, high_hz)
        metadata = {"snr_db": truth.snr_db, **truth.facts}
        annotations.append(annotation | {f"specsense:{name}": value for name, value in metadata.items()})
    write_recording(base_path, samples, scene.sample_rate, center_hz, annotations, description)
