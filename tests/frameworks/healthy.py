"""Healthy uses of real frameworks. Each prints a result that must not change under the guard."""

import os
import sys


def trained(model, inputs, steps=3, scaler=None):
    import torch

    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    scaler = scaler or torch.amp.GradScaler(enabled=False)
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16, enabled=scaler.is_enabled()):
            loss = model(inputs).float().square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    return f"{loss.item():.4f}"


def small_cnn():
    import torch

    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(288, 4)]
    return torch.nn.Sequential(*layers).cuda(), torch.randn(4, 3, 8, 8, device="cuda")


def torch_compile():
    import torch

    model, images = small_cnn()
    return trained(torch.compile(model, mode="reduce-overhead"), images, steps=5)


def mixed_precision():
    import torch

    torch.backends.cudnn.benchmark = True
    return trained(*small_cnn(), scaler=torch.amp.GradScaler())


def forked_loaders():
    import torch

    model, images = small_cnn()
    data = torch.utils.data.TensorDataset(images.cpu().repeat(4, 1, 1, 1))
    loader = torch.utils.data.DataLoader(data, 4, num_workers=2, pin_memory=True, multiprocessing_context="fork")
    return [trained(model, batch.cuda(non_blocking=True), steps=1) for _ in range(2) for (batch,) in loader]


def nccl_group():
    import torch

    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    model, images = small_cnn()
    loss = trained(torch.nn.parallel.DistributedDataParallel(model), images)
    torch.distributed.all_reduce(images)
    torch.distributed.destroy_process_group()
    return loss


def expandable_segments():
    os.environ["PYTORCH_ALLOC_CONF"] = "expandable_segments:True"
    import torch

    loss = trained(*small_cnn())
    torch.cuda.empty_cache()
    return loss


def no_gpu_fallback():
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    import torch

    return torch.cuda.is_available()


def transformers_model():
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    config = GPT2Config(vocab_size=500, n_embd=64, n_layer=2, n_head=2, bos_token_id=1, eos_token_id=1)
    model = GPT2LMHeadModel(config).cuda().eval()
    tokens = torch.randint(500, (2, 16), device="cuda")
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    return f"{loss.item():.3f}", model(tokens).logits.argmax(-1).tolist()


def small_llama():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4}
    return LlamaForCausalLM(LlamaConfig(vocab_size=500, **sizes)).cuda(), torch.randint(500, (2, 16), device="cuda")


def llama_trains_and_generates():
    import torch

    model, tokens = small_llama()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
    words = model.eval().generate(tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=8, do_sample=False)
    return f"{loss.item():.2f}", words.shape


def timm_model():
    import timm
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    return trained(timm.create_model("resnet18").cuda(), torch.randn(4, 3, 64, 64, device="cuda"))


def sharded_model():
    import torch
    from torch.distributed.fsdp import fully_shard

    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    model, images = small_cnn()
    for part in (model[0], model[3], model):
        fully_shard(part)
    loss = trained(model, images)
    torch.distributed.destroy_process_group()
    return loss


def pool_statistics():
    import torch

    torch.cuda.memory._record_memory_history()
    trained(*small_cnn())
    snapshot = torch.cuda.memory._snapshot()
    blocks = sorted(block["requested_size"] for segment in snapshot["segments"] for block in segment["blocks"])
    return blocks, torch.cuda.memory_stats()


def cupy_arrays():
    import cupy

    matrix = cupy.arange(4096, dtype="float64").reshape(64, 64) % 7 + 100 * cupy.eye(64)
    with cupy.cuda.Stream():
        return f"{float(abs(cupy.fft.fft2(cupy.linalg.inv(matrix @ matrix))).sum() + cupy.sort(matrix)[3, 3]):.4f}"


def numba_kernel():
    import numpy
    from numba import cuda

    numpy.row_stack = numpy.vstack  # numba-cuda still refers to it, and NumPy 2.5 has dropped it

    @cuda.jit
    def double(values):
        values[cuda.grid(1)] *= 2

    values = cuda.to_device(numpy.arange(64.0))
    double[2, 32](values)
    return values.copy_to_host().sum()


def triton_kernel():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 4)], key=[])
    @triton.jit
    def count(out):
        tl.store(out + tl.arange(0, 128), tl.arange(0, 128))

    out = torch.zeros(128, device="cuda")
    count[(1,)](out)
    return out.sum().item()


def jax_gradient():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp

    step = jax.jit(jax.grad(lambda w: jax.lax.fori_loop(0, 3, lambda _, x: jnp.tanh(x @ w), w).sum()))
    return [f"{step(jnp.eye(32) * scale).sum():.2f}" for scale in (0.5, 0.6, 0.7)]


def stream_ordered_pool_statistics():
    import os

    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync"
    import torch

    kept = [torch.ones(size, device="cuda") for size in (3, 1000, 1 << 20)]
    del kept[1]
    print(torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated())


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
