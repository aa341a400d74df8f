"""The readers' limits: both sides of each, the cost of a refusal, and linear cost below them."""

import gzip
import json
import os
import struct
import zlib
from collections import namedtuple

import pytest
import zstandard

from harness import perf
from harness.protobuf import field, varint
from harness.sanitizers import not_sanitized

MIB, GIB = 1 << 20, 1 << 30
TRAIL_HEADER = b"\x89TRAIL\r\n\x1a\n\0\0\1\0\0\0"
GMON_HEADER = b"gmon" + struct.pack("<I12x", 1)

needs_true_costs = not_sanitized("memory and CPU time are mostly the sanitizer's")

Outcome = namedtuple("Outcome", "status output memory cpu_seconds")


def read(machine, data, command="info", *options, size=None):
    path = machine.home / "input"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    if size:
        os.truncate(path, size)
    process = machine.spawn("backtrail", command, path, *options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Outcome(process.returncode, process.output()[-2000:], usage.ru_maxrss << 10,
                   usage.ru_utime + usage.ru_stime)


def xml(body):
    return f'<backtrail version="1"><capture>{body}</capture></backtrail>'


def pprof(*more, types=1):
    return b"".join([field(6, b""), field(6, b"cpu"), field(1, field(1, 1)) * types,
                     field(5, field(1, 1) + field(2, 1)), *more])


def pprof_location(number, lines=1):
    return field(4, field(1, number) + field(3, number) + field(4, field(1, 1)) * lines)


def perf_data(events=1, samples=((1,),)):
    data = perf.File()
    for number in range(events):
        data.add_event(perf.IDENTIFIER | perf.IP | perf.TID | perf.TIME | perf.CALLCHAIN,
                       ids=[number + 1], config=number)
    data.records = b"".join(
        data.wrap(9, data.words(1, 4096, thread << 32 | 1, time, len(callers), *callers), perf.USER)
        for time, (thread, *callers) in enumerate(samples))
    return data


# ---- Both sides

SLICE = '{"ph":"X","name":"a","ts":1,"dur":1,"pid":1,"tid":1'

# The limit, what makes a file with that much of it, and what a refusal says.
EDGES = {
    "xml-nesting": (256, lambda n: xml("<a>" * (n - 2) + "</a>" * (n - 2)), "limit of 256"),
    "xml-captures": (100_000, lambda n: xml("</capture><capture>" * (n - 1)), "100,000 captures"),
    "json-nesting": (1000, lambda n: f'[{SLICE},"args":{"[" * (n - 2)}{"]" * (n - 2)}}}]',
                     "limit of 1000"),
    "pprof-types": (256, lambda n: pprof(types=n), "limit of 256"),
    "pprof-inlining": (1024, lambda n: pprof(pprof_location(1, n)), "1024 inlined frames"),
    "pprof-sample": (MIB, lambda n: pprof(field(2, field(2, 1) + field(15, bytes(n - 6)))),
                     "limit of 1.00 MiB"),
    "folded-line": (16 * MIB, lambda n: "a 1\n" + "b" * n + " 1\n", "limit of 16.0 MiB"),
    "perf-events": (4096, lambda n: perf_data(events=n).as_pipe(), "more than 4096 events"),
}


@pytest.mark.parametrize("edge", EDGES)
def test_a_file_at_a_limit_opens_and_one_past_it_does_not(machine, edge):
    limit, make, refusal = EDGES[edge]
    at, past = read(machine, make(limit)), read(machine, make(limit + 1))
    assert at.status == 0, at.output
    assert past.status == 1 and refusal in past.output, past.output


def test_both_sides_of_the_settings_limit(machine):
    folder = machine.home / ".config/backtrail"
    machine.run("mkdir", "-p", folder)
    for size, status in ((MIB, 0), (MIB + 1, 1)):
        (folder / "settings").write_text("#" * size)
        result = machine.backtrail("record", "-o", f"{size}.trail", "--", "true", status=status)
    assert "settings" in result.stderr and "1.00 MiB" in result.stderr


# ---- Refusals

SIZES = {
    "trail": (TRAIL_HEADER, 16), "xml": (xml(""), 64), "chrome": (f"[{SLICE}}},", 16),
    "perf": (perf_data().as_pipe(), 8), "gmon": (GMON_HEADER, 1), "folded": ("a;b 1\n" * 20000, 2),
    "pprof": (pprof(field(6, bytes(70000))), 1),
}


@pytest.mark.parametrize("kind", SIZES)
def test_a_file_that_is_too_large_is_refused_before_it_is_read(machine, kind):
    head, gibibytes = SIZES[kind]
    options = ("--binary", "/bin/true") if kind == "gmon" else ()
    outcome = read(machine, head, "info", *options, size=gibibytes * GIB + 1)
    assert outcome.status == 1 and f"larger than the limit of {gibibytes}.0" in outcome.output
    assert outcome.memory < GIB


def gzip_bomb(head, piece):
    """A few MiB that unpack to `head`, and then 4 GiB of `piece`."""
    head = head.encode() if isinstance(head, str) else head
    return gzip.compress(head) + gzip.compress(piece * (MIB // len(piece))) * 4096


def trail_bomb():
    """Sections of 65,536 strings of 500 bytes."""
    strings = zstandard.compress((b"a" * 500 + b"\0") * 65536)
    sections = b""
    for number in range(128):
        payload = varint(1) + varint(1 + number * 65536) + varint(65536) + strings
        header = struct.pack("<4s3I", b"\xb7sec", 2, len(payload), zlib.crc32(payload))
        sections += header + struct.pack("<I", zlib.crc32(header)) + payload
    return TRAIL_HEADER + sections


def perf_bomb():
    """Compressed records, each of 32 MiB of one sample."""
    data = perf_data()
    packed = zstandard.compress(data.records * (32 * MIB // len(data.records)))
    data.records = (struct.pack("<IHH", 81, 0, 8 + len(packed)) + packed) * 128
    return data.as_pipe()


BOMBS = {
    "xml-space": lambda: gzip_bomb("<backtrail>", b" "),
    "xml-token": lambda: gzip_bomb('<backtrail a="', b"a"),
    "xml-nesting": lambda: gzip_bomb("<backtrail>", b"<a>"),
    "json-token": lambda: gzip_bomb('[{"name":"', b"a"),
    "json-values": lambda: gzip_bomb('[{"args":[', b"0,"),
    "json-nesting": lambda: gzip_bomb('[{"args":', b"["),
    "json-events": lambda: gzip_bomb("[", SLICE.encode() + b"},"),
    "folded": lambda: gzip_bomb("a 1\n", b"a;b 1\n"),
    "pprof": lambda: gzip_bomb(pprof(), field(6, b"")),
    "pprof-inlining": lambda: pprof(pprof_location(1, 1024),
                                    field(2, field(1, b"\1" * 100_000) + field(2, 1))),
    "trail-gzip": lambda: gzip_bomb(TRAIL_HEADER, b"\0"),
    "trail-tables": trail_bomb,
    "perf-zstd": perf_bomb,
}


@needs_true_costs
@pytest.mark.parametrize("kind", BOMBS)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused_within_a_cap(machine, kind):
    outcome = read(machine, BOMBS[kind]())
    print(f"{outcome.memory >> 20} MiB, {outcome.cpu_seconds:.1f} s")
    assert outcome.status == 1 and "limit of" in outcome.output, outcome.output
    assert outcome.memory < 1.25 * GIB and outcome.cpu_seconds < 30


# ---- Linear cost

def slices(count, thread, time, duration):
    return json.dumps([{"ph": "X", "name": f"f{i}", "pid": 1, "tid": thread(i), "ts": time(i),
                        "dur": duration(i)} for i in range(count)])


def wide_folded(count):
    return "".join(f"main;m{i % 97};f{i} {1 + i % 5}\n" for i in range(count))


def gmon(count):
    return GMON_HEADER + b"".join(struct.pack("<BQQI", 1, 0x2400 + i % 4096, 0x2400 + i // 4096, 1)
                                  for i in range(count))


# What makes a file of so many samples, slices or frames, and the format that it is then saved in.
SHAPES = {
    "folded-wide": (wide_folded, None),
    "folded-deep": (lambda n: ";".join(f"f{i}" for i in range(n)) + " 1\n", None),
    "chrome-backwards": (lambda n: slices(n, lambda i: 1, lambda i: n - i, lambda i: 1), None),
    "chrome-threads": (lambda n: slices(n, lambda i: i // 4, lambda i: i, lambda i: 1), None),
    "chrome-deep": (lambda n: slices(n // 4, lambda i: 1, lambda i: i, lambda i: n - 2 * i), None),
    "chrome-overlaps": (lambda n: slices(n // 4, lambda i: 1, lambda i: i, lambda i: n), None),
    "perf": (lambda n: perf_data(samples=[(i // 8, i, i // 50) for i in range(n)]).as_pipe(), None),
    "perf-script": (lambda n: "".join(f"p {i // 8} {i}.5: 9 cycles: \n\t{i:16x} f{i} (/p)\n\n"
                                      for i in range(n)), None),
    "speedscope": (lambda n: json.dumps({
        "shared": {"frames": [{"name": f"f{i}"} for i in range(n)]},
        "profiles": [{"type": "sampled", "samples": [[0, i] for i in range(n)],
                      "weights": [1] * n}]}), None),
    "firefox": (wide_folded, "firefox"),
    "gmon": (gmon, None),
    "pprof": (wide_folded, "pprof"),
    "xml": (wide_folded, "xml"),
    "trail": (wide_folded, "trail"),
}
USUAL_COUNT = 20_000


@needs_true_costs
@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_input_costs_about_ten_times_as_much(machine, shape):
    make, saved_as = SHAPES[shape]
    options = ("--binary", "/bin/true") if shape == "gmon" else ()
    costs = []
    for count in (USUAL_COUNT, 10 * USUAL_COUNT):
        data = make(count)
        if saved_as:
            saved = read(machine, data, "export", "--format", saved_as, "--force", "-o", "saved")
            assert saved.status == 0, saved.output
            data = (machine.home / "saved").read_bytes()
        outcome = read(machine, data, "report", *options)
        assert outcome.status == 0, outcome.output
        costs.append(outcome.cpu_seconds)
    print(f"{costs[0]:.2f} s, then {costs[1]:.2f} s")
    # Quadratic cost would give 100. Caches and sorting add to the 10, and the clock is coarse.
    assert costs[1] < 35 * costs[0] + 0.5
