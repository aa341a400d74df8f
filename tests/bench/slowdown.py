"""What being recorded costs a program, by its own clock."""

import socket

import turns
import usage
from frame import Figure, at_most, median, require, under
from harness.machine import stop, wait_for

DOOM = "/usr/games/chocolate-doom"
LEVELS = "/usr/share/games/doom/freedoom1.wad"
# A kind of step in fixed_work.c, and how many of them take some 5 ms.
STEPS = {
    "a thread": ("thread", 200),
    "a fork": ("fork", 30),
    "a program": ("spawn", 10),
    "a library": ("dlopen", 50),
    "a dlsym": ("dlsym", 30000),
    "a mapping": ("mmap", 1000),
    "a signal": ("signal", 1000),
    "a wait of 1 ms": ("wait", 5),
}


def slower(title, shares, goal=None):
    perf = 100 * shares["perf"] if "perf" in shares else None
    for sampler in turns.SAMPLERS:
        what, ours = f"{title}, {sampler}", 100 * shares[sampler]
        if goal:
            yield Figure(what, ours, "% slower", goal)
        yield Figure(what, ours, "% slower", at_most(1, of_peer=True), "perf", perf)
    yield Figure(f"{title}, standard error", 100 * shares["noise"], "%")
    yield Figure(f"{title}, a turn unrecorded", shares["usual"] / 1e6, "ms")


def game(bench):
    """The slowdown of Chocolate Doom, which plays a demo as fast as it can."""
    require(DOOM)
    machines = turns.machines_for(bench)
    library = bench.compile("tests/bench/game_turns.c", "-shared", "-fPIC")
    command = [DOOM, "-iwad", LEVELS, "-nogui", "-nosound", "-geometry", "1280x960", "-timedemo",
               "demo1"]

    def start(machine, cleanup, launcher):
        return turns.Copy(machine, cleanup, turns.recorded(launcher, *command),
                          env={"LD_PRELOAD": str(library), "SDL_VIDEODRIVER": "dummy"})

    yield from slower("Doom", turns.compare(machines, start, bench.rounds or 8, 70), under(1))


def server(bench):
    """The slowdown of Redis, with 50 clients on loopback that keep it busy.

    Across two CPUs, copies differ by 5% in how they fall into step with their clients. So both are
    on one, and neither preempts the other: the server sleeps once for every 50 requests. What is
    added to a turn is held against the server's part of it alone.
    """
    require("redis-server")
    machines = turns.machines_for(bench)
    client = bench.compile("tests/bench/requests.c")
    patient = ["chrt", "--batch", 0]
    parts = []

    def note_part(*pids):
        used = [usage.cpu_seconds(pid) for pid in pids]
        return lambda: parts.append((usage.cpu_seconds(pids[0]) - used[0])
                                    / (usage.cpu_seconds(*pids) - sum(used)))

    def start(machine, cleanup, launcher):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        redis = machine.spawn(*turns.recorded(launcher, *patient, "redis-server", "--save", "",
                                              "--bind", "127.0.0.1", "--port", port))
        cleanup.callback(stop, redis)
        wait_for(lambda: "Ready to accept" in redis.output(), "Redis")
        copy = turns.Copy(machine, cleanup, [*turns.ON_LAST_CPU, *patient, client, port])
        if not launcher:
            cleanup.callback(note_part(redis.pid, copy.process.pid))
        return copy

    shares = turns.compare(machines, start, bench.rounds or 18, 16)
    part = median(parts)
    shares = {name: value * part if name == "usual" else value / part
              for name, value in shares.items()}
    yield from slower("Redis", shares, under(1))


def repeated(program, kind, steps):
    return lambda machine, cleanup, launcher: turns.Copy(
        machine, cleanup, turns.recorded(launcher, program, kind, steps))


def extremes(bench):
    """The slowdown of a program that only computes, and of one that only switches threads."""
    machines = turns.machines_for(bench)
    program = bench.compile("tests/bench/fixed_work.c")
    for title, kind, steps in ("computing", "compute", 8000), ("switching", "switch", 1500):
        yield from slower(title, turns.compare(machines, repeated(program, kind, steps),
                                               bench.rounds or 6, 30))


def abilities(bench):
    """What a recording adds to each thing that it follows or stands in front of."""
    machines = turns.machines_for(bench)
    program = bench.compile("tests/bench/fixed_work.c")
    for title, (kind, steps) in STEPS.items():
        shares = turns.compare(machines, repeated(program, kind, steps), bench.rounds or 2, 16)
        usual = shares["usual"] / steps / 1000
        yield Figure(f"{title}, not recorded", usual, "us")
        for sampler in turns.SAMPLERS:
            yield Figure(f"{title}, {sampler}", usual * shares[sampler], "us more", None, "perf",
                         usual * shares["perf"] if "perf" in shares else None)
