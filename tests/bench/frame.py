"""What the rows of the benchmark stand on.

A row is a generator function. It is given a Bench and yields Figures; the first line of its
docstring is its title. It raises Missing when it cannot go on without something that is not here.
"""

import itertools
import operator
import os
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness.machine import PROJECT, Machine


class Missing(Exception):
    """Names what is not installed."""


@dataclass
class Goal:
    """A bound on Backtrail's figure, or with `of_peer` on its ratio to the peer's."""
    words: str
    holds: object
    bound: float
    of_peer: bool


def at_most(bound, of_peer=False):
    return Goal("at most", operator.le, bound, of_peer)


def under(bound, of_peer=False):
    return Goal("under", operator.lt, bound, of_peer)


@dataclass
class Figure:
    """One line of the result. Less is better. `theirs` is None when the peer is missing."""
    what: str
    ours: float
    unit: str
    goal: Optional[Goal] = None
    peer: str = ""
    theirs: Optional[float] = None

    @property
    def ratio(self):
        return self.ours / self.theirs if self.theirs and self.theirs > 0 else None

    @property
    def is_reached(self):
        """None when there is no goal, or no peer to compare with."""
        if not self.goal or self.goal.of_peer and self.theirs is None:
            return None
        return self.goal.holds(self.ours,
                               self.goal.bound * (self.theirs if self.goal.of_peer else 1))


def median(results):
    """Of numbers; or of dicts of numbers, key by key."""
    if isinstance(results[0], dict):
        return {key: median([result[key] for result in results]) for key in results[0]}
    return statistics.median(results)


def is_installed(program):
    return shutil.which(program, path="/usr/bin:/bin") is not None


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def require(*programs):
    for program in programs:
        if not is_installed(program):
            raise Missing(program)


class Bench:
    """An installation of the build, in a scratch folder that an ordinary user can read."""

    def __init__(self, scratch, rounds=None):
        self.scratch = scratch
        self.build_folder = PROJECT / os.environ.get("BACKTRAIL_BUILD", "build-tests")
        self.prefix = scratch / "installed/usr/local"
        self.rounds = rounds
        self.machines = []
        self.homes = (scratch / f"home{number}" for number in itertools.count())
        subprocess.run(["meson", "install", "-C", self.build_folder, "--no-rebuild", "--quiet",
                        "--destdir", scratch / "installed"], check=True)

    def machine(self, **options):
        """A new home folder, which lasts until the end of the row."""
        self.machines.append(Machine(self.prefix, next(self.homes), **options))
        return self.machines[-1]

    def end_row(self):
        while self.machines:
            machine = self.machines.pop()
            machine.close()
            shutil.rmtree(machine.home, ignore_errors=True)

    def compile(self, source, *flags, name=None, compiler="cc"):
        """Builds a file of the project, such as tests/workloads/split.c, with -O2 -g."""
        program = self.scratch / (name or (PROJECT / source).stem)
        subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{PROJECT}",
                        PROJECT / source, *map(str, flags), "-o", program], check=True)
        return program

    def alternate(self, rounds, **contenders):
        """Calls each contender once a round, and returns the medians of their results by name.

        Each round starts with the next one, so that a drift of the machine favours none. A
        contender that is None, as for a missing peer, has None as its result.
        """
        results = {name: [] for name, measure in contenders.items() if measure}
        names = list(results)
        for turn in range(self.rounds or rounds):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                results[name].append(contenders[name]())
        return {name: median(results[name]) if name in results else None for name in contenders}
