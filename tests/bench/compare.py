"""Times each work under each tool. All processes stay alive and take turns, so they share the machine's moods."""

import random
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

ROUNDS = 9
GUARD = ["build/bin/cudaguard", "run"]
TOOLS = {
    "bare": [],
    "bare, again": [],
    "light": [*GUARD, "--mode=light", "--"],
    "trace": [*GUARD, "--"],
    "deep": [*GUARD, "--mode=deep", "--"],
    "deep --no-pool": [*GUARD, "--mode=deep", "--no-pool", "--"],
    "CUDA_LAUNCH_BLOCKING": ["env", "CUDA_LAUNCH_BLOCKING=1"],
}
if shutil.which("compute-sanitizer"):
    TOOLS["compute-sanitizer"] = ["compute-sanitizer", "--log-file", "/dev/null"]
PROGRAMS = [
    (["build/tests/programs/static/scenarios", "launch_loops"], ["equal_launches", "varying_launches", "16_threads"]),
    ([sys.executable, str(Path(__file__).with_name("torch_steps.py"))], ["small_cnn", "transformer"]),
]


def ask(workers, work):
    for worker in workers:
        print(work, file=worker.stdin, flush=True)
    return [float(worker.stdout.readline()) for worker in workers]


def one_round(workers, work, shuffler):
    """In a new order each time, since a GPU that has just been busy runs at a lower clock."""
    times = {worker: ask([worker], work)[0] for worker in shuffler.sample(workers, len(workers))}
    return [times[worker] for worker in workers]


def compare(workers, work):
    ask(workers, work)  # warms up all at once
    rounds = [one_round(workers, work, random.Random(seed)) for seed in range(ROUNDS)]
    print(f"{work}: bare {statistics.median(times[0] for times in rounds) * 1e6:.1f} us")
    for index, tool in list(enumerate(TOOLS))[1:]:
        low, middle, high = statistics.quantiles((times[index] / times[0] for times in rounds), n=4)
        print(f"  {tool:22}{middle:6.2f}x  (quartiles {low:.2f} to {high:.2f})", flush=True)


for program, works in PROGRAMS:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen(prefix + program, **pipes) for prefix in TOOLS.values()]
    for work in works:
        compare(workers, work)
    for worker in workers:
        worker.communicate()
