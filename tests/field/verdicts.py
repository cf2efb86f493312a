"""Runs programs that were written from public bug reports under each tool, side by side on one GPU.

Usage: verdicts.py OUTPUT_FOLDER PROGRAM...

It prints a table and keeps each run's output, from which a reader gives the verdict. It fails if a repaired
twin fails or gets a finding.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

GUARD = [str(Path(__file__).resolve().parents[2] / "build/bin/cudaguard"), "run"]
TOOLS = {
    "bare": [],
    "default": [*GUARD, "--"],
    "full": [*GUARD, "--mode=full", "--"],
    "repeat": [*GUARD, "--values=repeat", "--"],
    "sanitizer": ["compute-sanitizer"],
}
RUNS = {name: (prefix, []) for name, prefix in TOOLS.items()}
TWINS = {f"repaired-{name}": (TOOLS[name], ["repaired"]) for name in ("default", "full")}
MOST_SECONDS = {".cu": 30, ".py": 60}
AT_ONCE = 12


def command_of(source, folder):
    if source.suffix == ".py":
        return [sys.executable, source]
    built = Path(folder, source.stem)
    flags = ["-std=c++20", "-O2", "-g", "-lineinfo", "-arch=sm_90"]
    subprocess.run(["nvcc", *flags, source, "-o", built, "-lcuda", "-lcublas"], check=True)
    return [built]


def environments_of(source):
    """Each rank claims a host of its own, since NCCL refuses two on one GPU."""
    ranks = re.search(r"^RANKS = (\d+)", source.read_text(), re.MULTILINE)
    if not ranks:
        return [os.environ]
    with socket.create_server(("127.0.0.1", 0)) as unused:
        shared = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(unused.getsockname()[1])}
    shared |= {"WORLD_SIZE": ranks[1], "LOCAL_RANK": "0", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    return [shared | {"RANK": str(rank), "NCCL_HOSTID": f"host{rank}"} for rank in range(int(ranks[1]))]


def ends_within(processes, seconds):
    with suppress(subprocess.TimeoutExpired):
        for process in processes:
            process.wait(seconds)
    return all(process.poll() is not None for process in processes)


def signal_all(processes, number):
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)


def ending_of(command, source, log):
    with log.open("w") as file:
        processes = [
            subprocess.Popen(command, env=environment, stdout=file, stderr=file, start_new_session=True)
            for environment in environments_of(source)
        ]
    has_ended = ends_within(processes, MOST_SECONDS[source.suffix])
    # A guarded process explains its hang when it is told to end.
    signal_all(processes, signal.SIGTERM)
    ends_within(processes, 5)
    signal_all(processes, signal.SIGKILL)
    has_failed = any([process.wait() for process in processes])
    return "hangs" if not has_ended else "fails" if has_failed else "passes"


def names_line(source, output):
    lines = [number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(" HERE")]
    return any(re.search(rf"\b{re.escape(source.name)}:{number}\b", output) for number in lines)


def summary_of(command, source, log):
    ending = ending_of(command, source, log)
    output = log.read_text(errors="replace")
    rules = sorted(set(re.findall(r"^cudaguard.*? (?:error|warning)\[([\w/-]+)\]", output, re.MULTILINE)))
    return ", ".join([ending, *rules, *["its line"] * names_line(source, output)])


def table_of(commands, output, at_once):
    with ThreadPoolExecutor(at_once) as pool:
        return {
            source: {
                name: pool.submit(summary_of, prefix + command + words, source, output / f"{source.name}.{name}.txt")
                for name, (prefix, words) in (RUNS | TWINS).items()
            }
            for source, command in commands.items()
        }


def main(output, *sources):
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(AT_ONCE) as pool:
        commands = dict(zip(sources, pool.map(lambda source: command_of(source, folder), sources), strict=True))
        # Neighbours would change the free memory that these measure.
        alone = {source: commands.pop(source) for source in sources if "cudaMemGetInfo" in source.read_text()}
        table = table_of(alone, output, 1) | table_of(commands, output, AT_ONCE)
    print("program", *RUNS, *TWINS, sep=" | ")
    for source, row in table.items():
        print(source.name, *(run.result() for run in row.values()), sep=" | ")
    return any(row[name].result() != "passes" for row in table.values() for name in TWINS)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])) if sys.argv[2:] else __doc__)
