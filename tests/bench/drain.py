"""The drain on machines larger than this one, by replay."""

import subprocess
import time

from frame import Figure, at_most, under
from recording import ENDLESS, python3

CPUS = (4, 16, 64)
THREADS = (256, 1024, 4096)
# Ten times the work may take twelve times as long, as for the analyzer.
LINEAR = 1.2


def at_scale(bench):
    """The drain's CPU for python3's samples at 1 kHz, replayed on every CPU of a large machine."""
    sizes = [(cpus, cpus) for cpus in CPUS] + [(CPUS[-1], threads) for threads in THREADS]
    with subprocess.Popen(python3(ENDLESS), env={"PATH": "/usr/bin:/bin"}) as program:
        try:
            time.sleep(0.5)
            output = subprocess.run(
                [bench.build_folder / "tests/bench/drain_at_scale", str(program.pid),
                 *(f"{cpus}:{threads}" for cpus, threads in sizes)],
                check=True, stdout=subprocess.PIPE, text=True).stdout
        finally:
            program.kill()
    shares = dict(zip(sizes, map(float, output.split())))
    for (cpus, threads), share in shares.items():
        yield Figure(f"{cpus} CPUs, {threads} threads", share, "% of a core",
                     under(50) if threads == CPUS[-1] else None)
    for what, small, large in (("CPUs", sizes[0], sizes[2]), ("threads", sizes[3], sizes[5])):
        factor = large[1] // small[1]
        yield Figure(f"{factor} times the {what}", shares[large] / shares[small], "times the CPU",
                     at_most(LINEAR * factor))
