"""Convolutional layers that the examples' networks share."""

from itertools import pairwise

from torch import nn


def build_conv_block(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, pool: bool = False
) -> list[nn.Module]:
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False)
    # Pooling before batch normalization reduces its input size by a factor of 4.
    return [convolution, *[nn.MaxPool2d(2)] * pool, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True)]


def build_encoder(in_channels: int, *channel_counts: int) -> list[nn.Module]:
    """One block per channel count, then global average pooling. All blocks but the last downsample by 2."""
    layers = build_conv_block(in_channels, channel_counts[0], 5, 2)
    for block_inputs, block_outputs in pairwise(channel_counts[:-1]):
        layers += build_conv_block(block_inputs, block_outputs, pool=True)
    layers += build_conv_block(channel_counts[-2], channel_counts[-1])
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()]
