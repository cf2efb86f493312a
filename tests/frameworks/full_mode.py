"""Healthy programs with many kinds of kernels and streams. Full mode must keep their results, and say nothing."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import nn


def train(model: nn.Module, inputs: torch.Tensor, steps: int = 3, **options: Any) -> str:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, **options)
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            output = model(inputs)
        loss = getattr(output, "logits", output).float().square().mean()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return f"{loss.item():.1f}"


def encoder() -> tuple[nn.Module, torch.Tensor]:
    layers = [nn.TransformerEncoderLayer(128, 4, 250, dropout=0, batch_first=True) for _ in range(2)]
    return nn.Sequential(*layers).cuda(), torch.randn(5, 77, 128, device="cuda")


def join_group() -> None:
    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)


def vision_models() -> list[str]:
    import timm

    images = torch.randn(3, 3, 224, 224, device="cuda")
    names = ("resnet18", "vit_tiny_patch16_224", "efficientnet_b0", "convnext_atto")
    return [train(timm.create_model(name, num_classes=11).cuda(), images, steps=2) for name in names]


def language_models() -> list[str]:
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {"vocab_size": 501, "hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    grouped = {"num_key_value_heads": 2, "intermediate_size": 344}
    tokens = torch.randint(3, 500, (3, 37), device="cuda")
    losses = []
    for name, more in (("gpt2", {}), ("llama", grouped), ("mixtral", grouped)):
        config = AutoConfig.for_model(name, bos_token_id=1, eos_token_id=1, pad_token_id=0, **sizes, **more)
        model = AutoModelForCausalLM.from_config(config).cuda()
        losses.append(train(model, tokens, fused=True))
        model.eval().generate(tokens, max_new_tokens=6, do_sample=True, top_p=0.9)
    return losses


def grouped_products() -> str:
    """CUTLASS's kernel stores its TMA descriptors in a fresh workspace."""
    tokens = torch.randn(48, 64, device="cuda", dtype=torch.bfloat16)
    experts = torch.randn(3, 96, 64, device="cuda", dtype=torch.bfloat16)
    ends = torch.tensor([16, 32, 48], device="cuda", dtype=torch.int32)
    return f"{torch._grouped_mm(tokens, experts.transpose(1, 2), ends).float().std():.2f}"


def split_attention() -> str:
    """The kernel that combines the splits rounds its rows up to a block's worth."""
    query = torch.randn(2, 3, 518, 64, device="cuda", dtype=torch.bfloat16)
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):
        return f"{nn.functional.scaled_dot_product_attention(query, query, query, is_causal=True).float().std():.2f}"


def compiled_graphs() -> str:
    model = nn.Sequential(nn.Linear(100, 250), nn.LayerNorm(250), nn.GELU(), nn.Linear(250, 7)).cuda()
    return train(torch.compile(model, mode="reduce-overhead"), torch.randn(33, 100, device="cuda"), steps=6)


def graphed_callable() -> str:
    model, inputs = encoder()
    graphed = torch.cuda.make_graphed_callables(model, (inputs,))
    for _ in range(70):
        loss = graphed(inputs).square().mean()
        loss.backward()
    return f"{loss.item():.2f} {train(encoder()[0], inputs)}"


def data_parallel() -> str:
    join_group()
    model, inputs = encoder()
    loss = train(nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.1), inputs)
    torch.distributed.all_gather_into_tensor(torch.empty_like(inputs), inputs, async_op=True).wait()
    torch.distributed.destroy_process_group()
    return loss


def sharded() -> list[str]:
    from torch.distributed import fsdp

    join_group()
    model, inputs = encoder()
    for part in (*model, model):
        fsdp.fully_shard(part, mp_policy=fsdp.MixedPrecisionPolicy(torch.bfloat16))
    losses = [train(model, inputs)]
    offloaded = fsdp.FullyShardedDataParallel(encoder()[0].cpu(), cpu_offload=fsdp.CPUOffload(True), device_id=0)
    losses.append(train(offloaded, inputs))
    torch.distributed.destroy_process_group()
    return losses


def offloaded_activations() -> str:
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        return train(*encoder(), steps=5)


def prefetching_loader() -> str:
    model, _ = encoder()
    data = torch.utils.data.TensorDataset(torch.randn(200, 77, 128))
    side, main = torch.cuda.Stream(), torch.cuda.current_stream()
    for (batch,) in torch.utils.data.DataLoader(data, 8, num_workers=2, pin_memory=True):
        with torch.cuda.stream(side):
            batch = batch.cuda(non_blocking=True).clamp(-2, 2)
        main.wait_stream(side)
        batch.record_stream(main)
        loss = model(batch).square().mean()
        loss.backward()
    return f"{loss.item():.2f}"


def serving_threads() -> list[str]:
    """Threads share a model, and each answers its requests on a stream of its own."""
    model, inputs = encoder()
    torch.cuda.synchronize()

    def answer(length: int) -> str:
        with torch.cuda.stream(torch.cuda.Stream()), torch.inference_mode():
            return f"{model(inputs[:, :length])[0, -1, 0].item():.2f}"

    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(answer, range(30, 78)))


def cupy_streams() -> str:
    import cupy
    import cupyx

    source = cupyx.zeros_pinned((3, 300, 300), "float32")
    source[:] = 1
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in source]
    parts = []
    for stream, part in zip(streams, source, strict=True):
        with stream:
            matrix = cupy.asarray(part)
            parts.append((cupy.sort(matrix @ matrix).cumsum(0).max(), stream.record()))
    for _, done in parts:
        cupy.cuda.get_current_stream().wait_event(done)
    return str(sum(part for part, _ in parts))


def divided_products() -> str:
    """Streams share their inputs, and each fills its own columns, rows or batches of one result."""
    inputs, weights = torch.randn(2, 512, 512, device="cuda", dtype=torch.bfloat16)
    results = torch.zeros(3, 512, 512, device="cuda", dtype=torch.bfloat16)
    torch.cuda.synchronize()
    for start in range(0, 512, 128):
        part = slice(start, start + 128)
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.mm(inputs, weights[:, part], out=results[0, :, part])
            torch.addmm(weights[0], inputs[part], weights, out=results[1, part])
            torch.bmm(inputs[part].view(2, 64, 512), weights.expand(2, -1, -1), out=results[2, part].view(2, 64, 512))
    torch.cuda.synchronize()
    return f"{results.float().sum():.0f}"


def jax_branches() -> str:
    """XLA builds its graphs node by node, with programmatic dependent launches in parallel branches."""
    os.environ["XLA_FLAGS"] = "--xla_gpu_graph_min_graph_size=1 --xla_gpu_command_buffer_scheduling_mode=CONCURRENT"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    def loss(weights: list[Any], inputs: Any) -> Any:
        left = right = inputs
        for one, other in zip(weights[::2], weights[1::2], strict=True):
            left, right = jax.numpy.tanh(left @ one), jax.nn.softmax(right @ other)
        return (left * right).sum()

    weights = list(jax.random.normal(jax.random.key(0), (6, 128, 128)) / 10)
    step = jax.jit(jax.value_and_grad(loss))
    for _ in range(5):
        value, _ = step(weights, jax.numpy.ones((32, 128)))
    return f"{value:.1f}"


if __name__ == "__main__":
    torch.manual_seed(0)
    print(globals()[sys.argv[1]]())
