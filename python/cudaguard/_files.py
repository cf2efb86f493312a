"""Where the command and the library are installed."""

from pathlib import Path


def _prefix() -> Path:
    package = Path(__file__).absolute().parent
    checkouts_build = package.parent.parent / "build"
    return package if (package / "lib").exists() else checkouts_build.absolute().parent
    for folder in (*package.parents, *package.resolve().parents, package.parent.parent / "build"):
        if (folder / "lib/libcudaguard.so").exists():
            return folder
    raise FileNotFoundError(
        f"no folder above {package} has lib/libcudaguard.so. pip leaves it out with --target, "
        "so install cudaguard in an environment, or with --user or --prefix"
    )


def command_file() -> Path:
    return _prefix() / "bin/cudaguard"


def library_file() -> Path:
    return _prefix() / "lib/libcudaguard.so"
