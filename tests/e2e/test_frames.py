"""Frames of unmodified programs, against counts that owe nothing to the agent."""

import re
import shutil

import pytest

from harness.display import Display
from harness.machine import wait_for
from harness.marked import preloading


@pytest.fixture(scope="module")
def screen():
    """Without shared memory, Mesa sends every picture through XPutImage."""
    server = Display("-extension", "MIT-SHM", size="640x480")
    yield server
    server.close()


@pytest.fixture
def counted(machine, screen, workload):
    counter = workload("picture_counter.c", "-shared", "-fPIC")
    return {**screen.env, **preloading(machine, counter), "PICTURE_LIMIT": "10",
            "LP_NUM_THREADS": "1", "SDL_AUDIODRIVER": "dummy"}


def check_pictures(machine, output):
    """Returns how many there were."""
    pictures, drawn = map(int, re.search(r"pictures (\d+) drawn (\d+)", output).groups())
    assert machine.json("info", "out.trail")["frames"] == pictures
    assert drawn >= pictures / 2
    return pictures


def start(machine, environment, *command):
    process = machine.spawn("backtrail", "record", "-o", "out.trail", "--", *command,
                            env=environment)
    wait_for(lambda: "enough pictures" in process.output() or process.poll() is not None, "frames")
    return process


def press_escape(screen):
    screen.xdotool("mousemove", 50, 50, "key", "Escape")


def test_glxgears_links_to_the_swap_call(machine, screen, counted):
    process = start(machine, counted, "glxgears", "-geometry", "120x120+0+0")
    press_escape(screen)
    assert process.wait(60) == 0
    assert check_pictures(machine, process.output()) >= 10


def test_glmark2_finds_it_with_dlsym(machine, counted):
    result = machine.backtrail("record", "-o", "out.trail", "--", "glmark2", "-s", "120x120", "-b",
                               "build:nframes=25", env=counted)
    assert "glmark2 Score" in result.stdout
    assert check_pictures(machine, result.stderr) >= 25


def test_neverball_goes_through_sdl(machine, counted):
    settings = machine.home / ".neverball"
    settings.mkdir()
    (machine.own(settings) / "neverballrc").write_text(
        "fullscreen 0\nwidth 160\nheight 120\naniso 0\n")
    machine.own(settings / "neverballrc")
    process = start(machine, counted, "/usr/games/neverball")
    process.terminate()
    assert process.wait(60) == 0
    assert check_pictures(machine, process.output()) >= 10


def test_egl_by_every_way(machine, screen, workload):
    program = workload("egl_frames.c", "-lEGL", "-lX11")
    result = machine.backtrail("record", "-o", "out.trail", "--", program, env=screen.env)
    assert machine.json("info", "out.trail")["frames"] == int(result.stdout) == 70


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_gl_on_vulkan_counts_each_frame_once(machine, screen, workload, sampler):
    """Zink presents each of GL's frames through Vulkan, later and on another thread."""
    zink = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "GALLIUM_DRIVER": "zink",
            "LIBGL_ALWAYS_SOFTWARE": "1"}
    result = machine.backtrail("record", "--sampler", sampler, "-o", "out.trail", "--",
                               workload("glx_frames.c", "-lGL", "-lX11"), env=screen.env | zink)
    assert result.stdout.startswith("40 zink")
    assert machine.json("info", "out.trail")["frames"] == 40


def test_vkcube_goes_through_the_layer(machine, screen):
    command = ["vkcube", "--c", "20", "--width", "64", "--height", "64"]
    alone = machine.run(*command, env=screen.env)
    result = machine.backtrail("record", "-o", "out.trail", "--", *command, env=screen.env)
    assert result.stdout == alone.stdout and alone.stderr in result.stderr
    assert machine.json("info", "out.trail")["frames"] == 20


def test_vulkan_works_where_the_preload_was_dropped(machine, screen):
    command = ["vkcube", "--c", "2", "--width", "64", "--height", "64"]
    alone = machine.run(*command, env=screen.env)
    result = machine.backtrail("run", "--", "env", "-u", "LD_PRELOAD", *command, env=screen.env)
    assert result.stdout == alone.stdout and "libbacktrail" not in result.stderr


@pytest.mark.parametrize("sampler, more", [
    ("perf", ""), ("timer", ""),
    ("timer", '--unshare-net --bind "$HOME" "$HOME" --bind /tmp/.X11-unix /tmp/.X11-unix'),
])
def test_a_game_in_a_container(machine, prefix, screen, workload, sampler, more):
    """As under Steam, the container has its own /run, /tmp and process ids, and the game's path
    exists only inside it."""
    game = shutil.copy(workload("egl_frames.c", "-lEGL", "-lX11"), machine.home / "built")
    wrapper = machine.home / "launcher"
    wrapper.write_text(f"""#!/bin/sh
        bwrap --unshare-user --unshare-pid --ro-bind /usr /usr --ro-bind /etc /etc --proc /proc \\
            --dev /dev --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dir /run --dir /tmp \\
            --ro-bind {prefix} {prefix} --ro-bind {game} /opt/game {more} /opt/game
        exit $?
        """)
    wrapper.chmod(0o755)
    capture = machine.record(wrapper, options=["--sampler", sampler], env=screen.env)
    info = machine.json("info", capture)
    assert (info["program"], info["frames"]) == ("game", 70)
    assert any("main" in stack and stack[0] == "_start" for stack, _ in machine.stacks(capture))


def test_the_calls_that_compile_shaders_are_seen_in_a_driver_without_symbols(machine, screen,
                                                                             workload):
    program = workload("shaders.c", "-Wl,-z,lazy", "-lGL", "-lX11")
    capture = machine.record(program, env=screen.env | {"MESA_SHADER_CACHE_DISABLE": "true"})
    for frame in (20, 40):
        report = machine.json("report", capture, "--hitch", frame, "--metric", "cpu", "--callers",
                              "backtrail_glCompileShader")
        assert [caller["function"] for caller in report["callers"]] == ["load_material"]


def test_a_library_ahead_of_the_agent_keeps_the_calls_that_it_wraps(machine, screen, workload):
    program = workload("shaders.c", "-Wl,-z,lazy", "-lGL", "-lX11")
    watcher = workload("shader_watcher.c", "-shared", "-fPIC")
    result = machine.backtrail("record", "-o", "out.trail", "--", "sh", "-c",
                               f'LD_PRELOAD={watcher}:$LD_PRELOAD exec {program}', env=screen.env)
    assert "a shader was watched" in result.stderr
