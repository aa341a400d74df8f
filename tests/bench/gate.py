"""How often `diff --fail-above` is wrong about a real codec."""

import os
from statistics import median

from frame import Figure, at_most, require

RUNS = 5
# Starting x264 costs as much as about eight pictures, so five more are a tenth more work.
PICTURES, MORE_PICTURES = 40, 45
# What is recorded for each comparison.
KINDS = "before", "again", "function", "spread", "asleep"
# The ten unchanged runs of a group serve five comparisons. Each round's two go to opposite sides.
DEALS = "00000", "01101", "10110", "11001", "00111"


def record_group(machine, library, group):
    """As the manual advises for a shared machine: all builds at once, on one CPU."""
    cpu = max(os.sched_getaffinity(0))
    for run in range(RUNS):
        recorders = []
        for kind in KINDS[run:] + KINDS[:run]:
            folder = machine.home / f"{group}-{kind}"
            folder.mkdir(exist_ok=True)
            machine.own(folder)
            pictures = MORE_PICTURES if kind == "spread" else PICTURES
            recorders.append(machine.spawn(
                "backtrail", "record", "-o", folder / f"{run}.trail", "--", "taskset", "-c", cpu,
                "x264", "--quiet", "--threads=1", "--keyint=5", f"--frames={pictures}", "-o",
                "/dev/null", "clip.y4m", env={"LD_PRELOAD": str(library), "SLOWED": kind}))
        for recorder in recorders:
            assert recorder.wait() == 0, recorder.output()


def deal(machine, group, pattern):
    folders = [machine.home / f"{group}-{pattern}-{side}" for side in range(2)]
    for side, folder in enumerate(folders):
        folder.mkdir()
        for run, is_swapped in enumerate(pattern):
            kind = KINDS[side ^ int(is_swapped)]
            (folder / f"{run}.trail").symlink_to(f"../{group}-{kind}/{run}.trail")
    return folders


def fires(machine, before, after, metric):
    result = machine.backtrail("diff", before, after, "--fail-above=5", "--metric", metric,
                               status=None)
    assert result.returncode == 0 or "grew by more than" in result.stderr, result.stderr
    return result.returncode != 0


def growth(machine, before, after):
    diff = machine.json("diff", before, after)
    return 100 * (diff["after"] / diff["before"] - 1)


def accuracy(bench):
    """The gate at 5% on x264, with five runs a side."""
    require("x264", "ffmpeg")
    machine = bench.machine()
    library = bench.compile("tests/bench/slowed_codec.c", "-shared", "-fPIC", name="slowed.so")
    # Five pictures over and over, so that any five are the same work.
    machine.run("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=size=640x360", "-vf",
                "loop=-1:5", "-frames:v", 2 * PICTURES, "-pix_fmt", "yuv420p", "clip.y4m")
    machine.start_monitor()
    groups = range(bench.rounds or 10)
    for group in groups:
        record_group(machine, library, group)

    pairs = [deal(machine, group, pattern) for group in groups for pattern in DEALS]
    for metric in "cpu", "wall":
        wrong = sum(fires(machine, a, b, metric) for a, b in pairs)
        yield Figure(f"false alarms, {metric}", wrong, f"of {len(pairs)}",
                     at_most(len(pairs) // 50))
    for kind, metric, what in (("function", "cpu", "in one function"),
                               ("spread", "cpu", "spread out"), ("asleep", "wall", "asleep")):
        missed = sum(not fires(machine, f"{group}-before", f"{group}-{kind}", metric)
                     for group in groups)
        yield Figure(f"missed, 10% more {what}", missed, f"of {len(groups)}",
                     at_most(len(groups) // 10))
    yield Figure("planted spread out, as measured",
                 median(growth(machine, f"{group}-before", f"{group}-spread") for group in groups),
                 "%")
