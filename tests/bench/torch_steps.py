"""The PyTorch steps of scripts/bench. Each line of input names one, and gets the seconds that it takes."""

import sys
import time

import torch
from torch import nn


def small_cnn():
    blocks = [layer for _ in range(4) for layer in (nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU())]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(16 * 16 * 16, 10)).cuda(), torch.randn(8, 16, 16, 16).cuda()


def transformer():
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    return layer.cuda().bfloat16(), torch.randn(32, 1024, 1024).cuda().bfloat16()


def seconds_per_step(model, inputs, optimizer):
    start = time.perf_counter()
    steps = 0
    while time.perf_counter() - start < 0.2:
        for _ in range(4):
            optimizer.zero_grad()
            model(inputs).square().mean().backward()
            optimizer.step()
        torch.cuda.synchronize()
        steps += 4
    return (time.perf_counter() - start) / steps


prepared = {}
for line in sys.stdin:
    if line not in prepared:
        model, inputs = {"small_cnn": small_cnn, "transformer": transformer}[line.strip()]()
        prepared[line] = model, inputs, torch.optim.SGD(model.parameters(), 0.001, momentum=0.9)
    print(seconds_per_step(*prepared[line]), flush=True)
