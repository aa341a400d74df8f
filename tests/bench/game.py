"""Saving a capture of a real game while it plays."""

import contextlib
import time

from frame import Figure, at_most, median, require
from harness import gpu, trail
from harness.display import Display

GAME = "/usr/games/neverball"
PAUSE = 0.9
# The end of each pause, by which the notification of the save before it is over.
CALM_NS = 600_000_000


def longest_frame(frames, start, end):
    return max(f.duration for f in frames if f.time < end and f.time + f.duration > start) / 1e6


def longest_frames_before(frames, start, end):
    """In spans as long as the save, since a longer span has a longer worst frame by chance."""
    length = end - start
    return [longest_frame(frames, start - length * (i + 1), start - length * i)
            for i in range(max(1, CALM_NS // length))]


def trigger(bench):
    """From `backtrail trigger` to the file on disk, for 30 s of Neverball."""
    require(GAME, "Xvfb")
    machine = bench.machine()
    gpu.set_up_neverball(machine, 320, 240)
    with contextlib.closing(Display()) as display:
        machine.spawn("backtrail", "run", "--", GAME, env=display.env)
        machine.wait_until_held(30)
        saves = []
        for _ in range(bench.rounds or 21):
            time.sleep(PAUSE)
            start = time.monotonic_ns()
            machine.backtrail("trigger")
            saves.append((start, time.monotonic_ns()))
        time.sleep(0.5)
        capture = machine.captures / machine.backtrail("trigger").stdout.strip()
    # The last capture has the frames of the earlier saves, on the same clock.
    frames = trail.Trail(capture).select(trail.FRAMES)
    saves = [(start, end) for start, end in saves if start - CALM_NS > frames[0].time]
    assert sum(f.time > saves[0][0] for f in frames) > len(saves), "the game stood still"
    times = [(end - start) / 1e6 for start, end in saves]
    yield Figure("trigger to file", median(times), "ms", at_most(250))
    yield Figure("trigger to file, the slowest", max(times), "ms")
    yield Figure("longest frame during a save",
                 median([longest_frame(frames, start, end) for start, end in saves]), "ms",
                 at_most(1.1, of_peer=True), "just before",
                 median([longest for save in saves
                         for longest in longest_frames_before(frames, *save)]))
    machine.backtrail("export", capture, "--leave-out", "code", "-o", "bare.trail")
    size, bare = capture.stat().st_size, (machine.home / "bare.trail").stat().st_size
    yield Figure("the capture", size / 1000, "KB", at_most(500))
    yield Figure("the capture: its frames", len(frames), "")
    yield Figure("the capture: its code", (size - bare) / 1000, "KB")
