"""Reading captures: a table beside perf report, a huge capture, ten times as much, a playtest."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from frame import Figure, Missing, at_most, median, require
from harness.display import Display
from harness.machine import PATIENCE
from harness.window import Analyzer

SAMPLES = 50_000
RATE = 10_000
QUERY = """
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 200000)
    SELECT count(DISTINCT printf('%x', i * 2654435761 % 1000003)) FROM n;"""

# Half an hour of eight threads: 101 million zones, 10 million samples and 3.5 million states.
FRAMES, THREADS = 108_000, 8


def timed(machine, *command):
    """Wall time and peak memory of a program, whose output is dropped."""
    started = time.monotonic()
    process = subprocess.Popen(machine.command(command), env=machine.env, cwd=machine.home,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return {"seconds": seconds, "megabytes": usage.ru_maxrss * 1024 / 1e6}


def table(bench):
    """From a file of 50,000 samples of sqlite3 to its function table."""
    require("sqlite3", "perf")
    machine = bench.machine()
    once = timed(machine, "sqlite3", ":memory:", QUERY * 5)["seconds"] / 5
    program = ["sqlite3", ":memory:", QUERY * round(SAMPLES / RATE / once)]
    ours = machine.record(*program, options=["--rate", RATE])
    machine.run("perf", "record", "-q", "-F", RATE, "-e", "cpu-clock:u", "--user-callchains", "-z",
                "--call-graph", "dwarf,32768", "-o", "perf.data", "--", *program)
    results = bench.alternate(
        3, ours=lambda: timed(machine, "backtrail", "report", ours),
        imported=lambda: timed(machine, "backtrail", "report", "perf.data"),
        perf=lambda: timed(machine, "perf", "report", "--stdio", "-g", "none"))
    for what, path, name, faster in (("our file", ours, "ours", 50),
                                     ("the same perf.data", "perf.data", "imported", 3)):
        samples = machine.json("info", path)["samples"]
        yield Figure(f"{what}, {samples:,} samples", results[name]["seconds"] * 1000, "ms",
                     at_most(1 / faster, of_peer=True), "perf report",
                     results["perf"]["seconds"] * 1000)
        yield Figure(f"{what}, memory", results[name]["megabytes"], "MB", None, "perf report",
                     results["perf"]["megabytes"])


def make_capture(bench, frames, threads, *variant):
    """Written once for all rows."""
    path = bench.scratch / f"made-{frames}-{threads}.trail"
    if not path.exists():
        subprocess.run([bench.build_folder / "tests/bench/analysis_capture", path, str(frames),
                        str(threads), *variant], check=True)
    # Into the page cache, so that the disk's speed is not what is measured.
    subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
    return path


def ask(bench, capture, *part):
    return json.loads(subprocess.run(
        [bench.build_folder / "tests/bench/analysis_queries", capture, *part],
        check=True, stdout=subprocess.PIPE).stdout)


def huge(bench):
    """A capture of 100 million zones and 10 million samples."""
    capture = make_capture(bench, FRAMES, THREADS)
    result = bench.alternate(5, ours=lambda: ask(bench, capture))["ours"]
    events = result["zones"] + result["samples"]
    assert result["zones"] >= 100e6 and result["samples"] >= 10e6
    yield Figure("first picture, computed", result["first_picture"], "s", at_most(2))
    yield Figure("memory", result["peak_bytes"] / events, "B an event", at_most(16))
    yield Figure("file", capture.stat().st_size / events, "B an event")
    for what, key, goal in (("zoom or jump", "zoom", 8), ("pan", "pan", 8),
                            ("table of samples", "cpu", 100), ("table of waits", "wait", 100),
                            ("table of zones", "zones", 100)):
        yield Figure(f"{what}, median", result[f"{key}_median"] * 1000, "ms")
        yield Figure(f"{what}, worst", result[f"{key}_worst"] * 1000, "ms", at_most(goal))
    yield Figure("summary page", result["summary"] * 1000, "ms")
    yield Figure("hitches", result["hitches"] * 1000, "ms")
    yield Figure("percentiles of all zones, which follow", ask(bench, capture, "percentiles")
                 ["percentiles"], "s")


def billion(bench):
    """A billion zones and 100 million samples, in a file of 7 GB."""
    capture, machine = make_capture(bench, 10 * FRAMES, THREADS, "twins"), bench.machine()
    try:
        result = bench.alternate(1, ours=lambda: ask(bench, capture))["ours"]
        assert result["zones"] >= 1e9
        yield Figure("first picture, computed", result["first_picture"], "s", at_most(3))
        yield Figure("memory, after pictures and tables", result["peak_bytes"] / 1e6, "MB",
                     at_most(2000))
        for what, key in (("zoom or jump", "zoom"), ("pan", "pan"), ("table of samples", "cpu"),
                          ("table of zones", "zones")):
            yield Figure(f"{what}, median", result[f"{key}_median"] * 1000, "ms")
            yield Figure(f"{what}, worst", result[f"{key}_worst"] * 1000, "ms")
        yield Figure("hitches", result["hitches"], "s")
        result = timed(machine, "backtrail", "report", capture)
        yield Figure("backtrail report", result["seconds"], "s")
        yield Figure("its memory", result["megabytes"], "MB", at_most(2000))
        result = measure_window(bench, capture, 1)
        yield Figure("first picture, in the window", result["first_picture"], "s", at_most(3))
        yield Figure("its memory, after zooming", result["megabytes"], "MB", at_most(2000))
    finally:
        capture.unlink()


def make_distinct(bench, what, count, seed):
    path = bench.scratch / f"{what}-{count}-{seed}.trail"
    subprocess.run([bench.build_folder / "tests/bench/analysis_names", path, what, str(count),
                    str(seed)], check=True)
    return path


def diff(bench):
    """Comparing two files of 2 million events, each with a stack or a zone name of its own."""
    machine = bench.machine()
    for what in ("stacks", "names"):
        files = [make_distinct(bench, what, 2_000_000, seed) for seed in (1, 2)]
        result = bench.alternate(3, ours=lambda: timed(machine, "backtrail", "diff", *files))
        yield Figure(f"distinct {what}", result["ours"]["seconds"], "s", at_most(3))
        yield Figure(f"distinct {what}, memory", result["ours"]["megabytes"], "MB", at_most(500))


def names(bench):
    """The whole table of 4 million zone names."""
    capture, machine = make_distinct(bench, "names", 4_000_000, 1), bench.machine()
    for what, options in (("text", []), ("JSON", ["--json"])):
        result = timed(machine, "backtrail", "report", capture, *options)
        yield Figure(f"as {what}", result["seconds"], "s")
        yield Figure(f"as {what}, memory", result["megabytes"], "MB", at_most(1000))


def threads(bench):
    """Five seconds of 2,000 busy threads, all unfolded."""
    capture = bench.scratch / "threads.trail"
    subprocess.run([bench.build_folder / "tests/bench/analysis_capture", capture, "300", "2000",
                    "playtest"], check=True)
    result = bench.alternate(3, ours=lambda: ask(bench, capture, "pictures"))["ours"]
    yield Figure("first picture, computed", result["first_picture"], "s", at_most(2))
    for what, key in (("zoom or jump", "zoom"), ("pan", "pan")):
        yield Figure(f"{what}, median", result[f"{key}_median"] * 1000, "ms")
        yield Figure(f"{what}, worst", result[f"{key}_worst"] * 1000, "ms", at_most(8))


def playtest(bench):
    """The causes of the hitches in 1,000 captures of 30 s."""
    original, machine = bench.scratch / "playtest.trail", bench.machine()
    subprocess.run([bench.build_folder / "tests/bench/analysis_capture", original, "1800", "2",
                    "playtest"], check=True)
    machine.run("mkdir", "playtest")
    for number in range(1000):
        machine.own(shutil.copy(original, machine.home / f"playtest/{number}.trail"))
    assert len(machine.json("hitches", "playtest/0.trail")) == 18
    result = bench.alternate(
        3, ours=lambda: timed(machine, "backtrail", "hitches", "playtest", "--group"))["ours"]
    yield Figure("ranking the causes", result["seconds"], "s", at_most(20))
    yield Figure("memory", result["megabytes"], "MB", at_most(200))


def settle(pid):
    """Waits until a process is idle. Returns the CPU seconds of its first thread."""
    deadline, before = time.monotonic() + PATIENCE, None
    while before != (now := time.clock_gettime(~pid << 3 | 2)):
        assert time.monotonic() < deadline, "the window does not come to rest"
        before = now
        time.sleep(0.1)
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def use_window(machine, display, capture):
    """A step's cost is all that the drawing thread does after the key."""
    started = time.monotonic()
    with Analyzer(machine, display, capture) as app:
        app.wait(lambda screen: screen.first(name="timeline", description=re.compile("Tracks:")),
                 "the first picture")
        result = {"first_picture": time.monotonic() - started}
        display.xdotool("getactivewindow", "windowmove", 0, 0, "windowsize", 1920, 1050)
        app.find(active=True, width=1920)
        app.key("0")
        steps = []
        for _ in range(24):
            before = settle(app.process.pid)
            app.key("plus")
            steps.append(settle(app.process.pid) - before)
        status = Path(f"/proc/{app.process.pid}/status").read_text()
        result["megabytes"] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
        return {**result, "median": median(steps), "worst": max(steps)}


def measure_window(bench, capture, rounds):
    require("Xvfb", "openbox", "xdotool")
    if not (bench.prefix / "bin/backtrail-analyzer").exists():
        raise Missing("backtrail-analyzer")
    machine = bench.machine()
    display = Display(size="1920x1080")
    try:
        return bench.alternate(rounds, ours=lambda: use_window(machine, display, capture))["ours"]
    finally:
        display.close()


def window(bench):
    """The same capture in the window, at 1920 by 1080 and without a GPU."""
    result = measure_window(bench, make_capture(bench, FRAMES, THREADS), 3)
    yield Figure("from the command to the first picture", result["first_picture"], "s", at_most(2))
    yield Figure("drawing a step of zoom, median", result["median"] * 1000, "ms")
    yield Figure("drawing a step of zoom, worst", result["worst"] * 1000, "ms")


def list_captures(bench, original, count):
    """Gives a measure of a monitor that finds so many new captures, and lists them."""
    machine = bench.machine()
    machine.run("mkdir", "-p", machine.captures)
    for number in range(count):
        machine.own(shutil.copy(original, machine.captures / f"copy-{number}.trail"))

    def measure():
        for catalog in machine.home.rglob("catalog.mdb*"):
            catalog.unlink()
        started = time.monotonic()
        monitor = machine.spawn("backtrail-monitor")
        while not machine.status():
            assert monitor.poll() is None, monitor.output()
        assert len(machine.json("list")) == count
        seconds = time.monotonic() - started
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{monitor.pid}/status").read_text())
        machine.backtrail("shutdown")
        monitor.wait(PATIENCE)
        return {"seconds": seconds, "peak_bytes": int(peak[1]) * 1024}
    return measure


def tenfold(bench):
    """Ten times the events, threads or captures."""
    def queries(frames, threads):
        capture = make_capture(bench, frames, threads)
        return lambda: ask(bench, capture)
    small = make_capture(bench, 60, 1)
    results = bench.alternate(
        3, short=queries(FRAMES // 10, THREADS), long=queries(FRAMES, THREADS),
        few=queries(FRAMES // 50, THREADS), many=queries(FRAMES // 50, THREADS * 10))
    measures = {"first_picture": "first picture", "zoom_worst": "worst zoom",
                "cpu_worst": "table of samples", "zones_worst": "table of zones",
                "peak_bytes": "memory"}
    for what, less, more in (("events", "short", "long"), ("threads", "few", "many")):
        for key, measure in measures.items():
            yield Figure(f"{what}: {measure}", results[more][key] / results[less][key], "times",
                         at_most(12))
    results = bench.alternate(3, less=list_captures(bench, small, 1000),
                              more=list_captures(bench, small, 10000))
    for key, measure in (("seconds", "cataloguing and listing"), ("peak_bytes", "memory")):
        yield Figure(f"captures: {measure}", results["more"][key] / results["less"][key], "times",
                     at_most(12))
