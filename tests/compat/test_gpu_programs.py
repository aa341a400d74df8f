"""Real programs under --gpu draw the pixels that they draw alone, and break no rule of Vulkan's."""

import contextlib
import re

import pytest

from harness import gpu
from harness.display import Display
from harness.machine import stop, wait_for
from harness.marked import preloading
from harness.trail import Trail

PICTURES = 20
GLMARK2 = ["-s", "120x120", "-b", f"shadow:nframes={PICTURES + 5}"]
# The command, its environment, and the root of its spans.
PROGRAMS = {
    "vkcube": (["vkcube", "--c", PICTURES + 5, "--width", 120, "--height", 120], {}, "submission"),
    "glmark2": (["glmark2", *GLMARK2], {}, "GL frame"),
    "glmark2-es2": (["glmark2-es2", *GLMARK2], {}, "GL frame"),
    # Most of its time goes to compiling shaders, so those are not optimized.
    "neverball-zink": (["/usr/games/neverball"], gpu.ZINK | {"GALLIVM_PERF": "nopt"}, "submission"),
}


def play(machine, command, environment, name):
    """Returns the sums of its first pictures, and the rules that it broke."""
    sums = machine.home / name
    process = machine.spawn(*command, env=environment | {"PICTURE_SUMS": name})
    wait_for(lambda: len(gpu.pictures_in(sums)) >= PICTURES + 3, "pictures")
    if "/usr/games/neverball" in command:
        process.terminate()
    assert process.wait(60) == 0, process.output()
    stop(process)
    broken = set(re.findall(r"\[ (\S+-\S+) \]", process.output()))
    return [picture.sum for picture in gpu.pictures_in(sums)[:PICTURES]], broken


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_draws_as_before(new_machine, workload, name):
    command, environment, root = PROGRAMS[name]
    with new_machine(offline=True) as machine, \
            contextlib.closing(Display("-extension", "MIT-SHM", size="320x240")) as screen:
        environment = {**environment, **screen.env, "VK_INSTANCE_LAYERS": gpu.VALIDATION,
                       **preloading(machine, workload("gpu/same_pictures.c", "-shared", "-fPIC")),
                       "SDL_AUDIODRIVER": "dummy"}
        gpu.set_up_neverball(machine, 160, 120)
        pictures, broken = play(machine, command, environment, "alone")
        assert len(set(pictures)) > PICTURES / 2, "it moves"
        recorded = ["backtrail", "record", "--gpu", "-o", "out.trail", "--", *command]
        assert play(machine, recorded, environment, "recorded") == (pictures, broken)
        spans = gpu.spans_of(Trail(machine.home / "out.trail"))
        assert {span.path for span in spans} == {root} and len(spans) >= PICTURES
