"""What each version stored, which every later build must open whole. The first XML export is opened
in test_import.py, and the keys and trust stores in test_pairing.py."""

import shutil

import pytest

from harness import trail
from harness.machine import PROJECT

FROZEN = PROJECT / "tests/e2e/frozen"


def put(machine, frozen, place):
    path = machine.home / place
    path.parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if (FROZEN / frozen).is_dir() else shutil.copy)(FROZEN / frozen, path)
    for each in machine.home.rglob("*"):
        machine.own(each)
    return path


def events_of(path):
    """Every event, with what its ids stand for, since those may change when it is saved again."""
    capture = trail.Trail(path)

    def spell(track, event):
        is_mark = track.kind == trail.MARKS
        return (track.kind, track.name, track.unit, track.depth,
                capture.threads[track.thread].tid if track.thread else 0,
                event.time, event.duration, event.value, event.tag,
                capture.strings[event.reference] if is_mark else capture.names(event.reference),
                capture.threads[event.peer].tid if event.peer else 0,
                sorted(capture.values(event.arguments).items()), event.flow)
    return sorted(spell(track, event) for number, track in capture.tracks.items()
                  for event in capture.events[number])


@pytest.mark.parametrize("name", ["demo.trail", "digests.trail"])
def test_a_capture_keeps_every_event(machine, name):
    path = put(machine, f"capture-1/{name}", name)
    assert machine.json("info", path)["warnings"] == []
    # By way of XML, since a .trail would get copies of the blocks without their being read.
    machine.backtrail("export", path, "-o", "all.xml")
    saved = machine.home / machine.backtrail("import", "all.xml", "-o", "saved").stdout.strip()
    events = events_of(path)
    assert {event[0] for event in events} == set(range(trail.SAMPLES, trail.MARKS + 1))
    assert events_of(saved) == events


@pytest.mark.parametrize("frozen", ["capture-2/wide.trail", "xml-2/wide.xml"])
def test_version_2_keeps_its_owners_arguments_flows_and_code(machine, frozen):
    path = put(machine, frozen, "input")
    info = machine.json("info", path)
    assert info["warnings"] == ["the names of /opt/driver.so are missing"]
    assert info["metrics"][:3] == ["task-clock", "wait", "zones"]
    assert [thread["name"] for thread in info["threads"]] == ["game"]
    # Leaving something out has every row and event copied.
    machine.backtrail("export", path, "--leave-out", "host", "-o", "copy.trail")
    events = events_of(machine.home / "copy.trail")
    assert events == events_of(FROZEN / "capture-2/wide.trail")
    assert {event[0] for event in events} == set(range(trail.SAMPLES, trail.SPANS + 1))

    copy = trail.Trail(machine.home / "copy.trail")
    [zone] = copy.select(trail.ZONES)
    assert copy.values(zone.arguments) == {"asset": "e1m1.map", "bytes": -2**53 - 1}
    assert zone.flow % 2**64 == 0xFEDCBA9876543211
    assert copy.select(trail.SPANS, copy.thread("graphics queue"))[0].flow == zone.flow
    assert [thread.kind for thread in copy.threads.values()] == [0, 1, 2, 0]
    assert [(run.offset, run.bytes) for run in copy.code.values()] == [(0x11A0, "31c0c3")]


def test_a_capture_gives_the_same_answers(machine):
    path = put(machine, "capture-1/demo.trail", "demo.trail")
    info = machine.json("info", path)
    assert [info[key] for key in ("duration_ns", "samples", "context_switches", "zones", "frames",
                                  "program", "metrics")] == [
        1535217037, 18, 100, 291, 72, "backtrail-demo", ["cpu", "wait", "zones"]]
    waits, total = machine.functions(path, "--metric", "wait")
    assert total == 2862995013
    assert [waits["futex_wait"][key] for key in ("self", "binary", "location")] == [
        190677947, "libc.so.6", "futex-internal.h:144"]
    # Its folders were left out, so libc is known by its name alone.
    assert [(hitch["duration_ns"], hitch["cause"], hitch["function"])
            for hitch in machine.json("hitches", path)] == [
        (192015651, "blocked", "wait_for_assets")]


def test_digests_give_the_same_sums(machine):
    path = put(machine, "capture-1/digests.trail", "digests.trail")
    for metric, expected in (("wait", {"main": 144e6}), ("zones", {"main": 0, "draw": 192e6})):
        functions, _ = machine.functions(path, "--metric", metric)
        assert {name: row["self"] for name, row in functions.items()} == expected


def test_a_capture_whose_index_is_trusted_gives_the_same_sums(machine):
    path = put(machine, "capture-1-indexed/indexed.trail", "indexed.trail")
    functions, _ = machine.functions(path, "--metric", "zones")
    assert {name: row["self"] for name, row in functions.items()} == {
        "draw": 512 * 4095 * 500, "load": 512 * 900}


def test_a_catalog_and_its_labels_still_list(machine):
    put(machine, "catalog-1", machine.captures.parent)
    put(machine, "capture-1/demo.trail", machine.captures / "demo.trail")
    [row] = machine.json("list")
    assert row.items() >= {
        "name": "demo.trail", "size": 7097, "created_ns": 1798200732512295355,
        "program": "backtrail-demo", "duration_ns": 1535217037, "trigger": "exit",
        "format_version": 1, "damaged": False, "kept": True, "origin": "192.0.2.7"}.items()


def test_every_setting_is_still_known(machine):
    put(machine, "settings-1/settings", ".config/backtrail/settings")
    machine.start_monitor()
    assert machine.status()["listening"].startswith("127.0.0.1:")
    machine.backtrail("run", "--", "true")
    assert [row["trigger"] for row in machine.json("list")] == ["exit"]
    assert len(list(machine.home.glob("my captures/true-*.trail"))) == 1
