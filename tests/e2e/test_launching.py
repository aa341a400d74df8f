"""How programs are started: by `run`, and by the monitor on the user's desktop."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.machine import wait_for

SSH = {"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.7 22"}


def environment_of(pid):
    variables = wait_for(Path(f"/proc/{pid}/environ").read_text, "the environment")
    return dict(item.split("=", 1) for item in variables.split("\0") if item)


def write_program(machine, name, contents, mode=0o755):
    (machine.home / name).write_bytes(contents)
    (machine.home / name).chmod(mode)


@pytest.mark.parametrize("command", ["run", "launch"])
def test_a_program_that_cannot_run_says_why(machine, workload, command):
    machine.start_monitor()
    true = Path("/bin/true").read_bytes()
    write_program(machine, "here", true)
    write_program(machine, "plain", true, 0o644)
    write_program(machine, "script", b"#! /no/python9 -u\n")
    write_program(machine, "dos", b"#!/bin/sh\r\necho\r\n")
    write_program(machine, "loaderless", true.replace(b"/ld-", b"/no-", 1))
    write_program(machine, "foreign", true[:18] + b"\xfe\xfe" + true[20:])
    write_program(machine, "picture", b"GIF89a\0\0\n")
    for program, cause in [
        ("absent", "no such program"), ("here", "write ./here"), ("./absent", "no such file"),
        ("./plain", "chmod +x"), ("/tmp", "is a directory"),
        ("./script", "interpreter /no/python9: no such file"), ("./dos", "CRLF"),
        ("./loaderless", "dynamic loader, is missing"), ("./foreign", "another kind of machine"),
        ("./picture", "not a Linux program"),
    ]:
        result = machine.backtrail(command, "--", program, status=1)
        assert cause in result.stderr, result.stderr
    wait_for(lambda: not machine.status()["recordings"], "no recording to be left")


def test_a_script_without_an_interpreter_line_goes_to_the_shell(machine):
    write_program(machine, "bare", b'echo "got $1"')
    assert machine.backtrail("run", "--", "./bare", "a b").stdout == "got a b\n"


def test_a_launched_program_starts_clean(machine, launch):
    def spoil():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    with open("/dev/zero") as leaked:
        machine.start_monitor(preexec_fn=spoil, pass_fds=[leaked.fileno()])
    (machine.home / "work").mkdir()
    pid = launch("--no-agent", "--cwd", "work", "--env", "A=b=c", "--", "sleep", "600").pid
    process = Path(f"/proc/{pid}")
    wait_for(lambda: "(sleeping)" in (process / "status").read_text()
             and sorted(os.listdir(process / "fd")) == ["0", "1", "2"], "only three descriptors")
    assert (process / "cwd").resolve() == machine.home / "work"
    assert environment_of(pid)["A"] == "b=c"
    assert os.getsid(pid) == pid
    status = dict(line.split(":\t", 1) for line in (process / "status").read_text().splitlines())
    assert int(status["SigIgn"], 16) == int(status["SigBlk"], 16) == 0
    assert (process / "limits").read_text() == Path("/proc/self/limits").read_text()

    missing = machine.backtrail("launch", "--cwd", "/no/folder", "--", "true", status=1)
    assert "/no/folder: no such file or directory" in missing.stderr


def test_status_shows_how_it_ended_and_its_last_errors(machine, launch):
    machine.start_monitor()
    launch("--", "sh", "-c", "seq 200000 >&2; printf 'no \\033[2Jassets\\n' >&2; exit 3")
    launch("--", "sh", "-c", "ulimit -c 0; kill -SEGV $$")
    wait_for(lambda: not machine.status()["recordings"], "the programs to end")
    shown = machine.backtrail("status").stdout
    assert "exited with status 3" in shown and "crashed with SIGSEGV" in shown
    assert "200000\n" in shown and "no \\x1b[2Jassets" in shown and "100000" not in shown


def test_the_history_and_its_descriptors_are_bounded(machine, launch):
    monitor = machine.start_monitor()
    counts = []
    for number in range(40):
        launch("--no-agent", "--", "sh", "-c", f"echo error-{number}. >&2; exit 1")
        wait_for(lambda: not machine.status()["recordings"], "the program to end")
        counts.append(len(os.listdir(f"/proc/{monitor.pid}/fd")))
    shown = machine.backtrail("status").stdout
    assert [n for n in range(40) if f"error-{n}." in shown] == list(range(24, 40))
    assert min(counts[-5:]) <= max(counts[17:22])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_launched_program_outlives_the_monitor(machine, launch, ending):
    monitor = machine.start_monitor()
    os.mkfifo(machine.home / "go")
    machine.own(machine.home / "go")
    launch("--", "sh", "-c", "read -r _ <go; seq 200000 >&2 && echo done >finished")
    os.killpg(monitor.pid, ending)
    monitor.wait()
    machine.run("sh", "-c", "echo >go")
    wait_for((machine.home / "finished").exists, "a megabyte of errors to be written")


def test_over_ssh_it_gets_the_users_desktop(machine, make_machine, display, launch):
    machine.start_monitor(env={**SSH, "DISPLAY": "localhost:10.0", "XAUTHORITY": "/dev/null"})
    make_machine().spawn("sleep", "600", env=display.env)
    without = launch("--", "sleep", "600")
    assert "no desktop session" in without.stderr
    assert "DISPLAY" not in environment_of(without.pid)

    (machine.home / "cookie").touch()
    session = {**display.env, "XAUTHORITY": f"{machine.home}/cookie",
               "XDG_RUNTIME_DIR": f"{machine.home}/run",
               "DBUS_SESSION_BUS_ADDRESS": f"unix:path={machine.home}/run/bus"}
    for env in ({**SSH, **display.env}, session, {**session, "XAUTHORITY": "/sandbox/cookie"}):
        process = machine.spawn("sh", "-c", "echo up; read -r _", env=env, stdin=subprocess.PIPE)
        wait_for(process.output, "the session")
    launched = launch("--", "sleep", "600")
    assert session.items() <= environment_of(launched.pid).items()
    display.xdotool("key", "ctrl+shift+t")
    assert [row["trigger"] for row in wait_for(lambda: machine.json("list"), "a capture")] == [
        "hotkey"]
