"""Calls the runtime from all sorts of Python frames, and prints the frames that Python itself sees."""

import ctypes
import os
import sys
import threading
import traceback

runtime = ctypes.CDLL("libcudart.so.13")


def fail():
    return runtime.cudaSetDevice(17), print_frames(traceback.extract_stack()[:-1], sys._getframe().f_lineno)


def print_frames(callers, own_line):
    print(f"here frames.py:{own_line}")
    for frame in callers:
        if frame.filename == __file__:
            print(f"here frames.py:{frame.lineno}")


class Modèle:
    def __init__(self, fails):
        self.results = list(self.generate()) if fails else []

    def generate(self):
        yield sorted([1], key=lambda _: fail())


def build():
    for step in range(100):  # often enough for the interpreter to specialise the call
        Modèle(step == 99)


def autograd_thread():
    ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
    ready.wait()
    runtime.cudaSetDevice(17)
    done.release()


def train():
    # Stands in for PyTorch's engine, which the calling thread waits in.
    engine = {}
    source = "def run_backward(start, lock):\n    start(); lock.acquire()"
    exec(compile(source, "/lib/site-packages/torch/autograd/graph.py", "exec"), engine)
    runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(16))
    print(f"here frames.py:{sys._getframe().f_lineno + 1}")
    engine["run_backward"](threading.Timer(0.3, ready.set).start, done)


if os.environ.get("BACKWARD"):
    ready, done = threading.Event(), threading.Lock()
    done.acquire()
    threading.Thread(target=autograd_thread).start()
    train()
else:
    build()
