#!/usr/bin/env python3
"""Lists what is new or gone in other projects' releases, against our tables. scripts/check-releases runs it."""

import argparse
import fnmatch
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import wheels

ROOT = Path(__file__).absolute().parents[1]
RELEASES = ROOT / ".deps/releases"
PINNED_PYTHON = "3.15"

# They take a stream, but queue nothing that touches memory or orders other work.
HARMLESS_ON_A_STREAM = re.compile(
    r"cu(Stream(Get|Set|Copy|Is|Update)|Graphics|GraphUpload|LaunchGridAsync|LaunchCooperativeKernelMulti"
    r"|MemMapArray|MemPrefetchBatch|MemDiscard|GreenCtxStream)"
)
# The first two return a status as their answer, and the others are for code on the GPU.
NOT_HOOKED = re.compile(r"cublasGetError|GetVersion|MakeMTGP|ncclIr")

Changes = Iterator[str]


def ours(path: str) -> str:
    return (ROOT / "shim" / path).read_text()


def code_in(folder: Path, *patterns: str) -> str:
    """Without comments and preprocessor lines."""
    code = "\n".join(file.read_text(errors="replace") for each in patterns for file in sorted(folder.rglob(each)))
    return re.sub(r"^\s*#.*", "", re.sub(r"/\*.*?\*/|//[^\n]*", "", code, flags=re.S), flags=re.M)


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True).stdout


def unexplained(names: Iterable[str]) -> Changes:
    for name in sorted(set(names)):
        page = subprocess.run([ROOT / "build/bin/cudaguard", "explain", name], capture_output=True, text=True).stdout
        if name not in page:
            yield f"new error: {name}"


def cuda(folder: Path) -> Changes:
    typedefs = re.findall(r"\*PFN_(cu\w+?)_v(\d+)\)\((.*)\);", code_in(folder, "cudaTypedefs.h"))
    theirs = {(name, int(since)): parameters for name, since, parameters in typedefs}
    rows = {
        (name, int(since))
        for name, since in re.findall(r"DRIVER\w*\((cu\w+), (\d+)", ours("intercept/entry_points.def"))
    }
    table_version = int(re.findall(r"kTableVersion = (\d+)", ours("intercept/entry_points.h"))[0])
    for (name, since), parameters in sorted(theirs.items()):
        hooked = [version for each, version in rows if each == name]
        is_missed = (
            since > max(hooked) if hooked else "CUstream " in parameters and not HARMLESS_ON_A_STREAM.match(name)
        )
        if (name, since) not in rows and (is_missed or since > table_version):
            yield f"new entry point: {name}, since {since}"
    for name, since in sorted(rows - theirs.keys()):
        if f"PFN_{name}_v{since} " not in ours("intercept/signatures.h"):
            yield f"entry point is gone: {name}, since {since}"
    errors = re.findall(r"\b(CUDA_ERROR_\w+|cudaError\w+) += +(\d+)", code_in(folder, "cuda.h", "driver_types.h"))
    yield from unexplained(name for name, code in errors if int(code) < 1000)


@cache
def hooked_library_functions() -> set[str]:
    parts = re.findall(r'^// (\w+)\n((?:".*\n)+)', ours("libraries/tables/status_functions.def"), flags=re.M)
    return {prefix + name for prefix, names in parts for name in re.findall(r"\w+", names)}


def library(folder: Path) -> Changes:
    function = r"((?:cublas|cudnn|cufft|cusparse|cusolver|curand|nccl)[A-Z]\w*)\s*\("
    status = r"\b(?:cu\w+Status(?:_t)?|cufftResult(?:_t)?|ncclResult_t)\s+(?:[A-Z]+API\s+)?"
    code = code_in(folder, "*.h")
    theirs = {name.removesuffix("_64") for name in re.findall(status + function, code)}
    others = set(re.findall(r"\b(?:void|int|size_t|float|double|char)[\s*]+(?:[A-Z]+API\s+)?" + function, code))
    for name in sorted(theirs - others - hooked_library_functions()):
        if not NOT_HOOKED.search(name):
            yield f"new function: {name}"
    for name in sorted((others - theirs) & hooked_library_functions()):
        yield f"no longer returns a status: {name}"


def nccl(folder: Path) -> Changes:
    yield from library(folder)
    code = code_in(folder, "nccl.h")
    described = [
        each for row in re.findall(r'\{"(nccl.*?)"', ours("libraries/tables/signatures.cpp")) for each in row.split("|")
    ]
    for name in re.findall(r"ncclResult_t\s+(nccl\w+)\([^;]*buff,[^;]*ncclDataType_t[^;]*cudaStream_t", code):
        if not fnmatch.filter(described, name):
            yield f"new collective, whose arguments are not shown: {name}"
    for name in described:
        if name + "(" not in code:
            yield f"function is gone: {name}"
    statuses = re.findall(r"(nccl\w+) +=", re.findall(r"ncclSuccess +=(.*?)ncclNumResults", code, flags=re.S)[0])
    yield from unexplained(statuses)


def sanitizer(folder: Path) -> Changes:
    if "/libsanitizer-public.so," not in next(folder.glob("*.dist-info/RECORD")).read_text():
        yield "file is gone: libsanitizer-public.so"
    code = code_in(folder, "sanitizer*.h")
    for name in sorted(set(re.findall(r'"(sanitizer[A-Z]\w+)"', ours("instrument/sanitizer.cpp")))):
        if not re.search(rf"\b{name}\s*\(", code):
            yield f"function is gone: {name}"
    includes = [
        ROOT / "shim",
        next(folder.rglob("sanitizer.h")).parent,
        *RELEASES.glob("nvidia-cuda-runtime-*/*/*/include"),
    ]
    check = [
        "c++",
        "-std=c++20",
        "-fsyntax-only",
        *(f"-I{each}" for each in includes),
        ROOT / "tests/releases/sanitizer_abi.cc",
    ]
    complaints = subprocess.run([str(word) for word in check], capture_output=True, text=True).stderr
    yield from (f"the interface differs: {line}" for line in re.findall(r"error: (.*)", complaints))


def pytorch(folder: Path) -> Changes:
    exports = output_of("nm", "-D", "--defined-only", *folder.glob("torch/lib/*.so")).split()
    for symbol in re.findall(r'"(_Z\w+)"', ours("frameworks/pools/pytorch.cpp")):
        if symbol not in exports:
            yield f"symbol is gone: {symbol}"
    if "getHostAllocator(at::DeviceType" not in code_in(folder, "CachingHostAllocator.h"):
        yield "symbol is gone: at::getHostAllocator"
    record = next(folder.glob("*.dist-info/RECORD")).read_text()
    for path in ("torch/lib/libtorch_cpu.so", "torch/lib/libtorch_cuda.so", "torch/autograd/"):
        if path not in record:
            yield f"path is gone: {path}"


def triton(folder: Path) -> Changes:
    driver = folder / "triton/backends/nvidia/driver.py"
    launchers = re.findall(
        r'compile_module_from_\w+\(.*?name="(\w+)"', driver.read_text() if driver.exists() else "", flags=re.S
    )
    if not launchers:
        yield "path is gone: the launcher that triton/backends/nvidia/driver.py builds"
    for name in launchers:
        if name not in ours("frameworks/table.cpp"):
            yield f"new launcher: {name}"
    sources = "".join(file.read_text() for file in folder.rglob("*.py"))
    for name in re.findall(r'"(TRITON_\w+)"', ours("frameworks/triton_cache.cpp")):
        if name not in sources:
            yield f"variable is gone: {name}"
    if "triton/_C/libtriton" not in next(folder.glob("*.dist-info/RECORD")).read_text():
        yield "path is gone: triton/_C/libtriton"


def cupy(folder: Path) -> Changes:
    symbols = output_of("nm", *folder.glob("cupy/cuda/memory.*.so")).split()
    endings = tuple(re.findall(r'ends_with\("(\w*(?:malloc|dealloc)\w+)"\)', ours("frameworks/pools/cupy.cpp")))
    for what, pattern in (
        ("MemoryPool.malloc", r"__pyx_pw_.*_10MemoryPool_"),
        ("PooledMemory's end", r"__pyx_tp_dealloc"),
    ):
        if not any(re.search(pattern, symbol) and symbol.endswith(endings) for symbol in symbols):
            yield f"symbol is gone: {what}"


def cpython(version: str) -> Changes:
    folder = RELEASES / f"python-{version}"
    if not folder.exists():
        output_of("micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", f"python={version}")
    tests = [str(ROOT / "build/tests/tests"), "--gtest_filter=Python*"]
    run = subprocess.run(
        tests, env={**os.environ, "TEST_PYTHONS": f"{folder}/bin/python3"}, capture_output=True, text=True
    )
    if run.returncode != 0:
        yield f"its frames are not read as the table says:\n{run.stdout}"


def newest_python() -> str:
    found = json.loads(output_of("micromamba", "search", "--json", "-c", "conda-forge", "python"))["result"]["pkgs"]
    releases = (re.fullmatch(r"3\.(\d+)\.\d+", each["version"]) for each in found)
    return f"3.{max(int(release[1]) for release in releases if release)}"


HEADERS = r"\.h$"
# The pinned version, the files to read, and the comparison. The Sanitizer's needs CUDA's headers.
PACKAGES: dict[str, tuple[str, str, Callable[[Path], Changes]]] = {
    "nvidia-cuda-runtime": ("13.5.76", HEADERS, cuda),
    "nvidia-cuda-sanitizer-api": ("13.5.76", HEADERS, sanitizer),
    "nvidia-nccl-cu13": ("2.32.7", HEADERS, nccl),
    "nvidia-cublas": ("13.11.0.59", HEADERS, library),
    "nvidia-cudnn-cu13": ("9.29.0.40", HEADERS, library),
    "nvidia-cufft": ("12.5.0.65", HEADERS, library),
    "nvidia-curand": ("10.4.5.76", HEADERS, library),
    "nvidia-cusolver": ("12.4.2.4", HEADERS, library),
    "nvidia-cusparse": ("12.9.8.2", HEADERS, library),
    "torch": ("2.16.0", r"lib/libc10(_cuda)?\.so$|core/CachingHostAllocator\.h$", pytorch),
    "triton": ("3.9.0", r"nvidia/driver\.py$|triton/knobs\.py$|runtime/cache\.py$", triton),
    "cupy-cuda13x": ("14.3.0", r"cupy/cuda/memory\..*\.so$", cupy),
}


def changes_in(package: str, version: str) -> Changes:
    if package == "python":
        return cpython(version)
    _, wanted, compare = PACKAGES[package]
    folder = RELEASES / f"{package}-{version}"
    if not any(folder.glob("*.dist-info/RECORD")):
        wheels.unpack(package, version, folder, lambda name: bool(re.search(f"{wanted}|/RECORD$", name)))
    return compare(folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--newest", action="store_true", help="take each project's newest release, not the pinned one")
    parser.add_argument("--without-python", action="store_true", help="CPython comes from micromamba")
    given = parser.parse_args()
    versions = {name: wheels.newest_version(name) if given.newest else row[0] for name, row in PACKAGES.items()}
    if not given.without_python:
        versions["python"] = newest_python() if given.newest else PINNED_PYTHON
    status = 0
    for package, version in versions.items():
        changes = list(changes_in(package, version))
        print(f"check-releases: {package} {version}: {'differs' if changes else 'agrees'}", *changes, sep="\n  ")
        status |= bool(changes)
    return status


if __name__ == "__main__":
    sys.exit(main())
