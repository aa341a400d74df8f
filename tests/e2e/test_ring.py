"""The ring: what a capture holds after it has wrapped, and what that costs the monitor."""

import os
import signal
import time

import pytest

from harness import trail
from harness.machine import wait_for
from harness.measuring import measures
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
    assert memory_after < memory_before + (512 << 10)
    assert descriptors_after <= descriptors_before + 2

    [path] = trigger(machine)
    info, capture = machine.json("info", path), Trail(path)
    assert info["duration_ns"] == pytest.approx(300e6, abs=100e6) and info["duration_ns"] >= 300e6
    [sleep] = capture.select(trail.STATES, capture.thread("old sleeper"))
    assert sleep.duration == info["duration_ns"]
    assert "sleep_for_ever" in capture.names(sleep.reference)
    stacks = [stack for stack, _ in machine.stacks(path) if "steady_work" in stack]
    assert stacks and all(stack[0] == "_start" and "main" in stack for stack in stacks)
    assert len(capture.threads) < 400


@measures
def test_switches_cannot_evict_samples(machine, workload):
    machine.spawn("backtrail", "run", "--window", "3s", "--memory", "512K", "--", "sh", "-c",
                  f"{workload('ping_pong.c')} & {workload('split.c')}")
    machine.wait_until_held(3)
    [path] = trigger(machine)
    info, capture = machine.json("info", path), Trail(path)
    assert info["duration_ns"] >= 3e9
    samples = capture.select(trail.SAMPLES, capture.thread("split"))
    assert samples[-1].time - samples[0].time > 2.5e9
    [evicted] = [mark for mark in capture.select(trail.MARKS) if mark.tag == trail.EVICTED]
    assert capture.select(trail.STATES)[0].time == evicted.time + evicted.duration
    assert any("switches" in warning for warning in info["warnings"])


def test_too_little_memory_for_the_window_is_said(machine, workload):
    machine.spawn("backtrail", "run", "--memory", "256K", "--rate", "high", "--",
                  workload("churn.c"))
    machine.wait_until_held(0.05)
    held = [0]

    def has_wrapped():
        held.append(machine.status()["recordings"][0]["held_ns"])
        return held[-1] < held[-2]

    wait_for(has_wrapped, "the ring to fill")
    [path] = trigger(machine)
    assert any("--memory held only" in w for w in machine.json("info", path)["warnings"])


def test_several_programs_give_a_capture_each(machine, workload):
    for name in ("first", "second"):
        machine.spawn("backtrail", "run", "--", workload("split.c", name=name))
    machine.wait_until_held(0.5, programs=2)
    captures = sorted(trigger(machine))
    assert [path.name.split("-")[0] for path in captures] == ["first", "second"]
    for path in captures:
        assert machine.functions(path)[0]["sixty"]["binary"] == path.name.split("-")[0]


@measures
def test_after_goes_on_past_the_trigger(machine, workload):
    machine.spawn("backtrail", "run", "--window", "400ms", "--after", "300ms", "--",
                  workload("split.c"))
    machine.wait_until_held(0.4)
    asked = time.monotonic_ns()
    [path] = trigger(machine)
    capture = Trail(path)
    [mark] = [mark for mark in capture.select(trail.MARKS) if mark.tag == trail.TRIGGER]
    spans = capture.select(trail.STATES, capture.thread("split"))
    assert mark.time >= asked
    assert spans[0].time == pytest.approx(mark.time - 400e6, abs=50e6)
    assert spans[-1].time + spans[-1].duration >= mark.time + 300e6


@measures
def test_a_running_program_can_be_attached_to(machine, workload):
    program = machine.spawn(workload("churn.c"))
    wait_for(lambda: processes_started(program.pid), "the program to start")
    machine.backtrail("attach", program.pid)
    machine.wait_until_held(0.5)
    [path] = trigger(machine)
    assert {"steady_work", "brief_thread"} <= machine.functions(path)[0].keys()
    assert "sleep_for_ever" in machine.functions(path, "--metric", "wait")[0]
    machine.backtrail("detach", program.pid)
    assert program.poll() is None


@measures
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
    assert machine.functions("copy.trail")[0]["last_work"]["total"] == pytest.approx(400e6, rel=0.1)
    wait_for(lambda: machine.status()["recordings"] == [], "the recording to finish")
