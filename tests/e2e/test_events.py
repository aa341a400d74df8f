"""--event, and the ratios of hardware events in every kind of table."""

import csv
import re
import shutil

import pytest

from harness.views import wait_for_table
from harness.window import Analyzer


def test_an_unknown_name_is_refused_before_the_program_runs(machine):
    for sampler in ("perf", "timer"):
        result = machine.backtrail("run", "--sampler", sampler, "--event", "cycles,instrutcions",
                                   "--", "echo", "ran", status=2)
        assert "did you mean 'instructions'?" in result.stderr and not result.stdout


def test_any_of_the_kernel_s_names_becomes_a_metric(machine, workload):
    capture = machine.record(workload("split.c"), 100,
                             options=["--event", "task-clock:u,minor-faults"])
    assert {"task-clock:u", "minor-faults"} <= set(machine.json("info", capture)["metrics"])
    assert machine.json("report", capture, "--metric", "task-clock:u")["unit"] == "ns"


def test_ratios_agree_with_each_event_s_own_table(machine, display, corpus):
    path = shutil.copy(corpus / "perf/armv7-six-events-3.4.perf.data", machine.home)

    def rows(*options):
        return {row["function"]: row for row in machine.json("report", path, *options)["functions"]}
    for by in ("binary", "function"):
        cycles, instructions, misses, branches = (
            rows("--by", by, "--metric", metric)
            for metric in ("cycles", "instructions", "branch-misses", "branches"))
        shared = cycles.keys() & instructions.keys() & misses.keys() & branches.keys()
        assert shared
        for name in shared:
            assert cycles[name]["ipc"] == pytest.approx(
                instructions[name]["self"] / cycles[name]["self"], rel=1e-4, abs=1e-6)
            assert cycles[name]["branch_miss_rate"] == pytest.approx(
                misses[name]["self"] / branches[name]["self"], rel=1e-4, abs=1e-6)
            few = min(cycles[name]["samples"], instructions[name]["samples"])
            assert cycles[name]["ipc_unsure"] == (few < 25) or 25 <= few <= 50

    text = machine.backtrail("report", path, "--metric", "cycles").stdout
    assert re.search(r"IPC +Cache miss +Branch miss", text) and "? Too few samples" in text
    table = machine.backtrail("export", path, "--metric", "cycles", "--format", "csv", "-o", "-")
    top = next(csv.DictReader(table.stdout.splitlines()))
    assert float(top["IPC"]) == pytest.approx(cycles[top["Name"]]["ipc"], abs=1e-4)
    with Analyzer(machine, display, path) as app:
        shown = wait_for_table(app, "function-table", lambda rows: "IPC" in rows[0], "the ratios")
        known = [row for row in shown if row["Name"] in cycles]
        assert known and all(row["IPC"].rstrip("?") == f"{cycles[row['Name']]['ipc']:.2f}"
                             for row in known)


def test_an_import_keeps_whether_its_samples_were_precise(machine, corpus):
    for name, is_precise in (("lost-samples-4.4", True), ("callchains-3.8", False)):
        path = shutil.copy(corpus / f"perf/{name}.perf.data", machine.home)
        xml = machine.backtrail("export", path, "--format", "xml", "-o", "-").stdout
        assert bool(re.search(r'<metric [^>]*flags="precise"', xml)) == is_precise
