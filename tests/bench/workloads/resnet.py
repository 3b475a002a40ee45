"""resnet.py BATCHES: inference with ResNet-18 in PyTorch, with random weights."""

import sys

import torch
from torch import nn


def convolution(inputs, outputs, size, stride):
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3, 1)
        )
        self.shortcut = convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return torch.relu(self.body(x) + self.shortcut(x))


torch.manual_seed(1)
widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
model = nn.Sequential(
    convolution(3, 64, 7, 2),
    nn.ReLU(),
    nn.MaxPool2d(3, 2, 1),
    *map(Block, widths, widths[1:]),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(512, 1000),
).eval()
images = torch.rand(4, 3, 224, 224)
with torch.no_grad():
    for _ in range(int(sys.argv[1])):
        scores = model(images)
print(float(scores.sum()))
