"""The private memory of the monitor and all its helpers."""

import contextlib
import os
import statistics
import subprocess
import time

import usage
from frame import Figure, Missing, at_most, require
from game import GAME
from harness import gpu
from harness.display import Display
from harness.machine import wait_for
from recording import ENDLESS, python3

SMALL = ("--memory", "8M")
WINDOW = 30
# Compiles and runs a new program again and again.
BUILD = ["sh", "-c", """
for i in $(seq 100000); do
    echo "int main(void) { for (volatile int i = $i; i < 30000000; i++); }" > job$i.c
    cc -O2 -g job$i.c -o job$i && ./job$i; rm job$i job$i.c
done"""]


class Recording:
    """A monitor of its own, with its hotkey on the display, that records a command."""

    def __init__(self, machine, display, command, options):
        self.machine = machine
        self.monitor = machine.start_monitor(env=display.env)
        self.run = machine.spawn("backtrail", "run", *options, "--", *command, env=display.env)

    def megabytes(self, kinds):
        assert self.run.poll() is None, self.run.output()
        return usage.private_megabytes(*usage.family(self.monitor.pid), kinds=kinds)

    def peak_of_save(self):
        family, most = usage.family(self.monitor.pid), 0
        trigger = self.machine.spawn("backtrail", "trigger")
        while trigger.poll() is None:
            most = max(most, usage.private_megabytes(*family))
            time.sleep(0.002)
        assert trigger.returncode == 0, trigger.output()
        return most


def means(recordings, seconds=2):
    """Each one's written and unwritten private pages. The helper's rise and fall every second."""
    readings = []
    for _ in range(int(seconds / 0.13)):
        readings.append([(r.megabytes("Dirty"), r.megabytes("Clean")) for r in recordings])
        time.sleep(0.13)
    return [tuple(map(statistics.mean, zip(*own))) for own in zip(*readings)]


def side_by_side(bench, cases, wait=lambda _: time.sleep(WINDOW + 1)):
    """Records the cases, each a title, a command, options and a goal, until their rings are full.

    Two monitors share their libraries' code, which is private to one that runs alone. So the last
    is also measured alone, and what it gains by that is added to every figure.
    """
    require("Xvfb")
    with contextlib.closing(Display()) as display:
        machines = [bench.machine() for _ in cases]
        for machine in machines:
            gpu.set_up_neverball(machine, 320, 240)
        recordings = [Recording(machine, display, command, options)
                      for machine, (_, command, options, _) in zip(machines, cases)]
        wait(recordings)
        steady = means(recordings)
        peaks = [recording.peak_of_save() for recording in recordings]
        time.sleep(1)
        saved = means(recordings)
        code = 0
        if len(cases) > 1:
            for machine in machines[:-1]:
                machine.close()
            code = max(0, means(recordings[-1:], 1)[0][1] - saved[-1][1])
        bench.end_row()
    for (title, _, options, goal), before, peak, after in zip(cases, steady, peaks, saved):
        title = " ".join((title, *(SMALL if SMALL[0] in options else ())))
        yield Figure(title, sum(before) + code, "MB", goal and at_most(goal))
        yield Figure("  at the peak of a save", peak + code, "MB")
        yield Figure("  after the save", sum(after) + code, "MB", goal and at_most(goal))


def with_both_sizes(title, command, *options):
    """Two at a time, so that on two cores each is sampled as often as it would be alone."""
    return [(title, command, options, 20), (title, command, options + SMALL, 12)]


def python3_with_debug_information(bench):
    """Debian's own, but not installed, since that would change what the other rows measure."""
    folder = bench.scratch / "python3-dbg"
    folder.mkdir()
    name = os.readlink("/usr/bin/python3")
    if subprocess.run(["apt-get", "-qq", "download", f"{name}-minimal", f"{name}-dbg"], cwd=folder,
                      stderr=subprocess.DEVNULL).returncode:
        raise Missing(f"{name}-dbg")
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    for debug_file in folder.glob("usr/lib/debug/.build-id/*/*.debug"):
        debug_file.rename(folder / "usr/bin" / debug_file.name)
    return folder / "usr/bin" / name


def python(bench):
    """Private memory of the monitor and its helpers for python3, once the ring has wrapped."""
    command = python3(ENDLESS)
    for sampler in ("perf", "timer"):
        yield from side_by_side(bench, with_both_sizes(f"{sampler} sampler", command,
                                                       "--sampler", sampler))
    command[0] = python3_with_debug_information(bench)
    yield from side_by_side(bench, with_both_sizes("with python3-dbg", command))


def others(bench):
    """The same for a game, a build, and a flood of zones."""
    require(GAME)
    yield from side_by_side(bench, [("Neverball", [GAME], (), None), ("a build", BUILD, (), None)])

    def wait_for_floods(recordings):
        wait_for(lambda: all(usage.cpu_seconds(*usage.family(recording.run.pid)) > 6
                             for recording in recordings), "the flood")

    flood = [bench.compile("tests/bench/marks.c", "-DZONES"), "endless"]
    for options, goal in ((), 48), (SMALL, 16):
        yield from side_by_side(bench, [("a flood of zones", flood, options, goal)],
                                wait_for_floods)
