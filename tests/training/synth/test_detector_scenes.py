"""The energy detector on seeded random scenes; benchmarks/energy_detector.py runs many more."""

import numpy as np
from gnuradio.specsense import analyze
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.intervals import compute_iou
from specsense_train.synth.detector_scenes import generate_noise_scene, generate_signal_scene

MODEL = SegmentationModel()


def test_detector_reports_no_band_in_receiver_noise():
    scenes = (generate_noise_scene(np.random.default_rng([1, index])) for index in range(60))
    assert [analyze(scene.samples, scene.sample_rate, model=MODEL)[0].bands for scene in scenes] == [()] * 60


def test_detector_measures_random_signals():
    for index in range(16):
        scene = generate_signal_scene(np.random.default_rng([1, index]), 20, 0.5)
        (band,) = analyze(scene.samples, scene.sample_rate, model=MODEL)[0].bands
        assert compute_iou(band.span_hz, scene.span_hz) > 0.7 and abs(band.power_dbfs - scene.power_dbfs) < 1
