"""A browser outlives its children, so its output and status do not tell if they were harmed."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.machine import PATIENCE, wait_for


@dataclass(frozen=True)
class Sandbox:
    # What the command line of a child that runs pages contains.
    child: str
    # What the browser logs when a child breaks the sandbox's rules, or dies.
    trouble: str

    def watch(self, browser, log, home):
        """Waits for a browser's end. Fails at the first trouble, or if its sandbox was off."""
        was_confined = False

        def has_ended():
            nonlocal was_confined
            was_confined = was_confined or any(map(self.confines, descendants(browser.pid)))
            ended = browser.poll() is not None
            trouble = re.findall(f"^.*(?:{self.trouble}).*$", read(log), re.MULTILINE)
            assert not trouble, "\n".join(trouble[:10])
            return ended

        wait_for(has_ended, "the browser's end", timeout=2 * PATIENCE)
        # A helper's crash is not always logged.
        assert not list(home.rglob("*.dmp")), f"a child left a crash dump:\n{read(log)}"
        assert was_confined, f"no page ran in a sandbox:\n{read(log)}"

    def confines(self, pid):
        """Whether that is a child for pages, with a seccomp filter and a user namespace."""
        return (self.child in read(f"/proc/{pid}/cmdline")
                and seccomp_filters(pid) > seccomp_filters("self")
                and read(f"/proc/{pid}/uid_map") not in ("", read("/proc/self/uid_map")))


CHROMIUM = Sandbox("--type=renderer",
                   r"seccomp-bpf failure|Received signal|FATAL|exited unexpectedly|crashed|"
                   r"launch failed|[Ff]ailed to send .* to zygote")
FIREFOX = Sandbox("-isForBrowser",
                  r"sandbox violation|exited on signal|exited with status|channel error|"
                  r"ExceptionHandler|Failed to launch")


def read(path):
    """Gives nothing for a file in /proc whose process has ended."""
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def seccomp_filters(pid):
    found = re.search(r"^Seccomp_filters:\s*(\d+)", read(f"/proc/{pid}/status"), re.MULTILINE)
    return int(found[1]) if found else 0


def descendants(pid):
    found = subprocess.run(["ps", "-e", "-o", "pid=,ppid="], stdout=subprocess.PIPE, check=True)
    parents = dict(map(int, line.split()) for line in found.stdout.splitlines())
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family[1:]
