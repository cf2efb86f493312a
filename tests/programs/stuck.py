"""Launches from Python, for `cudaguard status` to look at. Takes a function of this file, and the plug-in."""

import ctypes
import os
import resource
import signal
import sys

kernels = ctypes.CDLL(sys.argv[2])
kernels.new_tensor_of_100_floats.restype = ctypes.c_void_p
data = ctypes.c_void_p(kernels.new_tensor_of_100_floats())


def killed():
    kernels.launch_store_at(data, ctypes.c_long(1))
    os.kill(os.getpid(), signal.SIGKILL)


def nested(depth, code):
    return nested(depth - 1, code) if depth else exec(code)


def resident_bytes():
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * resource.getpagesize()


def generated():
    """Prints the bytes that the process grows by."""
    before = resident_bytes()
    for number in range(int(os.environ["COUNT"])):
        name = os.environ.get("NAME", f"<generated {number}>")
        nested(60, compile("kernels.launch_store_at(data, ctypes.c_long(1))", name, "exec"))
    print(resident_bytes() - before)


def compiled_again():
    """Each cell's code may get the address of the one before."""
    for number in range(50):
        source = f"kernels.launch_store_at(data, ctypes.c_long({1 << 33 if number == 49 else 0}))"
        exec(compile(source, f"cell{number}.py", "exec"))
    kernels.wait_for_gpu()


globals()[sys.argv[1]]()
