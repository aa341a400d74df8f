"""The text of `perf script`, against the perf.data that it was made from."""

import shutil
from collections import Counter

import pytest

from harness import perf
from harness.machine import PROJECT


def script(machine, *options):
    machine.home.joinpath("text").write_text(machine.run("perf", "script", *options).stdout)
    return "text"


def rows(machine, path, *options):
    report = machine.json("report", path, "--fold-inlined", *options)
    return report["metric"], report["total"], {
        row["function"]: (row["self"], row["total"], row["samples"])
        for row in report["functions"] if row["binary"] and row["binary"].startswith("split")
        and "0x" not in row["function"] and row["function"][0] != "["}


@pytest.mark.parametrize("options", [[], ["-g"]], ids=["plain", "chains"])
def test_the_text_gives_the_report_of_its_recording(machine, workload, options):
    perf.record(machine, workload("split.c", "-O0"), 200, options=options,
                events="cpu-clock:u,page-faults:u")
    for metric in [], ["--metric", "page-faults"]:
        assert rows(machine, script(machine, "--header"), *metric) == rows(
            machine, "perf.data", *metric)
    expected = rows(machine, "perf.data")
    assert "sixty" in expected[2]
    for fields in "+pid,+misc,+insn,+insnlen", "period,event,ip,sym,dso", "-time,-comm":
        assert rows(machine, script(machine, "-F", fields)) == expected, fields
    samples = machine.json("info", "perf.data")["samples"]
    for fields in "ip,sym", "comm,tid,ip", "comm,period", "time,event", "comm,event,ip,sym,dso":
        info = machine.json("info", script(machine, "-F", fields))
        assert (info["samples"], info["warnings"]) == (samples, []), fields


@pytest.mark.parametrize("name, samples", [("with-header", 136), ("forks", 561)])
def test_the_public_files_give_their_counts(machine, name, samples):
    path = PROJECT.parent / f"shared/cases/files/perf-script-{name}.txt"
    if not path.exists():
        pytest.skip("../shared/cases is not here")
    report = machine.json("report", shutil.copy(path, machine.home))
    assert report["total"] == samples * 1001001
    assert {"alpha", "main"} <= {row["function"] for row in report["functions"]}


TEXT = """tmux: server 2  4152 [001]  7.000001:          5 cpu_atom/cycles/P: 
\t            162a mix+0xaa
  mix.h:7 (inlined)
\t            162a _Z4drawv.isra.0+0xaa (/opt/my game (2)/game)
  draw.cpp:12
\t            2000 call(void (*)(int)) (/lib/libcall.so.1)
  libcall.so.1[2000]
\t            3000 [unknown] (/lib/libcall.so.1)
\t             bad [unknown] ([unknown])
\t            f00d [unknown] ([unknown])

Warning: Processed 9 events and lost 1 chunks!
dd  4153 [000]  7.000002:          7 cpu_core/cycles/P: 
\t            4000 read@@GLIBC_2.2.5+0x1 (/lib/libc.so.6)

dd  4153 [000]  7.000003: PERF_RECORD_SWITCH OUT        
dd  4153 [000]  7.000009: PERF_RECORD_SWITCH IN         
"""  # noqa: W291


@pytest.mark.parametrize("data", [
    TEXT.encode(), TEXT.replace("\n", "\r\n").encode("utf-16"), TEXT.replace("\t", "  ").encode(),
    TEXT.replace(" \n", "\n").encode(),
], ids=["clean", "windows", "spaces", "trimmed"])
def test_awkward_names_inlining_and_other_lines(machine, data):
    machine.home.joinpath("text").write_bytes(data)
    info = machine.json("info", "text")
    assert info["metrics"] == ["wait", "cycles:P"]
    assert sorted((thread["tid"], thread["name"]) for thread in info["threads"]) == [
        (4152, "tmux: server 2"), (4153, "dd")]
    assert len(info["warnings"]) == 1 and "first line 12" in info["warnings"][0]
    assert Counter({tuple(names): count for names, count in machine.stacks("text")}) == {
        ("[unknown]", "[libcall.so.1]", "call(void (*)(int))", "draw", "mix"): 1, ("read",): 1}
    functions, _ = machine.functions("text", "--fold-inlined")
    assert (functions["draw"]["self"], functions["draw"]["binary_path"]) == (
        5, "/opt/my game (2)/game")
    assert machine.json("report", "text", "--metric", "wait")["total"] == 6000
