"""Distributed training stops for good at the first validation, which only rank 0 runs.

Cause: Rank 0 validates through the DDP wrapper, whose forward starts a collective that the other rank never joins.
Source: https://github.com/pytorch/pytorch/issues/54059
"""

import sys

import torch
import torch.distributed as dist
from torch import nn

REPAIRED = "repaired" in sys.argv
RANKS = 2

torch.cuda.set_device(0)
dist.init_process_group("nccl")
rank = dist.get_rank()
torch.manual_seed(rank)
net = nn.Sequential(nn.Linear(128, 512), nn.BatchNorm1d(512), nn.ReLU(), nn.Linear(512, 10)).cuda()
model = nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


def batch():
    return torch.randn(64, 128, device="cuda"), torch.randint(10, (64,), device="cuda")


for _epoch in range(2):
    model.train()
    for _step in range(4):
        x, y = batch()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    report = torch.zeros(2, device="cuda")
    if rank == 0:
        model.eval()
        with torch.no_grad():
            x, y = batch()
            logits = model.module(x) if REPAIRED else model(x)  # HERE
            report[0], report[1] = nn.functional.cross_entropy(logits, y), len(y)
    dist.barrier()
    dist.broadcast(report, src=0)
    loss, samples = report.tolist()
    assert samples == 64 and 1 < loss < 4, (loss, samples)

dist.destroy_process_group()
