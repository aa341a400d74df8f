"""The main job: press the chord on the target, and read the capture here or on another machine."""

import stat

import pytest

from harness.machine import PROJECT, wait_for
from harness.measuring import measures, tolerance


def press_chord_during(program, target, display):
    run = target.spawn("backtrail", "run", "--", program, env=display.env)
    wait_for(lambda: "Ctrl+Shift+T" in run.output(), "the hotkey to be announced")
    target.wait_until_held(2)
    display.xdotool("key", "ctrl+shift+t")
    return run


def assert_split(machine, capture):
    functions, total = machine.functions(capture)
    shares = [100 * functions[name]["total"] / total for name in ("sixty", "thirty", "ten")]
    with tolerance():
        assert shares == pytest.approx([60, 30, 10], abs=4)


@measures
def test_hotkey_on_this_machine(machine, display, workload):
    run = press_chord_during(workload("split.c"), machine, display)
    [listed] = wait_for(lambda: machine.json("list"), "the capture")
    assert (listed["program"], listed["trigger"]) == ("split", "hotkey")
    assert listed["duration_ns"] >= 2e9
    wait_for(lambda: listed["name"] in run.output(), "run to name the capture")

    capture = machine.captures / listed["name"]
    assert stat.S_IMODE(capture.stat().st_mode) == 0o600
    assert capture.stat().st_uid == machine.uid != 0
    assert_split(machine, capture)


@measures
def test_hotkey_on_a_target_across_the_network(make_machine, network, display, workload):
    target = make_machine(namespace=network.target.namespace)
    analyzer = make_machine(namespace=network.analyzer.namespace, uid=target.uid - 1)
    remote = ("--target", network.target.address)
    target.start_monitor("--listen")
    analyzer.backtrail("pair", network.target.address, target.backtrail("invite").stdout.strip())

    press_chord_during(workload("split.c"), target, display)
    [listed] = wait_for(lambda: analyzer.json("list", *remote), "the capture")
    assert (listed["program"], listed["trigger"]) == ("split", "hotkey")

    analyzer.backtrail("fetch", listed["name"], *remote)
    copy = analyzer.captures / listed["name"]
    assert copy.read_bytes() == (target.captures / listed["name"]).read_bytes()
    assert_split(analyzer, copy)


@pytest.fixture
def first_capture(scratch, build_folder):
    """The quickstart after its build, where an ordinary user can run it."""
    paths = []
    for source in (PROJECT / "packaging/first-capture",
                   build_folder / "docs/examples/backtrail-demo"):
        paths.append(scratch / source.name)
        paths[-1].write_bytes(source.read_bytes())
        paths[-1].chmod(0o755)
    return paths


@measures
@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_the_quickstart_explains_the_demo(machine, workload, first_capture, sampler):
    refusal = [workload("without_perf.c")] if sampler == "timer" else []
    result = machine.run(*refusal, *first_capture)
    assert f"the {sampler} sampler" in result.stderr
    assert ("perf_event_paranoid" in result.stderr) == (sampler == "timer")
    with tolerance():
        assert "blocked in wait_for_assets > pthread_mutex_lock" in " ".join(result.stdout.split())


def test_the_quickstart_ends_in_the_window(machine, display, first_capture):
    machine.spawn(*first_capture, env=display.env)
    wait_for(lambda: display.xdotool("search", "--name", "backtrail-demo-", check=False),
             "the window")
