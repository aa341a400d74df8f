"""Measures Backtrail beside its peers, and prints medians, ratios and whether each goal is reached.

Exits with 1 when a row could not be measured; a goal that is missed is a result, not a failure.
"""

import argparse
import math
import os
import platform
import re
import sys
import tempfile
import time
import traceback
from pathlib import Path

import analysis
import drain
import emulated
import following
import game
import gate
import graphics
import hotkey
import marking
import memory
import recording
import slowdown
import transfer
from frame import Bench, Missing, paranoid_level

ROWS = {
    "cpu": recording.monitor_cpu,
    "drain": drain.at_scale,
    "slowdown": slowdown.extremes,
    "game": slowdown.game,
    "server": slowdown.server,
    "abilities": slowdown.abilities,
    "following": following.monitor_work,
    "lost": recording.lost_samples,
    "memory": memory.python,
    "memory-more": memory.others,
    "size": recording.file_size,
    "samply": emulated.file_size,
    "trigger": game.trigger,
    "hotkey": hotkey.to_the_window,
    "zone": marking.zone,
    "tasks": marking.tasks,
    "call": marking.call,
    "timed": marking.timed_call,
    "lock": marking.lock,
    "loop": marking.loop,
    "stall": marking.stall,
    "gpu": graphics.frame_cost,
    "transfer": transfer.loopback,
    "table": analysis.table,
    "huge": analysis.huge,
    "billion": analysis.billion,
    "diff": analysis.diff,
    "names": analysis.names,
    "threads": analysis.threads,
    "window": analysis.window,
    "tenfold": analysis.tenfold,
    "playtest": analysis.playtest,
    "gate": gate.accuracy,
}


def title(row):
    return row.__doc__.splitlines()[0].rstrip(".")


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{len(os.sched_getaffinity(0))} CPUs ({model[1] if model else platform.machine()}), "
            f"{memory:.0f} GiB, Linux {platform.release()}, "
            f"perf_event_paranoid {paranoid_level()}")


def number(value):
    """Three significant digits, and never an exponent."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{decimals}f}"


def describe(figure):
    peer = goal = ""
    if figure.peer and figure.theirs is None:
        peer = f"{figure.peer} is missing"
    elif figure.peer:
        peer = f"{figure.peer} {number(figure.theirs)}"
        peer += f", ratio {number(figure.ratio)}" if figure.ratio is not None else ""
    if figure.goal:
        bound = f"{figure.goal.words} {figure.goal.bound:.3g}"
        verdict = {True: "reached", False: "NOT REACHED", None: "not judged"}[figure.is_reached]
        goal = f"{'ratio ' if figure.goal.of_peer else ''}{bound}: {verdict}"
    ours = f"{number(figure.ours)} {figure.unit}"
    return f"  {figure.what:<42} {ours:<20} {peer:<36} {goal}".rstrip()


def measure(bench, name):
    """Prints a row, and returns whether nothing went wrong."""
    print(f"\n{name}: {title(ROWS[name])} (load {os.getloadavg()[0]:.2f})", flush=True)
    started = time.monotonic()
    try:
        for figure in ROWS[name](bench):
            print(describe(figure), flush=True)
    except Missing as missing:
        print(f"  not measured: {missing} is missing")
    except Exception:
        traceback.print_exc()
        return False
    finally:
        bench.end_row()
    print(f"  took {time.monotonic() - started:.0f} s", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(
        prog="tests/bench/run", description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:<12}{title(row)}" for name, row in ROWS.items()))
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default, all of them")
    parser.add_argument("--rounds", type=int, help="in place of each row's own number")
    options = parser.parse_args()
    for name in options.rows:
        if name not in ROWS:
            parser.error(f"there is no row {name}; the rows are {', '.join(ROWS)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(hardware())
    os.umask(0o022)
    # Not /tmp, which may be in memory: several rows time a sync.
    with tempfile.TemporaryDirectory(prefix="backtrail-bench-", dir="/var/tmp") as scratch:
        os.chmod(scratch, 0o755)
        bench = Bench(Path(scratch), options.rounds)
        return 0 if all([measure(bench, name) for name in options.rows or ROWS]) else 1


if __name__ == "__main__":
    sys.exit(main())
