from xml.etree import ElementTree

import pytest

FAULTY = """
    from framework import *

    def test_healthy():
        store(99)

    def test_culprit():
        store(FAR)

    def test_notices():
        assert kernels.launch_and_read(32) == 0

    def test_fails_by_itself():
        assert 1 == 2

    def test_needs_no_gpu():
        pass
"""


def run_tests(project, source, *flags):
    """The run, and the text of each test's failure."""
    project.write("tests/test_it.py", source)
    run = project.python("-m", "pytest", "--strict-markers", "--junitxml=out.xml", *flags)
    cases = ElementTree.parse(project.folder / "out.xml").iter("testcase")
    failures = {case.get("name"): "".join(case.itertext()) for case in cases if case.find("skipped") is None}
    return run, {name: text for name, text in failures.items() if text}


@pytest.mark.parametrize("flags", [["--cudaguard", "tests"], ["--cudaguard= Light "], ["--cudaguard", "Deep", "-n1"]])
def test_the_launching_test_fails_and_later_ones_are_its_victims(project, flags):
    run, failures = run_tests(project, FAULTY, *flags)
    assert list(failures) == ["test_culprit", "test_notices", "test_fails_by_itself"], run.stdout
    assert "error[fault/illegal-address]" in failures["test_culprit"]
    assert "victim: the GPU faulted in tests/test_it.py::test_culprit" in failures["test_notices"]
    assert "noticed at" not in failures["test_culprit"]
    assert "victim" not in failures["test_fails_by_itself"]
    assert "test_culprit; 1 later test failed because of that" in run.stdout


def test_without_the_flag_it_does_nothing(project):
    run, failures = run_tests(
        project,
        """
        import framework, pytest

        @pytest.mark.cudaguard_expect("fault/*")
        def test_unguarded():
            framework.launch(2048)
            assert "libcudaguard" not in open("/proc/self/maps").read()
        """,
    )
    assert (run.returncode, failures, run.stderr) == (0, {}, "")


def test_each_test_that_meets_a_cause_fails_on_whichever_worker(project):
    source = """
        import framework, pytest

        @pytest.mark.parametrize("index", [100, 99, 100, 100, 0])
        def test_store(index):
            framework.store(index)
    """
    run, failures = run_tests(project, source, "--cudaguard=deep", "-n2")
    assert sorted(failures) == ["test_store[100_0]", "test_store[100_1]", "test_store[100_2]"], run.stdout
    assert all("error[deep/" in text and "test_it.py:5" in text for text in failures.values())


def test_the_marker_expects_findings(project):
    source = """
        import framework, pytest

        @pytest.mark.cudaguard_expect(" Launch/Block-Limit")
        def test_as_expected():
            framework.launch(2048)

        @pytest.mark.cudaguard_expect("launch/*")
        def test_missing():
            framework.launch(32)

        @pytest.mark.cudaguard_expect("launch/block-limit")
        def test_one_more():
            framework.launch(2048)
            framework.launch(0)

        @pytest.mark.xfail(strict=True)
        def test_known_bug():
            framework.launch(2048)
    """
    run, failures = run_tests(project, source, "--cudaguard")
    assert list(failures) == ["test_missing", "test_one_more"], run.stdout
    assert "expects a finding of launch/*, but caused none" in failures["test_missing"]
    assert "launch/zero-extent" in failures["test_one_more"]
    assert "launch/block-limit" not in failures["test_one_more"]


def test_a_failing_test_a_fixture_and_unittest_get_the_report_too(project):
    source = """
        import framework, pytest, unittest

        @pytest.fixture
        def bad_ending():
            yield
            framework.launch(0)

        def test_asserts():
            assert framework.kernels.launch_and_read(2048) == 0

        def test_teardown(bad_ending):
            pass

        class Old(unittest.TestCase):
            def test_old(self):
                framework.launch(2048)
    """
    run, failures = run_tests(project, source, "--cudaguard")
    assert "assert" in failures["test_asserts"]
    assert "launch/block-limit" in failures["test_asserts"]
    assert "launch/zero-extent" in failures["test_teardown"]
    assert "launch/block-limit" in failures["test_old"]
    assert "Captured stderr" not in run.stdout


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_an_error_in_a_conftest_fails_the_run_but_no_test(project, workers):
    project.write("tests/conftest.py", "import framework; framework.launch(2048)")
    run, failures = run_tests(project, "def test_innocent(): pass", workers, "--cudaguard", "tests")
    assert (run.returncode, failures) == (1, {})
    assert "outside any test:\ncudaguard: error[launch/block-limit]" in run.stdout


def test_a_warning_is_shown_and_fails_nothing(project):
    project.environment["CUDAGUARD_TARGET"] = "sm_75"
    run, failures = run_tests(project, "import framework\ndef test_it(): framework.launch(32)", "--cudaguard")
    assert (run.returncode, failures) == (0, {})
    assert "warning[target/" in run.stdout


def test_a_bad_mode_is_a_usage_error(project):
    run = project.python("-m", "pytest", "--cudaguard=depe")
    assert run.returncode == pytest.ExitCode.USAGE_ERROR
    assert '--cudaguard is "depe", but must be light' in run.stderr


def test_running_out_of_memory_fails_no_test_that_expects_it(project):
    project.environment["PLUGIN"] = project.environment["PLUGIN"].replace("libplugin", "libc10_cuda")
    _, failures = run_tests(
        project,
        """
        import ctypes, framework, pytest

        def allocate():
            framework.kernels.pool_allocate(ctypes.c_size_t(1 << 40), False)
            raise MemoryError

        def test_expects_it():
            with pytest.raises(MemoryError):
                allocate()

        def test_does_not():
            allocate()
        """,
        "--cudaguard",
    )
    assert list(failures) == ["test_does_not"]
    assert "error[memory/out-of-memory]" in failures["test_does_not"]


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_an_expected_finding_may_come_in_any_subtest(project):
    source = """
        import framework, pytest

        @pytest.mark.cudaguard_expect("launch/*")
        @pytest.mark.parametrize("last", [2048, 64])
        def test_sizes(subtests, last):
            for threads in 32, last, 32:
                with subtests.test(threads=threads):
                    framework.kernels.launch_and_read(threads)
    """
    run, failures = run_tests(project, source, "--cudaguard")
    assert list(failures) == ["test_sizes[64]"], run.stdout
