"""What the monitor spends on the things that it follows by default, besides samples."""

import time
from pathlib import Path

import usage
from frame import Figure, require
from harness.machine import stop
from turns import ON_LAST_CPU, SAMPLERS

SPIN = ["sh", "-c", "while :; do :; done"]
WAITS = """
import threading, time
def doze():
    while True:
        time.sleep(0.02)
for _ in range(16):
    threading.Thread(target=doze).start()
"""
COMPILES = "for (let n = 0; ; n++) new Function(`for (let i = 0; i < 1e7; i++) i + ${n}`)()"
CRASHES = """
import os, time
while time.process_time() < 1:
    pass
print(time.monotonic(), flush=True)
os.abort()
"""
# A program to record, and one to run beside it on the same CPU.
PROGRAMS = {
    "a script's programs": (["sh", "-c", "while :; do /bin/true; done"], None),
    "waits of 16 threads": (["python3", "-c", WAITS], None),
    "a rival for the CPU": (SPIN, SPIN),
    "a JIT compiler's map": (["node", "--perf-basic-prof", "-e", COMPILES], None),
}


def share_of_a_core(bench, launcher, command, rival):
    machine = bench.machine()
    monitor = machine.start_monitor()
    run = machine.spawn(*launcher, *ON_LAST_CPU, *command)
    if rival:
        machine.spawn(*ON_LAST_CPU, *rival)
    recording, = machine.wait_until_held(2)
    ours = usage.family(monitor.pid)
    before = usage.cpu_seconds(*ours), time.monotonic()
    time.sleep(2)
    share = (usage.cpu_seconds(*ours) - before[0]) / (time.monotonic() - before[1])
    assert run.poll() is None, run.output()
    stop(run)
    bench.end_row()
    if command[0] == "node":
        Path(f"/tmp/perf-{recording['pid']}.map").unlink()
    return 100 * share


def monitor_work(bench):
    """The monitor's CPU for processes, waits, rivals and JIT code; and its time to save a crash."""
    require("node")
    for sampler, launcher in SAMPLERS.items():
        for title, programs in PROGRAMS.items():
            yield Figure(f"{title}, {sampler}", share_of_a_core(bench, launcher, *programs),
                         "% of a core")
        machine = bench.machine()
        crashed = machine.run("prlimit", "--core=0", *launcher, "python3", "-c", CRASHES,
                              status=None)
        delay = time.monotonic() - float(crashed.stdout)
        assert [row["trigger"] for row in machine.json("list")] == ["crash"], crashed.stderr
        yield Figure(f"a crash to its file, {sampler}", 1000 * delay, "ms")
