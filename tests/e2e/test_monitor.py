"""The monitor's life: one per user, started on demand, and the programs that it launches."""

import fcntl
import os
import signal
import socket
from pathlib import Path

import pytest

from harness.link import listen, monitor_log, process_state, put_file
from harness.machine import PATIENCE, wait_for


def test_status_and_shutdown_start_no_monitor(machine):
    assert "no monitor is running" in machine.backtrail("status", status=1).stderr
    machine.backtrail("shutdown")
    assert list(machine.home.iterdir()) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root")
def test_sudo_leaves_nothing_in_the_users_home(machine, make_machine):
    root = make_machine(uid=0)
    sudo = {"SUDO_UID": str(machine.uid)}
    for command in ["list"], ["run", "true"], ["pair", "127.0.0.1:1", "0" * 20]:
        result = root.backtrail(*command, env={**sudo, "HOME": str(machine.home)},
                                status=int(command[0] != "run"))
        assert "will not write to" in result.stderr and "sudo -H" in result.stderr
    assert list(machine.home.iterdir()) == []
    root.backtrail("list", env=sudo)


def test_a_second_monitor_names_backtrail_listen(machine):
    first = machine.start_monitor()
    result = machine.run("backtrail-monitor", "--listen", "127.0.0.1:0", status=1)
    assert "already running" in result.stderr and "backtrail listen" in result.stderr
    assert machine.status()["pid"] == first.pid
    machine.backtrail("shutdown")
    assert not process_state(first.pid)
    assert first.wait() == 0
    assert "unclean" not in first.output()


def test_a_monitor_waits_for_one_that_is_stopping(machine):
    machine.start_monitor()
    machine.backtrail("shutdown")
    [path] = machine.home.glob(".local/state/backtrail/monitor-*/lock")
    with open(path) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        monitor = machine.spawn("backtrail-monitor")
        assert "waiting for another monitor" in wait_for(monitor.output, "its first line")
    assert wait_for(machine.status, "the monitor")["pid"] == monitor.pid


def test_a_port_in_use_is_named(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = machine.run("backtrail-monitor", "--listen", address, status=1)
        assert f"cannot listen on {address}: address already in use" in result.stderr
        assert "unclean" not in result.stderr

        before = listen(machine)
        assert "address already in use" in machine.backtrail("listen", address, status=1).stderr
        assert machine.status()["listening"] == before


def test_the_listening_address_is_remembered(machine):
    address = listen(machine)
    machine.backtrail("shutdown")
    machine.backtrail("list")
    assert machine.status()["listening"] == address
    machine.backtrail("shutdown")

    with socket.create_server(("127.0.0.1", int(address.split(":")[1]))):
        machine.start_monitor()
        assert "address already in use" in machine.backtrail("status").stdout
    machine.backtrail("listen", "--off")
    machine.backtrail("shutdown")
    machine.start_monitor()
    assert "Network: off" in machine.backtrail("status").stdout


def test_a_monitor_on_demand_holds_nothing_of_its_caller(machine):
    (machine.home / "work").mkdir()
    machine.run("sh", "-c", "trap '' TERM; exec 9>held; cd work; backtrail listen 127.0.0.1:0")
    pid = machine.status()["pid"]
    process = Path(f"/proc/{pid}")
    assert os.readlink(process / "cwd") == "/"
    assert os.getsid(pid) not in (os.getsid(0), pid)
    assert str(machine.home / "held") not in [os.readlink(fd) for fd in process.glob("fd/9")]
    assert [os.readlink(process / f"fd/{n}") for n in (0, 1)] == ["/dev/null"] * 2
    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not process_state(pid), "the monitor to exit")
    assert "stopping: got SIGTERM" in monitor_log(machine)


def test_a_monitor_that_cannot_start_says_why(machine):
    machine.run("sh", "-c", "mkdir -p .local/share; : > .local/share/backtrail")
    result = machine.backtrail("list", status=1)
    assert "cannot start a monitor" in result.stderr and ".local/share/backtrail" in result.stderr


def test_runs_that_start_together_share_one_monitor(machine):
    for _ in range(5):
        machine.spawn("backtrail", "run", "--", "sleep", "600")
    machine.wait_until_held(0, programs=5)
    assert len(set(machine.backtrail("trigger").stdout.split())) == 5
    assert monitor_log(machine).count("keeps captures in") == 1


def test_clients_race_with_monitors_that_exit(machine):
    loops = [machine.spawn("sh", "-ec", "for i in $(seq 15); do backtrail list --json; done")
             for _ in range(3)]
    for loop in loops:
        assert loop.wait(2 * PATIENCE) == 0, loop.output()
        assert loop.output().split() == ["[]"] * 15
    assert monitor_log(machine).count("nothing to record and no client") > 1
    assert "unclean" not in monitor_log(machine)


def test_the_monitor_is_found_from_a_long_home_alone(machine):
    home = machine.home / ("long" * 50) / "with space"
    machine.run("mkdir", "-p", home)
    machine.env["HOME"] = str(home)
    monitor = machine.start_monitor(env={"XDG_STATE_HOME": str(machine.home / "state"),
                                         "XDG_RUNTIME_DIR": str(machine.home)})
    assert machine.status()["pid"] == monitor.pid
    machine.backtrail("status", env={"HOME": str(machine.home)}, status=1)


def test_sigterm_completes_a_whole_run_and_spares_the_program(machine):
    monitor = machine.start_monitor()
    record = machine.spawn("backtrail", "record", "-o", "out.trail", "--", "sleep", "600")
    recording, = machine.wait_until_held(0.1)
    assert "takes no trigger" in machine.backtrail("trigger", status=1).stderr
    monitor.terminate()
    assert monitor.wait(PATIENCE) == 0
    assert "unclean" not in monitor.output()
    info = machine.json("info", "out.trail")
    assert info["duration_ns"] >= 0.1e9
    assert "The recording was stopped before the program ended." in info["warnings"]
    wait_for(lambda: "runs on unrecorded" in record.output(), "the warning")
    assert "to out.trail" in record.output()
    assert process_state(recording["pid"])


def test_launch_status_trigger_detach(machine, launch):
    first, second = launch("--rate", "low", "sleep", "600").pid, launch("sleep", "600").pid
    recordings = machine.wait_until_held(0.05, programs=2)
    assert [(r["pid"], r["program"], round(r["rate"], -2)) for r in recordings] == [
        (first, "sleep", 100), (second, "sleep", 1000)]

    name, = machine.backtrail("trigger", second).stdout.split()
    capture, = machine.json("list")
    assert (capture["name"], capture["program"], capture["trigger"]) == (name, "sleep", "rpc")
    assert capture["size"] == (machine.captures / name).stat().st_size
    assert capture["duration_ns"] == machine.json("info", machine.captures / name)["duration_ns"]

    machine.backtrail("detach", first)
    assert [r["pid"] for r in machine.status()["recordings"]] == [second]
    assert str(first) in machine.backtrail("detach", first, status=1).stderr
    assert str(first) in machine.backtrail("trigger", first, status=1).stderr
    machine.backtrail("detach", second)
    wait_for(lambda: machine.status() is None, "the monitor to exit")
    assert process_state(first) and process_state(second)
    assert "nothing is being recorded" in machine.backtrail("trigger", status=1).stderr

    machine.backtrail("attach", first)
    assert [r["pid"] for r in machine.status()["recordings"]] == [first]


def test_status_shows_how_a_launched_program_ended(machine):
    machine.start_monitor()
    machine.run("mkdir", "place")
    pid = int(machine.backtrail("launch", "--cwd", "place", "--env", "WORD=a=b", "--", "sh", "-c",
                                r'printf "$WORD in $PWD \033[31m\n" >&2; exit 4').stdout)
    ended = wait_for(lambda: [x for x in machine.status()["launched"]
                              if x["ending"] and x["errors"]], "its end")
    assert [(x["pid"], x["exit_status"], x["errors"]) for x in ended] == [
        (pid, 4, f"a=b in {machine.home}/place \x1b[31m\n")]
    shown = machine.backtrail("status").stdout
    assert f"sh (pid {pid}) exited with status 4" in shown
    assert r"place \x1b[31m" in shown


def test_how_a_launched_program_ended_outlives_its_monitor(machine):
    pid = int(machine.backtrail("launch", "sh", "-c", "echo no such level >&2; exit 4").stdout)
    wait_for(lambda: not machine.status(), "the monitor to exit")
    shown = machine.backtrail("status", status=1)
    assert f"sh (pid {pid}) exited with status 4" in shown.stdout
    assert "no such level" in shown.stdout and "no monitor is running" in shown.stderr
    left = machine.json("status", status=1)
    assert left["pid"] is None
    assert [(x["pid"], x["exit_status"], x["errors"]) for x in left["launched"]] == [
        (pid, 4, "no such level\n")]

    machine.start_monitor()
    assert machine.status()["launched"] == left["launched"]
    machine.backtrail("shutdown")
    [file] = machine.home.glob(".local/state/backtrail/monitor-*/launched")
    os.utime(file, (0, 0))
    assert machine.backtrail("status", status=1).stdout == ""


def test_the_listing_spans_pages_and_follows_deletions(machine):
    put_file(machine, "0000.trail", 10)
    for number in range(1, 1001):
        os.link(machine.captures / "0000.trail", machine.captures / f"{number:04}.trail")
    machine.start_monitor()
    result = machine.backtrail("delete", "0500.trail", "absent.trail", "0007.trail", status=1)
    assert "absent.trail" in result.stderr
    machine.backtrail("keep", "0003.trail")
    listing = machine.json("list")
    assert [c["name"] for c in listing] == [
        f"{n:04}.trail" for n in range(1001) if n not in (7, 500)]
    assert [c["name"] for c in listing if c["kept"]] == ["0003.trail"]
    assert all(c["damaged"] for c in listing)
