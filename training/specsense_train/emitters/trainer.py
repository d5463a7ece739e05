"""Trains a `BurstNetwork` on burst tables and exports it as an ONNX model."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from gnuradio.specsense.classification.features import FEATURE_COUNT, NEIGHBOR_COUNT
from gnuradio.specsense.classification.model import METADATA_KEY, EmitterLibrary

from .. import checkpoints
from ..export import export_layers
from ..recipes import RECIPES
from ..runs import train_network
from .augmentation import BurstAugmentationConfig
from .batches import BurstBatchSampler
from .network import BurstNetwork
from .tables import BurstTable


@dataclass(frozen=True)
class BurstTrainingConfig:
    learning_rate: float = 0.008
    validation_interval_steps: int = 1000
    validation_steps: int = 30


_CONFIG = BurstTrainingConfig()


def train_emitter_model(
    training: list[BurstTable],
    validation: list[BurstTable],
    library: EmitterLibrary,
    augmentation: BurstAugmentationConfig,
    step_count: int,
    run_directory: Path,
    output_path: Path,
) -> None:
    """Training resumes from the checkpoint in `run_directory`, if there is one."""
    names = list(library.names)
    torch.manual_seed(0)
    network = BurstNetwork(len(names))
    data_hash = hashlib.sha256(b"".join(table.bursts.tobytes() for table in training + validation))
    recipe = replace(
        RECIPES["default"],
        epochs=1,
        learning_rate=_CONFIG.learning_rate,
        validation_interval_steps=_CONFIG.validation_interval_steps,
    )
    settings = {"names": names, "steps": step_count, "data": data_hash.hexdigest()}
    train_network(
        run_directory,
        network,
        BurstBatchSampler(training, names, augmentation, step_count, seed=0),
        BurstBatchSampler(validation, names, augmentation, _CONFIG.validation_steps, seed=1),
        recipe,
        settings | augmentation.to_checkpoint_settings(),
    )
    network.cpu().load_state_dict(
        checkpoints.read_checkpoint(run_directory / checkpoints.BEST_FILENAME)["weights"]
    )
    example_input = torch.zeros(1, 1 + NEIGHBOR_COUNT, FEATURE_COUNT)
    export_layers(network, example_input, output_path, {METADATA_KEY: library.to_json()})
