"""What the agent adds to a frame.

Four copies of a program draw the same frames, and take turns at each (tests/workloads/gpu/turns.h):
two without the agent, one with the defaults and one with --gpu. The sampler runs in all. Each frame
is compared with the same frame of the copies without the agent.

Real frames show what a software driver charges for timestamps, but two copies differ by more than
the default costs. So the agent's own work is measured on small frames, with a driver that has no
drawing threads, as a share of a frame at 60 Hz.
"""

import contextlib
import os

from frame import Figure, median, require, under
from game import GAME
from harness import gpu
from harness.display import Display
from harness.machine import stop, wait_for

WIDTH, HEIGHT = 1280, 720
SAME_AREA = 960
FRAME_AT_60_HZ = 1e9 / 60
WARM_UP, FRAMES = 10, 60
ENDLESS = 1000000
CONTENDERS = {"bare": ["--no-agent"], "default": [], "again": ["--no-agent"], "gpu": ["--gpu"]}


def in_turns(machine, names, command, environment):
    """The lengths of each contender's frames."""
    fifos = [machine.home / f"turn{place}" for place in range(len(names))]
    with contextlib.ExitStack() as cleanup:
        for fifo in reversed(fifos):
            os.mkfifo(fifo)
            cleanup.callback(machine.own(fifo).unlink)
            first = cleanup.enter_context(open(fifo, "r+b", buffering=0))
        for name, own, following in zip(names, fifos, fifos[1:] + fifos[:1]):
            (machine.home / name).unlink(missing_ok=True)
            # On one screen, only the top window would be painted.
            display = Display("-extension", "MIT-SHM", size="1280x960")
            cleanup.callback(display.close)
            cleanup.callback(stop, machine.spawn(
                "backtrail", "record", *CONTENDERS[name], "-o", f"{name}.trail", "--", *command,
                env={**environment, **display.env, "PICTURE_SUMS": name, "TURN": str(own),
                     "NEXT_TURN": str(following)}))
        wait_for(lambda: all(gpu.pictures_in(machine.home / name) for name in names), "pictures")
        first.write(b"\0")
        for count in range(WARM_UP, WARM_UP + FRAMES + 1, WARM_UP):
            wait_for(lambda: len(gpu.pictures_in(machine.home / names[-1])) >= count, "frames")
        # A program that catches the signal needs more turns to end in.
        for fifo in fifos:
            fifo.write_bytes(bytes(1000))
    pictures = {name: gpu.pictures_in(machine.home / name)[WARM_UP:][:FRAMES] for name in names}
    for name in names:
        assert (name == "gpu") == bool(machine.json("info", f"{name}.trail")["gpu_spans"])
    return {name: [each.duration for each in pictures[name]] for name in names}


def added_time(bench, title, command, environment, is_small):
    machine = bench.machine()
    machine.start_monitor()
    gpu.set_up_neverball(machine, WIDTH, HEIGHT)
    names = list(CONTENDERS)
    frames = []
    for _ in range(bench.rounds or len(names)):
        names.append(names.pop(0))
        times = in_turns(machine, names, command, environment)
        for bare, default, again, timed in zip(*(times[name] for name in CONTENDERS)):
            usual = (bare + again) / 2
            frames.append({"usual": usual, "noise": again - bare, "default": default - usual,
                           "gpu": timed - usual})
    frame = median(frames)
    percent = 100 / (FRAME_AT_60_HZ if is_small else frame["usual"])
    yield Figure(f"{title}: without the agent", frame["usual"] / 1e6, "ms")
    yield Figure(f"{title}: two such differ by", abs(frame["noise"]) * percent, "%")
    yield Figure(f"{title}: the default", frame["default"] * percent, "%",
                 under(0.5) if is_small else None)
    yield Figure(f"{title}: --gpu", frame["gpu"] * percent, "%", under(2))


def frame_cost(bench):
    """What the agent adds to a frame, with and without --gpu."""
    require("Xvfb", "glslangValidator", "vkcube", "glmark2", GAME)

    def build(source, *flags):
        return bench.compile(f"tests/workloads/{source}", *flags)

    def with_labels(*flags):
        return {"Vulkan, 4 labels": [gpu.vulkan_passes(build, *flags), ENDLESS, "empty", "fresh"],
                "GL, 4 groups": [gpu.gl_passes(build, *flags), ENDLESS, "empty", "glx"]}

    common = {"LD_PRELOAD": str(build("gpu/same_pictures.c", "-shared", "-fPIC")),
              "SDL_AUDIODRIVER": "dummy"}
    for title, command in with_labels().items():
        yield from added_time(bench, f"{title}, small", command, common | {"LP_NUM_THREADS": "0"},
                              True)
    yield from added_time(bench, "Neverball on Zink", [GAME], common | gpu.ZINK, False)
    for title, command in {
        "vkcube": ["vkcube", "--width", WIDTH, "--height", HEIGHT],
        "glmark2": ["glmark2", "-s", f"{WIDTH}x{HEIGHT}", "-b", f"shadow:nframes={ENDLESS}"],
        **with_labels(f"-DSIZE={SAME_AREA}"),
    }.items():
        yield from added_time(bench, title, command, common, False)
