"""What the agent adds to a frame.

Two runs of a game differ by more than is to be measured. So the frames here make a game's calls and
draw next to nothing. The agent's cost does not depend on what is drawn, and is then a large part of
the frame. It is given as a share of a frame at 60 Hz. The sampler runs in every case.

A software driver hands each timestamp to its drawing threads and back, as a GPU's driver does not.
So each case is also run with a driver that has no such threads.
"""

import contextlib
import re

from frame import Figure, require, under
from harness import gpu
from harness.display import Display

FRAME = 1e9 / 60
FRAMES = 1000


def added_time(bench, name, *command):
    machine = bench.machine()

    def frame_time(*options):
        result = machine.backtrail("record", *options, "-o", "out.trail", "--", *command,
                                   env=display.env)
        assert ("--gpu" in options) == bool(machine.json("info", "out.trail")["gpu_spans"])
        return int(re.search(r"a frame took (\d+) ns", result.stderr)[1])

    with contextlib.closing(Display()) as display:
        times = bench.alternate(9, bare=lambda: frame_time("--no-agent"), default=frame_time,
                                again=lambda: frame_time("--no-agent"),
                                gpu=lambda: frame_time("--gpu"))
    bare = (times["bare"] + times["again"]) / 2
    yield Figure(f"{name}: without the agent", bare / 1e3, "µs")
    yield Figure(f"{name}: two such differ by",
                 abs(times["again"] - times["bare"]) / FRAME * 100, "%")
    yield Figure(f"{name}: the default", (times["default"] - bare) / FRAME * 100, "%", under(0.5))
    yield Figure(f"{name}: --gpu", (times["gpu"] - bare) / FRAME * 100, "%", under(2))


def frame_cost(bench):
    """The agent's share of a frame at 60 Hz, with and without --gpu."""
    require("Xvfb", "glslangValidator")

    def build(source, *flags):
        return bench.compile(f"tests/workloads/{source}", *flags)

    vulkan = gpu.vulkan_passes(build)
    for name, program, style in (("Vulkan", vulkan, "unlabelled"),
                                 ("Vulkan, 4 labels", vulkan, "fresh"),
                                 ("GL, 4 groups", gpu.gl_passes(build), "glx")):
        command = [program, FRAMES, "empty", style]
        yield from added_time(bench, name, *command)
        yield from added_time(bench, f"{name}, no threads", "env", "LP_NUM_THREADS=0", *command)
