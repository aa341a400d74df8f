"""`backtrail run` and `record` stand in for their program, and leave it unharmed."""

import os
import pty
import re
import signal
import subprocess

import pytest

from harness.link import process_state
from harness.machine import IS_ROOT, PATIENCE, freeze, wait_for

# Says which signals arrive, until it gets a line of input or SIGTERM.
REPORTER = """
import signal, sys
for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(number, lambda n, _: print("got", signal.Signals(n).name, flush=True))
print("ready", flush=True)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
print("waiting", flush=True)
while True:
    signal.pause()
"""


def start(machine, *command, verb=("run",), **options):
    """A `run` whose program has begun, and that program's pid."""
    run = machine.spawn("backtrail", *verb, "--", "sh", "-c", 'echo "begun $$"; exec "$@"', "sh",
                        *command, **options)
    return run, int(wait_for(lambda: re.search(r"begun (\d+)\n", run.output()), "the program")[1])


def test_streams_and_exit_status_are_the_programs(machine):
    result = machine.backtrail("run", "--", "sh", "-c", "cat; echo oops >&2; exit 7",
                               input="in and out\n", status=7)
    assert result.stdout == "in and out\n"
    assert "oops\n" in result.stderr
    assert re.search(r"recording sh \(pid \d+\) with the perf sampler", result.stderr)
    assert "backtrail trigger" in result.stderr
    assert "sh exited with status 7, and nothing was saved" in result.stderr


@pytest.mark.parametrize("name, is_crash", [("TERM", False), ("KILL", False), ("SEGV", True)])
def test_it_dies_by_the_programs_signal(machine, name, is_crash):
    result = machine.backtrail("run", "--", "sh", "-c", f"kill -{name} $$",
                               status=-signal.Signals[f"SIG{name}"])
    captures = machine.json("list")
    assert [c["trigger"] for c in captures] == ["crash"] * is_crash
    assert ("nothing was saved" in result.stderr) != is_crash
    for capture in captures:
        assert result.stderr.count(capture["name"]) == 1


def test_signals_go_on_to_the_program(machine):
    run, _ = start(machine, "python3", "-c", REPORTER)
    wait_for(lambda: "waiting" in run.output(), "the handlers")
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        run.send_signal(number)
        wait_for(lambda: f"got {number.name}" in run.output(), number.name)
    run.terminate()
    assert run.wait(PATIENCE) == 42


def test_the_program_has_the_terminal_and_gets_ctrl_c_once(machine):
    keyboard, terminal = pty.openpty()
    run = machine.spawn("python3", "-c", "import fcntl, os, sys, termios;"
                        "fcntl.ioctl(0, termios.TIOCSCTTY); os.execvp('backtrail', sys.argv[1:])",
                        "backtrail", "run", "--", "python3", "-c", REPORTER, stdin=terminal)
    wait_for(lambda: "waiting" in run.output(), "the handlers")
    # Stopped, `run` gets its own SIGINT later, so a forwarded one could not merge with the first.
    freeze(run)
    wait_for(lambda: process_state(run.pid) == "T", "the stop")
    os.write(keyboard, b"\x03")
    wait_for(lambda: "got SIGINT" in run.output(), "Ctrl+C")
    run.send_signal(signal.SIGCONT)
    run.send_signal(signal.SIGUSR1)
    wait_for(lambda: "got SIGUSR1" in run.output(), "a later signal")
    os.close(terminal)
    os.close(keyboard)
    wait_for(lambda: "got SIGHUP" in run.output(), "the hang-up")
    run.terminate()
    assert run.wait(PATIENCE) == 42
    assert run.output().count("got SIGINT") == 1


@pytest.mark.parametrize("handler", ["-", "kill -STOP $$"])
def test_it_stops_and_continues_with_the_program(machine, handler):
    script = f"trap '{handler}' TSTP; echo ready; until [ -e over ]; do sleep 0.02; done; echo done"
    # In a group of its own within our session, as a shell would start it.
    with subprocess.Popen(machine.command(["backtrail", "run", "--", "sh", "-c", script]),
                          env=machine.env, cwd=machine.home, process_group=0, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        try:
            assert run.stdout.readline() == "ready\n"
            run.send_signal(signal.SIGTSTP)
            wait_for(lambda: process_state(run.pid) == "T", "the stop")
            assert process_state(machine.status()["recordings"][0]["pid"]) == "T"
        finally:
            (machine.home / "over").touch()
            run.send_signal(signal.SIGCONT)
        assert run.communicate(timeout=PATIENCE)[0] == "done\n"
        assert run.returncode == 0


def test_the_program_inherits_what_it_would_without_us(machine):
    probe = "sh -c 'grep -E \"^Sig(Ign|Blk)\" /proc/self/status; ls /proc/$$/fd; pwd'"
    setting = "trap '' HUP USR2; exec 7</dev/null <&-;"
    bare = machine.run("sh", "-c", f"{setting} {probe}").stdout
    assert "SigIgn" in bare and "\n7\n" in bare
    assert machine.run("sh", "-c", f"{setting} backtrail run --no-agent {probe}").stdout == bare


def test_the_status_survives_an_ignored_sigchld(machine):
    machine.run("env", "--ignore-signal=CHLD", "backtrail", "run", "sh", "-c", "exit 9", status=9)


def test_each_capture_is_printed_as_it_is_saved(machine):
    run, _ = start(machine, "sleep", "600")
    for _ in range(2):
        name = machine.backtrail("trigger").stdout.strip()
        wait_for(lambda: f"saved {machine.captures / name} (rpc)" in run.output(), "the line")
    run.terminate()
    assert run.wait(PATIENCE) == -signal.SIGTERM
    assert run.output().count("backtrail: saved") == 2
    assert "nothing was saved" not in run.output()


@pytest.mark.parametrize("verb, status", [(["run"], 5), (["record", "-o", "out.trail"], 1)])
def test_the_program_outlives_the_monitor(machine, verb, status):
    run, _ = start(machine, "sh", "-c", "read line; echo \"read $line\"; exit 5", verb=verb,
                   stdin=subprocess.PIPE)
    os.kill(machine.status()["pid"], signal.SIGKILL)
    wait_for(lambda: "runs on unrecorded" in run.output(), "the warning")
    run.communicate(b"this\n", PATIENCE)
    assert "read this" in run.output()
    assert run.returncode == status
    assert ("out.trail was not saved" in run.output()) == (status == 1)
    assert machine.json("list") == []
    assert list(machine.home.glob("*.part")) == []


def test_record_keeps_what_a_dead_monitor_had_written(machine):
    run, _ = start(machine, "sh", "-c", "while [ ! -e done ]; do sleep 0.05; done",
                   verb=["record", "-o", "out.trail"])
    [hidden] = machine.home.glob("*.part")
    wait_for(lambda: "samples" in machine.backtrail("info", "--json", hidden, status=None).stdout,
             "the first write")
    os.kill(machine.status()["pid"], signal.SIGKILL)
    wait_for(lambda: "runs on unrecorded" in run.output(), "the warning")
    (machine.home / "done").touch()
    assert run.wait(PATIENCE) == 1
    assert f"the start of the run is in {machine.home}/out.trail.partial" in run.output()
    assert machine.json("info", "out.trail.partial")["duration_ns"] > 3e9
    assert not hidden.exists()


def test_record_keeps_a_run_that_cannot_get_its_name(machine):
    result = machine.backtrail("record", "-o", "out.trail", "--", "mkdir", "out.trail", status=1)
    assert f"the run is in {machine.home}/out.trail.partial" in result.stderr
    assert machine.json("info", "out.trail.partial")["program"] == "mkdir"


def test_the_recording_outlives_run(machine):
    run, pid = start(machine, "sleep", "600")
    run.kill()
    run.wait()
    assert machine.backtrail("trigger").stdout.startswith("s")
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: machine.status() is None, "the monitor to exit")


@pytest.mark.parametrize("verb", [["run"], ["record", "-o", "old.trail"], ["launch"]])
def test_a_program_that_cannot_run_is_named(machine, verb):
    machine.run("sh", "-c", "echo old > old.trail; : > plain; echo '#!/no/shell' > script;"
                "chmod +x script")
    for program, cause in [("no-such-program", "PATH"), ("./plain", "permission denied"),
                           ("./script", "interpreter")]:
        result = machine.backtrail(*verb, "--", program, status=1)
        assert program.lstrip(".") in result.stderr and cause in result.stderr
        assert result.stdout == ""
    assert (machine.home / "old.trail").read_text() == "old\n"
    assert machine.json("list") == []


@pytest.mark.skipif(not IS_ROOT, reason="making a pid namespace needs root")
def test_a_pid_from_another_namespace_is_not_taken_at_its_word(machine):
    machine.start_monitor()
    result = subprocess.run(["unshare", "--pid", "--fork", *machine.command(
        ["backtrail", "run", "true"])], env=machine.env, capture_output=True, text=True)
    assert result.returncode == 0 and "another pid namespace" in result.stderr
    assert "true runs unrecorded" in result.stderr


def test_record_sums_up_and_leaves_no_monitor(machine):
    result = machine.backtrail("record", "-o", "a.trail", "--", "sh", "-c",
                               "backtrail status --json; exit 3", status=3)
    assert not process_state(int(re.search(r'"pid": ?(\d+)', result.stdout)[1]))
    assert re.search(r"saved .*s of sh to a\.trail", result.stderr.splitlines()[-1])
    assert machine.json("info", "a.trail")["duration_ns"] > 0


def test_the_command_that_record_suggests_can_be_pasted(machine):
    said = machine.backtrail("record", "-o", "Bob's run; $1 *.trail", "true").stderr
    machine.run("sh", "-c", re.search(r"read it with `(.*)`", said)[1])


def test_record_leaves_no_monitor_for_a_remembered_port(machine):
    machine.backtrail("listen", "127.0.0.1:0")
    running = machine.status()["pid"]
    machine.record("true")
    assert machine.status()["pid"] == running
    machine.backtrail("shutdown")
    machine.record("true")
    assert machine.status() is None


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_record_names_a_child_that_outlives_the_command(machine, sampler):
    record = ["record", "--sampler", sampler, "-o", "out.trail", "--", "sh", "-c"]
    assert "still running" not in machine.backtrail(*record, "sleep 0.1 & wait").stderr
    result = machine.backtrail(
        *record, "mkfifo up; sh -c 'echo > up; exec sleep 600' >&- 2>&- & read x < up; echo $!")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert f"(pid {int(result.stdout)}) was still running" in result.stderr


def test_record_saves_when_it_is_interrupted(machine):
    run, _ = start(machine, "sleep", "600", verb=["record", "-o", "out.trail"])
    run.send_signal(signal.SIGINT)
    assert run.wait(PATIENCE) == -signal.SIGINT
    assert machine.json("info", "out.trail")["duration_ns"] > 0


def test_record_replaces_the_file_behind_a_link_and_never_the_link(machine):
    machine.run("sh", "-c", "ln -s /proc/self/fd/1 stdout; ln -s nowhere dangling; "
                            "backtrail record -o stdout true > real.trail")
    assert machine.json("info", "real.trail")["program"] == "true"
    for link in ("stdout", "dangling"):
        assert "not a regular file" in machine.backtrail("record", "-o", link, "true",
                                                         status=1).stderr
        assert (machine.home / link).is_symlink()


def test_record_refuses_a_bad_place_before_the_program_runs(machine):
    for output in ("missing/out.trail", "/dev/null", "."):
        result = machine.backtrail("record", "-o", output, "--", "touch", "ran", status=1)
        assert output.split("/")[0] in result.stderr
    assert not (machine.home / "ran").exists()
    result = machine.run("sh", "-c", "mkdir gone; cd gone; rmdir ../gone; "
                                     "backtrail record -o out.trail true", status=1)
    assert "the current folder has been removed" in result.stderr


@pytest.mark.parametrize("arguments, message", [
    (["run", "--rate", "fast", "true"], "--rate"),
    (["run", "--window", "0", "true"], "--window"),
    (["run", "--trigger-zone", "decode", "true"], "NAME:DURATION"),
    (["record", "true"], "-o"),
    (["launch", "--env", "NOVALUE", "true"], "NAME=VALUE"),
    (["attach", "self"], "not a pid"),
    (["list", "--target", "host:port"], "not an address"),
    (["fetch", "--all"], "--target"),
    (["listen", "7400"], ":7400"),
])
def test_wrong_usage_starts_no_monitor(machine, arguments, message):
    assert message in machine.backtrail(*arguments, status=2).stderr
    assert not (machine.home / ".local").exists()
