"""Real frameworks going wrong. `here` prints a line that the report must name."""

import os
import sys


def here(value=None):
    print(f"here failing.py:{sys._getframe(1).f_lineno}", flush=True)
    return value


def torch_out_of_memory():
    import torch

    kept = here(torch.empty(1 << 30, dtype=torch.uint8, device="cuda"))
    try:
        here(), torch.empty(1 << 40, dtype=torch.uint8, device=kept.device)
    except torch.OutOfMemoryError:
        os._exit(0)  # so that only a report from before the exit counts


def torch_reaches_its_limit():
    import torch

    torch.cuda.set_per_process_memory_fraction(0.01)
    kept = []
    while True:
        kept.append(here(torch.empty(64 << 20, dtype=torch.uint8, device="cuda")))


def cupy_out_of_memory():
    import cupy

    kept = here(cupy.empty(1 << 30, dtype="uint8"))
    here(), cupy.empty(1 << 40, dtype=kept.dtype)


def jax_starves_cupy():
    os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "0.05"
    import cupy
    import jax.numpy as jnp

    jnp.ones(4).block_until_ready()
    here(), cupy.empty(cupy.cuda.runtime.memGetInfo()[1] - (1 << 30), dtype="uint8")


def jax_out_of_memory():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "10"
    import jax.numpy as jnp

    jnp.ones(4).block_until_ready()
    jnp.ones(1 << 36).block_until_ready()


def torch_starves_cublas():
    import torch

    matrix = torch.ones(64, 64, device="cuda")
    hoard = []
    for size in (1 << 30, 32 << 20):
        while torch.cuda.mem_get_info()[0] > size + (4 << 20):
            hoard.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    here(), (matrix @ matrix).sum().item()


def torch_ordinal():
    import torch

    here(), torch.zeros(1, device="cuda:17")


def triton_overrun():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def fill(out):
        tl.store(out + tl.arange(0, 128), 1.0)

    out = here(torch.zeros(100, device="cuda"))
    here(), fill[(1,)](out)
    out.sum().item()


def cupy_overrun():
    import cupy

    out = here(cupy.zeros(100, dtype="float32"))
    fill = cupy.RawKernel('extern "C" __global__ void fill(float* out) { out[threadIdx.x] = 1; }', "fill")
    here(), fill((1,), (128,), (out,))
    out.get()


def tensors_pile_up():
    import torch

    global model, history
    model, history = torch.nn.Sequential(*(torch.nn.Linear(8, 8, device="cuda") for _ in range(9))), []
    for _ in range(50):
        history.append(here(model(torch.ones(8, device="cuda")).detach() * 2))


def pinned_pool_leak():
    import torch

    global history
    history = [torch.ones(8, device="cuda")]
    for _ in range(50):
        history.append(here(torch.empty(1000, pin_memory=True)))


def allocate_in_capture():
    import torch

    counter = torch.zeros(1, device="cuda") + 1
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        here(), counter + 1


def finds_batch_size():
    import torch
    from accelerate import find_executable_batch_size

    @find_executable_batch_size(starting_batch_size=1 << 40, reduce_batch_size_fn=iter([1 << 39, 1 << 20]).__next__)
    def train(batch_size):
        torch.ones(batch_size, device="cuda").sum().item()

    train()


def class_label():
    import torch

    scores = torch.randn(2, 10, device="cuda")
    loss = here(torch.nn.functional.cross_entropy(scores, torch.tensor([3, 10], device="cuda")))
    loss.item()


def gather_index():
    import torch

    values = torch.ones(4, 4, device="cuda")
    values @ values
    picked = here(values.gather(1, torch.full((4, 4), 4, device="cuda")))
    try:
        picked.cpu()
    finally:
        torch.mm(values, values, out=picked)


def fault_in_backward():
    import torch

    indices = torch.tensor([1, 2], device="cuda")
    loss = torch.ones(8, device="cuda", requires_grad=True).gather(0, indices).sum()
    indices.data.fill_(99)
    here(), loss.backward()
    torch.cuda.synchronize()


def wait_in_capture():
    import torch

    counter = torch.zeros(1, device="cuda")
    with here(torch.cuda.graph(torch.cuda.CUDAGraph())):
        here(), torch.cuda.synchronize(counter.device)


def fail_assert(operation):
    import torch

    scores = torch.full((4, 3), 0.5, device="cuda")
    operation(torch, scores, torch.tensor([0, 1, 2, 40], device="cuda")).sum().item()


def target_range():
    fail_assert(lambda torch, scores, _: here(torch.nn.functional.binary_cross_entropy(scores, scores * 255)))


def index_copy():
    fail_assert(lambda torch, scores, ids: here(scores.index_copy(0, ids, scores)))


def index_add():
    fail_assert(lambda torch, scores, ids: here(scores.index_add(0, ids, scores)))


def margin_label():
    fail_assert(lambda torch, scores, ids: here(torch.nn.functional.multi_margin_loss(scores, ids)))


def nan_probabilities():
    fail_assert(lambda torch, scores, _: here(torch.multinomial(scores * torch.nan, 1)))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
