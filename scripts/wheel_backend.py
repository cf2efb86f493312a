"""Lets `pip install` build from a checkout or a git URL. It needs no root and changes nothing on the system."""

import subprocess
import tempfile
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory() as build:
        subprocess.run(["scripts/setup", "--private"], check=True)
        subprocess.run(["env", f"BUILD={build}", "scripts/build", "product"], check=True)
        subprocess.run(["env", f"BUILD={build}", "scripts/make-packages", wheel_directory, "wheel"], check=True)
    return next(Path(wheel_directory).glob("cudaguard-*.whl")).name
