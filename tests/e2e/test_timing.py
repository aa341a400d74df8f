"""--time and --frame-at: unmodified programs get zones and frames, and run as they do without."""

import os
import platform
import signal

import pytest

from harness.machine import freeze, wait_for
from harness.marked import Dialogue, calls

either_sampler = pytest.mark.parametrize("sampler", ["perf", "timer"])
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
I386 = ["-Wl,-rpath,/usr/i686-linux-gnu/lib", "-Wl,--disable-new-dtags",
        "-Wl,--dynamic-linker,/usr/i686-linux-gnu/lib/ld-linux.so.2"]


@pytest.fixture(scope="module")
def flows(workload):
    return workload("timing/flows.c")


@pytest.fixture(scope="module")
def host(workload):
    return workload("timing/hosts.c")


def build_library(workload, *flags, **options):
    return workload("timing/library.c", "-shared", "-fPIC", *flags, name="libtimed.so", **options)


def record(machine, *command, time="timed_*", options=()):
    return machine.backtrail("record", "--time", time, *options, "-o", "out.trail", "--", *command)


def counts(machine):
    found = calls(machine, "out.trail")
    return {name.removeprefix("timed_"): count for name, count in found.items()}


def zones(machine):
    return machine.functions("out.trail", "--metric", "zones")[0]


@pytest.mark.parametrize("scenario, sampler, expected", [
    ("values", "perf", {"errno": 100, "many": 100, "variadic": 100, "recursive": 1973,
                        "even": 10000, "odd": 10000}),
    ("thread-ends", "timer", {"thread": 10, "ender": 10}),
    ("coroutines", "timer", {"coroutine": 1, "yield": 20, "resume": 21}),
    ("children", "perf", {"fork": 2, "leaf": 5}),
    ("children", "timer", {"fork": 2, "leaf": 5}),
])
def test_every_call_is_counted_and_unharmed(machine, flows, scenario, sampler, expected):
    record(machine, flows, scenario, options=["--sampler", sampler])
    assert counts(machine) == expected


@on_x86_64
def test_every_register_is_kept(machine, workload):
    record(machine, workload("timing/registers_x86_64.c"), options=["--frame-at", "timed_probe"])
    assert counts(machine) == {"probe": 300}


def test_a_longjmp_ends_the_calls_that_it_leaves(machine, flows):
    record(machine, flows, "jumps")
    assert counts(machine) == {"jumper": 100, "leaf": 1}
    assert zones(machine)["timed_jumper"]["total"] < 300e6


@pytest.mark.parametrize("flags", [[], ["-static-libstdc++", "-static-libgcc", "-no-pie"]])
def test_exceptions_pass_through(machine, workload, flags):
    result = record(machine, workload("timing/throws.cpp", *flags), time="timed::*")
    assert result.stdout == "51 destroyed, 100 caught\n"
    assert counts(machine) == {"timed::rethrower": 50, "timed::exiter": 1, "timed::thrower": 101,
                               "timed::tail_caller": 101, "timed::Guard::~Guard": 51}
    assert flags or zones(machine)["timed::rethrower"]["total"] < 300e6


@pytest.mark.parametrize("library, is_timed", [("libunwind.so.1", True), ("libunwind.so.8", False)])
def test_exceptions_work_with_another_unwinder(machine, workload, library, is_timed):
    """The first is LLVM's, which comes with libc++1."""
    program = workload("timing/throws.cpp", "-DWITHOUT_EXIT", "-Wl,--no-as-needed", f"-l:{library}")
    result = record(machine, program, time="timed::*")
    assert result.stdout == "50 destroyed, 100 caught\n"
    if is_timed:
        assert counts(machine)["timed::thrower"] == 100
    else:
        assert "are not timed: libunwind.so.8 throws" in result.stderr


def test_a_plugin_that_throws_through_libunwind_stops_the_timing(machine, workload):
    plugin = workload("timing/throws.cpp", "-DWITHOUT_EXIT", "-shared", "-fPIC",
                      "-Wl,--no-as-needed", "-l:libunwind.so.8", name="plugin.so")
    result = record(machine, workload("timing/unwinding_host.c"), plugin, time="timed*")
    assert result.stdout == "50 destroyed, 100 caught\n"
    assert "not timed since it loaded a library: libunwind.so.8" in " ".join(result.stderr.split())
    assert counts(machine) == {"call": 1}


def test_a_luajit_with_its_own_libgcc_is_not_timed(machine, workload):
    program = workload("timing/unwinding_host.c", "-DWITH_LUAJIT", "-l:libluajit-5.1.a", "-lm",
                       "-static-libgcc")
    script = "for i = 1, 20 do assert(not pcall(table.sort, {2, 1}, error)) end print('caught')"
    result = record(machine, program, script, time="*")
    assert result.stdout == "caught\n"
    assert "are not timed: its LuaJIT" in result.stderr


def test_an_error_of_luajit_leaves_a_timed_function(machine):
    """Its interpreter calls the function, and finds its own state by that call's stack pointer."""
    script = "for i = 1, 20 do assert(not pcall(table.sort, {2, 1}, error)) end print('caught')"
    assert record(machine, "luajit", "-e", script, time="*").stdout == "caught\n"
    assert counts(machine)["luaL_where"] == 20


def test_a_signal_handler_may_call_and_unwind_at_any_moment(machine, flows):
    made = int(record(machine, flows, "signals").stdout.split()[0])
    assert sum(counts(machine).values()) + machine.json("info", "out.trail")["lost_zones"] == made


@either_sampler
def test_samples_and_waits_see_through(machine, flows, sampler):
    record(machine, flows, "stacks", options=["--sampler", sampler])
    for metric, inner in (("cpu", "timed_busy"), ("wait", "timed_waiter")):
        stacks = [stack for stack, _ in machine.stacks("out.trail", "--metric", metric)]
        within = [stack for stack in stacks if inner in stack]
        assert within
        for stack in within:
            assert stack[0] == "_start", stack
            assert stack[stack.index(inner) - 2:stack.index(inner)] == ["stacks", "timed_outer"]
        for stack in stacks:
            if "timed_leaf" in stack or "bt_timed_entry" in stack or "bt_timed_exit" in stack:
                assert "stacks" in stack and "bt_timed_return" not in stack, stack


@either_sampler
def test_the_causes_within_a_zone_say_when_they_are_estimates(machine, flows, sampler):
    record(machine, flows, "stacks", options=["--sampler", sampler])
    for more in ([], ["--group"]):
        text = machine.backtrail("hitches", "out.trail", "--zone", "timed_outer", "--longer-than",
                                 "1ms", *more).stdout
        assert ("preempted may count as running" in " ".join(text.split())) == (sampler == "timer")


def test_what_the_agent_calls_itself_is_not_counted(machine, host):
    more = [word for name in ("clock_gettime", "usleep", "malloc", "memcpy", "__errno_location")
            for word in ("--time", f"libc.so.6:{name}")]
    record(machine, host, "uses-libc", time="pthread_mutex_unlock", options=more)
    found = counts(machine)
    assert [count for name, count in found.items() if "clock_gettime" in name] == [100]
    assert found["usleep"] == 100
    assert not [name for name in found if "errno" in name]
    assert machine.json("info", "out.trail")["lost_zones"] == 0


@either_sampler
def test_a_library_is_timed_each_time_it_is_loaded(machine, workload, host, sampler):
    record(machine, host, "reloads", build_library(workload), time="libtimed:timed_*",
           options=["--sampler", sampler])
    assert counts(machine) == {"export": 50, "inner": 55}  # its constructor's too


def test_a_library_without_start_up_code_is_patched_only_while_it_cannot_run(machine, workload,
                                                                             host):
    record(machine, host, "reloads", build_library(workload, "-nostartfiles"))
    assert counts(machine)["inner"] == 10


def test_where_code_may_not_change_exports_are_still_timed(machine, workload, host):
    result = record(machine, host, "confined", build_library(workload))
    assert counts(machine) == {"export": 10}
    assert "cannot time timed_inner in libtimed.so: the process is not allowed" in result.stderr
    assert "sees only the calls through a PLT or dlsym to timed_export" in result.stderr


@on_x86_64
@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_a_32_bit_program_is_timed_by_its_imports(machine, workload, binding):
    compiler = {"compiler": "i686-linux-gnu-gcc"}
    program = workload("timing/hosts.c", "-DLINKED", build_library(workload, **compiler), *I386,
                       f"-Wl,-z,relro,-z,{binding}", **compiler)
    result = record(machine, program, "imports")
    assert counts(machine) == {"export": 100, "halve": 100, "triple": 100, "call_back": 1}
    assert "cannot time timed_inner" in result.stderr


def test_returns_end_frames_and_zones_are_searched_for_hitches(machine, flows):
    record(machine, flows, "steps", time="timed_step", options=["--frame-at", "timed_step"])
    assert machine.json("info", "out.trail")["frames"] == 50
    for options in ([], ["--zone", "timed_step"]):
        hitches = machine.json("hitches", "out.trail", *options)
        assert max(hitch["duration_ns"] for hitch in hitches) >= 150e6


@pytest.mark.parametrize("how", ["timed", "instrumented"])
def test_a_slow_call_triggers(machine, workload, flows, how):
    program = flows if how == "timed" else workload("timing/flows.c", "-finstrument-functions")
    timing = ["--time", "timed_step"] if how == "timed" else []
    dialogue = Dialogue(machine, "backtrail", "run", *timing, "--trigger-zone", "timed_step:100ms",
                        "--after", "0s", "--", program, "lingers")
    [capture] = wait_for(lambda: list(machine.captures.glob("*.trail")), "the capture")
    dialogue.finish()
    assert machine.json("info", capture)["trigger"] == "zone"
    assert "has seen no zone" not in dialogue.process.output()


def test_a_mistyped_name_is_told_while_the_program_runs_and_kept(machine, flows):
    dialogue = Dialogue(machine, "backtrail", "run", "--time", "timed_stpe", "--save-on-exit", "--",
                        flows, "lingers")
    dialogue.wait_until("so far, --time timed_stpe has found nothing to time: did you mean timed_s")
    dialogue.finish()
    assert dialogue.process.output().count("timed_stpe") == 2
    [capture] = machine.captures.glob("*.trail")
    assert any("timed_stpe" in warning for warning in machine.json("info", capture)["warnings"])


def test_a_static_program_is_said_to_be_untimed(machine, workload):
    result = record(machine, workload("timing/flows.c", "-static"), "leaf")
    assert "the agent has not run in the program" in result.stderr


def test_a_process_without_room_to_time_says_so(machine, flows):
    result = record(machine, "sh", "-c", 'ulimit -f 100; exec "$0" leaf', flows)
    assert "Functions of flows are not timed, for lack of" in result.stderr


def test_the_program_goes_on_when_the_monitor_does_not_answer(machine, workload, host):
    monitor = machine.start_monitor()
    dialogue = Dialogue(machine, "backtrail", "record", "--time", "timed_*", "-o", "out.trail",
                        "--", "sh", "-c", '"$@"; read line; exit 0', "sh", host, "loads-later",
                        build_library(workload))
    dialogue.wait_until("ready")
    freeze(monitor)
    dialogue.go_on()
    dialogue.wait_until("done")
    os.kill(monitor.pid, signal.SIGCONT)
    dialogue.finish()
    assert "the monitor did not answer in time" in dialogue.process.output()


def test_without_the_agent_it_is_refused(machine):
    for command in (["attach", "--time", "f", "1"], ["run", "--no-agent", "--time", "f", "true"]):
        assert "the agent" in machine.backtrail(*command, status=2).stderr
