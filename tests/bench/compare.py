"""Times each work under each tool. All processes stay alive and take turns, so they share the machine's moods.

Usage: compare.py [NAME...]. Names of works or tools leave the others of their kind out.
"""

import random
import shutil
import statistics
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROUNDS = 24
WARM_UP_ROUNDS = 8
GUARD = ["build/bin/cudaguard", "run"]
TOOLS = {
    "bare": [],
    "bare, again": [],
    "light": [*GUARD, "--mode=light", "--"],
    "trace": [*GUARD, "--"],
    "nan": [*GUARD, "--values=nan", "--"],
    "deep": [*GUARD, "--mode=deep", "--"],
    "full": [*GUARD, "--mode=full", "--"],
    "full-no-values": [*GUARD, "--mode=full", "--values=off", "--"],
    "detect_anomaly": ["env", "PYTORCHS_OWN_CHECK=anomaly"],
    "dispatch-mode": ["env", "PYTORCHS_OWN_CHECK=dispatch"],
    "access-all": [*GUARD, "--mode=full", "--access=all", "--coverage", "--"],
}
if shutil.which("compute-sanitizer"):
    TOOLS["compute-sanitizer"] = ["compute-sanitizer", "--log-file", "/dev/null"]
# Two processes of one program differ by a few percent, which is as much as these tools cost.
COPIES = {"bare": 3, "bare, again": 3, "light": 3, "trace": 3}
TOO_LARGE_FOR_COPIES = {"transformer"}
# These are slow, and under compute-sanitizer PyTorch's allocated memory grows until the GPU is full.
FEWER_ROUNDS = {"detect_anomaly": 6, "dispatch-mode": 6, "access-all": 4, "compute-sanitizer": 4}
PROGRAMS = [
    (["build/tests/programs/static/scenarios", "launch_loops"], ["varying_launches", "16_threads"]),
    (
        [sys.executable, str(Path(__file__).with_name("torch_steps.py"))],
        ["small_cnn", "eager_decode", "eager_encoder", "graph_decode", "graph_encoder", "transformer"],
    ),
]


def ask(workers, work):
    for worker in workers:
        print(work, file=worker.stdin, flush=True)
    return [float(worker.stdout.readline()) for worker in workers]


def warm_up(teams, work):
    """Until the guard's rings have come round, it pays for their fresh pages."""
    for _ in range(WARM_UP_ROUNDS):
        ask([worker for tool in teams if tool not in FEWER_ROUNDS for worker in teams[tool]], work)
    # Alone, since others' load can hold the GPU for longer than a check waits, and coverage would count that.
    for tool in [tool for tool in teams if tool in FEWER_ROUNDS] * 2:
        ask(teams[tool], work)


def lineup(teams, number):
    """In a new order each time, since a GPU that has just been busy runs at a lower clock."""
    tools = [tool for tool in teams if tool not in FEWER_ROUNDS or number < FEWER_ROUNDS[tool]]
    order = random.Random(number).sample(tools, len(tools))
    return [(tool, teams[tool][number % len(teams[tool])]) for tool in order]


def compare(teams, work):
    if work in TOO_LARGE_FOR_COPIES:
        teams = {tool: team[:1] for tool, team in teams.items()}
    warm_up(teams, work)
    rounds = [{tool: ask([worker], work)[0] for tool, worker in lineup(teams, number)} for number in range(ROUNDS)]
    print(f"{work}: bare {statistics.median(times['bare'] for times in rounds) * 1e6:.1f} us")
    for tool in list(teams)[1:]:
        ratios = (times[tool] / times["bare"] for times in rounds if tool in times)
        low, middle, high = statistics.quantiles(ratios, n=4)
        print(f"  {tool:22}{middle:6.2f}x  (quartiles {low:.2f} to {high:.2f})", flush=True)


@contextmanager
def started(program, tools, **options):
    options |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    teams = {
        tool: [subprocess.Popen(TOOLS[tool] + program, **options) for _ in range(COPIES.get(tool, 1))] for tool in tools
    }
    yield teams
    for worker in sum(teams.values(), []):
        worker.stdin.close()
    for worker in sum(teams.values(), []):
        worker.wait()


if __name__ == "__main__":
    tools = [tool for tool in TOOLS if tool in sys.argv] or list(TOOLS)
    wanted = [name for name in sys.argv[1:] if name not in TOOLS]
    for program, works in PROGRAMS:
        works = [work for work in works if work in wanted or not wanted]
        with started(program, tools if works else []) as teams:
            for work in works:
                compare(teams, work)
