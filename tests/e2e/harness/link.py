"""Steps that the tests of the monitor and its link share."""

import random
from pathlib import Path

PF_EXITING = 4


def listen(target):
    """Opens a free port on loopback, and returns its address."""
    target.backtrail("listen", "127.0.0.1:0")
    return target.status()["listening"]


def invite(target, *options):
    return target.backtrail("invite", *options).stdout.strip()


def pair(analyzer, target, *options):
    """Returns the target's address."""
    address = listen(target)
    analyzer.backtrail("pair", address, invite(target, *options))
    return address


def put_file(machine, name, size, seed=1):
    """Puts a file of random bytes among the captures, where it counts as a damaged one."""
    machine.run("mkdir", "-p", machine.captures)
    hidden = machine.captures / ".incoming"
    source = random.Random(seed)
    with open(hidden, "wb") as output:
        for start in range(0, size, 1 << 20):
            output.write(source.randbytes(min(1 << 20, size - start)))
    return machine.own(hidden).rename(machine.captures / name)


def monitor_log(machine):
    """What the monitors that were started on demand have logged."""
    path, = machine.home.glob(".local/state/backtrail/monitor-*/log")
    return path.read_text()


def process_state(pid):
    """The letter that ps shows; "" for a process that has ended. That includes one which the kernel
    is still taking apart: it closes the sockets, and so wakes whoever waits, before it shows Z."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except (FileNotFoundError, ProcessLookupError):
        return ""
    return "" if int(fields[6]) & PF_EXITING else fields[0]


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096
