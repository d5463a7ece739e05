"""Argument checks whose errors name the layer, because a traceback through nn.Sequential does not."""

from gnuradio.specsense.errors import ConfigError
from torch import Tensor, nn

Size = int | tuple[int, int]


def check_argument(layer: nn.Module, is_valid: bool, expected: str, actual: object) -> None:
    """Raise ConfigError unless `is_valid`. If `actual` is a tensor, the message shows its shape."""
    if not is_valid:
        description = list(actual.shape) if isinstance(actual, Tensor) else actual
        raise ConfigError(f"{type(layer).__name__} expects {expected}, got {description}")


def check_feature_maps(
    layer: nn.Module, values: Tensor, min_size: tuple[int, int] = (1, 1), channel_count: int | None = None
) -> None:
    check_argument(layer, values.ndim == 4, "shape [batch, channels, height, width]", values)
    check_argument(layer, channel_count in (None, values.shape[1]), f"{channel_count} channels", values)
    is_large_enough = values.shape[2] >= min_size[0] and values.shape[3] >= min_size[1]
    check_argument(layer, is_large_enough, f"feature maps of at least {min_size[0]} x {min_size[1]}", values)


def to_size_pair(layer: nn.Module, size: Size) -> tuple[int, int]:
    """Validate `size` and return it as (height, width)."""
    sizes = (size, size) if isinstance(size, int) else tuple(size)
    check_argument(layer, len(sizes) == 2 and min(sizes) >= 1, "one or two sizes of at least 1", size)
    return sizes[0], sizes[1]
