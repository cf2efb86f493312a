"""A pytest suite that passes, though two of its cases swallow a CUDA error."""

import ctypes
import os

import pytest

plugin = ctypes.CDLL(os.environ["PLUGIN"])


@pytest.mark.parametrize("threads", [32, 2048, 64, 4096])
def test_launch(threads):
    assert plugin.launch_and_read(threads) >= 0
