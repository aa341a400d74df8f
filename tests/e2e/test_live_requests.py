"""Watching, moments, notes and the control of programs, as seen on the wire."""

import glob
import os
import signal
import time
from pathlib import Path

import pytest

from harness import wire
from harness.marked import header_flags
from harness.link import process_state, put_file
from harness.machine import wait_for
from harness.wire import cause, pb

MINUTE = 60 * 10**9


@pytest.fixture
def target(machine):
    return wire.Target(machine)


@pytest.fixture
def marks(workload, prefix):
    return workload("marks.c", *header_flags(prefix))


def reports(client):
    while True:
        if (event := client.receive().event).HasField("live"):
            yield event.live


def read_until(client, condition):
    """The reports up to the first that meets the condition."""
    seen = []
    for report in reports(client):
        seen.append(report)
        if condition(report):
            return seen


def follow_each_other(seen):
    return all(earlier.until == later.since for earlier, later in zip(seen, seen[1:]))


@pytest.mark.parametrize("sampler", ["auto", "timer"])
def test_a_viewer_sees_a_hitch_and_saves_it(target, machine, marks, sampler):
    run = machine.spawn("backtrail", "run", "--sampler", sampler, "--window", "5min", "--", marks,
                        "plays")
    [recording] = machine.wait_until_held(0.3)
    viewer, other = target.log_in(pb.VIEW), target.log_in(pb.VIEW)
    assert viewer.call(watch={"history": MINUTE}).HasField("done")
    seen = read_until(viewer, lambda r: any(h.duration >= 200e6 for h in r.hitches))
    assert seen[0].is_past and seen[0].since == seen[0].started and follow_each_other(seen)
    assert {(r.pid, r.program, r.is_busy) for r in seen} == {(recording["pid"], b"marks", False)}
    assert any(r.has_load for r in seen)
    hitch = max(seen[-1].hitches, key=lambda h: h.duration)
    assert (hitch.end, hitch.duration) in [f for r in seen for f in zip(r.ends, r.durations)]

    for when in (seen[-1].held_from, 2**63 - 1, -2**63):
        assert cause(other.call(save_moment={"pid": recording["pid"], "time": when})) == "NOT_FOUND"
    assert cause(other.call(save_moment={"pid": -1, "time": hitch.end})) == "NOT_FOUND"
    [save] = other.call(save_moment={"pid": recording["pid"], "time": hitch.end}).saves.saves
    found = machine.json("hitches", machine.captures / save.name.decode())
    assert (save.moment, hitch.duration) in [(h["start_ns"] + h["duration_ns"], h["duration_ns"])
                                             for h in found]
    other.call(trigger={"is_button": True})
    assert [capture["trigger"] for capture in machine.json("list")] == ["live", "button"]

    run.terminate()
    assert follow_each_other(seen + read_until(viewer, lambda r: r.is_last))


@pytest.mark.parametrize("sampler", ["auto", "timer"])
def test_a_stopped_game_is_told_as_such(target, machine, workload, sampler):
    machine.spawn("backtrail", "run", "--sampler", sampler, "--", workload("stutter.c"))
    pid = machine.wait_until_held(0.1)[0]["pid"]
    viewer = target.log_in(pb.VIEW)
    viewer.call(watch={"history": MINUTE})
    read_until(viewer, lambda r: r.frames > 2)
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: process_state(pid) == "T", "the stop")
        stopped = time.monotonic_ns()
        read_until(viewer, lambda r: r.since > stopped + 5 * 10**8)
        [save] = viewer.call(trigger={}).saves.saves
    finally:
        os.kill(pid, signal.SIGCONT)
    hitch = machine.json("hitches", machine.captures / save.name.decode())[-1]
    assert (hitch["kind"], hitch["cause"], hitch["function"]) == ("stopped", "blocked", None)


def test_a_viewer_that_does_not_read_delays_nobody(target, machine, marks):
    machine.spawn("backtrail", "run", "--", marks, "races")
    machine.wait_until_held(0.1)
    quick = target.log_in(pb.VIEW)
    quick.call(watch={})
    frames = read_until(quick, lambda r: r.frames > 256)
    assert not any(r.is_past for r in frames) and len(frames[-1].durations) <= 256
    assert max(frames[-1].durations) == frames[-1].worst

    # Each of these begins the history anew, which comes to far more than the socket holds.
    stuck = target.log_in(pb.LOCAL)
    stuck.tls.sendall(b"".join(
        len(body).to_bytes(4, "little") + body for number in range(100, 5100)
        for body in [pb.Request(id=number, watch={"history": MINUTE}).SerializeToString()]))
    later = time.monotonic_ns() + 5 * 10**8
    assert follow_each_other(frames + read_until(quick, lambda r: r.until > later))

    ids = [0]
    while ids[-1] != 5099:
        ids.append(stuck.receive().id)
    assert any(one and another for one, another in zip(ids, ids[1:])), "no report had to wait"
    assert follow_each_other(read_until(stuck, lambda r: r.until > later))

    assert quick.call(watch={"stop": True}).HasField("done")
    later = time.monotonic_ns()
    read_until(stuck, lambda r: r.since > later)
    quick.send(ping={})
    assert quick.receive().HasField("done")


def test_notes(target, machine):
    put_file(machine, "a.trail", 10)
    client, listener = target.log_in(pb.CONTROL), target.log_in(pb.VIEW)

    def note(text, name=b"a.trail"):
        return cause(client.call(note={"name": name, "text": text}))

    def listed():
        return [entry.note for entry in client.call(list={}).page.entries]

    longest = "é".encode() * 250
    assert listed() == [b""]
    listener.call(subscribe={})
    assert note(longest) is None and listener.receive().event.HasField("captures_changed")
    assert note(longest + b"!") == "LIMIT"
    for bad in (b"two\nlines", b"\x1b[2J", b"zero\0byte", b"\xff"):
        assert note(bad) == "MALFORMED"
    for name in (b"absent.trail", b"../captures/a.trail", b""):
        assert note(b"x", name) == "NOT_FOUND"
    assert listed() == [longest]
    assert note(b"") is None and listed() == [b""]


def test_the_processes_to_attach_to(target, machine):
    client = target.log_in(pb.CONTROL)
    began = time.time_ns()
    sleeper = machine.spawn("sleep", *["100"] * 100)
    wait_for(lambda: Path(f"/proc/{sleeper.pid}/comm").read_text() == "sleep\n", "its exec")

    def listed():
        processes = client.call(processes={}).processes.processes
        assert all(newer.started >= older.started for newer, older in zip(processes, processes[1:]))
        return {process.pid: process for process in processes}

    row = listed()[sleeper.pid]
    assert (row.name, row.parent, row.is_recorded) == (b"sleep", os.getpid(), False)
    assert row.command == (b"sleep" + b" 100" * 100)[:300] and row.memory
    assert began - 10**9 < row.started < time.time_ns() + 10**9
    assert client.call(attach={"pid": sleeper.pid}).HasField("started")
    after = wait_for(lambda: (now := listed())[sleeper.pid].is_recorded and now, "the recording")
    assert target.pid not in {*after, *(process.parent for process in after.values())}
    assert (os.getpid() in after) == (machine.uid == os.geteuid())
    for request in ("end", "restart"):
        assert cause(client.call(**{request: {"pid": sleeper.pid}})) == "NOT_FOUND"
    assert sleeper.poll() is None


@pytest.fixture
def control(target):
    """A client that ends what the monitor has launched, however the test goes."""
    client = target.log_in(pb.CONTROL)
    yield client
    for launched in client.call(status={}).status.launched:
        client.call(end={"pid": launched.pid, "force": True})


def launched(client, pid):
    return next(row for row in client.call(status={}).status.launched if row.pid == pid)


def games(machine, count):
    """The pids that the launched scripts have written."""
    path = machine.home / "there/pids"
    return wait_for(lambda: path.exists() and len(pids := path.read_text().split()) == count
                    and [int(pid) for pid in pids], "the game")


def launch_wrapper(client, machine, game):
    machine.run("mkdir", "there")
    return client.call(launch={
        "arguments": [b"sh", b"-c", b'sh -c "$GAME"; exit'], "folder": b"there",
        "environment": [b"GAME=" + game], "options": {"rate": 101}}).started.recording.pid


def test_ending_and_restarting_a_program_behind_a_wrapper(control, machine):
    first = launch_wrapper(control, machine, b"echo $$ >> pids; exec sleep 100")
    row = launched(control, first)
    assert row.can_restart
    assert cause(control.call(end={"pid": first, "started": row.started + 1})) == "NOT_FOUND"
    os.kill(games(machine, 1)[0], signal.SIGSTOP)

    second = control.call(restart={"pid": first, "started": row.started}).started.recording
    assert second.pid != first and (second.sampler == b"timer" or second.rate == 101)
    old, new = games(machine, 2)
    assert process_state(old) == "" and launched(control, first).wait_status == signal.SIGTERM

    assert control.call(end={"pid": second.pid}).HasField("done")
    wait_for(lambda: not Path(f"/proc/{second.pid}").exists() and not process_state(new), "the end")
    assert control.call(end={"pid": second.pid}).HasField("done")
    assert control.call(restart={"pid": second.pid}).HasField("started")
    games(machine, 3)


def test_a_game_that_outlives_its_wrapper_is_restarted_by_force(control, machine):
    pid = launch_wrapper(control, machine, b"trap '' TERM; echo $$ >> pids; exec sleep 100")
    [game] = games(machine, 1)
    control.call(end={"pid": pid})
    wait_for(lambda: launched(control, pid).ending, "the wrapper's end")
    assert process_state(game)

    control.send(restart={"pid": pid})
    assert b"already" in control.call(restart={"pid": pid}).failure.message
    assert control.receive().HasField("started") and process_state(game) == ""
    games(machine, 2)


def test_a_game_whose_first_thread_has_left_is_ended(control, machine, workload):
    game = os.fsencode(workload("leaderless.c"))
    pid = launch_wrapper(control, machine, b"mkfifo silent; " + game + b" <> silent & "
                         b"echo $! > pids; until grep -q ') Z' /proc/$!/stat; do sleep 0.02; done")
    [game] = games(machine, 1)
    wait_for(lambda: launched(control, pid).ending, "the wrapper's end")
    assert len(os.listdir(f"/proc/{game}/task")) == 2
    control.call(end={"pid": pid})
    wait_for(lambda: len(glob.glob(f"/proc/{game}/task/*")) < 2, "the game's end")


def test_an_updater_sees_the_launched_program_go(control, machine):
    launch_wrapper(control, machine, b"(while kill -0 $PPID; do sleep 0.02; done; echo 1 > pids) &")
    games(machine, 1)
