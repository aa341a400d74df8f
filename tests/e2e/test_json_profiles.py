"""Opening the profiles of the Firefox Profiler, of samply and of speedscope."""

import json
import re

import pytest


def write(machine, data):
    machine.home.joinpath("input").write_text(json.dumps(data, sort_keys=True))
    return "input"


def selves(machine, data, *options):
    functions, _ = machine.functions(write(machine, data), *options)
    return {name: row["self"] for name, row in functions.items()}


# ---- The Firefox Profiler

def firefox(version, library=None, address=0x1234):
    """Of `main`, and under it an address in a library, in the layout of that version."""
    tables = {
        "stringArray": ["main", hex(address), "main.c", "load"],
        "funcTable": {"name": [0, 1], "resource": [-1, 0], "lineNumber": [3, None]},
        "frameTable": {"func": [0, 1], "address": [-1, address]},
        "stackTable": {"frame": [0, 1]},
    }
    samples = {"stack": [1, 0, 1, None], "weight": [1, 5, 2, 1], "threadCPUDelta": [9, 0, 20, None]}
    thread = {"name": "worker", "pid": "7.1", "tid": "8.1", "samples": samples,
              "markers": {"name": [3] * 3, "phase": [1, 2, 3], "startTime": [0, 5, None],
                          "endTime": [2, None, 6]}}
    profile = {"meta": {"preprocessedProfileVersion": version, "interval": 1,
                        "sampleUnits": {"threadCPUDelta": "µs"}},
               "libs": [library or {"path": "/lib/gone.so"}], "threads": [thread]}
    if version == 49:
        tables["funcTable"]["fileName"] = [2, None]
        tables["stackTable"]["prefix"] = [None, 0]
        samples["time"] = [0, 1, 6, 8]
        thread.update(tables, resourceTable={"lib": [0]})
    else:
        tables["funcTable"]["source"] = [0, None]
        tables["frameTable"]["lib"] = [-1, 0]
        tables["stackTable"]["prefixOffset"] = [0, 1]
        samples["timeDeltas"] = [0, 1, 5, 2]
        profile["shared"] = {**tables, "sources": {"filename": [2]}}
    return profile


@pytest.mark.parametrize("version", [49, 70])
def test_each_layout_of_a_firefox_profile_reads_alike(machine, version):
    profile = firefox(version)
    assert selves(machine, profile) == {"main": 5, "gone.so+0x1234": 3, "[unknown]": 1}
    assert selves(machine, profile, "--metric", "cpu") == {"gone.so+0x1234": 29000, "main": 0}
    assert selves(machine, profile, "--metric", "async") == {"load": 3e6}
    assert machine.functions("input", "--thread", "8")[0]["main"]["location"] == "main.c:3"
    info = machine.json("info", "input")
    assert (info["samples"], info["duration_ns"]) == (9, 8e6)
    assert "no names for gone.so" in info["warnings"][0]


@pytest.mark.parametrize("flags", [["-no-pie"], ["-fuse-ld=lld"]])
def test_addresses_are_named_only_from_the_binary_with_their_build_id(machine, workload, flags):
    program = workload("split.c", *flags, "-Wl,--build-id")
    listing = machine.run("readelf", "-Wlsn", program).stdout
    base = int(re.search(r"LOAD +\S+ (\S+)", listing)[1], 16)
    address = int(re.search(r": (\w+) .* sixty\n", listing)[1], 16) - base
    library = {"path": str(program), "codeId": re.search(r"Build ID: (\w+)", listing)[1]}
    assert selves(machine, firefox(49, library, address), "--fold-inlined")["sixty"] == 3
    assert "sixty" not in selves(machine, firefox(49, {**library, "codeId": "00"}, address))


def test_a_counter_is_read_with_or_without_the_groups_of_older_versions(machine):
    readings = {"samples": {"time": [0, 1], "count": [5, 2]}}
    for body in readings, {"sampleGroups": [{"id": 0, **readings}]}:
        profile = {**firefox(49), "counters": [{"name": "malloc", "category": "Memory", **body}]}
        text = machine.backtrail("export", write(machine, profile), "--format=chrome", "-o", "-")
        assert [list(event["args"].values()) for event in json.loads(text.stdout)["traceEvents"]
                if event["ph"] == "C"] == [[5], [7]]


def test_a_firefox_profile_with_a_loop_of_stacks_is_refused(machine):
    profile = firefox(49)
    profile["threads"][0]["stackTable"]["prefix"] = [1, 0]
    assert "thread 'worker': stack 0 does not come after" in machine.backtrail(
        "info", write(machine, profile), status=1).stderr


# ---- speedscope

def speedscope(*profiles):
    frames = [{"name": "main"}, {"name": "step", "file": "a.py", "line": 3},
              {"name": "step", "file": "a.py", "line": 9}]
    return {"shared": {"frames": frames}, "profiles": profiles}


def evented(unit, *events):
    return {"type": "evented", "name": "events", "unit": unit, "startValue": 0, "endValue": 20,
            "events": [{"type": kind, "frame": frame, "at": at} for kind, frame, at in events]}


def test_samples_of_speedscope_keep_their_unit_thread_and_line(machine):
    one = {"type": "sampled", "name": "one", "unit": "milliseconds", "startValue": 0,
           "samples": [[0, 1], [0, 2], [0]], "weights": [1, 2.5, 4]}
    file = speedscope(one, {**one, "name": "two"})
    assert selves(machine, file) == {"step": 7e6, "main": 8e6}
    assert machine.json("info", "input")["duration_ns"] == 7.5e6
    assert selves(machine, file, "--thread", "two") == {"step": 3.5e6, "main": 4e6}
    assert selves(machine, speedscope({**one, "unit": "bytes"})) == {"step": 3.5, "main": 4}
    assert "sample 3 has no weight" in machine.backtrail(
        "info", write(machine, speedscope({**one, "weights": [1, 2]})), status=1).stderr


@pytest.mark.parametrize("unit, scale", [("microseconds", 1000), ("none", 1)])
def test_events_of_speedscope(machine, unit, scale):
    events = [("O", 0, 1), ("O", 1, 2), ("C", 1, 5), ("O", 1, 5), ("C", 1, 6)]
    assert selves(machine, speedscope(evented(unit, *events, ("C", 0, 11)))) == {
        "main": 6 * scale, "step": 4 * scale}
    assert selves(machine, speedscope(evented(unit, *events)))["main"] == 15 * scale
    assert "never closed" in machine.json("info", "input")["warnings"][0]
    assert "event 6: it closes frame '1'" in machine.backtrail(
        "info", write(machine, speedscope(evented(unit, *events, ("C", 1, 7)))), status=1).stderr
