#!/usr/bin/env python3
"""fetch_pytorch.py VERSION FOLDER: unpacks the c10 libraries and headers of a PyTorch release, and no more of it."""

import sys
from pathlib import Path

from wheels import unpack

WANTED = ("torch/lib/libc10.so", "torch/lib/libc10_cuda.so", "torch/include/c10/", "torch/include/torch/headeronly/")


if __name__ == "__main__":
    unpack("torch", sys.argv[1], Path(sys.argv[2]), lambda name: name.startswith(WANTED))
