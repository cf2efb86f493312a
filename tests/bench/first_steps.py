"""Times the first 100 training steps of a small CNN, in which full mode warms up, beside racecheck.

Each tool gets one run. racecheck is stopped once it has taken 20 seconds.
"""

import subprocess
import sys
import time

from compare import TOOLS

MOST_SECONDS = 20
RIVALS = {
    "bare": [],
    "full": TOOLS["full"],
    "racecheck": ["compute-sanitizer", "--tool=racecheck", "--log-file=/dev/null"],
}


def train():
    import torch
    from torch_steps import small_cnn

    step, steps = small_cnn(), 0
    torch.cuda.synchronize()
    start = time.perf_counter()
    while steps < 100 and time.perf_counter() - start < MOST_SECONDS:
        step()
        torch.cuda.synchronize()
        steps += 1
    print(f"{steps} steps in {time.perf_counter() - start:.2f} s")


if sys.argv[1:] == ["train"]:
    train()
else:
    for name, prefix in RIVALS.items():
        print(f"{name}: ", end="", flush=True)
        subprocess.run([*prefix, sys.executable, __file__, "train"], check=True)
