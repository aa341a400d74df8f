"""`backtrail run` as a service's command, and crashes that no parent of ours reports.

tests/vm has the same under the real systemd, on a kernel that tells less.
"""

import os
import re
import signal
import socket
import subprocess

import pytest

from harness.machine import PATIENCE, wait_for

SAMPLERS = ["perf", "timer"]
# As systemd does between its fork and its exec.
STARTER = """
import os, sys
os.dup2(int(sys.argv[1]), 3)
pid = str(os.getpid())
os.environ.update(SYSTEMD_EXEC_PID=pid, WATCHDOG_PID=pid, LISTEN_PID=pid, LISTEN_FDS="1")
os.execvp(sys.argv[2], sys.argv[2:])
"""


class Service:
    def __init__(self, machine, program, *options):
        self.orders = machine.home / "orders"
        self.notifications = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.notifications.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self.notifications.settimeout(PATIENCE)
        self.notifications.bind(str(machine.home / "notify"))
        machine.own(machine.home / "notify")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.process = machine.spawn(
                "python3", "-c", STARTER, listener.fileno(), "backtrail", "run", *options, "--",
                program, self.orders, env={"NOTIFY_SOCKET": str(machine.home / "notify")},
                pass_fds=[listener.fileno()])
        self.expect("READY=1\nSTATUS=socket 1, defaults 1, reloads 0")

    def expect(self, wanted):
        """Takes notifications up to that one. All must come from the main process."""
        message = None
        while message != wanted.encode():
            message, [(_, _, sender)], _, _ = self.notifications.recvmsg(256, 64)
            assert int.from_bytes(sender[:4], "little") == self.process.pid
            assert message.decode() in (wanted, "WATCHDOG=1")

    def order(self, letter):
        self.orders.write_text(letter)
        self.process.send_signal(signal.SIGHUP)

    def wait(self):
        self.notifications.close()
        return self.process.wait(PATIENCE)


def captures(machine):
    """Once the monitor has gone: each capture's trigger and `info`."""
    wait_for(lambda: machine.status() is None, "the monitor to exit")
    return [(row["trigger"], machine.json("info", row["name"])) for row in machine.json("list")]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_service_keeps_its_pid_and_a_stop_keeps_its_capture(machine, workload, sampler):
    service = Service(machine, workload("service.c"), "--save-on-exit", "--sampler", sampler)
    service.order("")
    service.expect("READY=1\nSTATUS=socket 1, defaults 1, reloads 1")
    for _ in range(10):
        service.expect("WATCHDOG=1")
    monitor = machine.status()["pid"]
    with open(f"/proc/{monitor}/environ") as variables:
        assert not re.search("NOTIFY_|LISTEN_|WATCHDOG_", variables.read())

    helpers = subprocess.run(["pgrep", "-P", str(monitor)], stdout=subprocess.PIPE).stdout.split()
    for pid in service.process.pid, *map(int, helpers), monitor:
        os.kill(pid, signal.SIGTERM)
    os.kill(monitor, signal.SIGTERM)
    assert service.wait() == 7
    [(trigger, info)] = captures(machine)
    assert (trigger, info["program"]) == ("exit", "service")
    assert "stopped before" not in str(info["warnings"])
    assert "work" in machine.functions(machine.json("list")[0]["name"])[0]
    assert not re.search("hotkey|desktop|display", service.process.output())


def test_a_monitor_that_stops_first_saves_what_was_to_be_saved_on_exit(machine):
    for options in ["--save-on-exit"], []:
        machine.spawn("backtrail", "run", *options, "--", "sleep", "600")
    machine.wait_until_held(0.01, programs=2)
    machine.backtrail("shutdown")
    [(trigger, info)] = captures(machine)
    assert trigger == "exit" and "stopped before the program ended" in str(info["warnings"])


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("letter, name", [("s", "SIGSEGV"), ("h", "SIGSEGV"), ("o", "SIGSEGV"),
                                          ("a", "SIGABRT")])
def test_a_services_crash_is_saved_once(machine, workload, sampler, letter, name):
    service = Service(machine, workload("service.c"), "--save-on-exit", "--sampler", sampler)
    service.order(letter)
    assert service.wait() == -signal.Signals[name]
    [(trigger, info)] = captures(machine)
    assert (trigger, info["ending"]) == ("crash", f"crashed with {name}")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_childs_crash_is_saved_and_a_flood_of_them_is_not(machine, sampler):
    script = "sh -c 'kill -KILL $$'; for i in 1 2 3 4 5; do sh -c 'echo $$; kill -SEGV $$'; done"
    result = machine.backtrail("run", "--sampler", sampler, "--", "sh", "-c", script, status=139)
    [(trigger, info), *later] = captures(machine)
    assert trigger == "crash" and len(later) < 2
    [pid] = re.findall(r"\(pid (\d+)\) crashed with SIGSEGV", str(info["warnings"]))
    assert pid in result.stdout.split() and "(crash)" in result.stderr


def test_an_orphans_crash_is_saved_while_the_kernel_has_its_status(machine):
    """Without the agent, and with a new parent that is in no hurry."""
    script = "sleep 600 >/dev/null 2>&1 & echo $! >pid"
    machine.spawn("python3", "-c", "import ctypes, signal, subprocess, sys;"
                  "ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); subprocess.run(sys.argv[1:]);"
                  "open('returned', 'w'); signal.pause()",
                  "backtrail", "run", "--no-agent", "--", "sh", "-c", script)
    wait_for((machine.home / "returned").exists, "run")
    pid = int((machine.home / "pid").read_text())
    os.kill(pid, signal.SIGABRT)
    [(trigger, info)] = captures(machine)
    assert trigger == "crash" and f"(pid {pid}) crashed with SIGABRT" in str(info["warnings"])


@pytest.mark.parametrize("trouble, reason", [
    ("export HOME=/nonexistent", "cannot create the folder /nonexistent"),
    ("mkdir -m 555 locked; export HOME=$PWD/locked", "permission denied"),
    ("mkdir bin; cp $(which backtrail) bin; PATH=$PWD/bin:$PATH", "is not installed"),
    ("mkdir -p .config/backtrail; echo windw = 1s >.config/backtrail/settings", "line 1"),
    ("mkdir -p .config/backtrail; echo event = nope >.config/backtrail/settings", "nope")])
def test_the_program_runs_when_it_cannot_be_recorded(machine, trouble, reason):
    def run(*arguments, status):
        return machine.run("sh", "-c", 'exec backtrail "$@"', "sh", *arguments, status=status,
                           env=dict(zip(("HOME", "PATH"), variables)))

    variables = machine.run("sh", "-c", f"{trouble}; echo $HOME $PATH").stdout.split()
    result = run("run", "--", "sh", "-c", "echo preloaded: $LD_PRELOAD.; exit 4", status=4)
    assert result.stdout == "preloaded: .\n"
    assert "sh runs unrecorded" in result.stderr and reason in result.stderr
    assert "--rate" in run("run", "--rate", "fast", "true", status=2).stderr
    assert "unrecorded" not in run("run", "no-such-program", status=1).stderr
    assert run("record", "-o", "out.trail", "touch", "ran", status=None).returncode != 0
    assert not (machine.home / "ran").exists()


def test_a_running_monitor_records_in_spite_of_broken_settings(machine):
    machine.start_monitor("--captures", machine.home / "chosen")
    machine.run("sh", "-c", "mkdir -p .config/backtrail; echo windw >.config/backtrail/settings")
    said = machine.backtrail("run", "--save-on-exit", "true").stderr
    assert "the settings are left out" in said and "line 1" in said
    assert len(list((machine.home / "chosen").glob("true-*.trail"))) == 1


def test_endless_restarts_on_a_full_disk_keep_only_the_last_rings(machine):
    machine.start_monitor()
    machine.captures.chmod(0o500)
    said = [machine.backtrail("run", "--save-on-exit", "true").stderr for _ in range(5)]
    last = [int(re.search(r"pid (\d+)", each)[1]) for each in said[2:]]
    wait_for(lambda: [row["pid"] for row in machine.status()["recordings"]] == last, "the rest")
    machine.captures.chmod(0o700)
    assert len(machine.backtrail("trigger").stdout.split()) == 3
