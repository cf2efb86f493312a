"""Sticks in a Triton kernel, has LOOK run meanwhile, and is then killed."""

import os
import signal
import threading

import torch
import triton
import triton.language as tl


@triton.jit
def wait_for(flag):
    while tl.load(flag, volatile=True) == 0:
        pass


def look_and_die():
    os.system(os.environ["LOOK"])
    os.kill(os.getpid(), signal.SIGKILL)


def step(flag):
    wait_for[(1,)](flag)
    return (flag * 2).sum().item()


flag = torch.ones(1, dtype=torch.int32, device="cuda")
step(flag)
threading.Timer(1, look_and_die).start()
step(flag.zero_())
