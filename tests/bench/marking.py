"""What a zone, and an instrumented or timed call, cost the program."""

import shutil

import peers
from frame import Figure, at_most, is_installed, under

SOURCE = "tests/bench/marks.c"


def timed(result):
    steps, time = result.stdout.split()
    return {"steps": int(steps), "ns": float(time)}


def recorded(machine, program, pace, *options):
    result = timed(machine.backtrail("record", *options, "-o", "out.trail", "--", program, pace))
    info = machine.json("info", "out.trail")
    assert info["zones"] + info["lost_zones"] == result["steps"], (info, result)
    saved = machine.json("report", "out.trail", "--metric", "zones")["functions"]
    assert [(row["function"], row["calls"]) for row in saved] == [("step", info["zones"])], saved
    return {**result, "lost": 100 * info["lost_zones"] / result["steps"],
            "bytes": (machine.home / "out.trail").stat().st_size / info["zones"]}


def zone(bench):
    """One zone, in bursts of 5 million a second, and 5 million times without a pause."""
    machine = bench.machine()
    program = bench.compile(SOURCE, "-DZONES", name="zones")
    counter = bench.compile(SOURCE, "-DCOUNTER", name="counter")
    conda = peers.conda_prefix(bench)
    tracy = conda and bench.compile(
        SOURCE, "-DTRACY_ENABLE", f"-I{conda}/include/tracy", f"-L{conda}/lib", "-lTracyClient",
        f"-Wl,-rpath,{conda}/lib", name="tracy", compiler="c++")
    # Tracy's client listens and broadcasts, so it gets a network of its own, with nothing in it.
    # Without a server it queues its events in memory.
    results = bench.alternate(
        5, ours=lambda: recorded(machine, program, "bursts"),
        flood=lambda: recorded(machine, program, "flood"),
        unrecorded=lambda: timed(machine.run(program, "flood")),
        counter=lambda: timed(machine.run(counter, "flood")),
        tracy=tracy and (lambda: timed(machine.run("unshare", "--user", "--net", tracy, "bursts"))))
    for pace, ours in (("in bursts", results["ours"]), ("without a pause", results["flood"])):
        yield Figure(pace, ours["ns"], "ns", at_most(1.2, of_peer=True), "two counter reads",
                     results["counter"]["ns"])
        yield Figure(f"{pace}, lost", ours["lost"], "%", at_most(0))
    yield Figure("in bursts", results["ours"]["ns"], "ns", None, "Tracy",
                 tracy and results["tracy"]["ns"])
    yield Figure("not recorded", results["unrecorded"]["ns"], "ns", under(2))


def tasks(bench):
    """A zone with a value, with a flow and with an async zone, 250,000 times a second."""
    machine = bench.machine()
    marks = {"text": 'BACKTRAIL_ZONE_TEXT("asset", "textures/castle.png")',
             "flow": "BACKTRAIL_FLOW_BEGIN(i); BACKTRAIL_FLOW_END(i)",
             "async": 'BACKTRAIL_ASYNC_BEGIN("job", i); BACKTRAIL_ASYNC_END(i)'}
    for name, text in marks.items():
        program = bench.compile(SOURCE, f"-DTASKS={text}", name=name)
        results = bench.alternate(3, ours=lambda: timed(machine.backtrail(
            "record", "-o", "out.trail", "--", program, "bursts")))
        yield Figure(f"zone and {name}", results["ours"]["ns"], "ns")
        yield Figure(f"zone and {name}, lost", machine.json("info", "out.trail")["lost_zones"],
                     "records", at_most(0))


def call(bench):
    """One call under -finstrument-functions, 5 million times without a pause."""
    machine = bench.machine()
    program = bench.compile(SOURCE, "-finstrument-functions", name="calls")

    def uftrace():
        result = timed(machine.run("uftrace", "record", "--no-libcall", "--no-event", "-d", "trace",
                                   program, "flood"))
        size = sum(path.stat().st_size for path in (machine.home / "trace").iterdir())
        shutil.rmtree(machine.home / "trace")
        return {**result, "bytes": size / result["steps"]}

    results = bench.alternate(5, ours=lambda: recorded(machine, program, "flood"),
                              uftrace=is_installed("uftrace") and uftrace)
    ours, theirs = results["ours"], results["uftrace"] or {}
    yield Figure("time", ours["ns"], "ns", at_most(0.5, of_peer=True), "uftrace", theirs.get("ns"))
    yield Figure("size", ours["bytes"], "bytes", at_most(0.25, of_peer=True), "uftrace",
                 theirs.get("bytes"))
    yield Figure("lost", ours["lost"], "%", at_most(0))


def timed_call(bench):
    """One call under --time, in bursts of 5 million a second, with the monitor draining."""
    machine = bench.machine()
    program = bench.compile(SOURCE, "-DPATCHED", name="patched")

    def uftrace():
        result = timed(machine.run("uftrace", "record", "-P", "^step$", "--no-libcall",
                                   "--no-event", "-d", "trace", program, "bursts"))
        assert "5000000" in machine.run("uftrace", "report", "-d", "trace").stdout
        shutil.rmtree(machine.home / "trace")
        return result

    results = bench.alternate(
        5, ours=lambda: recorded(machine, program, "bursts", "--time", "step"),
        uftrace=is_installed("uftrace") and uftrace)
    ours, theirs = results["ours"], results["uftrace"] or {}
    yield Figure("time", ours["ns"], "ns", at_most(40))
    yield Figure("time", ours["ns"], "ns", at_most(0.5, of_peer=True), "uftrace -P",
                 theirs.get("ns"))
    yield Figure("lost", ours["lost"], "%", at_most(0))


def lock(bench):
    """What the agent adds to a lock and an unlock, and to two threads that take turns."""
    machine = bench.machine()
    program = bench.compile("tests/bench/locks.c", "-pthread", name="locks")
    # The timer sampler, since perf's records of switches would hide what the agent costs.
    record = ["record", "--sampler", "timer", "-o", "out.trail", "--"]
    for name, command, bar in (("uncontended", [program], at_most(5)),
                               ("a turn each", ["taskset", "1", program, "turns"], None)):
        results = bench.alternate(
            5, plain=lambda: timed(machine.run(*command)),
            ours=lambda: timed(machine.backtrail(*record, *command)))
        yield Figure(f"{name}, more", results["ours"]["ns"] - results["plain"]["ns"], "ns", bar)
        yield Figure(f"{name}, not recorded", results["plain"]["ns"], "ns")


def loop(bench):
    """What the agent adds to a turn of an event loop."""
    machine = bench.machine()
    program = bench.compile("tests/bench/turns.c", name="turns")
    results = bench.alternate(
        5, plain=lambda: timed(machine.run(program)),
        ours=lambda: timed(machine.backtrail("record", "-o", "out.trail", "--", program)))
    yield Figure("a turn, more", results["ours"]["ns"] - results["plain"]["ns"], "ns")
    yield Figure("a turn, not recorded", results["plain"]["ns"], "ns")


def stall(bench):
    """What the agent adds to a GL call that may stall, and does not."""
    machine = bench.machine()
    program = bench.compile("tests/bench/gl_calls.c", "-lGL", name="gl_calls")
    for name, command in (("a timed call", [program]), ("a small upload", [program, "uploads"])):
        results = bench.alternate(
            5, plain=lambda: timed(machine.run(*command)),
            ours=lambda: timed(machine.backtrail("record", "-o", "out.trail", "--", *command)))
        yield Figure(f"{name}, more", results["ours"]["ns"] - results["plain"]["ns"], "ns")
