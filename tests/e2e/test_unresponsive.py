"""A monitor that is stopped, or stuck on its disk, holds up no command and no program."""

import fcntl
import signal
import subprocess
import time

import pytest

from harness.machine import PATIENCE, freeze, wait_for

# Ten seconds are promised; the rest is for starting so many commands on a busy machine.
LIMIT = 15


def outcomes(commands):
    """Waits for commands that have just been started. Gives each one's status and output."""
    deadline = time.monotonic() + LIMIT
    return [(c.wait(deadline - time.monotonic()), c.output()) for c in commands]


@pytest.fixture
def doomed():
    """Monitors that could not be shut down."""
    monitors = []
    yield monitors
    for monitor in monitors:
        monitor.kill()
        monitor.wait()


def test_a_stopped_monitor_is_named_and_programs_run_without_it(machine, doomed):
    monitor = machine.start_monitor()
    doomed.append(monitor)
    running = machine.spawn("backtrail", "run", "--", "sh", "-c", "read line; exit 3",
                            stdin=subprocess.PIPE)
    wait_for(lambda: "recording sh" in running.output(), "the program")
    freeze(monitor)
    running.stdin.close()
    commands = [["status"], ["list"], ["trigger"], ["shutdown"],
                ["record", "-o", "out.trail", "--", "touch", "recorded"],
                ["run", "--", "sh", "-c", "echo preloaded: $LD_PRELOAD.; exit 4"]]
    results = outcomes([machine.spawn("backtrail", *c) for c in commands] + [running])
    assert [status for status, _ in results] == [1, 1, 1, 1, 1, 4, 3]
    for _, output in results:
        assert f"is stopped; `kill -CONT {monitor.pid}`" in output
    assert "sh runs unrecorded" in results[5][1] and "preloaded: ." in results[5][1]
    assert not (machine.home / "recorded").exists()

    monitor.send_signal(signal.SIGCONT)
    wait_for(lambda: machine.status()["recordings"] == [], "the recording to end")


def test_commands_give_up_on_a_stuck_disk_but_not_on_long_work(make_machine, workload, doomed):
    """One test, since each part takes eight seconds of waiting."""
    stuck, silent, locked, healthy = (make_machine() for _ in range(4))
    for machine in stuck, silent:
        doomed.append(machine.spawn(workload("stuck_disk.c"), "backtrail-monitor"))
        wait_for(machine.status, "the monitor")
    for machine, after in (stuck, "1ms"), (healthy, "9s"):
        machine.spawn("backtrail", "run", "--after", after, "--", "sleep", "600")
        machine.wait_until_held(0.01)
    locked.backtrail("list")
    [path] = locked.home.glob(".local/state/backtrail/monitor-*/lock")

    with open(path) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # as a monitor does that is stuck in its last save
        long_trigger = healthy.spawn("backtrail", "trigger")
        results = outcomes([
            stuck.spawn("backtrail", "trigger"),
            silent.spawn("backtrail", "listen", "127.0.0.1:0"),  # its loop stores the address
            locked.spawn("backtrail", "run", "--", "sh", "-c", "exit 4")])
    assert [status for status, _ in results] == [1, 1, 4]
    assert f"stuck on the disk of {stuck.captures}" in results[0][1]
    assert f"(pid {doomed[1].pid}) has not answered for 8 seconds" in results[1][1]
    assert "still starting or stopping" in results[2][1] and "runs unrecorded" in results[2][1]
    assert len(stuck.status()["recordings"]) == 1
    assert "stuck on the disk" in stuck.backtrail("shutdown", status=1).stderr

    assert long_trigger.wait(PATIENCE) == 0
    assert len(healthy.json("list")) == 1
