"""Values, async zones and flows: from backtrail.h, from scripts, and through Chrome's JSON."""

import json
import re
from collections import Counter

import pytest

from harness.machine import PROJECT
from harness.marked import header_flags
from harness.views import scan_down, wait_for_timeline
from harness.window import Analyzer

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")
ASSETS = ["castle.png" if i == 30 else f"tile{i}.png" for i in range(40)]


@pytest.fixture(scope="module")
def jobs(workload, prefix):
    return workload("tasks/jobs.c", *header_flags(prefix), *STRICT, "-std=c99")


@pytest.fixture(scope="module")
def game(shared_machine, jobs):
    return shared_machine.record(jobs, "game", name="game.trail")


def arrows(machine, capture):
    return [(arrow["from"]["zone"], arrow["from"]["thread"], arrow["to"]["zone"],
             arrow["to"]["thread"]) for arrow in machine.json("flows", capture)]


def check_game(machine, capture):
    assert [zone["values"] for zone in machine.json("zones", capture, "--zone", "load")] == [
        {"asset": asset, "bytes": 1000 * i, "share": 0.25} for i, asset in enumerate(ASSETS)]
    streams = machine.json("zones", capture, "--zone", "stream")
    assert [(zone["async"], zone["unfinished"], zone["values"]["asset"], zone["values"]["number"],
             zone["values"]["begun by"].split()[0], zone["values"]["ended by"].split()[0])
            for zone in streams] == [
        (True, False, asset, i, "jobs", "loader") for i, asset in enumerate(ASSETS)]
    assert streams[30]["duration_ns"] >= 250e6
    assert [zone["unfinished"] for zone in machine.json("zones", capture, "--zone", "music")] == [
        True]
    assert arrows(machine, capture) == [("request", "jobs", "load", "loader")] * 40


def test_values_async_zones_and_flows_arrive(shared_machine, game):
    check_game(shared_machine, game)
    rows = shared_machine.json("report", game, "--metric", "async")["functions"]
    assert {row["function"]: row["calls"] for row in rows} == {"stream": 40, "music": 1}
    assert shared_machine.json("info", game)["warnings"] == []
    [longest] = shared_machine.json("zones", game, "--zone", "load", "--limit", "1")
    assert longest["values"]["asset"] == "castle.png"


@pytest.mark.parametrize("compiler, flags", [("c++", ("-std=c++11",)), ("clang", ())])
def test_they_work_with_other_compilers(machine, workload, prefix, compiler, flags):
    program = workload("tasks/jobs.c", *header_flags(prefix), *STRICT, *flags, compiler=compiler)
    check_game(machine, machine.record(program, "game", options=("--sampler", "timer")))


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_they_are_compiled_out(machine, workload, prefix, compiler):
    program = workload("tasks/jobs.c", *header_flags(prefix), *STRICT, "-DBACKTRAIL_DISABLE",
                       compiler=compiler)
    assert b"backtrail_agent" not in program.read_bytes()
    assert machine.run(program, "flood").stdout == "done\n"


def test_a_hitch_quotes_the_slow_zone_and_not_the_level(shared_machine, game):
    def worst(*options):
        return max(shared_machine.json("hitches", game, *options), key=lambda h: h["duration_ns"])
    frame = worst()
    assert (frame["zone"], frame["zone_text"]) == ("load", "castle.png")
    assert frame["sentence"].endswith(
        '; loader was in zone load (asset "castle.png", bytes 30000, share 0.25)')
    assert "e1m1" not in frame["sentence"]
    assert worst("--zone", "load")["zone_text"] == "castle.png"
    stream = worst("--zone", "stream")
    assert (stream["number"], stream["zone_text"]) == (31, "castle.png")
    assert "async" in stream["sentence"]


def test_annotate_selects_a_hitch_as_report_does(shared_machine, game):
    listing = shared_machine.json("annotate", game, "sem_wait", "--hitch", "31")
    assert listing["metric"] == "wall" and listing["total"] > 2e8
    assert "use --from and --to" in shared_machine.backtrail(
        "annotate", game, "sem_wait", "--hitch", "31", "--thread", "loader", status=1).stderr


def test_a_part_keeps_the_quote_unless_values_are_left_out(shared_machine, game):
    [slow] = shared_machine.json("zones", game, "--zone", "load", "--limit", "1")
    part = ("--from", f"{slow['start_ns']}ns", "--to", f"{slow['start_ns'] + 250000000}ns")
    shared_machine.backtrail("export", game, *part, "-o", "part.trail")
    assert [h["zone_text"] for h in shared_machine.json("hitches", "part.trail")] == ["castle.png"]
    assert "tile0.png" in shared_machine.backtrail("export", game, "--show-details").stdout
    for options in (part, ()):
        text = shared_machine.backtrail("export", game, *options, "--leave-out", "values",
                                        "-o", "-").stdout
        assert "asset" in text and "30000" in text and ".png" not in text and "e1m1" not in text


def test_a_flood_is_joined_across_rings(machine, jobs):
    capture = machine.record(jobs, "flood")
    zones = machine.json("zones", capture)
    assert Counter(zone["unfinished"] for zone in zones) == {False: 20000}
    assert len(machine.json("flows", capture)) == 20000
    assert machine.json("info", capture)["warnings"] == []


def test_zones_that_never_end_are_shown_so(machine, jobs):
    capture = machine.record(jobs, "leak")
    info = machine.json("info", capture)
    assert Counter(zone["unfinished"] for zone in machine.json("zones", capture)) == {
        True: 20000 - info["lost_zones"]}
    assert any("More than 4,096 async zones" in warning for warning in info["warnings"])
    assert machine.json("flows", capture) == []


MANUAL = PROJECT / "docs/marking.md"


@pytest.mark.parametrize("language, interpreter", [
    ("lua", "luajit"), ("python", "/usr/bin/python3")])
def test_the_manuals_scripts(machine, language, interpreter):
    [text] = re.findall(f"```{language}\n(.*?)```", MANUAL.read_text(), re.S)
    (machine.home / "script").write_text(text)
    plain = machine.run(interpreter, "script")
    assert (plain.stdout, plain.stderr) == ("loading castle\n", "")
    assert [(zone["zone"], zone["unfinished"], zone["values"])
            for zone in machine.json("zones", machine.record(interpreter, "script"))] == [
        ("load_level", False, {"level": "castle"})]


def test_every_function_that_the_manual_declares_works(machine):
    [declarations] = re.findall("```c\n(uint64_t.*?)```", MANUAL.read_text(), re.S)
    calls = """
        local outer = C.backtrail_zone_begin("outer")
        C.backtrail_flow_begin(1) C.backtrail_async_begin("wait", 1)
        local skipped = C.backtrail_zone_begin("skipped")
        C.backtrail_zone_number("n", 0/0) C.backtrail_zone_text("t", nil) C.backtrail_flow_step(1)
        C.backtrail_zone_end(outer)
        local next = C.backtrail_zone_begin("next")
        C.backtrail_zone_end(skipped) C.backtrail_zone_end(0) C.backtrail_flow_end(1)
        C.backtrail_async_number(1, "n", 2) C.backtrail_async_text(1, "t", "x")
        C.backtrail_async_end(1) C.backtrail_zone_end(next)
        C.backtrail_frame() C.backtrail_counter("c", 1) C.backtrail_mark("m") C.backtrail_trigger()
    """
    assert set(re.findall(r"backtrail_\w+", calls)) == set(
        re.findall(r"backtrail_\w+", declarations))
    capture = machine.record(
        "luajit", "-e", f"local ffi = require('ffi') ffi.cdef [[{declarations}]] C = ffi.C {calls}")
    zones = {zone["zone"]: zone for zone in machine.json("zones", capture)}
    assert {name: zone["unfinished"] for name, zone in zones.items()} == {
        "outer": False, "skipped": True, "next": False, "wait": False}
    assert zones["skipped"]["values"] == {"n": "nan", "t": ""}
    assert (zones["wait"]["values"]["n"], zones["wait"]["values"]["t"]) == (2, "x")
    assert [(a[0], a[2]) for a in arrows(machine, capture)] == [
        ("outer", "skipped"), ("skipped", "next")]


# ---- Chrome's JSON ----

def test_they_survive_a_round_trip_through_chromes_json(shared_machine, game):
    result = shared_machine.backtrail("export", game, "-o", "game.json")
    assert "keep them" not in result.stderr
    check_game(shared_machine, "game.json")
    assert [arrow["delay_ns"] for arrow in shared_machine.json("flows", "game.json")] == [
        arrow["delay_ns"] for arrow in shared_machine.json("flows", game)]


def write_events(path, *events):
    """Each is (ph, tid, name, ts, and more members)."""
    path.write_text(json.dumps([{"ph": ph, "pid": 1, "tid": tid, "name": name, "ts": ts, **more}
                                for ph, tid, name, ts, more in events]))
    return path


def test_each_of_chromes_ways_to_write_a_flow(machine):
    def slices(*names):
        return [("X", tid, name, ts, {"dur": 10}) for tid, name, ts in names]
    trace = write_events(
        machine.home / "flows.json",
        *slices((1, "a", 0), (2, "b", 20), (3, "c", 40), (1, "d", 60), (2, "idle", 75),
                (2, "e", 90)),
        ("f", 3, "job", 45, {"id": 1, "bp": "e"}), ("t", 2, "job", 25, {"id": 1}),
        ("s", 1, "job", 5, {"id": 1}),
        ("s", 1, "job", 65, {"id": 1}), ("f", 2, "job", 80, {"id": 1}),  # again; to the next slice
        ("f", 2, "other", 95, {"id": 1, "bp": "e"}),
        ("X", 1, "post", 100, {"dur": 5, "bind_id": "0x2a", "flow_out": True}),
        ("X", 2, "one", 110, {"dur": 5, "bind_id": "0x2a", "flow_in": True}),
        ("X", 3, "two", 120, {"dur": 5, "bind_id": "0x2a", "flow_in": True, "flow_out": True}),
        ("B", 1, "three", 130, {"bind_id": "0x2a", "flow_in": True, "flow_out": False}),
        ("E", 1, "", 135, {}))
    expected = [("a", "b", "job"), ("b", "c", "job"), ("d", "e", "job"), ("post", "one", None),
                ("post", "two", None), ("two", "three", None)]
    machine.backtrail("export", trace, "-o", "again.json")
    for path in (trace, "again.json"):
        assert [(a["from"]["zone"], a["to"]["zone"], a["name"])
                for a in machine.json("flows", path)] == expected
    assert machine.json("info", trace)["warnings"] == [
        "ends of flows that never began are left out: 1"]


def test_an_unfinished_zone_keeps_a_value_named_cut(machine):
    trace = write_events(machine.home / "open.json", ("B", 1, "film", 0, {"args": {"cut": 7}}),
                         ("X", 1, "scene", 1, {"dur": 5}))
    machine.backtrail("export", trace, "-o", "again.json")
    assert '"args":{"cut":7}' in (machine.home / "again.json").read_text()
    film, _ = machine.json("zones", "again.json")
    assert (film["unfinished"], film["values"]) == (True, {"cut": 7})


def test_chromes_arguments(machine):
    trace = write_events(
        machine.home / "args.json",
        ("B", 1, "a", 0, {"args": {"big": 2**62 + 1, "digits": "12", "state": "early",
                                   "data": {"urls": ["x", {"y": 1.5}], "ok": True, "none": {}}}}),
        ("E", 1, "", 5, {"args": {"state": "late\x1b[2J"}}),
        ("X", 1, "many", 9, {"dur": 1, "args": {"list": list(range(500))}}))
    machine.backtrail("export", trace, "-o", "again.json")
    for path in (trace, "again.json"):
        first, many = machine.json("zones", path)
        assert first["values"] == {
            "big": 2**62 + 1, "digits": "12", "state": "late\x1b[2J", "data.urls[0]": "x",
            "data.urls[1].y": 1.5, "data.ok": "true", "data.none": "{}"}
        assert len(many["values"]) == 128
    result = machine.backtrail("zones", trace)
    assert "\x1b" not in result.stdout and "some arguments are left out" in result.stderr


def test_the_window_shows_values_and_flows(machine, display):
    trace = write_events(
        machine.home / "jobs.json",
        ("X", 1, "request", 0, {"dur": 400, "bind_id": 1, "flow_out": True}),
        ("X", 2, "load", 600, {"dur": 400, "bind_id": 1, "flow_in": True,
                               "args": {"asset": "<b>castle</b>\n.png", "bytes": 12}}))
    with Analyzer(machine, display, trace) as app:
        app.wait_for_capture("jobs.json")
        wait_for_timeline(app, " 1 flow[.]")
        _, card = scan_down(app, 0.85, "^load")
        assert card.splitlines()[-3:] == [
            r'asset: "<b>castle</b>\x0a.png"', "bytes: 12",
            "From request on Thread 1, 600 µs earlier"]
