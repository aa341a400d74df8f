"""The hotkey on a real X server, and how the user is told of a capture."""

import os
import re
import signal
import struct
import time
import wave

import pytest

from harness.bus import SessionBus
from harness.display import Display
from harness.machine import children, freeze, stop, wait_for

# X key codes, by their places on a US keyboard. Key names would make xdotool change the layout.
CTRL, SHIFT, ALT, T, K, CAPS_LOCK, NUM_LOCK, F12 = "37", "50", "64", "28", "45", "66", "77", "96"
CHORD = f"{CTRL}+{SHIFT}+{T}"
DEBOUNCE = 0.5


@pytest.fixture
def x_window(workload):
    return workload("x_window.c", "-lX11")


def run(machine, env, *command):
    """Returns once `run` has said how to trigger."""
    process = machine.spawn("backtrail", "run", "--", *(command or ["sleep", "600"]), env=env)
    wait_for(lambda: "to save a capture" in process.output(), "the hotkey's status")
    return process


def window_of(process):
    return wait_for(lambda: re.search(r"window (\d+)", process.output()), "a window")[1]


def saved(machine):
    return [(row["program"], row["trigger"]) for row in machine.json("list")]


def assert_saves(machine, act, program="sleep"):
    """Checks that the act gives one capture, and that nothing since the last check gave any."""
    time.sleep(DEBOUNCE * 1.2)  # or a capture too many would take the place of this one
    started = time.time()
    act()
    wait_for(lambda: any(path.stat().st_mtime > started - 0.02
                         for path in machine.captures.glob("*.trail")), "a capture")
    assert saved(machine) == [(program, "hotkey")]
    machine.backtrail("delete", machine.json("list")[0]["name"])


def helpers(machine):
    return children(machine.status()["pid"], "backtrail-deskt")


def test_only_the_chord_saves_and_the_locks_do_not_matter(machine, display):
    assert "press Ctrl+Shift+T" in run(machine, display.env).output()
    display.xdotool("key", T, f"{CTRL}+{T}", f"{SHIFT}+{T}", f"{ALT}+{CHORD}",
                    f"{CTRL}+{SHIFT}+{K}")
    assert_saves(machine, lambda: display.xdotool("key", NUM_LOCK, CAPS_LOCK, CHORD))


def test_held_down_or_pressed_twice_it_is_one_capture(machine, display, x_window):
    game = run(machine, display.env, x_window, "grab")
    window_of(game)
    assert_saves(machine, lambda: display.xdotool("keydown", CHORD), "x_window")
    # The game holds the keyboard, and still gets the key and its repeats.
    wait_for(lambda: game.output().count(f"key {T}\n") > 10, "the key to repeat")
    display.xdotool("keyup", CHORD)
    assert_saves(machine, lambda: display.xdotool("key", "--delay", 0, CHORD, CHORD), "x_window")
    machine.backtrail("trigger")
    assert saved(machine) == [("x_window", "rpc")]


@pytest.mark.parametrize("layout, key, other", [
    (["ru"], T, K),
    (["us", "-variant", "dvorak"], K, T),
    (["ru,us", "-variant", ",dvorak", "-option", "grp:ctrl_shift_toggle"], K, T),
])
def test_the_chord_follows_the_layout(machine, display, layout, key, other):
    run(machine, display.env)
    display.xdotool("key", SHIFT)  # makes xdotool's keyboard the one that setxkbmap changes
    display.run("setxkbmap", *layout)
    display.xdotool("key", f"{CTRL}+{SHIFT}+{other}")
    assert_saves(machine, lambda: display.xdotool("key", f"{CTRL}+{SHIFT}+{key}"))


def test_another_chord_can_be_chosen(machine, display):
    refused = machine.run("backtrail-monitor", "--hotkey", "Ctrl+Banana", status=2)
    assert "unknown key" in refused.stderr
    machine.start_monitor("--hotkey", "alt+f12")
    assert "press Alt+F12" in run(machine, display.env).output()
    display.xdotool("key", CHORD, F12)
    assert_saves(machine, lambda: display.xdotool("key", f"{ALT}+{F12}"))


def test_the_chord_is_for_the_program_that_has_the_focus(machine, display, x_window):
    display.start_window_manager(machine)
    game = run(machine, display.env, "sh", "-c", f"{x_window}; true")
    game_window = window_of(game)
    browser = window_of(machine.spawn(x_window, env=display.env))
    display.xdotool("windowminimize", "--sync", game_window)
    display.xdotool("windowactivate", "--sync", browser, "key", CHORD)
    time.sleep(DEBOUNCE)  # the focus is looked up after the press
    assert_saves(machine, lambda: display.xdotool("windowactivate", "--sync", game_window,
                                                  "key", CHORD), "sh")


@pytest.mark.parametrize("kind", [["hidden"], ["unmanaged", "grab"]])
def test_a_program_that_cannot_have_the_focus_needs_none(machine, display, x_window, kind):
    display.xdotool("windowfocus", "--sync", window_of(machine.spawn(x_window, env=display.env)))
    window_of(run(machine, display.env, x_window, *kind))
    assert_saves(machine, lambda: display.xdotool("key", CHORD), "x_window")


def test_each_program_has_its_own_display_and_authority(machine, display, monkeypatch):
    authority = machine.home / "cookie"
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", os.urandom(16))
    authority.write_bytes(b"\xff\xff" + b"".join(struct.pack(">H", len(f)) + f for f in fields))
    locked = Display("-auth", authority)
    try:
        machine.start_monitor()
        refused = run(machine, locked.env, "tail", "-f", "/dev/null")
        assert "XAUTHORITY" in refused.output() and "backtrail trigger" in refused.output()
        locked.env["XAUTHORITY"] = str(authority)
        run(machine, display.env, "tail", "-f", "/dev/null")
        run(machine, locked.env)
        assert_saves(machine, lambda: locked.xdotool("key", CHORD))
    finally:
        locked.close()


def test_nothing_listens_while_nothing_is_recorded(machine, display):
    machine.start_monitor(env=display.env)
    assert not helpers(machine)
    programs = [run(machine, display.env) for _ in range(2)]
    assert len(helpers(machine)) == 1
    for program in programs:
        stop(program)
    wait_for(lambda: not helpers(machine), "the listener to go")


def test_a_stalled_or_dead_x_server_does_not_stop_the_monitor(machine, display):
    def hotkey():
        return machine.backtrail("status").stdout

    freeze(display.server)
    try:
        assert "backtrail trigger" in run(machine, display.env).output()
        machine.backtrail("trigger")
    finally:
        display.server.send_signal(signal.SIGCONT)
    wait_for(lambda: "press Ctrl+Shift+T" in hotkey(), "the hotkey")
    display.close()
    wait_for(lambda: "has closed" in hotkey(), "the display's end")
    machine.backtrail("trigger")
    assert saved(machine) == [("sleep", "rpc")] * 2


def test_a_capture_and_a_failure_are_shown_and_sound_different(machine, display):
    players = machine.home / "bin"
    players.mkdir()
    for name, script in (("pw-play", "exit 1"), ("paplay", 'cp "$1" ~/new && mv ~/new ~/$$.wav')):
        (players / name).write_text(f"#!/bin/sh\n{script}\n")
        (players / name).chmod(0o755)

    def take_sound():
        [path] = wait_for(lambda: list(machine.home.glob("*.wav")), "a sound")
        with wave.open(str(path)) as sound:
            samples = memoryview(sound.readframes(10**6)).cast("h")
        path.unlink()
        assert max(samples) > 1000
        return len(samples)

    bus = SessionBus(machine)
    machine.start_monitor(env={"PATH": f"{players}:{machine.env['PATH']}"})
    run(machine, {**display.env, **bus.env})
    display.xdotool("key", CHORD)
    assert bus.wait_for_call("Notify") == {"call": "Notify", "title": "Capture of sleep saved",
                                           "body": machine.json("list")[0]["name"]}
    success = take_sound()

    machine.captures.chmod(0o500)
    machine.backtrail("trigger", status=1)
    failure = bus.wait_for_call("Notify", 2)
    assert failure["title"] == "Capture of sleep not saved"
    assert "permission denied" in failure["body"]
    assert take_sound() > 2 * success
    machine.captures.chmod(0o700)


def test_without_a_player_the_bell_rings(machine, display, x_window):
    machine.start_monitor(env={"PATH": f"{machine.prefix}/bin"})
    game = run(machine, display.env, x_window)
    window_of(game)
    display.xdotool("key", CHORD)
    wait_for(lambda: "bell" in game.output(), "the bell")


def test_without_the_portal_wayland_falls_back_and_says_so(machine, display):
    bus = SessionBus(machine, desktop=None)
    env = {**bus.env, "WAYLAND_DISPLAY": "wayland-test"}
    said = run(machine, env, "tail", "-f", "/dev/null").output()
    assert "no GlobalShortcuts portal" in said and "bind that command" in said
    assert "only while an X11 window has the focus" in run(machine, {**env, **display.env}).output()
    assert_saves(machine, lambda: display.xdotool("key", CHORD))
