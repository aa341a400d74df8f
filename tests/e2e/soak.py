"""The monitor over a long time. Only tests/soak runs this, since its name is not test_*."""

import collections
import os
import signal
import statistics
import time
from pathlib import Path

import pytest

from harness.link import pair, resident_bytes

SECONDS = 60 * float(os.environ.get("BACKTRAIL_SOAK_MINUTES", 20))
SECONDS_BETWEEN_TRIGGERS = 10
MEMORY_SLACK = 1 << 20

Footprint = collections.namedtuple("Footprint", "memory descriptors mappings threads")


def family(pid):
    """The monitor and its helpers, without the programs that it launched."""
    children = " ".join(p.read_text() for p in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid] + [child for child in children.split()
                    if Path(f"/proc/{child}/comm").read_text() != "churn\n"]


def footprint(pid):
    each = [(resident_bytes(member), len(os.listdir(f"/proc/{member}/fd")),
             Path(f"/proc/{member}/maps").read_text().count("\n"),
             len(os.listdir(f"/proc/{member}/task"))) for member in family(pid)]
    return Footprint(*map(sum, zip(*each)))


def typical(readings):
    """Medians, since a reading may catch a child that is being recorded."""
    return Footprint(*map(statistics.median_low, zip(*readings)))


@pytest.mark.timeout(SECONDS + 300)
def test_memory_and_descriptors_stay_flat(make_machine, workload):
    target, analyzer = make_machine(), make_machine()
    monitor = target.start_monitor()
    remote = ("--target", pair(analyzer, target, "--allow-control"))
    programs = [int(target.backtrail("launch", "--window", "10s", "--wait-stacks", "--sampler",
                                     sampler, "--", workload("churn.c"), 80).stdout)
                for sampler in ("auto", "timer")]
    readings = []
    try:
        target.wait_until_held(1, programs=2)
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            names = analyzer.backtrail("trigger", *remote).stdout.split()
            assert len(names) == 2
            for name in names:
                analyzer.backtrail("fetch", name, *remote, "-o", "fetched.trail")
                assert analyzer.json("info", "fetched.trail")["samples"] > 0
                (analyzer.home / "fetched.trail").unlink()
                analyzer.backtrail("delete", name, *remote)
            time.sleep(SECONDS_BETWEEN_TRIGGERS)
            readings.append(footprint(monitor.pid))
            print(len(readings), readings[-1], flush=True)
    finally:
        for pid in programs:
            os.kill(pid, signal.SIGKILL)

    # The first quarter is left for the rings and the caches to fill.
    quarter = len(readings) // 4
    early, late = typical(readings[quarter:2 * quarter]), typical(readings[-quarter:])
    print(f"second quarter: {early}\nlast quarter:   {late}")
    assert late.memory <= early.memory + MEMORY_SLACK
    assert late.descriptors <= early.descriptors + 2
    assert late.mappings <= early.mappings + 4
    assert late.threads <= early.threads
