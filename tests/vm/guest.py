"""A virtual machine from tests/vm/build-guest: one core, 256 MB, and software emulation."""

import json
import re
import shlex
import socket
import subprocess
import time

from harness.machine import PROJECT, stop, wait_for

EMULATORS = {
    "amd64": (["qemu-system-x86_64"], "ttyS0"),
    "i386": (["qemu-system-i386", "-cpu", "n270"], "ttyS0"),
    "arm64": (["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57"], "ttyAMA0"),
    "armhf": (["qemu-system-arm", "-M", "virt,highmem=off", "-cpu", "cortex-a15"], "ttyAMA0"),
}
ALLOW_KEYBOARDS = "chgrp input /dev/input/event* && chmod 660 /dev/input/event*"
ALLOW_PERF = "echo 2 >/proc/sys/kernel/perf_event_paranoid"


class Guest:
    def __init__(self, architecture, scratch, options):
        folder = PROJECT / "build-vm" / architecture
        emulator, console = EMULATORS[architecture]
        self.control_path = scratch / "control"
        self.address = None
        # The guest's clock counts its instructions, 4 ns each, so the host's load cannot bend it.
        # The guest can reach nothing; the host reaches its monitor through a port on loopback.
        self.emulator = subprocess.Popen(
            [*emulator, "-accel", "tcg", "-icount", "shift=2",
             "-m", "256", "-nodefaults", "-display", "none",
             "-no-reboot", "-serial", "stdio", "-kernel", folder / "kernel",
             "-initrd", folder / "initramfs", "-append", f"console={console} loglevel=1 panic=-1",
             "-qmp", f"unix:{self.control_path},server,nowait",
             "-netdev", "user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:0-:7311",
             "-device", "virtio-net-pci,netdev=net,romfile=",
             *options],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            errors="replace", bufsize=1, start_new_session=True)

    def read_until(self, marker):
        """What came before the marker, and the rest of its line."""
        text = ""
        while marker not in (line := self.emulator.stdout.readline()):
            assert line, f"the guest has ended:\n{text}"
            text += line
        before, after = line.split(marker)
        return text + before, after

    def start(self, script):
        self.emulator.stdin.write(f"({script}) </dev/null 2>&1; echo @status $?\n")

    def finish(self):
        output, status = self.read_until("@status")
        assert int(status) == 0, output
        return output

    def as_root(self, script):
        """Runs one line of shell, which must succeed, and returns what it printed."""
        self.start(script)
        return self.finish()

    def run(self, script):
        return self.as_root(f"su user -c {shlex.quote(script)}")

    def json(self, command):
        return json.loads(self.run(f"backtrail {command} --json 2>/dev/null"))

    def control(self, command):
        """Gives a command to QEMU's monitor, and returns the answer."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.control_path))
            stream = connection.makefile("rw")
            for request in ({"execute": "qmp_capabilities"},
                            {"execute": "human-monitor-command",
                             "arguments": {"command-line": command}}):
                print(json.dumps(request), file=stream, flush=True)
                while "return" not in (answer := json.loads(stream.readline())):
                    assert "error" not in answer, answer
            return answer["return"]

    def suspend(self, seconds):
        """Suspends to memory. Returns the time asleep since boot, by the guest's own clocks."""
        self.start("echo mem >/sys/power/state")
        wait_for(lambda: "suspended" in self.control("info status"), "the suspend")
        time.sleep(seconds)
        self.control("system_wakeup")
        self.finish()
        clocks = self.as_root("cat /proc/uptime; grep 'now at' /proc/timer_list")
        return float(clocks.split()[0]) - int(clocks.split()[-2]) / 1e9

    def record(self, options="", program="split-60-30-10", environment=""):
        """Starts a program under `backtrail run`, and returns what that says."""
        self.run(f": >~/run.log; {environment} backtrail run {options} -- {program} "
                 ">~/run.log 2>&1 &")
        wait_for(lambda: re.search("to save a capture|cannot", self.run("cat ~/run.log")), "run")
        return self.run("cat ~/run.log")

    def recording(self):
        """The status of the program that `record` started, which must still be running."""
        recordings = self.json("status")["recordings"]
        assert recordings, f"the program has ended:\n{self.run('cat ~/run.log')}"
        return recordings[0]

    def wait_until_held(self, seconds):
        def is_held():
            self.run("sleep 1")
            return self.recording()["held_ns"] >= seconds * 1e9
        wait_for(is_held, f"{seconds} s of recording", timeout=600)

    def pair(self, host):
        """Pairs a machine of the host's with this one, and returns the options that reach it."""
        if not self.address:
            port = re.search(r"127\.0\.0\.1 +(\d+)", self.control("info usernet"))[1]
            self.address = f"127.0.0.1:{port}"
            self.run("backtrail listen")
            host.backtrail("pair", self.address, self.run("backtrail invite 2>/dev/null").strip())
        return "--target", self.address

    def close(self):
        stop(self.emulator)
