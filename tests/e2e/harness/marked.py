"""For tests of programs that use backtrail.h."""

import os
import subprocess

from harness.machine import wait_for


def header_flags(prefix):
    """What the installed pkg-config file gives."""
    folder = next(prefix.rglob("backtrail.pc")).parent
    return subprocess.run(["pkg-config", "--cflags", "--libs", "backtrail"], check=True, text=True,
                          env={**os.environ, "PKG_CONFIG_PATH": str(folder)},
                          stdout=subprocess.PIPE).stdout.split()


def calls(machine, capture):
    """How often each zone or instrumented function was entered."""
    rows = machine.json("report", capture, "--metric", "zones")["functions"]
    assert len({row["function"] for row in rows}) == len(rows)
    return {row["function"]: row["calls"] for row in rows}


def preloading(machine, library):
    """An environment with the user's own preload, which a sanitized `backtrail` gets as well."""
    options = "verify_asan_link_order=0:" + machine.env.get("ASAN_OPTIONS", "")
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": options}


class Dialogue:
    """A program that says where it is, and waits to be told to go on (wait_for_test)."""

    def __init__(self, machine, *command):
        self.process = machine.spawn(*command, stdin=subprocess.PIPE)

    def wait_until(self, words):
        wait_for(lambda: words in self.process.output() or self.process.poll() is not None, words)
        assert words in self.process.output()

    def go_on(self):
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(120) == 0, self.process.output()
        assert "done" in self.process.output()
