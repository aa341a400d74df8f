"""What sampling costs: the monitor's time, samples and bytes."""

import itertools
import os
import re
import shlex
import time

import usage
from frame import Figure, at_most, is_installed, require, under
from harness.machine import stop, wait_for


def sqlite3(size):
    """Sorts, groups and indexes. Each unit of size takes about a second."""
    return ["sqlite3", ":memory:", size * (
        "create table t as with recursive c(x) as (select 1 union all select x + 1 from c "
        "where x < 600000) select x, x * x % 1009 as y, printf('%x', x * 7919) as z from c;"
        "create index i on t(z); select count(*) from (select y, max(z) from t group by y);"
        "drop table t;")]


def python3(size):
    """Recurses through C, so that stacks are deep. Each unit of size takes about a second."""
    return ["python3", "-c", f"""
import json, re
def fibonacci(n):
    return n if n < 2 else sum(map(fibonacci, (n - 1, n - 2)))
for _ in range({size} * 8):
    fibonacci(26)
    re.findall(r"(\\d+), ", json.dumps(sorted(range(200000), key=str)))
"""]


def asleep(size):
    return ["sleep", str(size)]


REAL_PROGRAMS = (sqlite3, python3)
ENDLESS = 200


def perf_record(rate, *options):
    # New kernels refuse an ordinary user call chains that do not leave the kernel out.
    return ["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", rate, "--user-callchains",
            "--call-graph", "dwarf,32768", "--switch-events", *options, "-o", "perf.data", "--"]


def perf_counts(machine):
    """The samples in perf.data, and those that perf says it lost."""
    text = machine.run("perf", "report", "-i", "perf.data", "--stats").stdout
    by_event = text[text.index("cpu-clock:u stats"):]
    lost = re.search(r"LOST_SAMPLES events:\s+(\d+)", by_event)
    return int(re.search(r" SAMPLE events:\s+(\d+)", by_event)[1]), int(lost[1]) if lost else 0


def monitor_cpu(bench):
    """The monitor and its helpers: for each busy thread at 1 kHz, and for a program asleep."""
    require("sqlite3")
    machine = bench.machine()
    monitor = machine.start_monitor()

    def share(program, sampler):
        before = usage.cpu_seconds(*usage.family(monitor.pid))
        run = machine.spawn("backtrail", "run", "--sampler", sampler, "--", *program(ENDLESS))
        recording, = machine.wait_until_held(2)
        ours = [*usage.family(monitor.pid), run.pid]
        clock = time.monotonic if program is asleep else lambda: usage.cpu_seconds(recording["pid"])
        first = usage.cpu_seconds(*ours), clock()
        time.sleep(3)
        last = usage.cpu_seconds(*ours), clock()
        stop(run)
        wait_for(lambda: not machine.status()["recordings"] and len(usage.family(monitor.pid)) == 1,
                 "the recording and the helpers to end")
        return {"steady": 100 * (last[0] - first[0]) / (last[1] - first[1]),
                "start": 1000 * (first[0] - before)}

    for sampler, rounds in (("perf", 3), ("timer", 1)):
        shares = bench.alternate(rounds, **{p.__name__: lambda p=p: share(p, sampler)
                                            for p in (*REAL_PROGRAMS, asleep)})
        for name, result in shares.items():
            yield Figure(f"{sampler}: {name}", result["steady"], "% of a core",
                         under(0.1) if name == "asleep" else at_most(0.5))
            if sampler == "perf" and name != "asleep":
                yield Figure(f"{sampler}: {name}, once, in the first 2 s", result["start"], "ms")

    time.sleep(1)
    before = usage.wake_ups(*usage.family(monitor.pid))
    time.sleep(3)
    yield Figure("wake-ups in 3 s with nothing recorded",
                 usage.wake_ups(*usage.family(monitor.pid)) - before, "", at_most(0))


def lost_samples(bench):
    """Samples lost at 10 kHz, with sqlite3 and python3 on every core."""
    require("sqlite3")
    machine = bench.machine()
    programs = itertools.islice(itertools.cycle(REAL_PROGRAMS), len(os.sched_getaffinity(0)))
    command = ["sh", "-c", "".join(f"{shlex.join(p(3))} & " for p in programs) + "wait"]

    def ours():
        info = machine.json("info", machine.record(*command, options=["--rate", "high"]))
        assert not any("lowered" in warning for warning in info["warnings"]), info["warnings"]
        return 100 * info["lost_samples"] / (info["samples"] + info["lost_samples"])

    def perf():
        machine.run(*perf_record(10007, "-z"), *command)
        samples, lost = perf_counts(machine)
        return 100 * lost / (samples + lost)

    shares = bench.alternate(3, ours=ours, perf=is_installed("perf") and perf)
    yield Figure("lost", shares["ours"], "%", under(0.1), "perf -z", shares["perf"])


def file_size(bench):
    """File size at 1 kHz, with whole stacks and names."""
    require("sqlite3")
    machine = bench.machine()
    for program in REAL_PROGRAMS:
        command = program(12)

        def ours():
            capture = machine.record(*command)
            return capture.stat().st_size / machine.json("info", capture)["samples"]

        def perf():
            machine.run(*perf_record(997, "-z"), *command)
            return (machine.home / "perf.data").stat().st_size / perf_counts(machine)[0]

        sizes = bench.alternate(1, ours=ours, perf=is_installed("perf") and perf)
        yield Figure(program.__name__, sizes["ours"], "bytes a sample",
                     at_most(1 / 40, of_peer=True), "perf -z", sizes["perf"])
