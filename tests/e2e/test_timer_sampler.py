"""Sampling where the kernel refuses perf."""

import re
import signal

import pytest

from harness.machine import freeze, wait_for
from harness.marked import Dialogue
from harness.measuring import measures, tolerance


@pytest.fixture
def refused(machine, workload):
    """A machine whose monitor cannot use perf."""
    monitor = machine.spawn(workload("without_perf.c"), "backtrail-monitor")
    wait_for(lambda: machine.status() or monitor.poll() is not None, "the monitor")
    return machine


def whole_share(stacks):
    whole = sum(count for stack, count in stacks if "__libc_start_main" in stack[:2])
    unsampled = ("[kernel", "[ended")
    return whole / sum(count for stack, count in stacks if not stack[0].startswith(unsampled))


@measures
def test_a_known_split_with_perf_refused(refused, workload):
    capture = refused.record(workload("split.c"), 2500)
    info = refused.json("info", capture)
    assert info["sampler"] == "timer"
    functions, total = refused.functions(capture)
    shares = [100 * functions[name]["total"] / total for name in ("sixty", "thirty", "ten")]
    assert whole_share(refused.stacks(capture)) >= 0.99
    with tolerance():
        assert info["lost_samples"] == 0
        assert total == pytest.approx(2.5e9, rel=0.05)
        assert shares == pytest.approx([60, 30, 10], abs=4)


def test_stacks_of_a_program_that_we_did_not_write(refused):
    query = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000000) " \
            "select count(distinct i % 1000) from n"
    assert whole_share(refused.stacks(refused.record("sqlite3", ":memory:", query))) >= 0.99


@measures
@pytest.mark.parametrize("scenario", ["blocks", "resets", "own-timers", "cancels", "c11",
                                      "coroutine", "child", "bare-clone", "execs", "main-leaves"])
def test_the_program_is_sampled_and_undisturbed(refused, workload, scenario):
    functions, _ = refused.functions(refused.record(workload("sampled.c"), scenario))
    with tolerance():
        assert functions["work"]["total"] == pytest.approx(300e6, rel=0.25)


def test_a_timer_of_user_time_never_expires_in_a_call(refused, workload):
    functions, total = refused.functions(refused.record(
        workload("long_reads.c"), 200, env={"BACKTRAIL_AGENT_USER_TIME": "1"}))
    in_calls = sum(row["self"] for name, row in functions.items() if name.endswith("read"))
    assert in_calls < total / 10 and functions["compute"]["self"] > total / 4
    assert functions["[kernel or unsampled]"]["self"] > total / 4


@measures
def test_gprof_still_gets_its_samples(refused, workload):
    program = workload("sampled.c", "-pg")
    functions, _ = refused.functions(refused.record(program, "work"))
    flat = refused.run("gprof", "-b", "-p", program).stdout
    with tolerance():
        assert functions["work"]["total"] == pytest.approx(300e6, rel=0.25)
        assert float(re.search(r"^ *\S+ +\S+ +(\S+) .*work$", flat, re.M).group(1)) >= 0.15


@measures
def test_a_library_that_is_loaded_late_has_names(refused, workload):
    functions, _ = refused.functions(refused.record(workload("sampled.c"), "loads"))
    in_libm = sum(row["self"] for row in functions.values() if "libm" in (row["binary"] or ""))
    assert "[unknown]" not in functions
    with tolerance():
        assert in_libm > 200e6


@measures
@pytest.mark.parametrize("times, is_frozen, settings", [
    (1, False, []), (50, False, []), (1, True, []), (50, True, []), (1, False, ["UNSEEN=1"]),
])
def test_libraries_at_one_address_keep_their_samples(machine, workload, times, is_frozen, settings):
    """A frozen monitor learns of the whole run only when the process has long gone."""
    plugins = [workload("hosts/plugins.c", "-shared", "-fPIC", f"-DPLUGIN={name}",
                        name=f"{name}.so") for name in ("alpha", "gamma_")]
    monitor = machine.start_monitor()
    # The shell outlives the host, so that the recording waits for the monitor.
    script = Dialogue(machine, "backtrail", "record", "--sampler", "timer", "-o", "out.trail", "--",
                      "sh", "-c", '"$@" && echo gone && read -r _', "sh", "env", *settings,
                      workload("hosts/plugins.c"), times, *plugins)
    script.wait_until("ready")
    if is_frozen:
        freeze(monitor)
    script.go_on()
    script.wait_until("gone")
    monitor.send_signal(signal.SIGCONT)
    script.go_on()
    script.finish()
    functions, _ = machine.functions("out.trail")
    with tolerance():
        assert functions["alpha"]["total"] == pytest.approx(200e6, rel=0.25)
        assert functions["gamma_"]["total"] == pytest.approx(200e6, rel=0.25)
        assert functions.get("[unknown]", {"self": 0})["self"] < 20e6


def test_a_stopped_monitor_holds_up_no_exit(machine, workload):
    """Were each of these to wait its second, they would outlast the test's patience."""
    monitor = machine.start_monitor()
    loop = 'echo ready; read -r _; for i in $(seq 700); do "$0" 5; done; echo done; read -r _'
    script = Dialogue(machine, "backtrail", "run", "--sampler", "timer", "--", "sh", "-c", loop,
                      workload("split.c"))
    script.wait_until("ready")
    freeze(monitor)
    script.go_on()
    script.wait_until("done")
    monitor.send_signal(signal.SIGCONT)
    script.go_on()
    script.finish()


@measures
@pytest.mark.parametrize("source, scenario", [
    ("sampled.c", "brief-threads"), ("hosts/departures.c", "children-exit"),
    ("hosts/departures.c", "children-are-killed"), ("hosts/departures.c", "raw-threads"),
    ("hosts/departures.c", "children-are-ignored"), ("hosts/departures.c", "crowd"),
])
def test_the_total_is_the_kernels(machine, workload, source, scenario):
    output = machine.run("sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh", "backtrail", "record",
                         "--sampler", "timer", "-o", "out.trail", "--", workload(source),
                         scenario).stdout
    functions, total = machine.functions("out.trail")
    assert scenario != "crowd" or functions["work"]["samples"] > 0
    assert "no sample of their last tick" in machine.backtrail("report", "out.trail").stderr
    with tolerance():
        assert total == pytest.approx(int(output.split()[0]), rel=0.07)


@measures
def test_without_the_agent_there_are_states_and_waits(refused, workload):
    result = refused.backtrail("record", "--no-agent", "-o", "out.trail", "--", "sh", "-c",
                               '"$0" 500 && sleep 0.3', workload("split.c"))
    assert "There are no samples" in result.stderr
    assert refused.json("info", "out.trail")["samples"] == 0
    functions, total = refused.functions("out.trail")
    assert "[kernel or unsampled]" in functions
    waits, _ = refused.functions("out.trail", "--metric", "wait")
    with tolerance():
        assert total == pytest.approx(500e6, rel=0.1)
        assert any("nanosleep" in name for name in waits)


@measures
def test_long_waits_have_lengths_and_stacks(refused, workload):
    output = refused.backtrail("record", "-o", "out.trail", "--", workload("known_waits.c")).stdout
    waits = map(str.split, output.splitlines())
    truths = {name: int(end) - int(start) for name, start, end in waits}
    functions, _ = refused.functions("out.trail", "--metric", "wait")
    threads = refused.json("info", "out.trail")["threads"]
    assert {thread["estimated"] for thread in threads if thread["tid"]} == {True}
    with tolerance():
        for name in ("take_a_nap", "wait_for_lock", "wait_for_data"):
            assert functions.get(name, {}).get("total") == pytest.approx(truths[name], rel=0.3)


@pytest.mark.parametrize("compiler, wrapper, words", [
    ("cc", ("env", "-i"), "LD_PRELOAD may have been cleared"), ("musl-gcc", (), "built for musl"),
])
def test_the_cause_of_no_samples_is_the_true_one(refused, workload, compiler, wrapper, words):
    result = refused.backtrail("record", "-o", "out.trail", "--", *wrapper,
                               workload("split.c", compiler=compiler), 300)
    [warning] = re.findall(r"\S+ cannot be sampled.*", result.stderr)
    assert warning.startswith("split ") and words in warning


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
    message = refused.backtrail("run", "--sampler", "perf", "--", "true").stderr
    assert "perf_event_open" in message and "runs unrecorded" in message
