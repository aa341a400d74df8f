"""The agent is preloaded into everything, so it must harm nothing; nor may a program harm it."""

import shutil
import signal

import pytest

from harness.machine import Machine
from harness.marked import Dialogue, calls, header_flags, preloading

either_sampler = pytest.mark.parametrize("sampler", ["perf", "timer"])


@pytest.fixture(scope="module")
def guest(workload, prefix):
    return workload("guest.c", *header_flags(prefix))


def record(machine, sampler, *command, **options):
    """The program's output, and its zones."""
    result = machine.backtrail("record", "--sampler", sampler, "-o", "out.trail", "--", *command,
                               **options)
    assert result.stdout.endswith("done\n")
    return result.stdout, calls(machine, machine.home / "out.trail")


@either_sampler
@pytest.mark.parametrize("scenario, zones", [
    ("forks", {"parent": 1, "in parent": 1000, "in child": 1000}),
    ("execs", {"before exec": 10, "open at exec": 1, "plain": 10}),
    ("threads", {"in thread": 3000}),
    ("closes", {"before closing": 10, "after closing": 50000, "in thread": 2}),
])
def test_no_zone_is_lost_or_doubled(machine, guest, sampler, scenario, zones):
    assert record(machine, sampler, guest, scenario)[1] == zones


@either_sampler
def test_a_program_sees_nothing_of_the_agent(machine, guest, sampler):
    output, zones = record(machine, sampler, guest, "looks-around")
    assert output == machine.run(guest, "looks-around").stdout
    assert zones == {"looking": 50000}


@either_sampler
def test_a_32_bit_program_gets_an_agent_of_its_width(machine, workload, prefix, sampler):
    libraries = "/usr/i686-linux-gnu/lib"
    program = workload("guest.c", *header_flags(prefix), f"-Wl,-rpath,{libraries}",
                       "-Wl,--disable-new-dtags", f"-Wl,--dynamic-linker,{libraries}/ld-linux.so.2",
                       compiler="i686-linux-gnu-gcc")
    result = machine.backtrail("record", "--sampler", sampler, "-o", "out.trail", "--", "sh", "-c",
                               '"$0" looks-around && "$0" threads', program)
    assert "ld.so" not in result.stderr
    assert calls(machine, "out.trail") == {"looking": 50000, "in thread": 3000}
    assert any(stack[0] == "_start" and "looks_around" in stack
               for stack, _ in machine.stacks("out.trail"))


def test_names_with_one_hash_stay_apart(machine, guest):
    zones = record(machine, "perf", guest, "names-alike")[1]
    assert zones == {"liquid": 500, "costarring": 1000, **{f"{i:0400}": 2 for i in range(500)}}


@either_sampler
@pytest.mark.parametrize("scenario, trigger, ending", [
    ("bad-name", "agent-crash", "crashed with SIGSEGV inside Backtrail's agent"),
    ("crashes", "crash", "crashed with SIGSEGV"),
])
def test_a_crash_in_the_agent_is_not_the_programs(machine, guest, sampler, scenario, trigger,
                                                  ending):
    result = machine.backtrail("run", "--sampler", sampler, "--", guest, scenario,
                               status=-signal.SIGSEGV)
    [capture] = machine.captures.glob("*.trail")
    info = machine.json("info", capture)
    assert (info["trigger"], info["ending"]) == (trigger, ending)
    assert ("not the program's own" in result.stderr) == (trigger == "agent-crash")


def test_tight_limits_do_not_kill_the_program(machine, guest):
    assert machine.backtrail("run", "--", guest, "limited").stdout == "done\n"


@pytest.mark.parametrize("how", ["preloaded", "linked"])
def test_rtld_next_stays_right_for_another_library(machine, workload, prefix, guest, how):
    library = workload("guest_library.c", "-shared", "-fPIC")
    if how == "linked":
        guest = workload("guest.c", *header_flags(prefix), library)
    output, zones = record(machine, "perf", guest, "interposed",
                           env=preloading(machine, library) if how == "preloaded" else {})
    assert (output, zones) == ("parent 1\ndone\n", {"plain": 10})


@either_sampler
@pytest.mark.parametrize("flags", [(), ("-static-libasan",)])
def test_address_sanitizer_finds_nothing(machine, workload, prefix, sampler, flags):
    program = workload("guest.c", *header_flags(prefix), "-fsanitize=address", *flags)
    script = '"$0" closes && "$0" execs'
    _, zones = record(machine, sampler, "sh", "-c", script, program)
    assert (zones["after closing"], zones["in thread"], zones["plain"]) == (50000, 2, 10)


@either_sampler
def test_a_program_outlives_the_monitor(machine, guest, sampler):
    monitor = machine.start_monitor()
    program = Dialogue(machine, "backtrail", "run", "--sampler", sampler, "--", guest, "outlives")
    program.wait_until("ready")
    monitor.kill()
    monitor.wait()
    program.finish()


@either_sampler
@pytest.mark.parametrize("scenario", ["scribbles-on-all", "scribbles-on-records"])
def test_the_monitor_outlives_a_scribbler(machine, guest, sampler, scenario):
    monitor = machine.start_monitor()
    program = Dialogue(machine, "backtrail", "run", "--sampler", sampler, "--", guest, scenario)
    program.wait_until("scribbled")
    name = machine.backtrail("trigger").stdout.strip()
    info = machine.json("info", machine.captures / name)
    assert any("wrote over the agent's memory" in warning for warning in info["warnings"])
    program.finish()
    assert monitor.poll() is None
    assert record(machine, sampler, guest, "plain")[1] == {"plain": 10}


def test_no_agent_leaves_the_environment_alone(machine):
    output = machine.backtrail("run", "--no-agent", "--", "env").stdout
    assert "BACKTRAIL" not in output and "LD_PRELOAD" not in output


def test_the_agent_loads_from_a_prefix_with_a_space(prefix, scratch, homes, guest):
    moved = shutil.copytree(prefix, scratch / "my tools", symlinks=True)
    machine = Machine(moved, next(homes))
    try:
        assert record(machine, "perf", guest, "plain")[1] == {"plain": 10}
    finally:
        machine.close()
