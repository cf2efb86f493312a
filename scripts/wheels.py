"""Reads parts of a wheel on the package index, without fetching the rest."""

from collections.abc import Callable
from pathlib import Path

from packaging.version import Version
from pypi_simple import PyPISimple  # type: ignore[import-not-found, unused-ignore]
from remotezip import RemoteZip  # type: ignore[import-not-found, import-untyped, unused-ignore]


def urls_of(package: str) -> dict[str, str]:
    """By version, for Linux on x86-64."""
    with PyPISimple() as index:
        files = index.get_project_page(package).packages
    return {
        str(each.version): each.url
        for each in reversed(files)
        if "linux" in each.filename and each.filename.endswith("x86_64.whl") and not each.is_yanked
    }


def newest_version(package: str) -> str:
    return max((version for version in urls_of(package) if not Version(version).is_prerelease), key=Version)


def unpack(package: str, version: str, folder: Path, is_wanted: Callable[[str], bool]) -> None:
    with RemoteZip(urls_of(package)[version]) as wheel:
        wheel.extractall(folder, [name for name in wheel.namelist() if is_wanted(name)])
