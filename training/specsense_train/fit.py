"""Training of a segmenter on shards."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from gnuradio.specsense.errors import TrainingError

from . import checkpoints, networks, shards
from .batches import RgbImageLoader, ShardLoader
from .processes import destroy_process_group
from .recipes import RECIPES, Recipe
from .runs import train_network
from .training_loop import BatchSource


@dataclass(frozen=True)
class RunSettings:
    """The field names are stored in checkpoints. A run resumes only if every value is unchanged."""

    network: str = "default"
    recipe: str = "default"
    epochs: float | None = None  # None selects the recipe's value
    learning_rate: float | None = None  # None selects the recipe's value
    start: str | None = None  # the model or run directory that provides the initial weights
    example_image: bool = False
    seed: int = 0


def _create_recipe(settings: RunSettings) -> Recipe:
    recipe = RECIPES[settings.recipe]
    return replace(
        recipe,
        epochs=settings.epochs or recipe.epochs,
        learning_rate=settings.learning_rate or recipe.learning_rate,
    )


def _initialize_network(settings: RunSettings) -> networks.Network:
    torch.manual_seed(settings.seed)
    if settings.start is None:
        return networks.create_network(settings.network, pretrained=True)
    stored_settings, network = checkpoints.load_network(Path(settings.start))
    if (name := stored_settings["network"]) != settings.network:
        raise TrainingError(f"{settings.start} contains the {name} network; add --network {name}")
    return network


def _create_batch_sources(
    network: networks.Network,
    settings: RunSettings,
    batch_size: int,
    training_paths: list[Path],
    validation_paths: list[Path],
) -> tuple[BatchSource, BatchSource]:
    """Return the training and validation sources. For an image network, also set its class weights."""
    if isinstance(network, networks.DefaultNetwork):
        return (
            ShardLoader(training_paths, batch_size, settings.seed),
            ShardLoader(validation_paths, batch_size, None),
        )
    training = RgbImageLoader(training_paths, batch_size, settings.seed, network, settings.example_image)
    network.class_weights = training.compute_class_weights()
    return training, RgbImageLoader(validation_paths, batch_size, None, network, settings.example_image)


def train_segmenter(
    run_directory: Path, training_paths: list[Path], validation_paths: list[Path], settings: RunSettings
) -> None:
    """Train a segmenter on the given shards, or resume the run in `run_directory`."""
    recipe, network = _create_recipe(settings), _initialize_network(settings)
    sources = _create_batch_sources(network, settings, recipe.batch_size, training_paths, validation_paths)
    stored_settings = asdict(settings) | {"data": shards.compute_digest(training_paths + validation_paths)}
    train_network(run_directory, network, *sources, recipe, stored_settings)
    destroy_process_group()
