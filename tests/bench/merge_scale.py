"""Times `cudaguard report` on copies of a real finding from 1024 ranks, at 100 places in the code."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    log = Path(folder, "log.jsonl")
    failing = ["build/tests/programs/simulated/scenarios", "grid_y"]
    simulator = os.environ | {"LD_LIBRARY_PATH": "build/tests/simulator/lib"}
    subprocess.run(["build/bin/cudaguard", "run", "--json", log, "--", *failing], env=simulator, capture_output=True)
    finding = json.loads(log.read_text())
    for count in (100_000, 1_000_000):
        with log.open("w") as lines:
            for index in range(count):
                finding |= {"rank": index % 1024, "host": f"node{index % 1024 // 8}", "time": 1.7e9 + index / 1000}
                finding["stack"][0]["line"] = index % 100
                print(json.dumps(finding), file=lines)
        start = time.perf_counter()
        subprocess.run(["build/bin/cudaguard", "report", log], check=True, stdout=subprocess.DEVNULL)
        print(f"{count} findings: {time.perf_counter() - start:.1f} s")
