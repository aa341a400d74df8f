"""What running processes have used, from /proc."""

import re
import time
from pathlib import Path


def family(pid):
    """A process and its descendants."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rsplit(")", 1)[1].split()[1])
        except (FileNotFoundError, ProcessLookupError):
            pass
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found


def cpu_seconds(*pids):
    """Of all their threads, to the nanosecond. The id is what clock_getcpuclockid gives."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def fields(path, names):
    return sum(map(int, re.findall(rf"^(?:{names}):\s+(\d+)", path.read_text(), re.MULTILINE)))


def wake_ups(*pids):
    return sum(fields(status, "(?:non)?voluntary_ctxt_switches")
               for pid in pids for status in Path(f"/proc/{pid}/task").glob("*/status"))


def private_megabytes(*pids, kinds="Clean|Dirty"):
    """Pages that no other process maps. The kernel's sample buffers are not among them."""
    return sum(fields(Path(f"/proc/{pid}/smaps_rollup"), f"Private_(?:{kinds})")
               for pid in pids) * 1024 / 1e6
