"""Two trainings of a segmentation model end with different weights, with equal seeds and deterministic cuDNN.

Cause: The backward pass of bilinear upsampling adds with atomics in no fixed order, which cuDNN's flags do not cover.
Source: https://github.com/open-mmlab/mmdetection/issues/2034
"""

import sys

import torch
from torch import nn

REPAIRED = "repaired" in sys.argv

torch.backends.cudnn.deterministic = True
torch.backends.cudnn.benchmark = False
if REPAIRED:
    torch.use_deterministic_algorithms(True)


def train():
    torch.manual_seed(0)
    encoder = nn.Sequential(nn.Conv2d(3, 32, 4, stride=4), nn.ReLU(), nn.Conv2d(32, 16, 2, stride=2)).cuda()
    head = nn.Conv2d(16, 1, 3, padding=1).cuda()
    parameters = [*encoder.parameters(), *head.parameters()]
    optimizer = torch.optim.SGD(parameters, lr=0.05, momentum=0.9)
    for _step in range(20):
        images = torch.randn(8, 3, 128, 128, device="cuda")
        masks = (images.mean(1, keepdim=True) > 0).float()
        features = nn.functional.interpolate(encoder(images), size=(128, 128), mode="bilinear")  # HERE
        loss = nn.functional.binary_cross_entropy_with_logits(head(features), masks)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return torch.cat([parameter.detach().flatten() for parameter in parameters])


first, second = train(), train()
assert first.isfinite().all().item()
assert torch.equal(first, second), f"{(first != second).sum().item()} of {len(first)} weights differ"
