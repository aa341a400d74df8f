"""Frames of programs that draw in software, through SDL or X11."""

import pytest

from harness.display import Display

X11 = ("-lX11", "-lXext", "-lxcb", "-lxcb-shm")


@pytest.fixture(scope="module")
def screen():
    server = Display(size="320x240")
    yield server
    server.close()


def frames_of(machine, screen, *command, sampler="perf", **variables):
    """Its output must be as it is unrecorded."""
    env = {**screen.env, "LP_NUM_THREADS": "1", **variables}
    result = machine.backtrail("record", "--sampler", sampler, "-o", "out.trail", "--", *command,
                               env=env)
    assert result.stdout == machine.run(*command, env=env).stdout
    return machine.json("info", "out.trail")["frames"]


@pytest.mark.parametrize("way", ["plain", "tiles", "shm", "xcb", "xcb-shm", "dlsym", "icons"])
def test_x11_has_one_frame_for_a_picture(shared_machine, screen, workload, way):
    frames = frames_of(shared_machine, screen, workload("pictures/x11.c", *X11), way,
                       sampler="timer" if way == "tiles" else "perf")
    assert frames == (0 if way == "icons" else 30)


@pytest.mark.parametrize("way", ["surface", "software", "opengl", "surface-on-gl"])
def test_sdl_counts_once_whatever_it_presents_through(shared_machine, screen, workload, way):
    assert frames_of(shared_machine, screen, workload("pictures/sdl.c", "-lSDL2"), way) == 30


@pytest.mark.parametrize("way", ["flip", "update"])
def test_sdl_1(shared_machine, screen, workload, way):
    program = workload("pictures/sdl.c", "-DOLD", "-lSDL")
    assert frames_of(shared_machine, screen, program, way) == 30


def test_a_program_finds_no_function_that_it_would_not_and_a_plugin_its_own(shared_machine, screen,
                                                                            workload):
    plugin = workload("pictures/x11.c", "-shared", "-fPIC", *X11)
    assert frames_of(shared_machine, screen, workload("pictures/seeker.c"), plugin) == 30
