#!/usr/bin/env python3
"""Measures carriers found and false carriers with and without frame averaging, for docs/model-card.md."""

import argparse
from functools import partial

import numpy as np
from gnuradio import specsense
from gnuradio.specsense.detection.carrier_detector import DEFAULT_AVERAGE
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.geometry import FRAME_S
from specsense_train.metrics import MetricsAccumulator
from specsense_train.synth import field, hard_negatives

# The generator and the minimum sample rate in kHz of each scene type.
SCENE_TYPES = {
    "field": (field.generate_field_scene, 0),
    "quiet": (partial(field.generate_field_scene, allow_cellular=False), 0),
    "leaky": (hard_negatives.generate_leakage_scene, 1000),
    "rough": (hard_negatives.generate_aliasing_scene, 5000),
}
_MAX_RATE_KHZ = 20_000  # limits the synthesis time
_DURATION_MS = round(1e3 * FRAME_S) * DEFAULT_AVERAGE
_PLACEHOLDER_MASK = np.zeros((1, 1), np.uint8)  # pixel metrics are not reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=150, help="scene count per type")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", help="an ONNX model (default: the shipped model)")
    args = parser.parse_args()
    model = SegmentationModel(args.model)
    for type_index, (scene_type, (generate_scene, min_rate_khz)) in enumerate(SCENE_TYPES.items()):
        accumulators = {frame_count: MetricsAccumulator() for frame_count in (1, DEFAULT_AVERAGE)}
        for scene_index in range(args.scenes):
            rng = np.random.default_rng([args.seed, type_index, scene_index])
            rate_khz, _ = field.draw_capture_format(rng, min_rate_khz, _MAX_RATE_KHZ)
            scene = generate_scene(rng, rate_khz, _DURATION_MS)
            reports = specsense.analyze(scene.samples, scene.sample_rate, model=model)
            for frame_count, accumulator in accumulators.items():
                bands = reports[frame_count - 1].bands
                accumulator.add_frame(
                    scene.sample_rate, scene.truth, _PLACEHOLDER_MASK, _PLACEHOLDER_MASK, bands
                )
        for frame_count, accumulator in accumulators.items():
            metrics = accumulator.compute_metrics()
            print(
                f"{scene_type}, frame {frame_count}: {metrics['carriers_found'] or 0:.0%} of "
                f"{metrics['carriers']} carriers found, {metrics['phantoms']} false carriers",
                flush=True,
            )


if __name__ == "__main__":
    main()
