"""The harness's own plugins: which failures get another try, and which skips fail CI."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness.measuring import other_processes_ticks

RETRIES = """
import itertools, pytest
from harness import measuring
from harness.measuring import measures, tolerance

stolen = 0
measuring.stolen_seconds = lambda: stolen
counters = {}

@pytest.fixture
def attempt(request):
    with open("tries", "a") as tries:
        print(request.node.name, file=tries)
    return next(counters.setdefault(request.node.name, itertools.count(1)))

@pytest.fixture
def theft():
    global stolen
    stolen += 100

@pytest.fixture
def bad_ending():
    yield
    assert False

def check(condition):
    assert condition

@measures
def test_missed_once(attempt, theft):
    with tolerance():
        assert attempt == 2

@measures
def test_missed_always(attempt, theft):
    with tolerance():
        assert attempt == 4

@measures
def test_nothing_stolen(attempt):
    with tolerance():
        assert attempt == 2

@measures
def test_logic(attempt, theft):
    assert attempt == 2

@measures
def test_logic_in_a_call(attempt, theft):
    with tolerance():
        check(attempt == 2)

@measures
def test_exception(attempt, theft):
    with tolerance():
        assert {2: True}[attempt]

@measures
def test_teardown(attempt, theft, bad_ending):
    with tolerance():
        assert attempt == 2

def test_unmarked(attempt, theft):
    with tolerance():
        assert attempt == 2
"""

SKIPS = """
import pytest

@pytest.mark.skipif(True, reason="under a sanitizer, it is slow")
def test_expected():
    pass

@pytest.mark.skipif(True, reason="it takes root")
def test_by_mark():
    pass

@pytest.mark.measures
def test_by_call():
    pytest.skip("cc is not installed")

@pytest.mark.xfail
def test_known_to_fail():
    assert False
"""


def run_pytest(folder, tests, ci=""):
    """Returns the output, and each test's last outcome."""
    (folder / "test_it.py").write_text(tests)
    result = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-v", "-p", "harness.measuring", "-p",
         "harness.skips", "test_it.py"], cwd=folder, text=True, stdout=subprocess.PIPE,
        env={"PYTHONPATH": Path(__file__).parent, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CI": ci})
    return result, dict(re.findall(r"^test_it.py::test_(\w+) ([A-Z]+)", result.stdout, re.M))


def test_only_a_tolerance_that_was_missed_while_time_was_stolen_is_tried_again(tmp_path):
    result, outcomes = run_pytest(tmp_path, RETRIES)
    tries = (tmp_path / "tries").read_text().split()
    assert {name: (outcome, tries.count(f"test_{name}")) for name, outcome in outcomes.items()} == {
        "missed_once": ("PASSED", 2), "missed_always": ("FAILED", 3),
        "nothing_stolen": ("FAILED", 1), "logic": ("FAILED", 1), "logic_in_a_call": ("FAILED", 1),
        "exception": ("FAILED", 1), "teardown": ("ERROR", 1), "unmarked": ("FAILED", 1)}
    assert re.search(r"test_missed_once was run again: 100.00 s were stolen", result.stdout)
    assert "assert 1 == 2" in result.stdout.split("test_missed_once was run again")[1]


def test_only_processes_outside_the_test_steal_time(tmp_path):
    def process(pid, parent, own, reaped):
        (tmp_path / str(pid)).mkdir()
        (tmp_path / f"{pid}/stat").write_text(
            f"{pid} (a) b) S {parent} {'0 ' * 9}{own} {own} {reaped} {reaped} 20\n")

    me = os.getpid()
    process(1, 0, own=1, reaped=10**6)
    process(me + 1, 1, own=10, reaped=10**6)  # the shell that started the tests
    process(me, me + 1, own=10**6, reaped=10**6)
    process(me + 2, me, own=10**6, reaped=10**6)
    process(me + 3, me + 2, own=10**6, reaped=10**6)
    process(me + 4, 1, own=100, reaped=1000)
    (tmp_path / str(me + 5)).mkdir()  # which has just ended
    assert other_processes_ticks(tmp_path) == 2 * 1111


def test_an_unexpected_skip_fails_in_ci_only(tmp_path):
    result, outcomes = run_pytest(tmp_path, SKIPS)
    assert result.returncode == 0 and set(outcomes.values()) == {"SKIPPED", "XFAIL"}
    result, outcomes = run_pytest(tmp_path, SKIPS, ci="true")
    assert result.returncode == 1
    assert outcomes == {"expected": "SKIPPED", "by_mark": "ERROR", "by_call": "FAILED",
                        "known_to_fail": "FAILED"}
