"""Programs of many processes: their command lines, and reports by process, thread and address."""

import gzip
import shlex

import pytest

from harness.machine import wait_for
from harness.trail import Trail
from harness.views import wait_for_table
from harness.window import Analyzer

SCRIPT = """
/bin/true hunter2 "it's two" ""
(i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done) &
wait
(:)
/bin/true $(seq 20000)
env A=1 /bin/echo /home/alice/plans/a.txt
exec /bin/sleep 0.03
"""

# Like make, it has an event loop with a long stretch, on which the window must not open.
DRIVER = """
import os, select, time
pipes = [os.pipe()[0], os.pipe()[0]]
for turn in range(20):
    select.select(pipes, [], [], 0.002)
    time.sleep(0.1 if turn == 10 else 0)
"""


def record_script(machine, *options):
    (machine.home / "job.sh").write_text(SCRIPT)
    return machine.record("sh", "job.sh", options=options)


def processes(machine, capture):
    return machine.json("report", capture, "--by", "process", "--metric", "wall")["functions"]


def commands(capture):
    """[(command, former command, flags)] of all recorded threads, also those without any time."""
    return [(row.command, row.former_command, row.flags)
            for row in Trail(capture).threads.values() if not row.flags & 1]


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_each_process_keeps_its_command_line(machine, sampler):
    capture = record_script(machine, "--sampler", sampler)
    found = commands(capture)
    assert (r"/bin/true hunter2 'it'\''s two' ''", "", 0) in found
    assert found.count(("sh job.sh", "", 4)) >= 2
    assert ("/bin/echo /home/alice/plans/a.txt", "env A=1 /bin/echo /home/alice/plans/a.txt",
            0) in found
    assert ("/bin/sleep 0.03", "sh job.sh", 0) in found
    [cut] = [command for command, _, flags in found if flags & 2]
    assert cut.startswith("/bin/true 1 2 3 ") and 30000 < len(cut) <= 32768
    text = machine.backtrail("report", capture, "--by", "process", "--metric", "wall").stdout
    assert "[forked] sh job.sh\n" in text and "/bin/sleep 0.03 [after sh job.sh]\n" in text


def test_a_command_line_outlasts_the_window_without_the_agent(machine):
    machine.spawn("backtrail", "run", "--no-agent", "--window", "100ms", "--",
                  "sh", "-c", "sleep 600 & sleep 2; touch late; wait")
    wait_for((machine.home / "late").exists, "the first chunks to age out")
    name = machine.backtrail("trigger").stdout.strip()
    rows = processes(machine, machine.captures / name)
    assert {"sleep 600", "sh -c 'sleep 600 & sleep 2; touch late; wait'"} <= {
        row["command"] for row in rows}


def test_command_lines_survive_xml_and_can_be_left_out_of_every_export(machine):
    capture = record_script(machine)
    machine.backtrail("export", capture, "-o", "all.xml")
    machine.backtrail("import", "all.xml", "-o", "again")
    [again] = (machine.home / "again").iterdir()
    assert commands(again) == commands(capture)
    assert "hunter2" in machine.backtrail("export", capture, "--show-details").stdout

    def export(kind, *options):
        machine.backtrail("export", capture, "--format", kind, "-f", "-o", "out", *options,
                          *(("--by", "process", "--metric", "wall") if kind == "csv" else ()))
        data = (machine.home / "out").read_bytes()
        if kind == "trail":
            return "\n".join(Trail(machine.home / "out").strings).encode()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data

    for kind in ("xml", "csv", "folded", "pprof", "firefox", "chrome", "svg", "sqlite", "trail"):
        if kind in ("xml", "csv", "sqlite", "trail"):
            assert b"hunter2" in export(kind), kind
        data = export(kind, "--leave-out", "arguments")
        assert not any(word in data for word in (b"hunter2", b"job.sh", b"alice")), kind
    assert "[left out]" in machine.backtrail("report", "out", "--by", "process").stdout
    data = export("trail", "--leave-out", "paths")
    assert b"echo a.txt" in data and b"alice" not in data


def test_the_slow_compiler_is_named_by_its_file(machine, display):
    (machine.home / "quick.c").write_text("int quick;\n")
    (machine.home / "slow.c").write_text(
        "".join(f"int f{i}(int x) {{ return x / {i + 3} + {i}; }}\n" for i in range(150)))
    flags = " ".join(f"-DOPTION_{i}=1" for i in range(40))
    capture = machine.record("sh", "-c", f"cc {flags} -c quick.c & python3 -ISc '{DRIVER}' & "
                                         f"cc -O2 {flags} -c slow.c; wait")
    assert machine.json("hitches", capture, "--busy")
    for by in ("process", "thread", "address"):
        report = machine.json("report", capture, "--by", by)
        assert sum(row["self"] for row in report["functions"]) == pytest.approx(report["total"])
    places = [(row["binary_path"], row["offset"]) for row in report["functions"] if row["offset"]]
    assert len(set(places)) == len(places) > 10

    slowest = machine.json("report", capture, "--by", "process")["functions"][0]
    assert slowest["function"] == "cc1" and "slow.c" in shlex.split(slowest["command"])
    first = machine.backtrail("report", capture, "--by", "process",
                              env={"COLUMNS": "80"}).stdout.splitlines()[3]
    assert " slow.c " in first and len(first) <= 80
    assert slowest["command"] in machine.backtrail("report", capture, "--by", "thread",
                                                   "--whole-commands").stdout

    with Analyzer(machine, display, capture) as app:
        app.wait_for_capture(capture.name)
        app.find_text("Choose a hitch")
        app.pick("grouping", "By Process")
        wait_for_table(app, "function-table",
                       lambda rows: " slow.c " in " ".join(rows[0].values()), "cc1")
