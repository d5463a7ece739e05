#!/usr/bin/env python3
"""Measures false bands in noise, and the detection and measurement of random signals."""

import argparse

import numpy as np
from gnuradio.specsense import analyze
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.intervals import compute_iou
from specsense_train.synth.detector_scenes import generate_noise_scene, generate_signal_scene

# SNR in dB, and the probability that a signal is bursty instead of lasting the frame.
CONDITIONS = ((3, 0.0), (10, 0.5), (15, 0.5), (30, 0.5))
MIN_IOU = 0.3


def count_false_bands(args: argparse.Namespace, model: SegmentationModel) -> None:
    band_count = carrier_count = 0
    for index in range(args.frames or 10_000):
        scene = generate_noise_scene(np.random.default_rng([args.seed, index]))
        for band in analyze(scene.samples, scene.sample_rate, model=model)[0].bands:
            band_count += 1
            carrier_count += band.is_carrier
            print(f"frame {index}: {band.label} from {band.low_hz:.0f} to {band.high_hz:.0f} Hz", flush=True)
    print(f"{index + 1} frames: {band_count} false bands, of which {carrier_count} are carriers")


def measure_signals(args: argparse.Namespace, model: SegmentationModel) -> None:
    print("SNR (dB)  Reported  Power within 1 dB  Bandwidth within 10% or 2 kHz  One band only")
    for snr_db, burst_probability in CONDITIONS:
        results = []
        for index in range(args.frames or 500):
            scene = generate_signal_scene(
                np.random.default_rng([args.seed, snr_db, index]), snr_db, burst_probability
            )
            bands = analyze(scene.samples, scene.sample_rate, model=model)[0].bands
            band = max(bands, key=lambda each: compute_iou(each.span_hz, scene.span_hz), default=None)
            width_hz = scene.span_hz[1] - scene.span_hz[0]
            if band is None or band.is_carrier or compute_iou(band.span_hz, scene.span_hz) < MIN_IOU:
                results.append((False,) * 4)
                continue
            is_power_correct = abs(band.power_dbfs - scene.power_dbfs) <= 1
            is_width_correct = abs(band.width_hz - width_hz) <= max(0.1 * width_hz, 2e3)
            results.append((True, is_power_correct, is_width_correct, len(bands) == 1))
        print("{:8}{:10.1%}{:19.1%}{:31.1%}{:15.1%}".format(snr_db, *np.mean(results, axis=0)), flush=True)


def main() -> None:
    modes = {"noise": count_false_bands, "signals": measure_signals}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--frames", type=int, help="default: 10,000 of noise, or 500 for each SNR")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    modes[args.mode](args, SegmentationModel())


if __name__ == "__main__":
    main()
