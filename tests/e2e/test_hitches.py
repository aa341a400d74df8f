"""`backtrail hitches` on recordings of a program whose hitches were planted, and of a game."""

import os
import re
import shutil
import subprocess

import pytest

from harness.machine import IS_ROOT, PROJECT, stop
from harness.measuring import measures, tolerance


@pytest.fixture
def play(machine, workload):
    """Records the game beside a competitor. Gives the capture and {frame: (causes, function)}."""
    fifo = machine.home / "rival"
    os.mkfifo(fifo)
    machine.own(fifo)
    # In the game's session, since the scheduler may give a whole session the share of one thread.
    rival = subprocess.Popen([workload("planted_hitches.c", name="rival"), "compete", fifo],
                             process_group=0)

    def record(kinds, *flags, options=()):
        game = workload("planted_hitches.c", *flags)
        capture = machine.home / "game.trail"
        output = machine.backtrail("record", *options, "-o", capture, "--", game, "play", kinds,
                                   fifo).stdout
        rows = (line.split() for line in output.splitlines())
        return capture, {int(frame): (causes.split("|"), None if function == "-" else function)
                         for frame, causes, function in rows}

    yield record
    stop(rival)


def check_verdicts(machine, capture, planted, count):
    """Requires that 95% of the `count` planted hitches are right. Gives all hitches by frame."""
    assert len(planted) == count
    found = {hitch["number"]: hitch for hitch in machine.json("hitches", capture)}
    wrong = [(frame, causes, function, found.get(frame, {}).get("sentence"))
             for frame, (causes, function) in planted.items()
             if frame not in found or found[frame]["cause"] not in causes
             or found[frame]["function"] != function]
    print(f"{count - len(wrong)} of {count} are right; wrong: {wrong}")
    with tolerance():
        assert len(wrong) <= 0.05 * count, wrong
    return found


@measures
def test_planted_hitches_get_the_right_cause_and_function(machine, play):
    capture, planted = play("clsfp" * 8 + ".")
    found = check_verdicts(machine, capture, planted, 40)

    starts = [hitch["start_ns"] for hitch in found.values()]
    assert starts == sorted(starts)
    assert 0 < starts[0] and starts[-1] < machine.json("info", capture)["duration_ns"]
    text = machine.backtrail("hitches", capture).stdout
    assert "blocked in wait_for_assets > pthread_mutex_lock" in text
    assert "blocked in back_off > usleep" in text
    if IS_ROOT:
        assert re.search(r"preempted(; the busiest other process was| by) rival \(pid \d+\)", text)

    for metric, cause in (("cpu", "cpu"), ("wait", "blocked")):
        assert machine.json("hitches", capture, "--metric", metric) == [
            hitch for hitch in found.values() if hitch["cause"] == cause]

    # The names of files are left out too, and a poll may or may not have caught one.
    for name in ("shared.trail", "shared.xml"):
        machine.backtrail("export", capture, "--leave-out", "all", "-o", name)
        for shared, hitch in zip(machine.json("hitches", name), found.values(), strict=True):
            left_out = {"file": None, "sentence": shared["sentence"]} if hitch["file"] else {}
            assert shared == hitch | left_out

    # The options that the command suggests lead to the culprit.
    start = found[10]["start_ns"]
    text = machine.backtrail("hitches", capture, "--from", f"{start + 1000}ns",
                             "--to", f"{start + 2000}ns").stdout
    assert "rebuild_navmesh" in machine.backtrail("report", capture,
                                                  *text.splitlines()[-1].split()).stdout


@measures
@pytest.mark.parametrize("flags, options", [
    (["-O0"], []),
    (["-fno-omit-frame-pointer"], []),
    ([], ["--sampler", "timer"]),
], ids=["O0", "frame-pointers", "timer"])
def test_other_builds_and_the_timer_sampler_are_blamed_rightly(machine, play, flags, options):
    check_verdicts(machine, *play("cls" * 7 + ".", *flags, options=options), 21)


@measures
def test_the_timer_sampler_takes_file_io_for_blocked(machine, play):
    capture, planted = play("f" * 8 + ".", options=["--sampler", "timer"])
    found = {hitch["number"]: hitch for hitch in machine.json("hitches", capture)}
    assert len(planted) == 8
    wrong = [(frame, found.get(frame)) for frame, (causes, function) in planted.items()
             if frame not in found or found[frame]["cause"] not in causes
             or found[frame]["function"] not in (function, None)]
    with tolerance():
        assert len(wrong) <= 2, wrong


@measures
@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_a_steady_program_has_no_hitch_blamed_on_its_code(machine, play, sampler):
    capture, planted = play("." * 26, options=["--sampler", sampler])
    assert not planted and machine.json("info", capture)["frames"] >= 250
    with tolerance():
        assert [h["sentence"] for h in machine.json("hitches", capture) if h["function"]] == []


@pytest.fixture
def game(machine):
    capture = PROJECT.parent / "shared/cases/captures/ioquake3.trail"
    if not capture.exists():
        pytest.skip("../shared/cases is absent")
    return machine.own(shutil.copy(capture, machine.home))


def test_a_real_games_hitches_are_explained(machine, game):
    found = {hitch["number"]: hitch for hitch in machine.json("hitches", game)}
    assert [number for number, hitch in found.items() if hitch["kind"] == "shader-compile"] == [
        564, 890, 1214, 1259, 1260, 1358, 1444]
    assert not any("+0x" in hitch["sentence"] for hitch in found.values())
    assert "CG_LoadDeferredPlayers > ... > inflate_fast (35.1 ms)" in found[1099]["sentence"]
    assert found[1099]["path"][-1] == "inflate_fast"
    assert (found[1418]["function"], round(found[1418]["function_ns"] / 1e6)) == (
        "FindShaderInShaderText", 80)
    assert [number for number, hitch in found.items()
            if hitch["episode"] == found[1414]["episode"]] == [1414, 1418, 1419, 1440, 1442, 1444]

    less_typical = {row["function"]: row["total"]
                    for row in machine.json("report", game, "--hitch", 1418, "--metric", "cpu")
                    ["functions"]}
    assert abs(less_typical["FindShaderInShaderText"] - found[1418]["function_ns"]) <= 1


def test_causes_are_ranked_over_a_folder_with_a_bad_file_in_it(machine, game):
    machine.run("sh", "-c", f"mkdir all; cp {game} all/a.trail; cp {game} all/b.trail")
    load, shaders = machine.json("hitches", "all", "--group")[:2]
    assert (load["function"], load["count"], load["episodes"]) == ("CL_DownloadsComplete", 10, 2)
    assert (shaders["kind"], shaders["count"], shaders["captures"]) == ("shader-compile", 14, 2)
    assert shaders["excess_ns"] == pytest.approx(2 * 329e6, rel=0.01)

    (machine.home / "all/c.trail").write_bytes(b"\x89TRAIL")
    result = machine.backtrail("hitches", "all", "--group", status=1)
    assert "shader compilation, 14 hitches" in result.stdout and "c.trail" in result.stderr
    assert "--group" in machine.backtrail("hitches", game, game, status=2).stderr


@pytest.mark.parametrize("name", ["alone.trail", "alone.xml"])
def test_a_hitch_exported_alone_keeps_its_number_and_explanation(machine, game, name):
    [whole] = [hitch for hitch in machine.json("hitches", game) if hitch["number"] == 1214]
    start = whole["start_ns"]
    machine.backtrail("export", game, "--from", f"{start}ns", "--to",
                      f"{start + whole['duration_ns']}ns", "-o", name)
    machine.backtrail("export", name, "--thread", whole["tid"], "-o", "again.trail")
    for part in (name, "again.trail"):
        assert machine.json("hitches", part) == [whole | {"start_ns": 0}]
    assert (machine.home / "again.trail").read_bytes()[12] == 1, "the first release opens it"
