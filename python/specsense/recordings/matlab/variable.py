"""The description of a complex MATLAB array that both file versions provide."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from ..interleaved_view import InterleavedView


@dataclass(frozen=True)
class ComplexVariable:
    name: str
    shape: tuple[int, ...]
    value_type: np.dtype
    open_view: Callable[[], AbstractContextManager[InterleavedView]]
