"""Segmentation networks. Each maps front-end features to class scores, [frames, classes, rows, columns]."""

from .default import DefaultNetwork, LagAblationNetwork
from .rgb import DEEPLAB_ENCODERS, RgbNetwork, create_custom_network, create_deeplab_network

Network = DefaultNetwork | RgbNetwork
NETWORK_NAMES = ("default", "custom", *DEEPLAB_ENCODERS)
WITHOUT_LAGS = "without-lags"  # for the ablation benchmark; not a choice of fit --network


def create_network(name: str, pretrained: bool = False) -> Network:
    if name == "default":
        return DefaultNetwork()
    if name == WITHOUT_LAGS:
        return LagAblationNetwork()
    return create_custom_network() if name == "custom" else create_deeplab_network(name, pretrained)
