"""Gradients come out wrong as soon as their reduction is overlapped with the backward pass.

Cause: Clearing the bucket also resets which of its two buffers is in use, so the one being reduced is filled again.
Source: https://github.com/deepspeedai/DeepSpeed/pull/7805
"""

import sys

import torch

REPAIRED = "repaired" in sys.argv
LAYERS, SIZE = 8, 1 << 20


class Bucket:
    def __init__(self):
        self.buffers = [torch.zeros(SIZE, device="cuda") for _ in range(2)]
        self.index, self.layer = 0, None

    def clear(self):
        self.layer = None
        self.index = self.index if REPAIRED else 0  # HERE


torch.manual_seed(0)
bucket, compute, comm = Bucket(), torch.cuda.current_stream(), torch.cuda.Stream()
reduced = torch.zeros(LAYERS, SIZE, device="cuda")

for step in range(3):
    grads, finished = torch.randn(LAYERS, SIZE, device="cuda"), []
    for layer in reversed(range(LAYERS)):
        if len(finished) >= 2:
            compute.wait_event(finished[-2])  # with two buffers, one reduction may stay in flight
        bucket.index, bucket.layer = 1 - bucket.index, layer
        buffer = bucket.buffers[bucket.index]
        buffer.copy_(grads[layer])  # HERE
        comm.wait_stream(compute)
        with torch.cuda.stream(comm):
            torch.cuda._sleep(50_000_000)  # stands in for the time on the network
            torch.mul(buffer, 0.5, out=reduced[bucket.layer])
        finished.append(comm.record_event())
        bucket.clear()
    compute.wait_stream(comm)
    assert torch.equal(reduced, grads * 0.5), f"wrong gradients in step {step}"
