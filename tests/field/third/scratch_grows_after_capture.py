"""After a server has handled one long prompt, decoding steps damage tensors that they have nothing to do with.

Cause: The shared scratch buffer moves when it grows, and a CUDA graph captured earlier still writes to its old address.
Source: https://github.com/vllm-project/vllm/issues/52540
"""

import sys

import torch

REPAIRED = "repaired" in sys.argv
WIDTH, INNER, LONGEST = 512, 4096, 2304

torch.manual_seed(0)
scratch = torch.empty((LONGEST if REPAIRED else 2048) * INNER, device="cuda")
up = torch.randn(WIDTH, INNER, device="cuda") / WIDTH**0.5
down = torch.randn(INNER, WIDTH, device="cuda") / INNER**0.5


def feed_forward(x):
    needed = len(x) * INNER
    if scratch.numel() < needed:
        scratch.resize_(needed)  # HERE
    hidden = torch.mm(x, up, out=scratch[:needed].view(len(x), INNER))
    return hidden.relu_() @ down


tokens = torch.randn(16, WIDTH, device="cuda")
prompt = torch.randn(LONGEST, WIDTH, device="cuda")
feed_forward(tokens)
torch.cuda.synchronize()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    decoded = feed_forward(tokens)

assert feed_forward(prompt).isfinite().all().item()
pages = [torch.full((2048, INNER), -1.0, device="cuda") for _ in range(3)]

for _step in range(4):
    tokens.normal_()
    graph.replay()
    torch.testing.assert_close(decoded, (tokens @ up).relu() @ down, atol=1e-2, rtol=1e-2)
damaged = sum((page != -1).sum().item() for page in pages)
assert damaged == 0, f"{damaged} cache entries changed"
