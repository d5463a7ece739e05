"""The detection statistic of the segmenter's lag branch."""

import torch
from torch import Tensor, nn

from .checks import check_argument, check_feature_maps


class LagStrength(nn.Module):
    """Log power of the front end's autocorrelation lag features relative to noise. Noise gives about 0.

    Each input value is the mean of `terms` columns. The channels hold all real parts and then all imaginary
    parts, as in the front end's output, so torch's average pooling integrates them coherently.
    """

    def __init__(self, terms: int = 1) -> None:
        super().__init__()
        check_argument(self, terms >= 1, "at least one term", terms)
        self.terms = terms

    def forward(self, lags: Tensor) -> Tensor:
        check_feature_maps(self, lags)
        has_channel_pairs = lags.shape[1] % 2 == 0 and not lags.is_complex()
        check_argument(self, has_channel_pairs, "a real and an imaginary channel for each lag", lags)
        real, imaginary = (lags * lags).chunk(2, 1)
        return torch.log((real + imaginary) * (self.terms / 3) + 2 / 3)
