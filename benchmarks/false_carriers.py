#!/usr/bin/env python3
"""Measures carriers found and false carriers with and without the structure test and the cell search."""

import argparse
from collections import defaultdict
from functools import cache

import numpy as np
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.analysis import Analysis
from gnuradio.specsense.detection.carrier_config import CarrierConfig
from gnuradio.specsense.detection.extractor import BandExtractor, ExtractorConfig
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.stages import CellStage
from specsense_train.metrics import MetricsAccumulator
from specsense_train.synth.presets import PRESETS, plan_shard_jobs

CONFIGS = {
    "network only": ExtractorConfig(carriers=CarrierConfig(structure=None)),
    "structure test": ExtractorConfig(),
}
_PLACEHOLDER_MASK = np.zeros((1, 1), np.uint8)  # pixel metrics are not reported
_get_front_end = cache(FrontEnd)


def measure_split(name: str, args: argparse.Namespace, model: SegmentationModel) -> None:
    preset, split = name.split("/")
    accumulators: dict[str, MetricsAccumulator] = defaultdict(MetricsAccumulator)
    for job in plan_shard_jobs(preset, split, args.seed, args.frames or PRESETS[preset].splits[split]):
        for scene in job.generate_scenes():
            frame = _get_front_end(scene.sample_rate).analyze(scene.samples)
            scores = model.compute_scores(frame)
            for method, config in CONFIGS.items():
                extractor = BandExtractor(1, config)
                extractor.set_thresholds(model.thresholds)
                reports = {method: extractor.extract_bands(frame, scores, scene.samples)}
                if not args.no_cells:
                    analysis = Analysis(frame, scene.samples, scores, reports[method])
                    reports[f"{method} and cells"] = CellStage().process_frame(analysis).report
                for key, report in reports.items():
                    accumulators[key].add_frame(
                        scene.sample_rate, scene.truth, _PLACEHOLDER_MASK, _PLACEHOLDER_MASK, report.bands
                    )
    for key, accumulator in accumulators.items():
        metrics = accumulator.compute_metrics()
        print(
            f"{name}, {metrics['frames']} frames, {key}: {metrics['carriers_found'] or 0:.1%} of "
            f"{metrics['carriers']} carriers found, {metrics['phantoms']} false carriers",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "splits", nargs="*", default=["field/test", "field/quiet", "rough/test"], help="PRESET/SPLIT"
    )
    parser.add_argument("--frames", type=int, help="frame count per split (default: the preset's)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-cells", action="store_true", help="skip the cell search")
    parser.add_argument("--model", help="an ONNX model (default: the shipped model)")
    args = parser.parse_args()
    model = SegmentationModel(args.model)
    for name in args.splits:
        measure_split(name, args, model)


if __name__ == "__main__":
    main()
