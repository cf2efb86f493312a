"""Kernels that stage tiles in shared memory, and planted faults around them. Takes functions of this file."""

import sys

import torch
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from triton.tools.tensor_descriptor import TensorDescriptor

SIDE = 512


@triton.jit
def multiply(a, b, c, side, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, side, STEP):
        inner = start + tl.arange(0, STEP)
        left = tl.load(a + rows * side + inner[None, :], inner[None, :] < side, 0)
        total += tl.dot(left, tl.load(b + inner[:, None] * side + columns, inner[:, None] < side, 0))
    tl.store(c + rows * side + columns, total)


@triton.jit
def multiply_by_descriptors(a, b, c, side, TILE: tl.constexpr):
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, side, TILE):
        total += tl.dot(a.load([row, start]), b.load([start, column]))
    c.store([row, column], total.to(tl.float16))


@triton.jit
def multiply_by_own_descriptors(a, b, c, side, TILE: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [side, side], [side, 1], [TILE, TILE])
    right = tl.make_tensor_descriptor(b, [side, side], [side, 1], [TILE, TILE])
    result = tl.make_tensor_descriptor(c, [side, side], [side, 1], [TILE, TILE])
    multiply_by_descriptors(left, right, result, side, TILE)


@triton.jit
def attend(q, k, v, out, length, TILE: tl.constexpr, WIDTH: tl.constexpr):
    rows, width = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, WIDTH)[None, :]
    query = tl.load(q + rows[:, None] * WIDTH + width)
    highest = tl.full((TILE,), float("-inf"), tl.float32)
    weight, total = tl.zeros((TILE,), tl.float32), tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, length, TILE):
        keys = start + tl.arange(0, TILE)
        scores = tl.dot(query, tl.trans(tl.load(k + keys[:, None] * WIDTH + width)))
        scores = tl.where(rows[:, None] >= keys[None, :], scores, -1e6)
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        shares, decay = tl.exp(scores - new_highest[:, None]), tl.exp(highest - new_highest)
        total = total * decay[:, None] + tl.dot(shares.to(query.dtype), tl.load(v + keys[:, None] * WIDTH + width))
        highest, weight = new_highest, weight * decay + tl.sum(shares, 1)
    tl.store(out + rows[:, None] * WIDTH + width, total / weight[:, None])


@triton.jit
def share_out(values, SIDE: tl.constexpr):
    loaded = tl.load(values + tl.arange(0, SIDE))
    tl.store(values + tl.arange(0, SIDE), loaded / tl.sum(loaded))


def noise(*shape, dtype=torch.float16):
    return torch.randn(shape, device="cuda", dtype=dtype) / 4


def triton_products():
    for dtype, tile, stages, warps in [
        (torch.float16, 128, 4, 8),
        (torch.float16, 32, 3, 4),
        (torch.float32, 64, 3, 4),
        (torch.bfloat16, 64, 1, 2),
    ]:
        a, b, c = (noise(SIDE, SIDE, dtype=dtype) for _ in range(3))
        multiply[(SIDE // tile,) * 2](a, b, c, SIDE, tile, 32, num_stages=stages, num_warps=warps)
        assert torch.allclose(c, a @ b, atol=0.1)
    a, b, c = (noise(SIDE, SIDE) for _ in range(3))
    descriptors = [TensorDescriptor.from_tensor(each, [64, 64]) for each in (a, b, c)]
    multiply_by_descriptors[(SIDE // 64,) * 2](*descriptors, SIDE, 64)
    assert torch.allclose(c, a @ b, atol=0.1)


def product_by_own_descriptors():
    a, b, c = (noise(SIDE, SIDE) for _ in range(3))
    multiply_by_own_descriptors[(SIDE // 64,) * 2](a, b, c, SIDE, 64)
    assert torch.allclose(c, a @ b, atol=0.1)


def replayed_tiles():
    a, b, c = (noise(SIDE, SIDE) for _ in range(3))
    q, out = noise(SIDE, 64), noise(SIDE, 64)

    def step():
        multiply[(SIDE // 64,) * 2](a, b, c, SIDE, 64, 32, num_stages=3)
        attend[(SIDE // 64,)](q, q, q, out, SIDE, 64, 64, num_stages=3)
        return c.sum() + out.sum()

    expected = step()
    for steps in (2, 40):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = [step() for _ in range(steps)]
        for _ in range(3):
            graph.replay()
        assert all(each == expected for each in results)


def triton_attention():
    for tile, stages, warps in [(64, 3, 4), (128, 2, 8), (32, 2, 4)]:
        q, k, v, out = (noise(SIDE, 64) for _ in range(4))
        attend[(SIDE // tile,)](q, k, v, out, SIDE, tile, 64, num_stages=stages, num_warps=warps)
        expected = scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True, scale=1)
        assert torch.allclose(out, expected[0], atol=0.02)


def pytorch_attention():
    for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION):
        inputs = [noise(2, 4, 200, 64).requires_grad_() for _ in range(3)]
        with sdpa_kernel(backend):
            scaled_dot_product_attention(*inputs, is_causal=True).sum().backward()
        assert all(each.grad.isfinite().all() for each in inputs)


def attention_races():
    q, k, v = (noise(2, 4, SIDE, 64) for _ in range(3))
    torch.cuda.synchronize()
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        scaled_dot_product_attention(q, k, v)
    with torch.cuda.stream(torch.cuda.Stream()):
        k.zero_()


def product_races():
    a, b, c = (noise(SIDE, SIDE) for _ in range(3))
    torch.cuda.synchronize()
    descriptors = [TensorDescriptor.from_tensor(each, [64, 64]) for each in (a, b, c)]
    multiply_by_descriptors[(SIDE // 64,) * 2](*descriptors, SIDE, 64)
    with torch.cuda.stream(torch.cuda.Stream()):
        b.zero_()


def product_of_a_half_written_input():
    a, b, c = torch.empty(SIDE, SIDE, device="cuda", dtype=torch.float16), noise(SIDE, SIDE), noise(SIDE, SIDE)
    a[: SIDE // 2].zero_()
    multiply_by_own_descriptors[(SIDE // 64,) * 2](a, b, c, SIDE, 64)
    c.cpu()


def untyped_division():
    values = torch.empty(0, device="cuda", dtype=torch.float16).resize_(SIDE).zero_()
    share_out[(1,)](values, SIDE)
    values.cpu()


if __name__ == "__main__":
    torch.manual_seed(0)
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    for name in sys.argv[1:]:
        globals()[name]()
    torch.cuda.synchronize()
