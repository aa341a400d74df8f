"""The analyzer's window with files: arguments, tabs, the chooser, drag and drop, and bad files."""

import os
import re
import shutil
import subprocess

import pytest

from harness.bus import SessionBus
from harness.machine import PATIENCE, PROJECT, wait_for
from harness.window import WITHOUT_GL, PLAIN_GTK, Analyzer, require_window

STACKS = "main;decode 30\nmain;draw 10\n"


def write(machine, name, text=STACKS):
    (machine.home / name).write_text(text)
    return machine.own(machine.home / name)


def test_files_open_in_tabs_and_the_title_names_the_one_in_front(machine, display):
    first, second, third = (write(machine, f"{name}.folded") for name in ("a", "b", "c"))
    with Analyzer(machine, display, first.name, second.as_uri()) as app:
        app.wait_for_capture("b.folded")
        assert app.tabs() == ["a.folded", "b.folded"]
        assert len(app.screen().children) == 1, "with files, there is no dialog"
        app.key("ctrl+Tab")
        app.wait_for_capture("a.folded")

        app.menu("File", "Open File…")
        app.choose_file(third)
        app.wait_for_capture("c.folded")
        app.key("ctrl+shift+o")
        app.choose_file(first)
        app.wait_for_capture("a.folded")
        assert app.tabs() == ["a.folded", "b.folded", "c.folded"], "it was open already"

        app.key("ctrl+w")
        app.wait_for_capture("b.folded")
        app.click(name="capture-tab", shows="c.folded", button=2)
        app.wait_until_gone("c.folded")
        app.click(name="capture-tab", button=3)
        app.click(node="modelbutton", shows="Close Tab")
        app.find("No capture is open")
        app.find(title="Backtrail")
        app.key("ctrl+q")
        assert app.process.wait(60) == 0


def test_files_dragged_from_another_program_open(machine, display):
    files = [write(machine, "with space é.folded"), write(machine, "100%.folded")]
    source = shutil.copy(PROJECT / "tests/workloads/drag_source.py", machine.home)
    with Analyzer(machine, display, write(machine, "first.folded")) as app:
        app.wait_for_capture("first.folded")
        machine.spawn("/usr/bin/python3", source, *files, env=app.env)
        window = int(display.xdotool("search", "--sync", "--onlyvisible", "--name", "drag source"))
        display.xdotool("windowactivate", "--sync", window)
        display.xdotool("mousemove", "--window", window, 40, 40, "mousedown", 1)

        steps = iter(range(100000))

        def hovers(screen):
            step = next(steps)
            if step < 10:
                display.xdotool("mousemove", "--window", window, 40 + 4 * step, 40)
            else:
                app.hover((200 + step % 20, 600))
            return screen.first(drop_active=True)
        app.wait(hovers, "the window to accept the drag")
        display.xdotool("mouseup", 1)
        app.find(title="100%.folded – Backtrail")
        app.find(type="BtCaptureView")
        assert app.tabs() == ["first.folded", "with space é.folded", "100%.folded"]


@pytest.fixture(scope="module")
def recorded(shared_machine, workload):
    return shared_machine.record(workload("split.c"), 200).read_bytes()


def test_a_bad_file_gets_a_message_with_the_cause(machine, display, recorded):
    cases = {
        "empty": (b"", "empty"),
        "cut.trail": (recorded[:40], "byte 40"),
        "foreign.png": (b"\x89PNG\r\n\x1a\n" + bytes(64), "at byte 0"),
        "newer.trail": (recorded[:12] + b"\x63" + recorded[13:], "version 99"),
    }
    for name, (contents, _) in cases.items():
        (machine.home / name).write_bytes(contents)
    cases["missing"] = (None, "o such file")
    with Analyzer(machine, display, *cases) as app:
        for name, (_, cause) in reversed(cases.items()):
            app.find(f"Cannot open {name}")
            assert cause in app.find(classes="dim-label", type="GtkLabel").text
            app.click("Close")
        app.find("No capture is open")


def test_markup_and_invalid_bytes_in_a_name_show_as_text(machine, display):
    name = b"<b>&amp;_\xff\x1b.folded"
    write(machine, os.fsdecode(name))
    shown = r"<b>&amp;_\xff\x1b.folded"
    with Analyzer(machine, display, name) as app:
        app.wait_for_capture(shown)
        assert app.tabs() == [shown]
        app.key("ctrl+e")
        app.find(name="captures", shows=shown)
        app.find(name="details", shows="None")
        app.key("Return")
        app.find_text(f"Exported {shown}")
    assert (machine.home / os.fsdecode(name)).with_suffix(".xml").exists()


def test_a_file_that_never_ends_leaves_the_window_usable(machine, display):
    os.mkfifo(machine.home / "pipe")
    machine.own(machine.home / "pipe")
    with Analyzer(machine, display, write(machine, "a.folded"), "pipe") as app:
        app.find("Opening pipe")
        with open(machine.home / "pipe", "w"):
            app.key("ctrl+Tab")
            app.wait_for_capture("a.folded")
            app.key("ctrl+Tab")
            app.click("Cancel")
            app.wait_for_capture("a.folded")
            assert app.tabs() == ["a.folded"]


def is_dark(screen):
    return "dark" in screen.first(type="GtkApplicationWindow").classes.split()


def test_the_theme_follows_the_desktop(machine, display):
    bus = SessionBus(machine, desktop=None)
    source = (PROJECT / "tests/workloads/settings_portal.py").read_text()
    portal = machine.spawn("/usr/bin/python3", "-c", source, env=bus.env, stdin=subprocess.PIPE)
    wait_for(lambda: "started" in portal.output(), "the portal")
    with Analyzer(machine, display, write(machine, "a.folded"), env=bus.env) as app:
        app.wait(is_dark, "the dark theme")
        portal.stdin.close()
        app.wait(lambda screen: not is_dark(screen), "the light theme")


def test_the_shortcuts_are_listed_and_a_chosen_theme_is_remembered(machine, display):
    with Analyzer(machine, display, write(machine, "a.folded")) as app:
        app.wait_for_capture("a.folded")
        app.key("F1")
        listed = app.find(title="Keyboard Shortcuts", active=True).texts()
        assert {"Ctrl+Shift+T", "Ctrl+O", "Ctrl+E", "Delete", "W"} <= set(listed)
        app.key("Escape")
        app.wait_for_capture("a.folded")
        assert not is_dark(app.screen())
        app.menu("View", "Dark")
        app.wait(is_dark, "the dark theme")
    with Analyzer(machine, display, "a.folded") as app:
        assert is_dark(app.screen())
        app.menu("View", "Follow the Desktop")
        app.wait(lambda screen: not is_dark(screen), "the light theme")


def test_a_bare_x_server_without_a_locale_or_a_bus(machine, display):
    require_window(machine)
    bare = {**display.env, "LANG": "", "PATH": f"{machine.prefix}/bin", **WITHOUT_GL}
    process = machine.spawn("backtrail-analyzer", write(machine, "café.folded"), env=bare)
    wait_for(lambda: display.xdotool("search", "--name", "caf.*folded", check=False), "the title")
    process.terminate()
    assert process.wait(PATIENCE) == 0
    assert [line for line in process.output().splitlines() if "gl-disable" not in line] == []


@pytest.mark.skipif(not shutil.which("weston"), reason="weston is not installed")
def test_it_starts_maximized_on_wayland(machine):
    require_window(machine)
    machine.run("mkdir", "-m", "700", "run")
    env = {"XDG_RUNTIME_DIR": str(machine.home / "run"), "WAYLAND_DISPLAY": "screen"}
    machine.spawn("weston", "--backend=headless-backend.so", "--socket=screen", "--width=1400",
                  "--height=800", "--no-config", env=env)
    wait_for((machine.home / "run/screen").exists, "the compositor")
    process = machine.spawn("backtrail-analyzer", write(machine, "a.folded"),
                            env={**env, **PLAIN_GTK, "WAYLAND_DEBUG": "client"})
    wait_for(lambda: process.poll() is not None or re.search(
        r"(?s)set_window_geometry\(0, 0, 1400, .*wl_callback.\d+\.done", process.output()),
        "a frame as wide as the screen")
    process.terminate()
    assert process.wait(PATIENCE) == 0, process.output()[-2000:]
    assert not re.search("WARNING|CRITICAL", process.output())


def test_the_command_line(machine):
    require_window(machine)
    assert "Example" in machine.run("backtrail-analyzer", "--help").stdout
    assert machine.run("backtrail-analyzer", "--version").stdout.startswith("backtrail-analyzer ")
    assert "--help" in machine.run("backtrail-analyzer", "--nonsense", status=2).stderr
    assert "cannot open a display" in machine.run("backtrail-analyzer", status=1).stderr
