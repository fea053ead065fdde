"""Pieces that several networks share."""

import torch
from torch import Tensor, nn


def conv_bn(
    before: int, after: int, kernel: int = 3, stride: int = 1, *, relu: bool = True
) -> nn.Sequential:
    conv = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after), *([nn.ReLU(inplace=True)] if relu else []))


def classifier(features: int, classes: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Flatten(), nn.Dropout(dropout), nn.Linear(features, classes))


def pixelwise(maps: Tensor) -> Tensor:
    """The same maps with each pixel's channels side by side, which a CPU is much faster on."""
    return maps.contiguous(memory_format=torch.channels_last)
