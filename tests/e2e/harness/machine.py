"""A "machine": one home folder, in which the installed programs run as an ordinary user."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
PATIENCE = 60


def wait_for(condition, what, timeout=PATIENCE):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def stop(process):
    """Ends a process that a test started as the leader of a group, with that group."""
    for number, patience in ((signal.SIGTERM, 5), (signal.SIGKILL, PATIENCE)):
        try:
            os.killpg(process.pid, number)
        except ProcessLookupError:
            pass
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            pass


def freeze(process):
    """Stops a child of the test. Its other threads go on until one has taken the signal."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOWAIT)


def children(parent, name):
    found = subprocess.run(["pgrep", "-x", "-P", str(parent), name], stdout=subprocess.PIPE)
    return list(map(int, found.stdout.split()))


class Machine:
    def __init__(self, prefix, home, namespace=None, uid=NOBODY):
        self.prefix = prefix
        self.home = home
        self.namespace = namespace
        self.uid = uid if IS_ROOT else os.geteuid()
        self.captures = home / ".local/share/backtrail/captures"
        self.env = {"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.env["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={home}/bus"  # and not the host's
        self.env.update({k: v for k, v in os.environ.items() if k.endswith("SAN_OPTIONS")})
        self.processes = []
        home.mkdir()
        self.own(home)

    def own(self, path):
        """Gives a file that the test made to this machine's user."""
        if IS_ROOT:
            os.chown(path, self.uid, self.uid)
        return path

    def command(self, arguments):
        prefix = []
        if self.namespace:
            prefix += ["/usr/bin/nsenter", f"--net={self.namespace}"]
        if IS_ROOT:
            prefix += ["/usr/bin/setpriv", f"--reuid={self.uid}", f"--regid={self.uid}",
                       "--clear-groups"]
        return prefix + [a if isinstance(a, bytes) else str(a) for a in arguments]

    def run(self, *arguments, status=0, env=None, **options):
        """Runs a program to its end, and checks its exit status unless that is None."""
        options = {"cwd": self.home, "timeout": 2 * PATIENCE, "encoding": "utf-8",
                   "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(self.command(arguments), env={**self.env, **(env or {})}, **options)
        assert status is None or result.returncode == status, (
            f"{arguments} ended with {result.returncode}:\n{result.stderr}")
        return result

    def backtrail(self, *arguments, **options):
        return self.run("backtrail", *arguments, **options)

    def json(self, command, *arguments, **options):
        return json.loads(self.backtrail(command, "--json", *arguments, **options).stdout)

    def spawn(self, *arguments, env=None, **options):
        """Starts a program, which ends with the test. `output()` gives what it has printed."""
        log = self.home / f"output-{len(self.processes)}.log"
        with open(log, "wb") as output:
            options = {"cwd": self.home, "stdin": subprocess.DEVNULL, "stdout": output,
                       "stderr": output, **options}
            process = subprocess.Popen(self.command(arguments), env={**self.env, **(env or {})},
                                       start_new_session=True, **options)
        process.output = lambda: log.read_text(errors="replace")
        self.processes.append(process)
        return process

    def status(self):
        """The monitor's status, or None when no monitor answers."""
        result = self.backtrail("status", "--json", status=None)
        return json.loads(result.stdout) if result.returncode == 0 else None

    def start_monitor(self, *arguments, **options):
        monitor = self.spawn("backtrail-monitor", *arguments, **options)
        wait_for(lambda: self.status() or monitor.poll() is not None, "the monitor")
        assert monitor.poll() is None, monitor.output()
        return monitor

    def wait_until_held(self, seconds, programs=1):
        """Waits until that many recordings each hold so much. Returns the recordings."""
        def ready():
            recordings = (self.status() or {}).get("recordings", [])
            held = [r for r in recordings if r["held_ns"] >= seconds * 1e9]
            return held if len(held) >= programs else None
        return wait_for(ready, f"{seconds} s of recording")

    def record(self, *command, options=(), name="out.trail", **run_options):
        """Records a whole run, and returns the capture's path."""
        self.backtrail("record", *options, "-o", self.home / name, "--", *command, **run_options)
        return self.home / name

    def functions(self, capture, *options):
        """The report's rows by function name, and its total."""
        report = self.json("report", capture, *options)
        return {row["function"]: row for row in reversed(report["functions"])}, report["total"]

    def stacks(self, capture, *options):
        """[(frames from the root, samples)]"""
        text = self.backtrail("export", capture, "--format", "folded", "-o", "-", *options).stdout
        lines = (line.rsplit(" ", 1) for line in text.splitlines())
        return [(stack.split(";"), float(count)) for stack, count in lines]

    def close(self):
        for process in reversed(self.processes):
            stop(process)
        self.namespace = None  # which may be gone already, and the monitor's socket is a file
        if (self.prefix / "bin/backtrail-monitor").exists():
            self.backtrail("shutdown", status=None)
