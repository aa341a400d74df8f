"""The hotkey on Wayland: Debian's xdg-desktop-portal, and a stand-in for its later versions, in
front of stand-ins that answer as each desktop does."""

import pytest

from harness.bus import SessionBus
from harness.machine import stop, wait_for

either_portal = pytest.mark.parametrize("portal", ["real", "later"])


def start(machine, desktop, portal, **variables):
    bus = SessionBus(machine, desktop, portal)
    bus.env.update(WAYLAND_DISPLAY="wayland-test", **variables)
    return bus


def run(machine, bus):
    process = machine.spawn("backtrail", "run", "--", "sleep", "600", env=bus.env)
    wait_for(lambda: "to save a capture" in process.output(), "the hotkey's status")
    return process


def wait_for_status(machine, text):
    wait_for(lambda: text in machine.backtrail("status").stdout, text)


def assert_saves(machine, bus, *actions):
    bus.play(*actions or ["Activated", "Deactivated"])
    [row] = wait_for(lambda: machine.json("list"), "a capture")
    assert row["trigger"] == "hotkey"


def doctor(machine, bus):
    rows = machine.json("doctor", env=bus.env, status=None)
    return next(row for row in rows if row["name"] == "hotkey_portal")


@either_portal
def test_the_chord_is_the_one_that_the_user_chose(machine, portal):
    bus = start(machine, "plain", portal)
    assert doctor(machine, bus)["works"]
    assert bus.calls("CreateSession") and not bus.calls("BindShortcuts")
    run(machine, bus)
    assert bus.wait_for_call("BindShortcuts")["preferred_trigger"] == "CTRL+SHIFT+t"
    wait_for_status(machine, "asking you to allow")
    bus.play("allow Meta+F9")
    wait_for_status(machine, "press Meta+F9")
    assert "in use now" in doctor(machine, bus)["detail"]
    bus.play("rebind F10")
    wait_for_status(machine, "press F10")
    assert_saves(machine, bus, "Activated", "Activated", "Deactivated")
    stop(bus.portal)
    wait_for_status(machine, "the GlobalShortcuts portal has closed")


@either_portal
@pytest.mark.parametrize("desktop, said", [("gnome-48", "<Shift><Control>t drücken"),
                                           ("kde-6.4.0", "Ctrl+Shift+T")])
def test_an_odd_answer_is_a_success(machine, desktop, said, portal):
    bus = start(machine, desktop, portal)
    machine.spawn("backtrail", "run", "--", "sleep", "600", env=bus.env)
    bus.wait_for_call("BindShortcuts")
    bus.play(f"allow {said}")
    wait_for_status(machine, "press Ctrl+Shift+T to save")
    assert_saves(machine, bus)


def test_a_cancelled_dialog_is_told(machine):
    bus = start(machine, "gnome-48", "real")
    machine.spawn("backtrail", "run", "--", "sleep", "600", env=bus.env)
    bus.wait_for_call("BindShortcuts")
    bus.play("decline")
    wait_for_status(machine, "dialog for the shortcut was cancelled")


@pytest.mark.parametrize("desktop, portal, bindings", [("kde-6.3", "real", 1),
                                                       ("kde-6.7", "later", 2)])
def test_kde_is_asked_again_only_where_it_must_be(machine, desktop, portal, bindings):
    bus = start(machine, desktop, portal, KDE_SESSION_VERSION="6")
    first = machine.spawn("backtrail", "run", "--", "sleep", "600", env=bus.env)
    bus.wait_for_call("BindShortcuts")
    if desktop == "kde-6.7":
        bus.play("allow Ctrl+Shift+T")
    wait_for_status(machine, "press Ctrl+Shift+T")
    stop(first)
    wait_for(lambda: not (machine.status() or {}).get("recordings"), "the recording's end")
    run(machine, bus)
    wait_for_status(machine, "press Ctrl+Shift+T")
    assert_saves(machine, bus)
    assert len(bus.calls("BindShortcuts")) == bindings


def test_kde_5_gets_another_way(machine, display):
    bus = start(machine, "kde-5.27", "real", KDE_SESSION_VERSION="5", **display.env)
    assert not doctor(machine, bus)["works"]
    run(machine, bus)
    wait_for_status(machine, "only while an X11 window has the focus")
    wait_for_status(machine, "KDE 5's portal")
    assert not bus.calls("BindShortcuts")


@pytest.mark.parametrize("portal, name", [("real", "NAME`, with the name from `hyprctl"),
                                          ("later", "org.backtrail.Monitor:capture`")])
def test_hyprland_is_told_what_to_bind(machine, portal, name):
    (machine.home / ".config/backtrail").mkdir(parents=True)
    for folder in (".config", ".config/backtrail"):
        machine.own(machine.home / folder)
    (machine.home / ".config/backtrail/settings").write_text("hotkey = Super+Alt+F9\n")
    bus = start(machine, "hyprland", portal, XDG_CURRENT_DESKTOP="Hyprland")
    line = f"bind = Alt Super, F9, global, {name}"
    assert line in doctor(machine, bus)["detail"]
    run(machine, bus)
    wait_for_status(machine, line)
    assert_saves(machine, bus)
    wait_for_status(machine, "press the key that you bound")


def test_a_missing_desktop_file_is_named_with_the_portals_errors(machine):
    bus = SessionBus(machine, "plain", "later", sees_installation=False)
    bus.env.update(WAYLAND_DISPLAY="wayland-test")
    finding = doctor(machine, bus)
    assert not finding["works"]
    run(machine, bus)
    for words in ("An app id is required", "org.backtrail.Monitor.desktop", "App info not found"):
        assert words in finding["detail"]
        wait_for_status(machine, words)
