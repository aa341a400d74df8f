"""--gpu on real drivers: lavapipe, llvmpipe and Zink, and a layer that makes them odd."""

import collections
import re
import statistics

import pytest

from harness import gpu
from harness.display import Display
from harness.measuring import measures, tolerance
from harness.trail import FRAMES, Trail

PASSES = ["sky pass", "shadow pass", "post pass"]
# 19.2 MHz, half a percent fast, and wrapping at 32 bits soon after the start.
ODD_CLOCK = {"period": 52.083, "speed": 1.005, "bits": 32}


@pytest.fixture(scope="module")
def screen():
    server = Display(size="320x240")
    yield server
    server.close()


@pytest.fixture
def record(machine, screen):
    """Returns the capture, and what the program and Backtrail printed."""
    def run(*command, env=None, options=()):
        result = machine.backtrail("record", "--gpu", *options, "-o", "out.trail", "--", *command,
                                   env=screen.env | (env or {}))
        return Trail(machine.home / "out.trail"), result
    return run


def count_paths(capture):
    return collections.Counter(span.path for span in gpu.spans_of(capture))


def warnings_of(result):
    return re.findall("warning: (.*(?:GPU|gpu).*)", result.stderr)


def planted_hitch(machine, capture, frames):
    """Of the frame two thirds through."""
    planted = capture.select(FRAMES)[frames * 2 // 3]
    [hitch] = [hitch for hitch in machine.json("hitches", "out.trail")
               if hitch["duration_ns"] == planted.duration]
    return hitch


def test_every_way_to_record_commands_is_timed_and_valid(machine, screen, record, workload):
    styles = "fresh reused twice split secondary shared multiview dynamic suspended".split()
    command = [gpu.vulkan_passes(workload), 3, "none", *styles]
    env = {"VK_INSTANCE_LAYERS": gpu.VALIDATION, "VK_LOADER_DEBUG": "layer",
           "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"}
    capture, result = record(*command, env=env)
    # The validation layer is below ours, where it sees what ours adds, and has nothing to say.
    stack = re.findall(r"LAYER: +(VK_LAYER_\w+)\n", result.stderr.split("vkCreateDevice layer")[-1])
    assert stack.index("VK_LAYER_BACKTRAIL_frames") < stack.index(gpu.VALIDATION)
    pixels = machine.run(*command[:4], env=screen.env).stdout.removeprefix("fresh")
    assert result.stdout == "".join(style + pixels for style in styles)

    paths = count_paths(capture)
    assert paths["submission"] == 2 * 3 * len(styles)
    for style in set(styles) - {"shared", "suspended"}:
        for name in PASSES:
            assert paths[f"submission/{style}/scene/{name}"] == (6 if style == "twice" else 3)
    # No timestamp may go in a secondary that runs twice, nor before a pass that might resume.
    assert [path for path in paths if "shared/" in path] == ["submission/shared/scene"]
    assert paths["submission/suspended/shadow pass"] == 2
    [warning] = warnings_of(result)
    assert "labels are not shown" in warning

    calls = {mark.flow: mark for mark in gpu.marks_of(capture, gpu.SUBMIT)}
    for span in gpu.spans_of(capture):
        if span.path == "submission":
            assert calls[span.event.flow].time == span.time - span.event.value <= span.time
    assert collections.Counter(capture.strings[mark.reference] for mark in calls.values()) == {
        "vkQueueSubmit": 48, "vkQueueSubmit2": 6}


def test_no_timestamp_follows_a_secondary_that_suspends_a_pass(record, workload):
    capture, _ = record(gpu.vulkan_passes(workload), 3, "none", "delegated")
    names = {path.rpartition("/")[2] for path in count_paths(capture)}
    assert "shadow pass" in names and "suspension" not in names


def test_two_threads_on_two_queues_and_a_swapchain_that_is_lost(record, workload):
    capture, result = record(gpu.vulkan_passes(workload), 12, "none", "threads",
                             env=gpu.odd_gpu(workload, validates=True, queues=2, loses=4))
    assert re.fullmatch(r"(the swapchain was lost\n){3}threads 0*(\w+) 0x\2\n", result.stdout)
    submitters = collections.Counter(
        (span.queue, capture.threads[span.event.peer].name) for span in gpu.spans_of(capture)
        if span.path.endswith("shadow pass"))
    assert submitters == {("GPU queue 0.0 (graphics)", "vulkan_passes"): 12,
                          ("GPU queue 0.1 (graphics)", "second"): 12}
    assert not warnings_of(result)


@measures
@pytest.mark.parametrize("calibrates, sampler", [(1, "perf"), (0, "timer")])
def test_a_heavy_pass_is_blamed_whatever_the_clock(machine, record, workload, calibrates, sampler):
    env = gpu.odd_gpu(workload, **ODD_CLOCK, calibrates=calibrates, log="timestamps")
    capture, result = record(gpu.vulkan_passes(workload), 90, "gpu", "reused", env=env,
                             options=["--sampler", sampler])
    assert not warnings_of(result)
    truth = sorted(tuple(map(int, line.split()))
                   for line in (machine.home / "timestamps").read_text().splitlines())
    assert truth[0][1] > 2**31 > truth[-1][1], "the clock wrapped"
    # A scene has ten timestamps, and the batch after it two.
    spans = [span for span in gpu.spans_of(capture) if span.path == "submission"]
    true_spans = [(truth[i + first][0], truth[i + last][0] - truth[i + first][0])
                  for i in range(0, len(truth), 12) for first, last in ((0, 9), (10, 11))]
    assert len(spans) == len(true_spans) == 180
    assert [span.duration for span in spans] == pytest.approx(
        [duration for _, duration in true_spans], rel=0.01, abs=200)

    hitch = planted_hitch(machine, capture, 90)
    assert hitch["kind"] == "gpu"
    assert re.search(r"the GPU took [\d.]+ m?s \(typical .*\), in shadow pass", hitch["sentence"])
    error = statistics.median(abs(s.time - time) for s, (time, _) in zip(spans, true_spans))
    with tolerance():
        assert error < (0.3e6 if calibrates else 2e6)


@pytest.mark.parametrize("plant", ["cpu", "semaphore"])
def test_work_on_the_cpu_and_a_wait_for_a_semaphore_are_not_the_gpus(machine, record, workload,
                                                                     plant):
    """The program signals the semaphore only after two submissions, so none may wait."""
    capture, _ = record(gpu.vulkan_passes(workload), 30, plant, "fresh",
                        env=gpu.odd_gpu(workload, **ODD_CLOCK))
    hitch = planted_hitch(machine, capture, 30)
    assert "the GPU took" not in hitch["sentence"]
    assert plant != "cpu" or hitch["function"] == "think_hard"
    frame = capture.select(FRAMES)[20]
    scenes = [span for span in gpu.spans_of(capture) if span.path == "submission/fresh"]
    assert frame.time + 115e6 < scenes[20].time < frame.time + frame.duration


@pytest.mark.parametrize("settings, reason", [
    ({"bits": 0}, "the driver has no timestamps for it"),
    ({"speed": 0}, "the driver's timestamps cannot be true"),
    ({"speed": 1000, "calibrates": 0}, "the driver's timestamps cannot be true"),
])
def test_a_driver_without_true_timestamps_gives_a_warning_and_no_track(record, workload, settings,
                                                                       reason):
    capture, result = record(gpu.vulkan_passes(workload), 10, "none", "fresh",
                             env=gpu.odd_gpu(workload, validates="bits" in settings, **settings))
    assert warnings_of(result) == [
        f"GPU queue 0.0 (graphics) of vulkan_passes is not timed: {reason}."]
    assert result.stdout.count("\n") == 1
    assert (capture.version, len(capture.select(FRAMES))) == (1, 10)


@pytest.mark.parametrize("api, plant, env", [("glx", "gpu", {}), ("gles", "cpu", {}),
                                             ("glx", "gpu", gpu.ZINK)])
def test_groups_name_the_time_of_gl(machine, record, workload, api, plant, env):
    capture, result = record(gpu.gl_passes(workload), 30, plant, api, env=env)
    assert ("zink" in result.stdout) == bool(env) and not warnings_of(result)
    paths = count_paths(capture)
    assert {paths[f"GL frame/scene/{name}"] for name in PASSES} == {paths["GL frame"]}
    assert paths["GL frame"] >= 25
    assert re.search("GPU time +at most", machine.backtrail("info", "out.trail").stdout)
    assert "upper bounds" in machine.backtrail("frames", "out.trail").stderr
    assert "upper bounds" in machine.backtrail("report", "out.trail", "--metric", "gpu").stdout
    assert machine.json("report", "out.trail", "--metric", "gpu")["upper_bounds"]
    assert "upper_bounds" not in machine.json("report", "out.trail")
    assert machine.json("info", "out.trail")["gpu_upper_bounds"]
    notes = machine.json("diff", "out.trail", "out.trail", "--metric", "gpu")["notes"]
    assert sum("upper bounds" in note for note in notes) == 1
    # Zink's own submissions are timed only until the first group.
    first = min(span.time for span in gpu.spans_of(capture) if span.path == "GL frame")
    assert all(span.time - span.event.value < first for span in gpu.spans_of(capture)
               if span.path == "submission")
    if env:
        # Zink draws a frame later, so the frame that submitted the pass may be no hitch.
        frame = capture.select(FRAMES)[20]
        [heavy] = [span for span in gpu.spans_of(capture) if span.path.endswith("shadow pass")
                   and 0 <= span.time - span.event.value - frame.time < frame.duration]
        assert heavy.duration > 20e6
        return
    hitch = planted_hitch(machine, capture, 30)
    if plant == "gpu":
        assert re.search("the GPU took .* in shadow pass", hitch["sentence"])
    else:
        assert hitch["function"] == "think_hard" and "GPU" not in hitch["sentence"]


@pytest.mark.parametrize("api", ["glx", "egl"])
def test_gls_own_queries_errors_and_contexts_are_left_alone(machine, screen, record, workload, api):
    command = [gpu.gl_passes(workload), 16, "queries", api]
    capture, result = record(*command)
    assert result.stdout == machine.run(*command, env=screen.env).stdout
    frames = collections.Counter(s.queue for s in gpu.spans_of(capture) if s.path == "GL frame")
    assert sorted(frames) == ["GPU (GL context 1)", "GPU (GL context 2)"]
    assert min(frames.values()) >= 4


def test_gl_without_timers_says_so(record, workload):
    capture, result = record(gpu.gl_passes(workload), 3, "none", "gles",
                             env={"MESA_EXTENSION_OVERRIDE": "-GL_EXT_disjoint_timer_query"})
    assert warnings_of(result) == [
        "GPU (GL context 1) of gl_passes is not timed: the driver has no timestamps for it."]
    assert not gpu.spans_of(capture)


def test_a_program_that_draws_nothing_is_told_so(record):
    assert "--gpu has seen no work for a GPU" in record("true")[1].stderr
