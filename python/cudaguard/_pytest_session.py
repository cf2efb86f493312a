"""Turns findings into pytest's failures."""

from __future__ import annotations

import os
from collections.abc import Generator, Sequence
from fnmatch import fnmatchcase
from typing import Any

import pytest

from ._library import Library, Report

_SECONDS_TO_WAIT_FOR_GPUS = 10.0


def _expected_rules(item: pytest.Item) -> list[str]:
    return [str(rule) for marker in item.iter_markers("cudaguard_expect") for rule in marker.args or ("*",)]


def _matches(report: Report, pattern: str) -> bool:
    return fnmatchcase(report.finding["rule"], pattern.strip().lower())


def _was_raised(report: Report) -> bool:
    """A pool that runs out of memory raises an exception, which fails the test unless the test expects it."""
    return report.finding["rule"] == "memory/out-of-memory" and "pool" in report.finding["values"]


def _has_error(reports: Sequence[Report]) -> bool:
    return any(report.finding["severity"] == "error" for report in reports)


def _text_of(reports: Sequence[Report]) -> str:
    return "".join(report.text for report in reports)


class GuardedSession:
    """Under xdist, the workers find things out and the controller sums up. Test reports carry the news."""

    def __init__(self, config: pytest.Config, library: Library) -> None:
        self._library = library
        if config.getoption("capture") != "no":
            library.show_reports()
        self._of_this_test: list[Report] = []
        self._outside_tests: list[Report] = []
        self._faulted_in: str | None = None
        self._consequences = 0
        self._gave_up_waiting = False
        self._is_in_test_body = False

        self._remarks: list[str] = []
        self._victims: dict[str, set[str]] = {}
        self._failed_outside_tests = False

    def pytest_report_header(self) -> str:
        return f"cudaguard: {os.environ.get('CUDAGUARD_MODE', '').strip().lower() or 'trace'} mode"

    def _settle(self, place: str) -> tuple[list[Report], str]:
        """The findings of the work so far, which has ended by now, and a remark if it has not."""
        has_ended = self._library.wait_for_gpus(_SECONDS_TO_WAIT_FOR_GPUS)
        remark = ""
        if not has_ended and not self._gave_up_waiting:
            remark = f"the GPU was still busy after {place}; until it is idle, a finding may fail a later test\n"
        self._gave_up_waiting = not has_ended
        reports = self._library.new_reports()
        if self._faulted_in is None and self._library.fault_consequences() is not None:
            self._faulted_in = place
        return reports, remark

    def pytest_runtest_logstart(self) -> None:
        self._outside_tests += self._settle("code outside any test")[0]
        self._library.begin_episode()
        self._of_this_test = []
        self._consequences = self._library.fault_consequences() or 0

    def _culprit_for(self, item: pytest.Item) -> str | None:
        met_fault = (self._library.fault_consequences() or 0) > self._consequences
        return self._faulted_in if met_fault and self._faulted_in != item.nodeid else None

    def _unmet_expectations(self, expected: Sequence[str]) -> str:
        found = ", ".join(sorted({report.finding["rule"] for report in self._of_this_test})) or "none"
        return "".join(
            f"cudaguard: this test expects a finding of {rule}, but caused {found}\n"
            for rule in expected
            if not any(_matches(report, rule) for report in self._of_this_test)
        )

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        """A report that is made meanwhile is a subtest's, and a later subtest may yet cause the expected finding."""
        self._is_in_test_body = True
        yield
        self._is_in_test_body = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        reports, remark = self._settle(item.nodeid)
        self._of_this_test += reports
        expected = _expected_rules(item)
        unexpected = [report for report in reports if not any(_matches(report, rule) for rule in expected)]
        if call.excinfo is None:
            unexpected = [report for report in unexpected if not _was_raised(report)]
        failure = _text_of(unexpected) if _has_error(unexpected) else ""
        if call.when == "call" and call.excinfo is None and not self._is_in_test_body:
            failure += self._unmet_expectations(expected)
        if failure and (call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception)):
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(failure, pytrace=False), call.when).excinfo

        result = (yield).get_result()

        culprit = self._culprit_for(item) if result.failed else None
        if culprit is not None:
            failure += f"cudaguard: this test is a victim: the GPU faulted in {culprit}, and CUDA has failed since\n"
        if result.failed and failure and failure.strip() not in result.longreprtext:
            if hasattr(result.longrepr, "addsection"):
                result.longrepr.addsection("cudaguard", failure)
            else:
                result.sections.append(("cudaguard", failure))
        if unexpected and not (result.failed and _has_error(unexpected)):
            remark += _text_of(unexpected)
        result.cudaguard = {"remark": remark, "culprit": culprit}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        news = getattr(report, "cudaguard", {})
        if news.get("remark"):
            self._remarks.append(news["remark"])
        if news.get("culprit"):
            self._victims.setdefault(news["culprit"], set()).add(report.nodeid)

    def _note_outside_tests(self, text: str, has_error: bool) -> None:
        if text and (remark := f"outside any test:\n{text}") not in self._remarks:
            self._remarks.append(remark)
        self._failed_outside_tests |= has_error

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._note_outside_tests(*getattr(node, "workeroutput", {}).get("cudaguard", ("", False)))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._outside_tests += self._settle("code outside any test")[0]
        self._library.stop_showing_reports()
        news = (_text_of(self._outside_tests), _has_error(self._outside_tests))
        getattr(session.config, "workeroutput", {})["cudaguard"] = news
        self._note_outside_tests(*news)
        if self._failed_outside_tests and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = [remark.rstrip("\n") for remark in self._remarks]
        for culprit, victims in self._victims.items():
            tests = "1 later test" if len(victims) == 1 else f"{len(victims)} later tests"
            lines.append(f"the GPU faulted in {culprit}; {tests} failed because of that, so fix it first")
        if lines:
            terminalreporter.section("cudaguard")
            terminalreporter.line("\n".join(lines))
