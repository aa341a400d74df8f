"""The programs of tests/workloads/gpu, and the spans in a capture."""

import json
import subprocess
from collections import namedtuple

from .machine import PROJECT
from .trail import MARKS, SPANS

SUBMIT, LOST_SPANS = 13, 14
ZINK = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "GALLIUM_DRIVER": "zink",
        "LIBGL_ALWAYS_SOFTWARE": "1"}
VALIDATION = "VK_LAYER_KHRONOS_validation"

Span = namedtuple("Span", "time duration path queue event")
Picture = namedtuple("Picture", "sum duration")


def vulkan_passes(build, *flags):
    """`build` compiles a workload, as the fixture of that name does."""
    program = build("gpu/vulkan_passes.c", *flags, "-lvulkan", "-lX11")
    for stage in ("vert", "frag"):
        if not program.with_suffix(f".{stage}").exists():
            subprocess.run(["glslangValidator", "--quiet", "-V", "-o", f"{program}.{stage}",
                            PROJECT / f"tests/workloads/gpu/fill.{stage}"], check=True)
    return program


def gl_passes(build, *flags):
    return build("gpu/gl_passes.c", *flags, "-Wl,-z,lazy", "-lGL", "-lEGL", "-lX11")


def odd_gpu(build, validates=False, **settings):
    """The environment for the layer in odd_gpu.c, whose variables these settings are."""
    library = build("gpu/odd_gpu.c", "-shared", "-fPIC", "-lm")
    library.with_suffix(".json").write_text(json.dumps({"file_format_version": "1.0.0", "layer": {
        "name": "VK_LAYER_TEST_odd_gpu", "type": "GLOBAL", "library_path": str(library),
        "api_version": "1.3.0", "implementation_version": "1", "description": "Another GPU",
        "functions": {"vkGetInstanceProcAddr": "odd_instance_address",
                      "vkGetDeviceProcAddr": "odd_device_address"}}}))
    # The loader stacks layers in the order in which it finds them.
    return {"VK_LAYER_PATH": f"/usr/share/vulkan/explicit_layer.d:{library.parent}",
            "VK_INSTANCE_LAYERS": f"{VALIDATION}:" * validates + "VK_LAYER_TEST_odd_gpu",
            **{f"GPU_{name.upper()}": str(value) for name, value in settings.items()}}


def pictures_in(path):
    """What same_pictures.c has written so far."""
    lines = path.read_text().splitlines() if path.exists() else []
    return [Picture(total, int(duration)) for total, duration in map(str.split, lines)]


def set_up_neverball(machine, width, height):
    """With anisotropic filtering, llvmpipe now and then takes many seconds over one frame."""
    machine.run("sh", "-c", "mkdir -p .neverball; cat > .neverball/neverballrc",
                input=f"fullscreen 0\nwidth {width}\nheight {height}\naniso 0\n")


def spans_of(capture):
    """All of a Trail's spans, in order of time. A path is names joined by slashes."""
    return sorted(Span(event.time, event.duration, "/".join(capture.names(event.reference)),
                       capture.threads[track.thread].name, event)
                  for number, track in capture.tracks.items() if track.kind == SPANS
                  for event in capture.events[number])


def marks_of(capture, kind):
    return [mark for mark in capture.select(MARKS) if mark.tag == kind]
