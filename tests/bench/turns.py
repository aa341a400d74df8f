"""Compares copies of a program to within a fraction of a percent, on a machine whose speed wanders.

The copies do the same work in turns of some milliseconds (in_turns.h), so that all meet the same
noise. Each turn is held against the same turn of two unrecorded copies. A process is also lucky or
not in its memory, for as long as it lives, so each round starts new ones.

The copies run on the last CPU. The recorders have the others: what they use is another row's.
"""

import contextlib
import os
import random
import socket
import statistics
import sys

from frame import is_installed
from harness.machine import PATIENCE, stop, wait_for
from recording import perf_record

*OTHER_CPUS, LAST_CPU = sorted(os.sched_getaffinity(0))
ON_LAST_CPU = ["taskset", "-c", LAST_CPU]
ON_OTHER_CPUS = ["taskset", "-c", ",".join(map(str, OTHER_CPUS or [LAST_CPU]))]
WARM_UP = 4

SAMPLERS = {"perf sampler": ["backtrail", "run", "--"],
            "timer sampler": ["backtrail", "run", "--sampler", "timer", "--"]}
LAUNCHERS = {"alone": [], "again": [], **SAMPLERS}
if is_installed("perf"):
    LAUNCHERS["perf"] = perf_record(997)


def recorded(launcher, *command):
    return [*ON_OTHER_CPUS, *launcher, *ON_LAST_CPU, *command]


def machines_for(bench):
    """One for each launcher. A monitor that runs the timer sampler has every agent start it."""
    machines = {name: bench.machine() for name in LAUNCHERS}
    for name in SAMPLERS:
        machines[name].spawn(*ON_OTHER_CPUS, "backtrail-monitor")
        wait_for(machines[name].status, "the monitor")
    return machines


class Copy:
    """A program that takes turns, until `cleanup` ends it."""

    def __init__(self, machine, cleanup, command, **options):
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        with theirs:
            self.process = machine.spawn(*command, stdin=theirs, **options)
        cleanup.callback(stop, self.process)
        cleanup.callback(self.socket.close)

    def answer(self):
        answer = self.socket.recv(8)
        assert len(answer) == 8, self.process.output()
        return int.from_bytes(answer, sys.byteorder)

    def take_turn(self):
        self.socket.send(b"\0")
        return self.answer()


def one_round(machines, start, turns):
    with contextlib.ExitStack() as cleanup:
        names = random.sample(list(LAUNCHERS), len(LAUNCHERS))
        copies = {name: start(machines[name], cleanup, LAUNCHERS[name]) for name in names}
        for copy in copies.values():
            copy.answer()
        times = []
        for _ in range(WARM_UP + turns):
            random.shuffle(names)
            times.append({name: copies[name].take_turn() for name in names})
    times = times[WARM_UP:]
    for turn in times:
        turn["usual"] = (turn["alone"] + turn["again"]) / 2
    shares = {name: statistics.median(turn[name] / turn["usual"] - 1 for turn in times)
              for name in LAUNCHERS}
    return {**shares, "usual": statistics.median(turn["usual"] for turn in times)}


def compare(machines, start, rounds, turns):
    """By launcher, the share that it adds to a turn. "usual" is the ns of an unrecorded turn, and
    "noise" the standard error of a share. `start(machine, cleanup, launcher)` gives a Copy."""
    results = [one_round(machines, start, turns) for _ in range(rounds)]
    means = {name: statistics.mean(result[name] for result in results) for name in results[0]}
    # "again" is half the difference of two copies. A share is one copy less the mean of two.
    variance = 3 * statistics.mean(result["again"] ** 2 for result in results)
    return {**means, "noise": (variance / rounds) ** 0.5}
