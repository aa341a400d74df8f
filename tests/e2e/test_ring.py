"""The ring, where it takes a real kernel, process or disk. Its logic is in tests/unit/replay."""

import os
import signal

import pytest

from harness import trail
from harness.machine import wait_for
from harness.measuring import measures, tolerance
from harness.sanitizers import not_sanitized
from harness.trail import Trail


def trigger(machine):
    return [machine.captures / name for name in machine.backtrail("trigger").stdout.split()]


def processes_started(pid):
    """A measure of the churn workload's progress: its children's page faults."""
    return int(open(f"/proc/{pid}/stat").read().rsplit(")", 1)[1].split()[8]) // 60


def footprint(pid):
    status = dict(line.split(":") for line in open(f"/proc/{pid}/status"))
    return int(status["RssAnon"].split()[0]) << 10, len(os.listdir(f"/proc/{pid}/fd"))


@measures
@not_sanitized("freed memory is held back")
def test_after_many_wraps_the_capture_is_whole_and_memory_flat(machine, workload):
    monitor = machine.start_monitor()
    machine.spawn("backtrail", "run", "--window", "300ms", "--memory", "2M", "--",
                  workload("churn.c"))
    [recording] = machine.wait_until_held(0.3)

    def footprint_after(processes):
        readings = []
        for step in range(processes - 200, processes + 1, 50):
            wait_for(lambda: processes_started(recording["pid"]) >= step, "churn", timeout=200)
            readings.append(footprint(monitor.pid))
        return [min(column) for column in zip(*readings)]

    memory_before, descriptors_before = footprint_after(900)
    memory_after, descriptors_after = footprint_after(2500)
    with tolerance():
        assert memory_after < memory_before + (512 << 10)
        assert descriptors_after <= descriptors_before + 2

    [path] = trigger(machine)
    capture = Trail(path)
    [sleep] = capture.select(trail.STATES, capture.thread("old sleeper"))
    assert "sleep_for_ever" in capture.names(sleep.reference)
    stacks = [stack for stack, _ in machine.stacks(path) if "steady_work" in stack]
    assert stacks and all(stack[0] == "_start" and "main" in stack for stack in stacks)


def test_several_programs_give_a_capture_each(machine, workload):
    for name in ("first", "second"):
        machine.spawn("backtrail", "run", "--", workload("split.c", name=name))
    machine.wait_until_held(0.5, programs=2)
    captures = sorted(trigger(machine))
    assert [path.name.split("-")[0] for path in captures] == ["first", "second"]
    for path in captures:
        assert machine.functions(path)[0]["sixty"]["binary"] == path.name.split("-")[0]


@measures
def test_a_running_program_can_be_attached_to(machine, workload):
    program = machine.spawn(workload("churn.c"))
    wait_for(lambda: processes_started(program.pid), "the program to start")
    machine.backtrail("attach", program.pid)
    machine.wait_until_held(0.5)
    [path] = trigger(machine)
    functions, _ = machine.functions(path)
    assert "steady_work" in functions
    with tolerance():
        assert "brief_thread" in functions
    assert "sleep_for_ever" in machine.functions(path, "--metric", "wait")[0]
    machine.backtrail("detach", program.pid)
    assert program.poll() is None


@pytest.mark.usefixtures("private_mounts")
def test_a_full_disk_is_named_and_the_ring_waits_for_another_try(machine, workload):
    machine.captures.mkdir(parents=True)
    for folder in [machine.captures, *machine.captures.parents[:3]]:
        machine.own(folder)
    become_user, machine.uid = machine.command(["backtrail-monitor"]), 0
    monitor = machine.spawn("unshare", "--mount", "sh", "-c",
                            'mount -t tmpfs -o size=256k,uid=65534 none "$0" && '
                            'head -c 256k /dev/zero > "$0/filler" && exec "$@"',
                            machine.captures, *become_user)
    machine.uid = 65534
    wait_for(machine.status, "the monitor")

    run = machine.backtrail("run", "--", workload("appetite.c"), "crash", status=-signal.SIGSEGV)
    assert "no space left on device" in run.stderr
    assert "no space left on device" in machine.backtrail("trigger", status=1).stderr
    assert machine.json("list") == []

    os.unlink(f"/proc/{monitor.pid}/root{machine.captures}/filler")
    name = machine.backtrail("trigger").stdout.strip()
    machine.backtrail("fetch", name, "-o", "copy.trail")
    assert "last_work" in machine.functions("copy.trail")[0]
    wait_for(lambda: machine.status()["recordings"] == [], "the recording to finish")
