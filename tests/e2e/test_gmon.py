"""gmon.out files, against GNU gprof."""

import gzip
import random
import re
import shutil
import struct

import pytest

# The prefix of the tools, the flags, and what runs the program.
TARGETS = {
    "x86-64": ("", ["-pie", "-fpie"], []),
    "x86-64-fixed": ("", ["-no-pie", "-O0"], []),
    "i386": ("i686-linux-gnu-", [], ["qemu-i386", "-L", "/usr/i686-linux-gnu"]),
    "powerpc": ("powerpc-linux-gnu-", [], ["qemu-ppc", "-L", "/usr/powerpc-linux-gnu"]),
}
CALLS = {"heavy": 7, "light": 14, "countdown": 7, "even": 21, "odd": 14}
HEADER = b"gmon" + struct.pack("<I12x", 1)
FLAT_ROW = re.compile(r" *[\d.]+ +[\d.]+ +([\d.]+) +(?:(\d+) +[\d.]+ +[\d.]+ +)?(\S+)")
GRAPH_ROW = re.compile(r"\[\d+\] +[\d.]+ +([\d.]+) +([\d.]+) +(?:[\d+]+ +)?(\w+) \[\d+\]")


class Program:
    """A build of gprof_calls.c in a machine's home."""

    def __init__(self, machine, workload, target="x86-64", *more_flags, name="calls"):
        self.tools, flags, self.runner = TARGETS[target]
        for tool in (self.tools + "gcc", self.tools + "gprof", *self.runner[:1]):
            if not shutil.which(tool):
                pytest.skip(f"{tool} is not installed")
        self.machine = machine
        self.path = shutil.copy(workload("gprof_calls.c", "-pg", *flags, *more_flags,
                                         compiler=self.tools + "gcc"), machine.home / name)

    def run(self, microseconds, name="gmon.out"):
        self.machine.run(*self.runner, self.path, microseconds)
        return (self.machine.home / "gmon.out").rename(self.machine.home / name)

    def addresses(self):
        lines = self.machine.run("nm", "--defined-only", self.path).stdout.splitlines()
        return {name: int(address, 16) for address, _, name in map(str.split, lines)}

    def gprof(self, option, row, *files):
        text = self.machine.run(self.tools + "gprof", "-b", option, self.path, *files).stdout
        return [match.groups() for match in map(row.fullmatch, text.splitlines()) if match]

    def report(self, first, *more):
        sums = [word for file in more for word in ("--sum", file)]
        return self.machine.functions(first, "--binary", self.path, *sums)

    def assert_agrees(self, *files, slack=0.011):
        """gprof prints hundredths of a second."""
        ours, _ = self.report(*files)
        flat = [row for row in self.gprof("-p", FLAT_ROW, *files) if row[2] in CALLS]
        assert flat
        for seconds, calls, name in flat:
            assert ours[name]["self"] / 1e9 == pytest.approx(float(seconds), abs=slack), name
            assert (ours[name]["calls"] or 0) == int(calls or 0), name
        return ours


def histogram(low, high, bins, rate=100):
    return struct.pack(f"<BQQII15sc{len(bins)}H", 0, low, high, len(bins), rate, b"seconds", b"s",
                       *bins)


def arc(caller, callee, count):
    return struct.pack("<BQQI", 1, caller, callee, count)


def parse(path, order="<", word="Q"):
    """The histogram's range and bins, and the arcs, of a file that glibc wrote."""
    data, header = path.read_bytes(), struct.Struct(f"{order}21x2{word}I20x")
    low, high, count = header.unpack_from(data)
    arcs = list(struct.iter_unpack(f"{order}x2{word}I", data[header.size + 2 * count:]))
    return low, high, struct.unpack_from(f"{order}{count}H", data, header.size), arcs


@pytest.mark.parametrize("target", TARGETS)
def test_times_calls_and_the_call_graph_agree_with_gprof(machine, workload, target):
    program = Program(machine, workload, target)
    gmon = program.run(10000)
    ours = program.assert_agrees(gmon)
    assert {name: ours[name]["calls"] for name in CALLS} == CALLS
    assert ours["countdown"]["recursive_calls"] == 35
    assert ours["heavy"]["self"] > 0 and "gprof_calls.c:" in ours["heavy"]["location"]
    graph = program.gprof("-q", GRAPH_ROW, gmon)
    assert {"main", "heavy", "light"} <= {name for _, _, name in graph}
    for own, children, name in graph:
        if name in ("main", "heavy", "light"):
            assert ours[name]["total"] / 1e9 == pytest.approx(float(own) + float(children),
                                                              abs=0.021), name
    info = machine.json("info", gmon, "--binary", program.path)
    assert info["warnings"] == []
    assert info["samples"] * 1e7 == pytest.approx(program.report(gmon)[1])


def test_files_are_summed_as_gprof_sums_them(machine, workload):
    program = Program(machine, workload)
    files = program.run(3000, "first"), program.run(2000, "second")
    ours = program.assert_agrees(*files)
    assert ours["light"]["calls"] == 28
    machine.run("gprof", "-s", program.path, *files)
    assert program.assert_agrees("gmon.sum")["heavy"]["self"] == pytest.approx(
        ours["heavy"]["self"])
    assert machine.json("info", "gmon.sum", "--binary", program.path)["warnings"] == []


def test_calls_without_samples_are_ordinary(machine, workload):
    program = Program(machine, workload)
    low, high, bins, arcs = parse(program.run(0))
    for records in (histogram(low, high, [0] * len(bins)), b""):
        (machine.home / "calls.gz").write_bytes(gzip.compress(
            HEADER + records + b"".join(arc(*row) for row in arcs)))
        functions, total = program.report("calls.gz")
        assert total == 0 and {name: functions[name]["calls"] for name in CALLS} == CALLS
    saved = machine.backtrail("import", "calls.gz", "--binary", program.path).stdout.strip()
    assert machine.functions(saved)[0] == functions


@pytest.mark.parametrize("width", [2, 64, 37.3])
def test_bins_that_straddle_functions_are_shared(machine, workload, width):
    program = Program(machine, workload, "x86-64-fixed")
    at = program.addresses()
    count = int((at["main"] - at["light"]) / width)
    bins = [random.Random(i).randrange(500) for i in range(count)]
    low = at["light"] & ~1
    (machine.home / "wide").write_bytes(HEADER + histogram(low, low + int(count * width), bins))
    # gprof rounds a bin's edges but not its width, so it gains or loses up to two bytes' share.
    ours = program.assert_agrees("wide", slack=0.011 if width % 2 == 0 else 5 * 2 / width * 2)
    assert sum(row["self"] for row in ours.values()) == pytest.approx(sum(bins) * 1e7)
    assert machine.json("info", "wide", "--binary", program.path)["samples"] == sum(bins)


@pytest.mark.parametrize("rate", [None, 1000])
@pytest.mark.parametrize("target, order, word", [("x86-64", "<", "Q"), ("powerpc", ">", "I")])
def test_the_layouts_of_bsd(machine, workload, target, order, word, rate):
    program = Program(machine, workload, target)
    low, high, bins, arcs = parse(program.run(3000), order, word)
    header = struct.Struct(f"{order}2{word}I")
    body = struct.pack(f"{order}II12x", 0x51879, rate) if rate else b""
    body += struct.pack(f"{order}{len(bins)}H", *bins)
    (machine.home / "bsd").write_bytes(
        header.pack(low, high, header.size + len(body)) + body
        + b"".join(struct.pack(f"{order}3{word}", *row) for row in arcs))
    assert program.assert_agrees("bsd")["light"]["calls"] == 14
    assert program.report("bsd")[1] == pytest.approx(sum(bins) * 1e9 / (rate or 100))
    warnings = machine.json("info", "bsd", "--binary", program.path)["warnings"]
    assert any("assume 100 Hz" in warning for warning in warnings) == (rate is None)


def test_block_counts_and_lines(machine, workload):
    program = Program(machine, workload, "x86-64-fixed")
    gmon = program.run(5000)
    at = program.addresses()
    with open(gmon, "ab") as file:
        file.write(struct.pack("<BI4Q", 2, 2, at["heavy"], 7, at["odd"] + 4, 2**40))
    functions, _ = program.report(gmon)
    assert (functions["heavy"]["block_runs"], functions["odd"]["block_runs"]) == (7, 2**40)
    hottest = machine.json("report", gmon, "--binary", program.path, "--lines")["functions"][0]
    file, line = hottest["location"].rsplit(":", 1)
    with open(file) as source:
        assert "SPIN_MICROSECONDS(" in source.readlines()[int(line) - 1]


def test_addresses_that_still_have_the_load_address(machine, workload):
    program = Program(machine, workload)
    gmon = program.run(2000)
    low, high, bins, arcs = parse(gmon)
    base = 0x55d0c3a7e000
    (machine.home / "loaded").write_bytes(
        HEADER + histogram(base + low, base + high, bins)
        + b"".join(arc(base + a, base + b, n) for a, b, n in arcs))
    assert program.report("loaded") == program.report(gmon)


def test_the_binary_is_asked_for_and_a_wrong_one_is_noticed(machine, workload):
    program = Program(machine, workload)
    gmon = program.run(0)
    others = {"size": Program(machine, workload, "x86-64", "-DOTHER_BUILD", name="rebuilt").path,
              "no code at": Program(machine, workload, "x86-64-fixed", name="fixed").path,
              "64-bit little": Program(machine, workload, "powerpc", name="big").path}
    asked = machine.backtrail("report", gmon, status=1).stderr
    assert "needs the binary" in asked and f"--binary {program.path}" in asked
    for reason, other in others.items():
        refused = machine.backtrail("report", gmon, "--binary", other, status=1).stderr
        assert "does not match" in refused and reason in refused

    low, high, bins, arcs = parse(gmon)
    gmon.write_bytes(HEADER + histogram(low, high, bins) + arc(arcs[0][0], arcs[0][1] + 1, 1))
    assert "may not match" in machine.backtrail("report", gmon, "--binary", program.path).stderr


def test_a_cut_or_damaged_file_names_the_place(machine, workload):
    program = Program(machine, workload)
    whole = program.run(0).read_bytes()
    for data, message in [(whole[:10], "cut short in the header at byte 0"),
                          (whole[:20], "cut short in the first record at byte 20"),
                          (whole[:200], "cut short in the histogram at byte 20"),
                          (whole[:-3], f"cut short in the call arc at byte {len(whole) - 21}"),
                          (whole + b"\x09", f"record at byte {len(whole)}, with tag 9")]:
        (machine.home / "bad").write_bytes(data)
        assert message in machine.backtrail("report", "bad", "--binary", program.path,
                                            status=1).stderr
