"""Splits the time of one launch or step among the libraries that it is spent in, bare and guarded.
It also lists the guard's jobs and costliest functions, for which the library must have its symbols.

Usage: time_by_library.py WORK... [MODE...], of those in compare.py.
"""

import ctypes
import os
import re
import select
import signal
import statistics
import subprocess
import sys
import tempfile
from array import array
from bisect import bisect
from collections import Counter
from pathlib import Path

from compare import PROGRAMS, lineup, started, warm_up

ROUNDS = 96
TICK_SECONDS = 0.0005
FUNCTIONS_SHOWN = 40
MODES = ["light", "trace", "nan", "deep", "full"]
COMPARED = ["bare", *([mode for mode in MODES if mode in sys.argv] or MODES)]
# A function counts for the first job that matches its name.
JOBS = {
    "library hooks": r"[lL]ibrary|edit_descriptor|pass_nested_call|look_before|look_after|log_of|borrow_log|scalars",
    "stacks": r"_stack\(|python_position|CallSites|Interpreter|Memory[>&]|backward_caller|code_text|unwind",
    "tensors": r"[tT]ensor|C10Device|allocate\(void\*|note_pool",
}
PARTS = {
    "cudaguard": ("libcudaguard",),
    "driver": ("libcuda.so",),
    "cuBLAS, cuDNN": ("libcublas", "libcudnn"),
    "clock": ("[vdso]",),
    "libc, libstdc++": ("libc.so", "libstdc++", "ld-linux"),
}
PROGRAM, KERNEL = "the program", "system calls, waits"
tgkill = ctypes.CDLL(None).tgkill


def launching_threads(pid):
    names = Path(f"/proc/{pid}/task").glob("*/comm")
    return [pid, *(int(name.parent.name) for name in names if "autograd" in name.read_text())]


def functions_of_guard():
    table = subprocess.check_output(["nm", "-nC", "--defined-only", "build/lib/libcudaguard.so"], text=True)
    rows = [line.split(maxsplit=2) for line in table.splitlines()]
    return [int(row[0], 16) for row in rows], [row[2].replace("cudaguard::", "") for row in rows]


FUNCTION_STARTS, FUNCTION_NAMES = functions_of_guard()


def parts_of(pid, addresses):
    """Counts each address for its part, and for its function too if that is the guard's."""
    mappings = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    starts = [int(mapping[0].split("-")[0], 16) for mapping in mappings]
    files = [os.path.basename(mapping[-1]) for mapping in mappings]
    parts, functions = Counter(), Counter()
    for address in addresses:
        file = files[bisect(starts, address) - 1]
        part = next((part for part in PARTS if file.startswith(PARTS[part])), PROGRAM)
        parts[part] += 1
        if part == "cudaguard":
            functions[FUNCTION_NAMES[bisect(FUNCTION_STARTS, address - starts[files.index(file)]) - 1]] += 1
    return parts, functions


def sampled_turn(worker, work, samples, in_functions):
    """The threads take turns, so a tick gives one sample at most, and none while both are in system calls."""
    threads = launching_threads(worker.pid)
    samples.seek(0)
    samples.truncate()
    print(work, file=worker.stdin, flush=True)
    ticks = 0
    while not select.select([worker.stdout], [], [], TICK_SECONDS)[0]:
        ticks += 1
        for thread in threads:
            tgkill(worker.pid, thread, signal.SIGPROF)
    microseconds = float(worker.stdout.readline()) * 1e6
    samples.seek(0)
    counts, functions = parts_of(worker.pid, array("Q", samples.read()))
    in_functions.update({name: microseconds * count / ticks / ROUNDS for name, count in functions.items()})
    counts[KERNEL] = ticks - counts.total()
    return {part: microseconds * counts[part] / ticks for part in [*PARTS, PROGRAM, KERNEL]} | {"all": microseconds}


def job_of(function):
    return next((job for job, pattern in JOBS.items() if re.search(pattern, function)), None)


def profile(teams, work, samples):
    warm_up(teams, work)
    turns = {tool: [] for tool in teams}
    in_functions = {tool: Counter() for tool in teams}
    for number in range(ROUNDS):
        for tool, worker in lineup(teams, number):
            turns[tool].append(sampled_turn(worker, work, samples, in_functions[tool]))
    print(f"{work + ', us':22}", *(f"{tool:>12}" for tool in COMPARED))
    for part in turns["bare"][0]:
        print(f"  {part:20}", *(f"{statistics.mean(turn[part] for turn in turns[tool]):12.2f}" for tool in COMPARED))
    for job in JOBS:
        sums = (sum(time for name, time in in_functions[tool].items() if job_of(name) == job) for tool in COMPARED)
        print(f"  {'guard: ' + job:20}", *(f"{each:12.2f}" for each in sums))
    for tool in COMPARED[1:]:
        for name, microseconds in in_functions[tool].most_common(FUNCTIONS_SHOWN):
            print(f"  {tool:6}{microseconds:9.2f}  {name[:110]}", flush=True)


with tempfile.TemporaryFile(buffering=0) as samples:
    variables = {"LD_PRELOAD": os.path.abspath("build/tests/libsampler.so"), "SAMPLES_FD": str(samples.fileno())}
    for program, works in PROGRAMS:
        if asked := [work for work in works if work in sys.argv[1:]]:
            with started(program, COMPARED, env=os.environ | variables, pass_fds=[samples.fileno()]) as teams:
                for work in asked:
                    profile(teams, work, samples)
