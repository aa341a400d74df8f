"""Whatever a program does, it does it under the recorder too: with samples, or with a reason."""

import platform
import shutil

import pytest

from harness.go import build_go_primes
from harness.marked import calls, header_flags

SAMPLED = None
UNSEEN = "did not see it start"
FILTER = "its sandbox"
NO_PRIVILEGES = "PR_SET_NO_NEW_PRIVS"

# Each scenario's `work` has samples under the timer, or there is a warning with these words.
HOSTS = {
    "stacks": {
        "small-coroutine": SAMPLED, "guard-in-stack": SAMPLED, "long-calls": SAMPLED,
        "mapping-in-stack": SAMPLED,
        "raw-thread": UNSEEN, "notify-thread": UNSEEN,
    },
    "signals": {
        "unused-stack": SAMPLED, "stack-set-by-number": SAMPLED, "handlers": SAMPLED,
        "storm": SAMPLED, "deep-handler": SAMPLED, "actions": SAMPLED, "overflow": SAMPLED,
        "reset-by-number": SAMPLED, "vforks": SAMPLED, "unsampled-thread": SAMPLED,
        "traced": "being traced",
        "auto-disarm": "SS_AUTODISARM", "blocked-by-number": "blocked signal 32",
    },
    "sandboxes": {
        "forbid-each": SAMPLED, "harmless-filter": SAMPLED, "landlock": SAMPLED, "strict": SAMPLED,
        "leaves-network": SAMPLED, "hides-monitor": SAMPLED, "last-filter": SAMPLED,
        "as-a-script": SAMPLED, "stacked-filters": FILTER, "handler-never-returns": FILTER,
        "no-timers": FILTER, "compute-only": FILTER, "no-new-privileges": NO_PRIVILEGES,
    },
    "limits": {
        "locked-memory": SAMPLED, "barely-lockable": SAMPLED, "few-addresses": SAMPLED,
        "unmaps-strangers": SAMPLED, "forks-without-descriptors": SAMPLED,
        "counts-on-descriptors": SAMPLED,
    },
    "waits": {"locks": SAMPLED},
}
if platform.machine() == "x86_64":
    HOSTS["stacks"] |= {"no-thread-pointer": SAMPLED, "no-stack-pointer": SAMPLED}
    HOSTS["sandboxes"] |= {"filter-unseen": NO_PRIVILEGES, "forbid-each-unseen": SAMPLED}

either_sampler = pytest.mark.parametrize("sampler", ["perf", "timer"])


@pytest.fixture(scope="module")
def machine(shared_machine):
    shared_machine.start_monitor()
    return shared_machine


@pytest.fixture(scope="module")
def host(workload, prefix):
    # A lazy binding needs more stack than the smallest here has.
    return lambda name, *flags, **options: workload(
        f"hosts/{name}.c", "-Wl,-z,now", "-D_FORTIFY_SOURCE=2", *header_flags(prefix), *flags,
        **options)


def record(machine, sampler, *command):
    result = machine.backtrail("record", "--sampler", sampler, "-o", "out.trail", "--", *command)
    assert result.stdout == "done\n"
    return machine.json("info", "out.trail")


def samples_of(machine, function):
    return machine.functions("out.trail")[0].get(function, {}).get("samples", 0)


def silences(info):
    return [warning for warning in info["warnings"] if "cannot be sampled" in warning]


@pytest.mark.parametrize("name, scenario", [(name, each) for name in HOSTS for each in HOSTS[name]])
def test_the_program_behaves_as_it_does_unrecorded(machine, host, name, scenario):
    assert machine.run(host(name), scenario).stdout == "done\n"
    record(machine, "perf", host(name), scenario)
    assert samples_of(machine, "work") > 0
    info = record(machine, "timer", host(name), scenario)
    reason = HOSTS[name][scenario]
    if reason is SAMPLED:
        assert samples_of(machine, "work") > 0
    else:
        assert samples_of(machine, "work") == 0
        assert silences(info) and all(reason in warning for warning in silences(info))
        assert machine.functions("out.trail")[1] > 30e6


def test_a_32_bit_program_keeps_its_signal_stack(machine, host):
    libraries = "/usr/i686-linux-gnu/lib"
    program = host("signals", f"-Wl,-rpath,{libraries}", "-Wl,--disable-new-dtags",
                   f"-Wl,--dynamic-linker,{libraries}/ld-linux.so.2", compiler="i686-linux-gnu-gcc")
    assert not silences(record(machine, "timer", program, "all"))
    assert samples_of(machine, "work") > 0


def test_a_coroutine_gets_its_callers(machine, host):
    record(machine, "timer", host("sandboxes"), "coroutine")
    assert any(stack[-2:] == ["mark_and_work", "work"] for stack, _ in machine.stacks("out.trail"))


@either_sampler
@pytest.mark.parametrize("scenario, delivered, lost", [
    ("leaves-network", 1, 0), ("hides-monitor", 0, 2),
])
def test_a_zone_is_delivered_or_counted(machine, host, sampler, scenario, delivered, lost):
    info = record(machine, sampler, host("sandboxes"), scenario)
    assert info["lost_zones"] == lost
    assert info["zones"] == delivered


@either_sampler
def test_a_zone_that_nothing_can_count_is_warned_of(machine, host, sampler):
    info = record(machine, sampler, "sh", "-c", 'ulimit -f 0; exec "$0" marks', host("sandboxes"))
    assert any("could get no ring" in warning for warning in info["warnings"])


@either_sampler
def test_a_time_namespace_does_not_move_the_events(machine, host, sampler):
    info = record(machine, sampler, "unshare", "--user", "--map-root-user", "--time", "--monotonic",
                  "500000", "--fork", host("sandboxes"), "marks")
    assert not any("wrote over" in warning for warning in info["warnings"])
    assert calls(machine, "out.trail") == {"inside": 1}
    assert samples_of(machine, "work") > 0


@pytest.mark.parametrize("mode, cgo, function", [
    ("pie", False, "main.isPrime"), ("exe", True, "is_prime"),
])
def test_go_keeps_its_threads_and_signals(machine, build_folder, scratch, mode, cgo, function):
    program = scratch / f"go-{mode}/primes"
    build_go_primes(program, build_folder, mode, cgo)
    result = machine.backtrail("record", "--sampler", "timer", "-o", "out.trail", "--", program,
                               2_000_000, status=7)
    assert result.stdout == machine.run(program, 2_000_000, status=7).stdout
    assert any(name.endswith(function) for name in machine.functions("out.trail")[0])


def test_an_emulator_is_sampled_and_its_program_left_alone(machine, host):
    emulator = shutil.which(f"qemu-{platform.machine()}")
    if "statically linked" in machine.run("ldd", emulator).stdout:
        pytest.skip("this system's emulator is static, so the agent cannot be loaded into it")
    record(machine, "timer", emulator, host("signals"), "unused-stack")
    assert samples_of(machine, "[anonymous]") > 0
