"""Per-sample PCA by truncated SVD. The input is not centered, and no basis is fitted to a data set."""

from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .checks import Size, check_argument, check_feature_maps, to_size_pair
from .complex_math import multiply_complex, split_complex
from .projectors import reconstruct_components


class PCA(nn.Module):
    """Reconstructs each channel from singular components `first` to `last`; component 1 is the largest."""

    def __init__(self, first: int, last: int) -> None:
        super().__init__()
        check_argument(self, 1 <= first <= last, "1 <= first <= last", (first, last))
        self.first, self.last = first, last

    def forward(self, values: Tensor) -> Tensor:
        check_feature_maps(self, values, (self.last, self.last))
        return reconstruct_components(values, self.first - 1, self.last)


class CovariancePCA(PCA):
    """PCA of the inner products between all N zero-mean image patches. Returns [batch, pairs, N, N].

    Each channel is paired with itself or, if `cross` is true, with every channel of higher index.
    """

    def __init__(self, first: int, last: int, patch: Size, stride: Size = 1, cross: bool = False) -> None:
        super().__init__(first, last)
        self.patch, self.stride, self.cross = to_size_pair(self, patch), to_size_pair(self, stride), cross

    def _extract_patches(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return the left and right patch matrices of every channel pair."""
        channels = range(values.shape[1])
        columns = F.unfold(values, self.patch, stride=self.stride).unflatten(1, (len(channels), -1))
        check_argument(
            self, columns.shape[3] >= self.last, f"feature maps with at least {self.last} patches", values
        )
        columns = columns - columns.mean(2, keepdim=True)
        if not self.cross:
            return columns.mT, columns
        left, right = torch.tensor(list(combinations(channels, 2)), device=values.device).unbind(1)
        return columns.index_select(1, left).mT, columns.index_select(1, right)

    def forward(self, values: Tensor) -> Tensor:
        check_feature_maps(self, values, self.patch)
        check_argument(
            self, not self.cross or values.shape[1] > 1, "at least 2 channels when cross=True", values
        )
        if values.is_complex():
            (a, c), (b, d) = map(self._extract_patches, split_complex(values))
            products = torch.complex(*multiply_complex(torch.matmul, (a, -b), (c, d)))
        else:
            products = torch.matmul(*self._extract_patches(values))
        return reconstruct_components(products, self.first - 1, self.last)
