"""--time on aarch64: the programs of the end-to-end tests of timing, in a guest."""


def record(guest, command, *times, options=""):
    """What the program printed, and how often each function was called."""
    options += "".join(f" --time '{text}'" for text in times)
    output = guest.run(f"cd; rm -f out.trail; backtrail record {options} -o out.trail -- "
                       f"{command} 2>log || (cat log; false)")
    rows = guest.json("report ~/out.trail --metric zones")["functions"]
    return output, {row["function"].removeprefix("timed_"): row["calls"] for row in rows}


def check_prologues(guest):
    # The end of a frame takes the path that saves the vector registers.
    output, counts = record(guest, "prologues", "*", options="--frame-at leaves_registers")
    assert output == guest.run("prologues")
    assert [count for name, count in counts.items() if name.startswith("safe_")] == [3] * 10
    assert counts["helper"] == 9


def check_flows(guest):
    for scenario, expected in {
        "values": {"errno": 100, "many": 100, "variadic": 100, "recursive": 1973, "even": 10000,
                   "odd": 10000},
        "jumps": {"jumper": 100, "leaf": 1},
        "thread-ends": {"thread": 10, "ender": 10},
        "coroutines": {"coroutine": 1, "yield": 20, "resume": 21},
    }.items():
        assert record(guest, f"flows {scenario}", "timed_*")[1] == expected


def check_exceptions(guest):
    output, counts = record(guest, "throws", "*", "libstdc++:*")
    assert output == "51 destroyed, 100 caught\n"
    assert (counts["timed::thrower"], counts["__cxa_throw"]) == (101, 101)


def check_an_import(guest):
    """strlen is an IFUNC, so only GOT slots lead to its zones."""
    output, counts = record(guest, "backtrail --help", "strlen")
    assert output == guest.run("backtrail --help")
    assert counts["strlen"] > 0


def check_stacks(guest, sampler):
    record(guest, "flows stacks", "timed_*", options=f"--sampler {sampler}")
    lines = guest.run("backtrail export ~/out.trail --format folded -o - 2>/dev/null").splitlines()
    within = [line for line in lines if "timed_busy" in line or "bt_timed" in line]
    assert within
    for line in within:
        assert "_start;" in line and ";stacks;" in line and "bt_timed_return" not in line, line


def check_timing(guest):
    check_prologues(guest)
    check_flows(guest)
    check_exceptions(guest)
    check_an_import(guest)
    for sampler in "timer", "perf":
        check_stacks(guest, sampler)
