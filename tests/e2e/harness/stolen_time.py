"""A pytest plugin that gives a test a second try when it failed while a hypervisor held the CPUs.

Many tests hold a recording against the time that a program is known to spend. While a virtual CPU
is taken away, the clock runs and no sample is taken, so the recording is true and the test is not.
The first failure is still printed. A failure in a fixture, or a sanitizer's report, is final.
"""

import os
import time
from pathlib import Path

from _pytest.runner import runtestprotocol

NOTABLE_SHARE = 0.05

_first_failures = []


def stolen_seconds():
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    started, stolen_before = time.monotonic(), stolen_seconds()
    reports = runtestprotocol(item, nextitem=nextitem, log=False)
    share = (stolen_seconds() - stolen_before) / (time.monotonic() - started)
    if [r.when for r in reports if r.failed] == ["call"] and share >= NOTABLE_SHARE:
        _first_failures.append((reports[1], share))
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report, share in _first_failures:
        terminalreporter.section(f"{report.nodeid} was run again: {share:.0%} of a CPU was stolen")
        terminalreporter.write_line(report.longreprtext)
