"""Sampling where the kernel refuses perf."""

import re

import pytest

from harness.machine import wait_for
from harness.measuring import measures


@pytest.fixture
def refused(machine, workload):
    """A machine whose monitor cannot use perf."""
    monitor = machine.spawn(workload("without_perf.c"), "backtrail-monitor")
    wait_for(lambda: machine.status() or monitor.poll() is not None, "the monitor")
    return machine


def whole_share(stacks):
    whole = sum(count for stack, count in stacks if "__libc_start_main" in stack[:2])
    return whole / sum(count for stack, count in stacks if not stack[0].startswith("[kernel"))


@measures
def test_a_known_split_with_perf_refused(refused, workload):
    capture = refused.record(workload("split.c"), 2500)
    info = refused.json("info", capture)
    assert (info["sampler"], info["lost_samples"]) == ("timer", 0)
    functions, total = refused.functions(capture)
    assert total == pytest.approx(2.5e9, rel=0.05)
    shares = [100 * functions[name]["total"] / total for name in ("sixty", "thirty", "ten")]
    assert shares == pytest.approx([60, 30, 10], abs=4)
    assert whole_share(refused.stacks(capture)) >= 0.99


@measures
def test_stacks_of_a_program_that_we_did_not_write(refused):
    query = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000000) " \
            "select count(distinct i % 1000) from n"
    assert whole_share(refused.stacks(refused.record("sqlite3", ":memory:", query))) >= 0.99


@measures
@pytest.mark.parametrize("scenario", ["blocks", "resets", "own-timers", "cancels", "c11",
                                      "coroutine", "child", "bare-clone", "execs", "main-leaves"])
def test_the_program_is_sampled_and_undisturbed(refused, workload, scenario):
    functions, _ = refused.functions(refused.record(workload("sampled.c"), scenario))
    assert functions["work"]["total"] == pytest.approx(300e6, rel=0.25)


@measures
def test_gprof_still_gets_its_samples(refused, workload):
    program = workload("sampled.c", "-pg")
    functions, _ = refused.functions(refused.record(program, "work"))
    assert functions["work"]["total"] == pytest.approx(300e6, rel=0.25)
    flat = refused.run("gprof", "-b", "-p", program).stdout
    assert float(re.search(r"^ *\S+ +\S+ +(\S+) .*work$", flat, re.M).group(1)) >= 0.15


@measures
def test_a_library_that_is_loaded_late_has_names(refused, workload):
    functions, _ = refused.functions(refused.record(workload("sampled.c"), "loads"))
    in_libm = sum(row["self"] for row in functions.values() if "libm" in (row["binary"] or ""))
    assert in_libm > 200e6
    assert functions.get("[unknown]", {"self": 0})["self"] < 20e6


@measures
def test_the_time_of_brief_threads_is_accounted_for(refused, workload):
    output = refused.backtrail("record", "-o", "out.trail", "--", workload("sampled.c"),
                               "brief-threads").stdout
    _, total = refused.functions("out.trail")
    assert total == pytest.approx(int(output.split()[0]), rel=0.1)


@measures
def test_long_waits_have_lengths_and_stacks(refused, workload):
    output = refused.backtrail("record", "-o", "out.trail", "--", workload("known_waits.c")).stdout
    waits = map(str.split, output.splitlines())
    truths = {name: int(end) - int(start) for name, start, end in waits}
    functions, _ = refused.functions("out.trail", "--metric", "wait")
    for name in ("take_a_nap", "wait_for_lock", "wait_for_data"):
        assert functions[name]["total"] == pytest.approx(truths[name], rel=0.3)
    assert all(thread["estimated"] for thread in refused.json("info", "out.trail")["threads"])


@pytest.mark.parametrize("wrapper, milliseconds", [
    ((), 0), (("env",), 400), (("sh", "-c", '"$@"; exit', "sh"), 600),
])
def test_a_static_program_is_said_to_have_no_samples(refused, workload, wrapper, milliseconds):
    result = refused.backtrail("record", "-o", "out.trail", "--", *wrapper,
                               workload("split.c", "-static"), milliseconds)
    assert "split cannot be sampled" in result.stderr and "static" in result.stderr


def test_a_child_that_execs_just_as_it_is_found_gets_its_new_name(refused, workload):
    result = refused.backtrail("record", "-o", "out.trail", "--",
                               workload("exec_when_seen.c", "-static"),
                               workload("split.c", "-static"), 600)
    assert "split cannot be sampled" in result.stderr
    threads = refused.json("info", "out.trail")["threads"]
    assert [thread["process"] for thread in threads if thread["name"] == "split"] == ["split"]


def test_what_the_timer_cannot_do_is_refused_with_the_reason(refused):
    sleeper = refused.spawn("sleep", "600")
    message = refused.backtrail("attach", sleeper.pid, status=1).stderr
    assert "perf_event_open" in message and "already running" in message
    assert "--no-agent" in refused.backtrail("run", "--no-agent", "--", "true", status=1).stderr
    message = refused.backtrail("run", "--sampler", "perf", "--", "true", status=1).stderr
    assert "perf_event_open" in message
