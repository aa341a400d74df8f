"""perf.data, against the public files' known answers and against perf itself."""

import csv
import gzip
import os
import random
import re
import shutil
from collections import Counter
from decimal import Decimal

import pytest

from harness import perf
from harness.machine import IS_ROOT
from harness.measuring import measures, tolerance
from harness.perf import CALLCHAIN, CPU, ID, IDENTIFIER, IP, PERIOD, RAW, READ, TID, TIME


def test_every_public_file_gives_its_known_answer(machine, corpus):
    with open(corpus / "expected.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
                if row["file"].startswith("perf/")]
    assert len(rows) == len(list((corpus / "perf").iterdir())) > 0
    for row in rows:
        path = shutil.copy(corpus / row["file"], machine.home)
        info = machine.json("info", path)
        assert info["samples"] == int(row["total"]), path
        events = re.findall(r"(\S+)=(\d+)/(\d+)", row["notes"])
        assert len(events) == len(info["metrics"])
        by_binary = Counter()
        for name, samples, weight in events:
            report = machine.json("report", path, "--metric",
                                  info["metrics"][0] if name == "#0" else name)
            assert report["total"] == int(weight), (path, name)
            assert sum(function["samples"] for function in report["functions"]) == int(samples)
            for function in report["functions"]:
                assert re.search(r"\+0x[0-9a-f]+$|^\[(unknown|anonymous)\]$", function["function"])
                by_binary[function["binary_path"] or "[unknown]"] += function["samples"]
        if top := re.search(r"Top DSO by samples \(all events\): (\S+) x(\d+)", row["notes"]):
            assert by_binary.most_common(1) == [(top[1], int(top[2]))], path


def self_samples(machine, path, *options):
    counts = Counter()
    for row in machine.json("report", path, "--fold-inlined", *options)["functions"]:
        counts[row["function"]] += row["samples"]
    return +counts


@measures
@pytest.mark.parametrize("options, has_stacks", [
    ([], False),
    (["-g"], True),
    (["--call-graph", "dwarf"], True),
    (["--call-graph", "dwarf,32768", "-z"], True),
    (["--buildid-mmap", "-d", "--sample-cpu", "-R"], False),
], ids=["plain", "chains", "dwarf", "zstd", "more-fields"])
def test_fresh_recordings_agree_with_perf_report(machine, workload, options, has_stacks):
    program = workload("split.c", *(["-O0"] if "-g" in options else []))
    path = perf.record(machine, "sh", "-c", f"{program} 100 & {program} 100; wait", options=options)
    [theirs], ours = perf.self_samples(machine, path).values(), self_samples(machine, path)
    assert ours.total() == theirs.total()
    for name in ("sixty", "thirty", "ten"):
        assert ours[name] == theirs[name]
        with tolerance():
            assert ours[name] > 10
    stacks = [frames for frames, _ in machine.stacks(path) if frames[-1] == "sixty"]
    if not has_stacks:
        assert stacks == [["sixty"]]
    else:
        assert {frames[-2] for frames in stacks} == {"main"}
        if "-g" not in options:
            assert {frames[0] for frames in stacks} == {"_start"}


def test_a_real_program_agrees_with_perf_report_in_every_exported_function(machine):
    path = perf.record(machine, "sqlite3", ":memory:", "with recursive c(x) as (select 1 union all "
                       "select x + 1 from c where x < 500000) select max(hex(x)) from c")
    [theirs], ours = perf.self_samples(machine, path).values(), self_samples(machine, path)
    exported = {name: count for name, count in theirs.items() if re.fullmatch(r"sqlite3\w+", name)}
    assert len(exported) > 5 and exported == {name: ours[name] for name in exported}
    info = machine.json("info", path)
    assert info["program"] == "sqlite3" and info["metrics"] == ["cpu"]


@pytest.mark.parametrize("options", [[], ["-z"]], ids=["plain", "zstd"])
def test_the_pipe_form(machine, workload, options):
    command = ["perf", "record", "-q", "-e", "cpu-clock:u", "--call-graph", "dwarf", *options,
               "--user-callchains", "-o", "-", workload("split.c"), 150]
    piped = machine.run(*command, encoding=None).stdout
    (machine.home / "piped.gz").write_bytes(gzip.compress(piped, 1))
    folded = machine.backtrail("export", "-", "--format", "folded", "-o", "-", input=piped,
                               encoding=None).stdout.decode()
    assert re.search(r"^_start;.*;main;sixty \d+$", folded, re.M)
    if not options:
        # Not with `perf report`, which sometimes crashes on the pipe form.
        theirs = machine.run("perf", "script", "-i", "-", "--hide-call-graph", "-F", "ip,sym",
                             input=piped, encoding=None).stdout.split()
        assert self_samples(machine, "piped.gz")["sixty"] == theirs.count(b"sixty") > 0


@pytest.mark.parametrize("events", [
    "cpu-clock/call-graph=dwarf/u,page-faults/period=1,call-graph=no/u",
    "{cpu-clock,page-faults}:Su"], ids=["two-layouts", "group"])
def test_several_events(machine, events):
    path = perf.record(machine, "/usr/bin/python3", "-c", "[list(range(300000)) for _ in range(9)]",
                       events=events, options=["--no-inherit"])
    theirs = perf.self_samples(machine, path)
    metrics = machine.json("info", path)["metrics"]
    assert len(metrics) == len(theirs) == 2
    for event, counts in theirs.items():
        ours = self_samples(machine, path, "--metric", event if event in metrics else "cpu")
        assert ours.total() == counts.total() > 10


def test_the_two_kinds_of_core_of_a_hybrid_processor_are_one_metric(machine):
    file = perf.File()
    for number, core, samples in (1, b"atom", 2), (2, b"core", 5):
        file.add_event(IDENTIFIER | IP | TID | TIME | PERIOD, [number], config=number << 32)
        file.add(78, file.words(2, number) + b"cpu_%s/cycles/P\0" % core)
        for time in range(samples):
            file.add(9, file.words(number, 0x1000, 1 << 32 | 1, 1 + time, 100))
    machine.home.joinpath("hybrid").write_bytes(file.as_pipe())
    report = machine.json("report", "hybrid")
    assert (report["metric"], report["total"]) == ("cycles:P", 700)
    assert "counted together" in machine.backtrail(
        "report", "hybrid", "--metric", "cpu_core/cycles/P").stderr


def test_switches_give_waits(machine):
    path = perf.record(machine, "sh", "-c", "sleep 0.2; true", options=["--switch-events"])
    script = machine.run("perf", "script", "--show-switch-events", "--ns", "-F", "tid,time").stdout
    info = machine.json("info", path)
    [sleeper] = [thread for thread in info["threads"] if thread["name"] == "sleep"]
    # By number, since the thread can also block before exec has given it its name.
    switches = re.findall(rf"^ *{sleeper['tid']} +([\d.]+): PERF_RECORD_SWITCH (.*?) *$",
                          script, re.M)
    blocked = sum(Decimal(back) - Decimal(away)
                  for (away, kind), (back, _) in zip(switches, switches[1:]) if kind == "OUT")
    assert sleeper["blocked_ns"] == blocked * 10**9
    assert sleeper["blocked_ns"] >= 0.19e9
    assert info["context_switches"] == script.count("SWITCH OUT")


@measures  # to run alone, since it would record another test's programs too
@pytest.mark.skipif(not IS_ROOT, reason="recording the whole machine needs root")
def test_the_whole_machine_with_kernel_stacks(make_machine):
    machine = make_machine(uid=0)
    path = perf.record(machine, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50",
                       events="cpu-clock", options=["-a", "-g", "--switch-events", "-N"])
    [theirs], ours = perf.self_samples(machine, path).values(), self_samples(machine, path)
    assert ours.total() == theirs.total()
    callers = {"read", "__internal_syscall_cancel"}  # the second since glibc 2.41
    assert any("vfs_read" in frames and callers & set(frames) for frames, _ in machine.stacks(path))


def test_a_binary_that_was_rebuilt_gives_addresses_and_can_be_named_later(machine, workload):
    program = shutil.copy(workload("split.c"), machine.home)
    path = perf.record(machine, program, 100)
    os.remove(program)  # as a linker does; perf's copy may be a hard link to it
    shutil.copy(workload("split.c", "-O1"), program)
    named = self_samples(machine, path)
    assert named["sixty"] > 10, "from perf's own copy"

    shutil.rmtree(machine.home / ".debug")
    assert self_samples(machine, path).most_common(1)[0][0].startswith("split+0x")
    assert "no names for split" in str(machine.json("info", path)["warnings"])
    assert self_samples(machine, path, "--binary", workload("split.c")) == named
    machine.backtrail("symbolize", path, "-d", workload("split.c").parent, "-o", "named.trail")
    assert self_samples(machine, "named.trail")["sixty"] == named["sixty"]
    assert not machine.json("info", "named.trail")["warnings"]


def two_layouts(order):
    """Records out of order, with a library mapped over another between two samples."""
    file = perf.File(order)
    file.add_event(IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN, [7], labels_all=True)
    file.add_event(IDENTIFIER | IP | TID | TIME | ID | CPU | READ | RAW | perf.BRANCH_STACK, [8],
                   config=1, read_format=3, branches=1 << 11, labels_all=True)
    file.add_text(3, "elsewhere")
    who = file.pack("ii", 1, 1)
    file.add_mapping("[kernel.kallsyms]_text", 0xf000, 0x1000, pid=-1, misc=perf.KERNEL,
                     label=bytes(24))
    file.add(9, file.words(7, 0x1010) + who + file.words(400, 5, 0))
    file.add(68, b"")
    file.add_mapping("/bin/new", 0x1000, 0x1000, 0x5000, label=who + file.words(300, 7))
    file.add_mapping("/bin/sh", 0x1000, 0x1000, label=who + file.words(100, 7))
    file.add(9, file.words(7, 0xf020) + who + file.words(
        200, 3, 6, perf.CONTEXT_KERNEL, 0xf020, 0xf101, perf.CONTEXT_USER, 0x1030, 0x1041),
        perf.KERNEL)
    file.add(9, file.words(8, 0x1010) + who + file.words(250, 8, 0, 1, 2, 3) + file.pack("II", 4, 0)
             + file.words(1, 0x1050, 0x1000, 0))
    file.add(99, b"from a later perf")
    file.add(2, file.words(7, 12) + who + file.words(260, 7))
    return file


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_either_byte_order_and_form(machine, order, form):
    (machine.home / "perf.data").write_bytes(getattr(two_layouts(order), form)())
    assert sorted(machine.stacks("perf.data")) == [
        (["new+0x5010"], 1),
        (["sh+0x40", "sh+0x30", "[kernel.kallsyms]+0xf100", "[kernel.kallsyms]+0xf020"], 1)]
    assert machine.stacks("perf.data", "--metric", "instructions") == [(["sh+0x50", "sh+0x10"], 1)]
    assert machine.functions("perf.data")[1] == 8
    assert machine.functions("perf.data", "--metric", "instructions")[1] == 1000
    assert machine.json("info", "perf.data")["lost_samples"] == 12


@pytest.mark.parametrize("options", [[], ["-z"]], ids=["plain", "zstd"])
def test_a_cut_file_says_so_and_where(machine, workload, options):
    whole = perf.record(machine, workload("split.c"), 100, options=options).read_bytes()
    start, size = (int.from_bytes(whole[at:at + 8], "little") for at in (40, 48))
    salvaged = []
    for cut in (8, 50, 120, start, start + 4, start + size - 20, start + size, len(whole) - 1):
        (machine.home / "cut.data").write_bytes(whole[:cut])
        result = machine.backtrail("info", "cut.data", status=None)
        assert result.returncode in (0, 1) and f"cut short at byte {cut}" in result.stderr
        salvaged.append(result.returncode == 0)
    assert salvaged[:5] == [False] * 5 and salvaged[-2:] == [True] * 2
    if not options:  # with zstd, the record that is cut may hold every sample
        assert salvaged[5]

    (machine.home / "killed.data").write_bytes(whole[:48] + bytes(8) + whole[56:start + size])
    info = machine.json("info", "killed.data")
    assert "did not finish" in info["warnings"][0]
    assert info["samples"] == machine.json("info", "perf.data")["samples"]


def test_damage_gives_an_answer_or_a_message(machine):
    chance, statuses = random.Random(1), set()
    for round_ in range(80):
        file = two_layouts("<")
        damaged = bytearray(file.as_pipe() if round_ % 2 else file.as_file())
        for _ in range(3):
            damaged[chance.randrange(8, len(damaged))] = chance.choice((0, 1, 0x7f, 0x80, 0xff))
        (machine.home / "damaged.data").write_bytes(damaged)
        result = machine.backtrail("report", "damaged.data", status=None)
        statuses.add(result.returncode)
        assert ("byte" in result.stderr) if result.returncode else result.stdout
    assert statuses == {0, 1}
