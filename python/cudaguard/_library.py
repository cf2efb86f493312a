"""libcudaguard.so, through the functions of shim/api/python.cpp."""

from __future__ import annotations

import atexit
import ctypes
import json
import os
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from ._schema import Finding

_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "is_on": (ctypes.c_bool, []),
    "attach": (ctypes.c_bool, []),
    "take_finding": (ctypes.c_char_p, []),
    "show_reports": (ctypes.c_bool, [ctypes.c_bool]),
    "begin_episode": (None, []),
    "open_silent_block": (ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_void_p]),
    "close_silent_block": (None, [ctypes.c_uint64]),
    "fault_consequences": (ctypes.c_int64, []),
    "wait_for_gpus": (ctypes.c_bool, [ctypes.c_double]),
}


@dataclass(frozen=True)
class Report:
    finding: Finding
    text: str


class Library:
    def __init__(self, loaded: ctypes.CDLL) -> None:
        self._functions = {}
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(loaded, f"cudaguard_python_{name}")
            function.restype, function.argtypes = result, arguments
            self._functions[name] = function
        self._reset()
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self.stop_showing_reports)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._reports: list[Report] = []
        self._seen = 0
        self.shows_reports = False

    def is_on(self) -> bool:
        return bool(self._functions["is_on"]())

    def attach(self) -> bool:
        return bool(self._functions["attach"]())

    def reports(self) -> list[Report]:
        with self._lock:
            while (taken := self._functions["take_finding"]()) is not None:
                line, _, text = taken.decode(errors="replace").partition("\n")
                self._reports.append(Report(json.loads(line), text))
            return list(self._reports)

    def new_reports(self) -> list[Report]:
        with self._lock:
            new = self.reports()[self._seen :]
            self._seen += len(new)
            return new

    def show_reports(self) -> None:
        """The caller will show `new_reports`. If the library agrees, `shows_reports` is set and it prints none."""
        self.shows_reports = bool(self._functions["show_reports"](True))

    def stop_showing_reports(self) -> None:
        if self.shows_reports:
            self.shows_reports = bool(self._functions["show_reports"](False))
            sys.stderr.writelines(report.text for report in self.new_reports())

    def begin_episode(self) -> None:
        self._functions["begin_episode"]()

    def open_silent_block(self, patterns: Sequence[str]) -> int:
        complaint = ctypes.c_char_p()
        block: int = self._functions["open_silent_block"]("\n".join(patterns).encode(), ctypes.byref(complaint))
        if block == 0:
            problem = (complaint.value or b"").decode(errors="replace").partition("is ignored: ")[2]
            raise ValueError(f"cudaguard.suppress: {problem}")
        return block

    def close_silent_block(self, block: int) -> None:
        self._functions["close_silent_block"](block)

    def fault_consequences(self) -> int | None:
        """How many calls have failed because of a GPU fault. None if there was no fault."""
        count: int = self._functions["fault_consequences"]()
        return count if count >= 0 else None

    def wait_for_gpus(self, seconds: float) -> bool:
        """Lets queued work show its faults. False if time ran out: a kernel may be waiting for the program."""
        return bool(self._functions["wait_for_gpus"](seconds))


_loaded: Library | None = None


def if_loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def loaded() -> Library | None:
    global _loaded
    if _loaded is None and (library := if_loaded("libcudaguard.so")) is not None:
        _loaded = Library(library)
    return _loaded


def running() -> Library | None:
    library = loaded()
    return library if library is not None and library.is_on() else None
