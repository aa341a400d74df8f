"""Event loops: `hitches --busy` and `--trigger-busy`."""

import pytest

from harness.machine import PROJECT
from harness.window import Analyzer

SERVER = ("loops/server.c", "-D_FORTIFY_SOURCE=2")


@pytest.fixture
def redis(machine):
    capture = PROJECT.parent / "shared/cases/captures/redis.trail"
    if not capture.exists():
        pytest.skip("../shared/cases is absent")
    (machine.home / capture.name).write_bytes(capture.read_bytes())
    return capture.name


@pytest.mark.parametrize("call, sampler", [
    ("epoll_wait", "perf"), ("epoll_pwait", "timer"), ("poll", "perf"), ("poll-one", "timer"),
    ("ppoll", "timer"), ("select", "perf"), ("pselect", "timer"), ("io_uring", "perf"),
])
def test_a_request_includes_its_own_waits(machine, workload, call, sampler):
    capture = machine.record(workload(*SERVER), call, options=["--sampler", sampler])
    assert "in 40 busy stretches" in machine.backtrail("hitches", capture, "--busy").stdout
    slow = {hitch["number"]: hitch
            for hitch in machine.json("hitches", capture, "--busy", "--longer-than", "59ms")}
    assert [slow[number]["function"] for number in (10, 20, 30)] == [
        "sort_keys", "back_off", "ask_database"]
    assert not slow[10]["inferred_edges"] and "frame" not in slow[10]["sentence"]
    functions, _ = machine.functions(capture, "--hitch", 10, "--busy", "--metric", "cpu")
    assert functions["sort_keys"]["total"] > 0 and "back_off" not in functions


@pytest.mark.parametrize("way, expected", [("condition", {0}), ("futex", {0, 1}), ("apart", {6})])
def test_a_thread_that_awaits_its_turn_at_the_epoll_is_not_busy(machine, workload, way, expected):
    """Futexes are looked at only once a second thread has come to the epoll."""
    capture = machine.record(workload("loops/pool.c"), way)
    assert len(machine.json("hitches", capture, "--busy", "--longer-than", "55ms")) in expected


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_a_bad_pointer_fails_as_it_does_unrecorded(machine, workload, sampler):
    result = machine.backtrail("record", "--sampler", sampler, "-o", "out.trail", "--",
                               workload("loops/bad_pointers.c"))
    assert result.stdout == "done\n"


def test_without_the_agent_edges_are_inferred(machine, workload):
    capture = machine.record(workload(*SERVER), "epoll_wait", options=["--no-agent"])
    slow = machine.json("hitches", capture, "--busy", "--longer-than", "59ms")
    assert "sort_keys" in [hitch["function"] for hitch in slow]
    assert all(hitch["inferred_edges"] for hitch in slow)


def test_a_loop_that_spins_says_how_many_were_left_out(machine, workload):
    capture = machine.record(workload(*SERVER), "spin", "calm")
    heading, note = machine.backtrail("hitches", capture, "--busy").stdout.splitlines()[:2]
    listed = int(heading.split(" in ")[1].split()[0].replace(",", ""))
    left_out = int(note.split()[2].replace(",", ""))
    assert "Not counted" in note and 90_000 < listed + left_out <= 100_000


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_the_trigger_fires_on_a_request_and_not_at_the_start(machine, workload, sampler):
    run = ["run", "--sampler", sampler, "--trigger-busy", "55ms", "--", workload(*SERVER)]
    assert "has seen no event loop" in machine.backtrail(*run, "peek").stderr
    assert machine.json("list") == []
    assert "has seen no event loop" not in machine.backtrail(*run, "epoll_wait").stderr
    [saved] = machine.json("list")
    assert saved["trigger"] == "busy"
    slow = machine.json("hitches", machine.captures / saved["name"], "--busy", "--longer-than=55ms")
    assert slow[0]["start_ns"] > 120e6


def test_a_capture_of_the_first_release_gives_redis_s_slow_request(machine, redis):
    """The server's own log said 189.7 ms."""
    for options in ([], ["--group"]):
        assert "--busy looks at" in machine.backtrail("hitches", redis, *options).stderr
    assert "with --busy" in machine.backtrail("report", redis, "--hitch", 3, status=1).stderr
    _, keys = machine.json("hitches", redis, "--busy")
    assert keys["path"][0] == "keysCommand" and keys["inferred_edges"]
    assert keys["excess_ns"]["cpu"] == pytest.approx(189.7e6, abs=1e6)
    assert "189 ms running in keysCommand" in keys["sentence"]


def test_the_window_looks_at_the_loop_by_itself(machine, display, redis):
    with Analyzer(machine, display, redis) as app:
        app.find_text("189 ms running in keysCommand")
        texts = " ".join(app.find(name="hitches").texts())
        assert "Busy stretch 61588" in texts and "frame" not in texts.lower()


@pytest.mark.parametrize("way", ["wait", "timeout"])
def test_a_loop_on_liburing(machine, workload, way):
    command = [workload("loops/uring.c", "-luring"), way]
    if machine.run(*command, status=None).returncode == 77:
        pytest.skip("the kernel forbids io_uring")
    capture = machine.record(*command)
    assert "in 20 busy stretches" in machine.backtrail("hitches", capture, "--busy").stdout
