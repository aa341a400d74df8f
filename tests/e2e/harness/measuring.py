"""A pytest plugin for the tests that hold a live recording against a known truth.

Such a test can fail though the recording is true: a hypervisor took the CPU away while the clock
ran, or the program waited for a page that had left the cache. So `tests/run` gives it the machine
to itself, and it gets further tries. A wrong answer fails them all. Every failed try is printed.
A failure in a fixture, or a sanitizer's report, is final, and so is any failure of another test.
"""

import os
import time
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

TRIES = 3

measures = pytest.mark.measures

_failed_tries = []


def stolen_seconds():
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def pytest_runtest_protocol(item, nextitem):
    if not item.get_closest_marker("measures"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for tries_left in reversed(range(TRIES)):
        started, stolen_before = time.monotonic(), stolen_seconds()
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        failed = [report for report in reports if report.failed]
        if not tries_left or [report.when for report in failed] != ["call"]:
            break
        stolen = (stolen_seconds() - stolen_before) / (time.monotonic() - started)
        _failed_tries.append((failed[0], stolen))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report, stolen in _failed_tries:
        terminalreporter.section(f"{report.nodeid} was run again; {stolen:.0%} of a CPU was stolen")
        terminalreporter.write_line(report.longreprtext)
