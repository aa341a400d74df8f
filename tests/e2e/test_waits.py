"""Whom a thread waited for, in recordings of programs whose waits were planted."""

import pytest

from harness.machine import wait_for
from harness.measuring import measures, tolerance
from harness.trail import Trail
from harness.views import wait_for_timeline
from harness.window import Analyzer

either_sampler = pytest.mark.parametrize("sampler", ["perf", "timer"])
HOLDERS = ("worker-0", "worker-1", "streamer")

# By the workload's letter: the hitch's kind, and the ends that are right for its chain, as
# (thread, state, function, inferred). A starved thread has few samples.
PLANTED = {
    "j": ("workers", [("worker-1", "running", "bake_lighting", False)]),
    "l": ("workers", [("loader", "running", "unpack_archive", False)]),
    "c": ("lock", [(name, "running", "compact_heap", False) for name in HOLDERS]),
    "s": ("workers", [(name, "preempted", function, False)
                      for name in ("low-0", "low-1")
                      for function in ("cull", "nanoseconds_on", "serve", None)]),
    "b": ("lock", [("streamer", "blocked", "save_preset", False)]),
    "x": ("workers", [("streamer", "running", "unpack_archive", True)]),
    "f": ("file", [None]),
    "d": ("deadlock", [("planted_chains", "blocked", "take_both", False)]),
}


def end_of(hitch):
    keys = ("thread", "state", "function", "inferred")
    return tuple(hitch["chain"][-1][key] for key in keys) if hitch["chain"] else None


@measures
@either_sampler
def test_planted_chains_get_the_right_end(machine, workload, sampler):
    output = machine.backtrail("record", "--sampler", sampler, "-o", "out.trail", "--",
                               workload("planted_chains.c"), "".join(PLANTED) * 5).stdout
    found = {hitch["number"]: hitch for hitch in machine.json("hitches", "out.trail")}
    # A program's first mark ends a frame too.
    planted = [(letter, found.get(int(frame) + 1, {"kind": None, "chain": []}))
               for frame, letter in map(str.split, output.splitlines())]
    assert len(planted) == 40
    wrong = [(letter, hitch.get("sentence")) for letter, hitch in planted
             if hitch["kind"] != PLANTED[letter][0] or end_of(hitch) not in PLANTED[letter][1]]
    print(f"{40 - len(wrong)} of 40 are right; wrong: {wrong}")
    with tolerance():
        assert len(wrong) <= 2, wrong
    assert not any("bystander" == link["thread"] for letter, hitch in planted
                   for link in hitch["chain"] if letter == "b")
    assert {hitch["file"] for _, hitch in planted if hitch["kind"] == "file"} == {
        str(machine.home / "save.lock")}

    assert Trail(machine.home / "out.trail").version == 1
    machine.backtrail("export", "out.trail", "-o", "whole.xml")
    assert machine.json("hitches", "whole.xml") == list(found.values())
    machine.backtrail("export", "out.trail", "--leave-out", "paths", "-o", "shared.xml")
    assert "save.lock" not in (machine.home / "shared.xml").read_text()


def test_the_timeline_draws_a_chain(machine, display, workload):
    capture = machine.record(workload("planted_chains.c"), "l")
    worst = max(machine.json("hitches", capture), key=lambda hitch: hitch["duration_ns"])
    tids = [worst["tid"], *(link["tid"] for link in worst["chain"])]
    with Analyzer(machine, display, capture) as app:
        wait_for_timeline(app, "Arrows from " + " to ".join(rf"\S+ {tid}" for tid in tids) + "$")
        app.key("Escape")
        wait_for_timeline(app, ";$")


@either_sampler
def test_a_deadlock_is_named_while_it_lasts(machine, workload, sampler):
    machine.start_monitor()
    machine.spawn("backtrail", "run", "--sampler", sampler, "--trigger-frame", "500ms", "--after",
                  "0s", "--", workload("planted_chains.c"), "jjjjj!")

    def hung():
        return [(path, hitch) for path in machine.captures.glob("*.trail")
                for hitch in machine.json("hitches", path) if hitch["kind"] == "deadlock"]
    capture, hitch = wait_for(hung, "a capture of the deadlock")[0]
    assert hitch["unfinished"] and "a deadlock" in hitch["sentence"]
    assert [link["thread"] for link in hitch["chain"]] == ["streamer", "planted_chains"]
    assert any(warning.startswith("A deadlock: ") and "streamer" in warning
               for warning in machine.json("info", capture)["warnings"])
