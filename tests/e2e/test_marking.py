"""backtrail.h, -finstrument-functions and the captures that a program brings about."""

import os
import shutil
import signal
from collections import Counter

import pytest

from harness.machine import freeze, wait_for
from harness.marked import Dialogue, calls, header_flags
from harness.measuring import measures, tolerance
from harness.trail import COUNTER, FRAMES, MARKS, ZONES, Trail

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")
UNFINISHED_SPAN = 2


@pytest.fixture(scope="module")
def marks(workload, prefix):
    return workload("marks.c", *header_flags(prefix))


def paths(capture):
    trail = Trail(capture)
    return Counter(">".join(trail.names(zone.reference)) for zone in trail.select(ZONES))


@pytest.mark.parametrize("compiler, flags", [
    ("cc", ("-std=c99",)), ("cc", ("-no-pie", "-fno-pie")), ("c++", ("-std=c++11",)),
    ("clang", ()),
])
def test_every_mark_arrives(machine, workload, prefix, compiler, flags):
    program = workload("marks.c", *header_flags(prefix), *STRICT, *flags, compiler=compiler)
    capture = machine.record(program, "everything")
    assert paths(capture) == {"update": 20, "update>early": 20, "update>early>late": 10,
                              "update>level 0": 10, "update>level 1": 10, "job": 11}
    assert calls(machine, capture)["job"] == 11
    info = machine.json("info", capture)
    assert (info["frames"], info["zones"], info["lost_zones"]) == (20, 81, 0)
    trail = Trail(capture)
    assert [e.value for e in trail.select(COUNTER, name="queue")] == [10.5, *range(9, -1, -1)]
    assert "all done" in [trail.strings[e.reference] for e in trail.select(MARKS)]


@pytest.mark.parametrize("flags", [(), ("-static",), ("-DBACKTRAIL_DISABLE",)])
def test_a_marked_program_runs_without_backtrail(machine, workload, prefix, flags):
    program = workload("marks.c", *header_flags(prefix), *STRICT, *flags)
    result = machine.run(program, "everything")
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert (b"backtrail_agent" in program.read_bytes()) == ("-DBACKTRAIL_DISABLE" not in flags)


@measures
def test_zones_are_on_the_monotonic_clock(machine, marks):
    output = machine.backtrail("record", "-o", "out.trail", "--", marks, "timed").stdout
    truths = [list(map(int, line.split())) for line in output.splitlines()[:-1]]
    zones = Trail(machine.home / "out.trail").select(ZONES)
    assert len(zones) == len(truths) == 2000
    slack = 500
    with tolerance():
        for zone, (before, first, last, after) in zip(zones, truths):
            assert before - slack <= zone.time <= first + slack
            assert last - slack <= zone.time + zone.duration <= after + slack


def test_zones_that_longjmp_skips_do_not_pile_up(machine, marks):
    assert paths(machine.record(marks, "jumps")) == {"outer": 1, "outer>skipped": 10000}


def test_a_full_ring_drops_and_counts(machine, marks):
    monitor = machine.start_monitor()
    program = Dialogue(machine, "backtrail", "record", "-o", "out.trail", "--", marks, "flood")
    program.wait_until("ready")
    freeze(monitor)
    try:
        program.go_on()
        program.wait_until("flooded")
    finally:
        os.kill(monitor.pid, signal.SIGCONT)
    machine.status()
    program.finish()
    capture = machine.home / "out.trail"
    info, counted = machine.json("info", capture), calls(machine, capture)
    assert info["lost_zones"] > 300000
    assert info["zones"] + info["lost_zones"] == 2400003
    assert (counted["whole"], counted["begun while full"], counted["afterwards"]) == (1, 1, 1)


@pytest.mark.parametrize("compiler, flags, sampler", [
    ("c++", ("-O2",), "perf"), ("c++", ("-O0", "-no-pie"), "timer"), ("clang++", ("-O2",), "perf"),
])
def test_instrumented_calls_are_exact(machine, workload, compiler, flags, sampler):
    program = workload("calls.cpp", "-finstrument-functions", *flags, compiler=compiler)
    capture = machine.record(program, options=["--sampler", sampler])
    assert calls(machine, capture) == {
        "main": 1, "worker": 1, "fibonacci": 242785 + 177, "descend": 300, "tiny": 200,
        "catcher": 100, "above_thrower": 100, "thrower": 100, "large_frame": 150,
        "jump_target": 100, "jumper": 300, "after_jump": 150, "sorter": 100, "compare": 100,
        "many_arguments": 100, "signaller": 100, "on_signal": 100}
    found = {path: count for path, count in paths(capture).items()
             if "fibonacci" not in path and "descend" not in path}
    assert found == {
        "main": 1, "worker": 1, "main>tiny": 100,
        "main>catcher": 100, "main>catcher>above_thrower": 100,
        "main>catcher>above_thrower>thrower": 100, "main>catcher>large_frame": 100,
        "main>jump_target": 100, "main>jump_target>jumper": 100,
        "main>jump_target>jumper>jumper": 100, "main>jump_target>jumper>jumper>jumper": 100,
        "main>jump_target>large_frame": 50, "main>jump_target>after_jump": 50,
        "main>sorter": 100, "main>sorter>compare": 100,
        "main>many_arguments": 100, "main>many_arguments>tiny": 100,
        "main>signaller": 100, "main>signaller>on_signal": 100, "main>signaller>after_jump": 100}


def test_calls_past_the_deepest_level_are_counted_as_lost(machine, workload):
    program = workload("calls.cpp", "-finstrument-functions", "-O2", compiler="c++")
    capture = machine.record(program, 5000)
    assert calls(machine, capture) == {"main": 1, "descend": 4095, "after_jump": 1}
    assert machine.json("info", capture)["lost_zones"] == 905


def saved(machine):
    return [(entry["trigger"], machine.captures / entry["name"]) for entry in machine.json("list")]


def saved_at_end(machine):
    wait_for(lambda: not machine.status()["recordings"], "the recording to end")
    return saved(machine)


TRIGGERS = [("frame", ("--trigger-frame", "500ms")), ("zone", ("--trigger-zone", "decode:500ms"))]


@pytest.mark.parametrize("trigger, options", TRIGGERS)
def test_slow_frames_in_a_row_make_one_capture(machine, marks, trigger, options):
    machine.start_monitor()
    assert "has seen no" not in machine.backtrail("run", *options, "--", marks, "steady").stderr
    assert saved_at_end(machine) == []
    machine.backtrail("run", *options, "--", marks, "stutter")
    [(kind, capture)] = saved_at_end(machine)
    assert kind == trigger
    assert machine.json("info", capture)["frame_worst_ns"] >= 600e6


@pytest.mark.parametrize("option, scenario, warning", [
    ("--trigger-zone=decoed:5ms", "steady", "no zone named 'decoed'"),
    ("--trigger-zone=queue:5ms", "everything", "no zone named 'queue'"),  # a counter
    ("--trigger-frame=5ms", "jumps", "--trigger-frame has seen no frame"),
])
def test_a_trigger_with_nothing_to_watch_says_so(machine, marks, option, scenario, warning):
    assert warning in machine.backtrail("run", option, "--", marks, scenario).stderr

    Dialogue(machine, "backtrail", "run", option, "--", marks, "flood")
    [recording] = machine.wait_until_held(0.01)
    assert warning in recording["trigger_warning"]
    assert warning in machine.backtrail("status").stdout
    capture = machine.captures / machine.backtrail("trigger").stdout.strip()
    assert recording["trigger_warning"] in machine.json("info", capture)["warnings"]


@pytest.mark.parametrize("trigger, options", TRIGGERS)
def test_a_frame_that_never_ends_is_saved(machine, marks, trigger, options):
    machine.start_monitor()
    program = Dialogue(machine, "backtrail", "run", *options, "--", marks, "hang")
    [(kind, capture)] = wait_for(lambda: saved(machine), "a capture")
    assert kind == trigger
    for span in Trail(capture).select(FRAMES)[-1], Trail(capture).select(ZONES)[-1]:
        assert span.tag == UNFINISHED_SPAN and span.duration > 500e6

    program.finish()
    assert len(saved_at_end(machine)) == 1


def test_a_program_can_ask_for_a_capture_as_it_exits(machine, marks):
    machine.start_monitor()
    machine.backtrail("run", "--", marks, "ask")
    [(kind, capture)] = saved_at_end(machine)
    assert kind == "program"
    assert "before" in Trail(capture).strings


def test_a_crash_keeps_the_open_zone(machine, marks):
    machine.start_monitor()
    machine.backtrail("run", "--", marks, "crash", status=-signal.SIGSEGV)
    [(kind, capture)] = saved_at_end(machine)
    trail = Trail(capture)
    last = trail.select(ZONES)[-1]
    assert (kind, trail.names(last.reference), last.tag) == ("crash", ["doomed"], UNFINISHED_SPAN)


@measures
@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_the_demo_stutters_for_a_reason_that_is_named(machine, build_folder, sampler):
    demo = machine.home / "backtrail-demo"
    shutil.copy(build_folder / "docs/examples/backtrail-demo", demo)
    capture = machine.record(demo, "--seconds", "1.6", options=["--sampler", sampler])
    hitches = machine.json("hitches", capture)
    with tolerance():
        assert ("blocked", "wait_for_assets") in [(h["cause"], h["function"]) for h in hitches]


def test_a_record_of_ever_new_marks_counts_those_that_it_drops(machine, marks):
    capture = machine.record(marks, "logs")
    info, trail = machine.json("info", capture), Trail(capture)
    [warning] = [w for w in info["warnings"] if "marks and counter readings were dropped" in w]
    kept = [mark for mark in trail.select(MARKS) if trail.strings[mark.reference]]
    assert len(kept) + int(warning.split()[0].replace(",", "")) + info["lost_zones"] == 100000
    assert sum(map(len, trail.strings)) < 36 << 20


def test_a_flood_of_marks_shortens_only_the_past_of_marks_and_counters(machine, marks):
    program = Dialogue(machine, "backtrail", "run", "--memory", "8M", "--window", "10m", "--",
                       marks, "logs")
    program.wait_until("logged")
    capture = machine.captures / machine.backtrail("trigger").stdout.strip()
    program.finish()
    warnings = machine.json("info", capture)["warnings"]
    assert any("of marks and counters did not fit" in warning for warning in warnings)
    assert not any("--memory held only" in warning for warning in warnings)
    assert [reading.value for reading in Trail(capture).select(COUNTER, name="level")] == [7]


def test_a_flood_of_frames_shortens_only_the_past_of_frames(machine, marks):
    machine.spawn("backtrail", "run", "--memory", "1M", "--window", "10m", "--rate", "low", "--",
                  marks, "races")
    machine.wait_until_held(0.1)

    def once_full():
        info = machine.json("info", machine.backtrail("trigger").stdout.strip())
        return "--memory" in str(info["warnings"]) and info

    info = wait_for(once_full, "the ring to fill")
    [warning] = [warning for warning in info["warnings"] if "--memory" in warning]
    assert "of frames did not fit" in warning
    assert info["frames"] > 10000 and info["samples"] > 0
