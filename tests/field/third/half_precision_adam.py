"""A model converted to float16 has a sound first step, and a NaN loss from the second step on.

Cause: Adam's default epsilon is zero in float16, so weights with a tiny or no gradient get a division by zero.
Source: https://github.com/NVIDIA/apex/issues/240
"""

import sys

import torch
from torch import nn

REPAIRED = "repaired" in sys.argv

torch.manual_seed(0)
model = nn.Sequential(
    nn.Embedding(2000, 64),
    nn.Flatten(),
    nn.Linear(8 * 64, 256),
    nn.ReLU(),
    nn.Linear(256, 20),
)
model.cuda().half()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, eps=1e-4 if REPAIRED else 1e-8)  # HERE

losses = []
for _step in range(8):
    ids = torch.randint(2000, (64, 8), device="cuda")
    loss = nn.functional.cross_entropy(model(ids).float(), ids[:, 0] % 20)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
assert all(0 < loss < 10 for loss in losses), losses
