"""The definition of an example task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import nn

from ...hybrid.examples.training import Dataset, TensorFunction

Metrics = dict[str, Any]


@dataclass(frozen=True)
class Example:
    create_datasets: Callable[[int, int], tuple[Dataset, Dataset]]  # (train_size, seed) -> training, test
    augment_batch: TensorFunction  # must commute with the first layer if that is a PCA
    build_network: Callable[[], nn.Sequential]
    build_plain_network: Callable[[], nn.Sequential] | None = None  # the baseline CNN
    default_train_size: int = 1000
    get_extra_metrics: Callable[[nn.Sequential], Metrics] = lambda _: {}  # of the trained network
