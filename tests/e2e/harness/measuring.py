"""A pytest plugin for the tests that hold a live recording against a known truth.

Such a test can miss its tolerance though the recording is true, since a hypervisor or another
process took the CPU away. So `tests/run` runs a test that is marked `measures` alone, and it is run
again if it failed inside `with tolerance():` *and* time was stolen during that try. Every other
failure is final. Every failed try is printed.

Sanitized programs are several times slower, so there a tolerance is left to `tests/run` to judge.
"""

import os
import time
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from harness.sanitizers import IS_SANITIZED

TRIES = 3
TICK = 1 / os.sysconf("SC_CLK_TCK")
# Of one CPU, over the try. An idle machine's housekeeping takes less.
LEAST_STOLEN_SHARE = 0.02

measures = pytest.mark.measures

_failed_tries = []


class MissedTolerance(AssertionError):
    pass


class tolerance:
    """Its block's own assertions are tolerances. One in a function that the block calls is not."""

    def __enter__(self):
        pass

    def __exit__(self, kind, error, traceback):
        __tracebackhide__ = True  # noqa: F841
        if kind is AssertionError and traceback.tb_next is None:
            if IS_SANITIZED:
                return True
            raise MissedTolerance(*error.args) from None


def other_processes_ticks(proc=Path("/proc")):
    """CPU time of every process but this one and its descendants, with their reaped children's."""
    parents, own, reaped = {}, {}, {}
    for pid in map(int, filter(str.isdigit, os.listdir(proc))):
        try:
            fields = (proc / f"{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            continue
        parents[pid] = int(fields[1])
        own[pid], reaped[pid] = sum(map(int, fields[11:13])), sum(map(int, fields[13:15]))

    def lineage(pid):
        while pid in parents:
            yield pid
            pid = parents[pid]

    # A monitor that a test starts on demand is an orphan, which one of these reaps.
    reapers = {1, *lineage(os.getpid())}
    return sum(own[pid] + (0 if pid in reapers else reaped[pid])
               for pid in parents if os.getpid() not in lineage(pid))


def stolen_seconds():
    """Only the difference between two readings has a meaning."""
    return (int(Path("/proc/stat").read_text().split()[8]) + other_processes_ticks()) * TICK


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    report.missed_tolerance = (call.when == "call" and call.excinfo is not None
                               and call.excinfo.errisinstance(MissedTolerance))


def pytest_runtest_protocol(item, nextitem):
    if not item.get_closest_marker("measures"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for tries_left in reversed(range(TRIES)):
        started, stolen_before = time.monotonic(), stolen_seconds()
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        failed = [report for report in reports if report.failed]
        if [report.missed_tolerance for report in failed] != [True]:
            break
        stolen, elapsed = stolen_seconds() - stolen_before, time.monotonic() - started
        theft = f"{max(stolen, 0):.2f} s were stolen in {elapsed:.2f} s"
        failed[0].sections.append(("stolen time", theft))
        # The counters are rounded to ticks, so one tick may be next to nothing.
        if not tries_left or stolen - TICK <= LEAST_STOLEN_SHARE * elapsed:
            break
        _failed_tries.append((failed[0], theft))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report, theft in _failed_tries:
        terminalreporter.section(f"{report.nodeid} was run again: {theft}")
        terminalreporter.write_line(report.longreprtext)
