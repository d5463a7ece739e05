"""The segmenter variant that benchmarks/ablation.py compares with the default network."""

import pytest
import torch
from gnuradio.specsense import FRONT_END
from specsense_train import networks


@pytest.mark.parametrize(("name", "uses_lags"), [("default", True), (networks.WITHOUT_LAGS, False)])
def test_segmenter_output_depends_on_lags_unless_ablated(name, uses_lags):
    network = networks.create_network(name)
    image, spectrum = torch.randn(1, 60, 32), torch.randn(1, 32 * FRONT_END["bins_per_column"])
    lags = torch.rand(1, 2, FRONT_END["lag_planes"], 32)
    assert torch.equal(network(image, spectrum, lags), network(image, spectrum, lags / 2)) != uses_lags
