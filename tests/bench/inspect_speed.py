"""Compares `cudaguard inspect` with cuobjdump: the images that each lists, the time, and the memory.

Usage: inspect_speed.py LIBRARY...
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter


def measured(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


for library in sys.argv[1:]:
    ours = ["build/bin/cudaguard", "inspect", "--json", "--gpu=sm_90", library]
    measured(ours)
    measured(["cuobjdump", "-lelf", library])  # so that neither finds the page cache cold
    listing, their_seconds, _ = measured(["cuobjdump", "-lelf", "-lptx", library])
    report, seconds, mebibytes = measured(ours)
    # cuobjdump's list leaves out the suffix f.
    theirs = Counter(re.findall(r"sm_(\d+a?)f?\.(cubin|ptx)$", listing, re.MULTILINE))
    images = Counter()
    for code in (code for file in json.loads(report)["files"] if not file["linked_by"] for code in file["code"]):
        images[code["name"].split("_")[1].rstrip("f"), "ptx" if code["kind"] == "ptx" else "cubin"] += code["images"]
    verdict = "agree" if images == theirs else "DIFFER"
    print(
        f"{os.path.basename(library)}: {images.total()} images {verdict}; "
        f"{seconds:.2f} s, {their_seconds / seconds:.0f} times as fast, {mebibytes:.0f} MiB"
    )
