"""What is recorded, against programs whose truth is known."""

import os
import shutil
import signal
import subprocess

import pytest

from harness import trail
from harness.machine import IS_ROOT, freeze, wait_for
from harness.measuring import measures, tolerance
from harness.trail import Trail

UNSAMPLED = "[kernel or unsampled]"

MOUNT_TRACEFS = "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing"
needs_tracefs = pytest.mark.skipif(not os.path.isdir("/sys/kernel/tracing"),
                                   reason="there is no tracefs")


@measures
@pytest.mark.parametrize("rate, hertz, milliseconds", [
    ("low", 101, 5000), ("normal", 997, 1500), ("high", 10007, 2000), ("2500", 2503, 1000)])
def test_a_known_split(machine, workload, rate, hertz, milliseconds):
    capture = machine.record(workload("split.c"), milliseconds, options=["--rate", rate])
    functions, total = machine.functions(capture)
    info = machine.json("info", capture)
    assert info["sampler"] == "perf"
    with tolerance():
        for name, share in (("sixty", 60), ("thirty", 30), ("ten", 10)):
            assert 100 * functions[name]["total"] / total == pytest.approx(share, abs=3)
        assert total == pytest.approx(milliseconds * 1e6, rel=0.1)
        assert info["samples"] + info["lost_samples"] == pytest.approx(
            hertz * milliseconds / 1000, rel=0.1)


def test_children_are_recorded_with_their_names_and_lifetimes(machine, workload):
    split = workload("split.c", name="a-name-of-more-than-15-bytes")
    capture = machine.record("sh", "-c", f"{split} 200; {split} 200; true")
    children = [t for t in Trail(capture).threads.values() if t.process == split.name]
    assert len(children) == 2
    assert all(child.end - child.start >= 200e6 for child in children)
    assert machine.functions(capture)[0]["sixty"]["binary"] == split.name


def printed_waits(output):
    lines = map(str.split, output.splitlines())
    return [(name, int(start), int(end)) for name, start, end in lines]


def longest_block(capture, start, end):
    """The longest blocked span of the main thread between two of the program's clock readings."""
    spans = capture.select(trail.STATES, capture.thread("known_waits"))
    return max((s for s in spans if s.tag == trail.BLOCKED
                and start <= s.time and s.time + s.duration <= end), key=lambda s: s.duration)


def record_waits(machine, program, *options):
    output = machine.backtrail("record", *options, "-o", "out.trail", "--", program).stdout
    return Trail(machine.home / "out.trail"), printed_waits(output)


@measures
@pytest.mark.parametrize("flags", [["-O2"], ["-O0"], ["-O2", "-fno-omit-frame-pointer"]])
def test_known_waits_have_their_lengths_and_the_long_ones_their_stacks(machine, workload, flags):
    capture, waits = record_waits(machine, workload("known_waits.c", *flags))
    assert len(waits) == 23
    spans = capture.select(trail.STATES, capture.thread("known_waits"))
    assert all(a.time + a.duration == b.time for a, b in zip(spans, spans[1:]))
    for function, start, end in waits:
        # A busy machine may also preempt the thread, between its clock reading and its wait.
        preempted = sum(s.duration for s in spans
                        if s.tag == trail.PREEMPTED and start <= s.time < end)
        if preempted > 500e3 and function == "take_short_naps":
            continue
        span = longest_block(capture, start, end)
        with tolerance():
            assert span.duration == pytest.approx(end - start - preempted, abs=1e6)
            assert span.reference or function == "take_short_naps"
        if function != "take_short_naps":
            names = capture.names(span.reference)
            assert names[0] == "_start" and names[names.index("main") + 1] == function

    functions, total = machine.functions("out.trail", "--metric", "wait", "--thread", "known_waits")
    assert total == sum(s.duration for s in spans if s.tag == trail.BLOCKED)
    with tolerance():
        assert functions["take_a_nap"]["total"] == pytest.approx(waits[0][2] - waits[0][1], rel=0.1)


@pytest.mark.parametrize("sampler", ["perf", "timer"])
@pytest.mark.parametrize("flags", [[], ["-DPRIVATE"]], ids=["ordinary", "private"])
def test_a_program_that_is_not_dumpable_is_said_to_hide_its_waits(machine, workload, flags,
                                                                  sampler):
    capture = machine.record(workload("known_waits.c", *flags), options=["--sampler", sampler])
    warnings = [w for w in machine.json("info", capture)["warnings"] if "not dumpable" in w]
    assert len(warnings) == len(flags) and all("known_waits" in w for w in warnings)


def test_wait_stacks_without_permission_says_so(machine, workload):
    capture = machine.record(workload("split.c"), 50, options=["--wait-stacks"])
    level = int(open("/proc/sys/kernel/perf_event_paranoid").read())
    warned = any("--wait-stacks needs" in w for w in machine.json("info", capture)["warnings"])
    assert warned == (level >= 2)


@needs_tracefs
@pytest.mark.usefixtures("private_mounts")
def test_in_a_container_wakers_are_said_to_be_unknown(make_machine, workload):
    machine = make_machine(uid=0)
    machine.run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec",
                f'{MOUNT_TRACEFS}; backtrail record --wait-stacks -o out.trail -- "$0"',
                workload("known_waits.c", "-O2"))
    assert any("outside the container" in w for w in machine.json("info", "out.trail")["warnings"])


@measures
@needs_tracefs
@pytest.mark.skipif(os.readlink("/proc/self/ns/pid") != "pid:[4026531836]",
                    reason="tracepoints do not give the pids of this container")
@pytest.mark.usefixtures("private_mounts")
def test_with_permission_every_wait_has_its_stack_and_its_waker(make_machine, workload):
    machine = make_machine(uid=0)
    monitor = machine.spawn("unshare", "--mount", "sh", "-c",
                            f"{MOUNT_TRACEFS}; exec backtrail-monitor")
    wait_for(machine.status, f"the monitor: {monitor.output()}")
    capture, waits = record_waits(machine, workload("known_waits.c", "-O2"), "--wait-stacks")
    short = [s for s in capture.select(trail.STATES, capture.thread("known_waits"))
             if s.tag == trail.BLOCKED and waits[1][1] <= s.time < waits[20][2]]
    assert len(short) >= 15 and all("take_short_naps" in capture.names(s.reference) for s in short)
    for _, start, end in waits[-2:]:
        assert capture.threads[longest_block(capture, start, end).peer].name == "holder"


@measures
def test_every_switch_is_there(machine, workload):
    result = machine.backtrail("record", "-o", "out.trail", "--", workload("ping_pong.c"), 10000)
    counted = int(result.stdout)
    assert counted >= 10000
    with tolerance():
        assert counted <= machine.json("info", "out.trail")["context_switches"] <= counted + 100


@measures
@pytest.mark.parametrize("uid", [65534, 0] if IS_ROOT else [None])
def test_preemption_has_its_cpu_and_its_cause(make_machine, workload, uid):
    machine = make_machine(uid=uid)
    cpu = max(os.sched_getaffinity(0))
    rival = machine.spawn("taskset", "-c", cpu, workload("split.c", name="rival"))
    capture = Trail(machine.record("taskset", "-c", cpu, workload("split.c"), 400))
    spans = capture.select(trail.STATES, capture.thread("split"))
    preempted = [span for span in spans if span.tag == trail.PREEMPTED]
    assert sum(span.duration for span in preempted) > 100e6
    assert {span.value for span in spans[-10:]} == {cpu}
    assert capture.threads[capture.thread("rival")].pid == rival.pid
    if uid == 0:
        assert any(span.peer == capture.thread("rival") for span in preempted)
    else:
        assert capture.select(trail.COUNTER, capture.thread("rival"), "CPU load")


@measures
@pytest.mark.parametrize("where", ["kernel", "threads"])
def test_time_that_samples_miss_is_accounted_for(machine, workload, where):
    result = machine.backtrail("record", "-o", "out.trail", "--", workload("unsampled.c"), where)
    functions, total = machine.functions("out.trail")
    unseen = functions.get(UNSAMPLED, {"self": 0})["self"]
    seen = functions.get("live_briefly" if where == "threads" else "read", {"total": 0})["total"]
    with tolerance():
        assert total == pytest.approx(int(result.stdout), rel=0.1)
        assert functions["own_work"]["total"] == pytest.approx(200e6, rel=0.1)
        assert unseen + seen == pytest.approx(400e6, rel=0.15)


@measures
def test_counters_and_page_faults(machine, workload):
    path = machine.record("sh", "-c", f"{workload('appetite.c')}; sleep 0.3",
                          options=["--event", "page-faults"])
    capture = Trail(path)

    def integral(name):
        readings = capture.select(trail.COUNTER, capture.thread("sh"), name)
        return sum(reading.value * reading.duration / 1e9 for reading in readings)

    assert 64 << 20 <= max(r.value for r in capture.select(trail.COUNTER, name="Memory")) < 80 << 20
    assert integral("Page faults") == pytest.approx(16384, rel=0.1)
    assert integral("I/O written") == pytest.approx(32 << 20, rel=0.01)
    functions, _ = machine.functions(path, "--metric", "page-faults")
    # The burst can fill the kernel's ring while the monitor still opens the program's binaries.
    seen, lost = functions["touch_pages"]["self"], 31 * machine.json("info", path)["lost_samples"]
    with tolerance():
        assert 16384 * 0.98 - lost <= seen <= 16384 * 1.02
        assert integral("CPU load") * 1e7 == pytest.approx(machine.functions(path)[1], rel=0.1)


@pytest.mark.parametrize("attaches", [False, True])
def test_a_program_whose_main_thread_has_ended(machine, workload, attaches):
    starter = [] if attaches else ["backtrail", "run", "--"]
    program = machine.spawn(*starter, workload("leaderless.c"), stdin=subprocess.PIPE)
    wait_for(lambda: "alone" in program.output(), "the main thread to end")
    if attaches:
        machine.backtrail("attach", program.pid)
    machine.wait_until_held(1)
    path = machine.captures / machine.backtrail("trigger").stdout.strip()
    functions, total = machine.functions(path)
    assert functions["carry_on"]["total"] > total / 2
    memory = Trail(path).select(trail.COUNTER, name="Memory")
    assert len(memory) >= 3 and memory[-1].value > 0
    if attaches:
        assert len(machine.json("info", path)["threads"]) == 1


def test_a_hardware_event_is_a_metric_or_a_warning(machine, workload):
    info = machine.json("info", machine.record(workload("split.c"), 200,
                                               options=["--event", "cache-misses"]))
    warned = any("cache-misses is not recorded" in warning for warning in info["warnings"])
    assert warned != ("cache-misses" in info["metrics"])


def test_a_capture_needs_no_binaries(machine, make_machine, workload):
    program = shutil.copy(workload("split.c"), machine.home)
    machine.spawn("backtrail", "run", "--", program)
    machine.wait_until_held(0.5)
    first = machine.captures / machine.backtrail("trigger").stdout.strip()
    before = machine.json("report", first)
    assert "split.c:" in before["functions"][0]["location"]

    os.unlink(program)
    other = make_machine()
    assert other.json("report", other.own(shutil.copy(first, other.home))) == before
    second = machine.captures / machine.backtrail("trigger").stdout.strip()
    assert machine.json("report", second)["functions"][0]["function"] == "sixty"


@pytest.mark.parametrize("starter", [[], ["sh", "-c", '"$@"; true', "sh"]])
def test_a_program_that_the_kernel_hides_is_named(machine, starter):
    hidden = machine.home / "hidden"
    shutil.copy("/bin/true", hidden)
    assert machine.json("info", machine.record(*starter, hidden))["warnings"] == []
    hidden.chmod(0o111)
    [warning] = machine.json("info", machine.record(*starter, hidden))["warnings"]
    assert warning.startswith("hidden and the programs that it starts are not recorded")


def test_a_crash_is_saved(machine, workload):
    machine.backtrail("run", "--", workload("appetite.c"), "crash", status=-signal.SIGSEGV)
    [listed] = machine.json("list")
    assert listed["trigger"] == "crash"
    functions, _ = machine.functions(machine.captures / listed["name"])
    assert "last_work" in functions


@measures
def test_lost_samples_are_counted_and_marked(machine, workload):
    monitor = machine.start_monitor()
    # With random addresses, which tests/sanitize turns off: at the very top of memory a stack's
    # copy is so short that the ring holds them all.
    record = machine.spawn("backtrail", "record", "-o", "out.trail", "--",
                           "setarch", os.uname().machine, workload("split.c"), 1500)
    [recording] = machine.wait_until_held(0.1)
    freeze(monitor)

    def seconds_run():
        return int(open(f"/proc/{recording['pid']}/schedstat").read().split()[0]) / 1e9

    stopped_at = seconds_run()
    wait_for(lambda: seconds_run() > stopped_at + 0.6, "the kernel's ring to overflow")
    monitor.send_signal(signal.SIGCONT)
    assert record.wait() == 0
    assert "samples were lost" in record.output()

    info = machine.json("info", "out.trail")
    assert info["lost_samples"] > 200
    assert any("lost" in warning for warning in info["warnings"])
    marks = Trail(machine.home / "out.trail").select(trail.MARKS)
    assert sum(m.value for m in marks if m.tag == trail.LOST_SAMPLES) == info["lost_samples"]
    with tolerance():
        assert info["samples"] + info["lost_samples"] == pytest.approx(1500, rel=0.1)
