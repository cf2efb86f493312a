"""A run that fits on the GPU when started afresh runs out of memory in its first step after resuming.

Cause: The checkpoint is read straight onto the GPU and stays referenced, so the weights are there twice.
Source: https://github.com/karpathy/nanoGPT/pull/236
"""

import gc
import io
import sys

import torch
from torch import nn

REPAIRED = "repaired" in sys.argv

torch.cuda.set_per_process_memory_fraction(1450 * 2**20 / torch.cuda.get_device_properties(0).total_memory)
torch.manual_seed(0)


def train(resume_from=None):
    model = nn.Sequential(*[nn.Linear(4096, 4096, bias=False, device="cuda") for _ in range(6)])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    if resume_from is not None:
        checkpoint = torch.load(resume_from, map_location="cpu" if REPAIRED else "cuda")  # HERE
        model.load_state_dict(checkpoint["model"])
        optimizer.load_state_dict(checkpoint["optimizer"])
    for _step in range(3):
        x = torch.randn(32, 4096, device="cuda")
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x), x)
        loss.backward()
        optimizer.step()
        assert loss.isfinite().item()
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}


saved = io.BytesIO()
torch.save(train(), saved)
saved.seek(0)
gc.collect()  # the second run starts with an empty GPU, as a new process would
torch.cuda.empty_cache()
train(resume_from=saved)
