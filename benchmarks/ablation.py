"""Ablation of the segmenter's lag branch, on all training shards and on 10% of them.

The four runs have the same initial weights, recipe and step count. Repeat the command to resume.
"""

import argparse
import json
import math
import random
from pathlib import Path

from gnuradio.specsense.arguments import make_count_parser
from specsense_train import checkpoints, datasets, networks
from specsense_train.evaluate import evaluate_model, load_scorer
from specsense_train.fit import RunSettings, train_segmenter
from specsense_train.recipes import RECIPES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set from specsense-train synth")
    parser.add_argument("out", type=Path, help="output directory for the four runs")
    parser.add_argument("--steps", type=make_count_parser(), default=300, help="optimizer steps per run")
    args = parser.parse_args()

    all_paths, validation_paths = datasets.collect_training_shards([args.data], args.out)
    subsets = {"all": all_paths, "tenth": random.Random(0).sample(all_paths, math.ceil(len(all_paths) / 10))}
    for subset_name, training_paths in subsets.items():
        # The training loop rounds the step count up, so subtract half a step to get exactly args.steps.
        epochs = (args.steps - 0.5) / max(1, len(training_paths) // RECIPES["default"].batch_size)
        for network_name in ("default", networks.WITHOUT_LAGS):
            run_directory = args.out / f"{network_name}-{subset_name}"
            train_segmenter(
                run_directory, training_paths, validation_paths, RunSettings(network_name, epochs=epochs)
            )
            run_metrics = evaluate_model(
                load_scorer(run_directory / checkpoints.LAST_FILENAME), validation_paths
            )
            metadata = {"network": network_name, "shards": len(training_paths), "steps": args.steps}
            print(json.dumps(metadata | run_metrics), flush=True)


if __name__ == "__main__":
    main()
