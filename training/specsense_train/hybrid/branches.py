"""Layers for networks with parallel branches."""

from collections.abc import Callable
from functools import reduce
from typing import Literal

import torch
from torch import Tensor, nn

from .checks import check_argument
from .complex_math import apply_to_parts, split_complex

_JOIN_FUNCTIONS: dict[str, Callable[[list[Tensor]], Tensor]] = {
    "add": lambda outputs: reduce(torch.add, outputs),
    "link": lambda outputs: torch.cat(outputs, 1),
}


class Parallel(nn.Module):
    """Applies every branch to the input, then sums ("add") or concatenates ("link") outputs on axis 1."""

    def __init__(self, *branches: nn.Module, join: Literal["add", "link"] = "link") -> None:
        super().__init__()
        check_argument(self, join in _JOIN_FUNCTIONS, "join='add' or join='link'", repr(join))
        check_argument(self, len(branches) > 0, "at least one branch", "none")
        self.branches, self.join = nn.ModuleList(branches), join

    def forward(self, values: Tensor) -> Tensor:
        outputs = [branch(values) for branch in self.branches]
        shapes = [list(output.shape) for output in outputs]
        joined_shapes = shapes if self.join == "add" else [shape[:1] + shape[2:] for shape in shapes]
        if min(map(len, shapes)) < 2 or any(shape != joined_shapes[0] for shape in joined_shapes):
            check_argument(self, False, f"output shapes compatible with join={self.join!r}", shapes)
        if any(output.is_complex() for output in outputs):
            real, imaginary = zip(*map(split_complex, outputs), strict=True)
            return torch.complex(
                _JOIN_FUNCTIONS[self.join](list(real)), _JOIN_FUNCTIONS[self.join](list(imaginary))
            )
        return _JOIN_FUNCTIONS[self.join](outputs)


class Channel(nn.Module):
    """Selects the channel at the zero-based `index`, for example as the input of one branch."""

    def __init__(self, index: int) -> None:
        super().__init__()
        check_argument(self, index >= 0, "an index of 0 or more", index)
        self.index = index

    def forward(self, values: Tensor) -> Tensor:
        has_channel = values.ndim == 4 and values.shape[1] > self.index
        check_argument(self, has_channel, f"feature maps with at least {self.index + 1} channels", values)
        return apply_to_parts(lambda part: part[:, self.index : self.index + 1], values)
