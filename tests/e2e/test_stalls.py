"""GL's and Vulkan's calls that stall a frame, and the hitches that they explain."""

import pytest

from harness.display import Display
from harness.measuring import measures, tolerance
from harness.views import scan_down
from harness.window import Analyzer

GL = ["-lGL", "-lX11"]
LIBRARY = ["-shared", "-fPIC"]


@pytest.fixture(scope="module")
def environment():
    server = Display(size="640x480")
    yield server.env | {"MESA_SHADER_CACHE_DISABLE": "true", "LP_NUM_THREADS": "1"}
    server.close()


def zones_in(machine, capture):
    return [stack for stack, _ in machine.stacks(capture, "--metric", "zones")]


@pytest.mark.parametrize("flags", [
    ["-Wl,-z,lazy", "-no-pie"], ["-Wl,-z,now,-z,relro"], ["-fno-plt", "-Wl,-z,relro"],
    [*LIBRARY, "-Wl,-z,lazy"], [*LIBRARY, "-Wl,-z,now,-z,relro"],
], ids=" ".join)
def test_long_calls_are_zones_however_they_are_linked(machine, environment, workload, flags):
    command = [workload("stalls/gl_game.c", *flags, *GL)]
    if "-shared" in flags:
        command.insert(0, workload("stalls/run_library.c"))
    capture = machine.record(*command, env=environment)
    zones = zones_in(machine, capture)
    assert ["material", "glCompileShader", "message"] in zones
    assert ["glTexImage2D"] in zones and ["glGetTexImage"] in zones
    assert machine.json("info", capture)["zones"] < 100, "of 8,000 short calls"
    assert (machine.home / capture).read_bytes()[12] == 1, "the first release opens it"
    assert machine.json("report", capture) == machine.json("report", capture, "--metric", "cpu")


def test_variables_with_the_names_of_gl_calls_are_left_alone(machine, workload):
    loader = workload("stalls/gl_loader.c", *LIBRARY, "-lGL")
    result = machine.backtrail("record", "-o", "out.trail", "--", workload("stalls/run_library.c"),
                               loader)
    assert result.stdout == "done\n"


def test_a_wrapper_reads_no_more_than_its_calls_arguments(machine, workload):
    program = workload("stalls/gl_coroutine.c", "-lGL")
    assert machine.backtrail("record", "-o", "out.trail", "--", program).stdout == "done\n"


def test_a_library_that_starts_before_the_agent_is_not_hooked_against_a_filter(machine, workload):
    library = workload("stalls/gl_game.c", *LIBRARY, "-Wl,-z,now,-z,relro", *GL)
    program = workload("stalls/confined.c", "-Wl,--no-as-needed", str(library))
    assert machine.backtrail("record", "-o", "out.trail", "--", program).stdout == "done\n"


def long_hitches(machine, capture):
    return {hitch["number"]: hitch for hitch in
            machine.json("hitches", capture, "--longer-than", "10ms")}


@measures
@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_gl_hitches_are_named_with_their_calls(machine, environment, workload, sampler):
    program = workload("stalls/gl_game.c", "-Wl,-z,now,-z,relro", *GL)
    capture = machine.record(program, options=["--sampler", sampler], env=environment)
    hitches = long_hitches(machine, capture)
    with tolerance():
        assert [(hitches[number]["kind"], hitches[number]["library_call"])
                for number in (20, 40, 60)] == [
            ("shader-compile", "glCompileShader"), ("upload", "glTexImage2D"),
            ("read-back", "glGetTexImage")]


@measures
@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_a_pipeline_in_mid_game_is_shader_compilation(machine, environment, workload, sampler):
    program = workload("stalls/vulkan_game.c", "-lvulkan")
    capture = machine.record(program, options=["--sampler", sampler], env=environment)
    assert ["vkCreateComputePipelines"] in zones_in(machine, capture)
    hitches = long_hitches(machine, capture)
    with tolerance():
        assert (hitches[30]["kind"], hitches[30]["function"]) == ("shader-compile", "load_effect")
        assert "vkCreateComputePipelines" in hitches[30]["sentence"]
        assert (hitches[62]["kind"], hitches[62]["library_call"]) == ("gpu", "vkWaitForFences")
        assert "--gpu" in hitches[62]["sentence"]


@pytest.fixture(scope="module")
def timed(shared_machine, workload):
    return shared_machine.record(workload("stalls/vulkan_game.c", "-lvulkan"), options=["--gpu"],
                                 name="timed.trail")


def test_the_commands_agree_on_the_gpus_time(shared_machine, timed):
    info, frames = (shared_machine.json(command, timed) for command in ("info", "frames"))
    assert (info["gpu_spans"], len(frames)) == (4 * 120, 120)
    assert info["frames_bound"] == {bound or "unknown": sum(f["bound"] == bound for f in frames)
                                    for bound in ("cpu", "gpu", "display", None)}
    assert info["gpu_frame_worst_ns"] == max(frame["gpu_ns"] or 0 for frame in frames)
    report = shared_machine.json("report", timed, "--metric", "gpu")
    assert report["total"] == info["gpu_busy_ns"]
    assert {row["function"]: row["calls"] for row in report["functions"]} == dict.fromkeys(
        ["submission", "scene", "shadow pass", "lighting"], 120)


def test_an_export_of_one_thread_keeps_its_queues(shared_machine, timed):
    info = shared_machine.json("info", timed)
    shared_machine.backtrail("export", timed, "--thread", info["pid"], "-o", "part.xml")
    assert shared_machine.json("info", "part.xml")["gpu_busy_ns"] == info["gpu_busy_ns"]


def test_the_window_draws_the_gpus_time_and_its_queue(shared_machine, timed, display):
    frames = shared_machine.json("frames", timed)
    shared_machine.backtrail("export", timed, "--from", f"{frames[56]['start_ns']}ns", "--to",
                             f"{frames[66]['start_ns']}ns", "-o", "heavy.trail")
    with Analyzer(shared_machine, display, "heavy.trail") as app:
        app.wait_for_capture("heavy.trail")
        app.find_text("GPU time")
        assert "Bound by the GPU" in scan_down(app, 0.5, "Its work on the GPU took")[1]
        scan_down(app, 0.5, "^shadow pass")
