"""The settings file."""

import pytest

from harness.machine import wait_for

SETTINGS = """# mine
hotkey\u00a0=\u00a0F9\u00a0
event = Page-Faults
Listen=127.0.0.1:0
captures = "~/my #1 captures"  # quoted
  rate = LOW # quiet
save_on_exit = yes
"""


def write_settings(machine, contents):
    machine.run("mkdir", "-p", ".config/backtrail")
    (machine.home / ".config/backtrail/settings").write_bytes(contents)


@pytest.mark.parametrize("contents", [
    SETTINGS.encode(), SETTINGS.replace("\n", "\r\n").rstrip().encode("utf-8-sig")])
def test_settings_are_the_defaults(machine, display, workload, contents):
    write_settings(machine, contents)
    assert " 101 Hz" in machine.backtrail("run", "--", "true").stderr
    assert len(list((machine.home / "my #1 captures").glob("true-*.trail"))) == 1
    assert machine.status()["listening"].startswith("127.0.0.1:")
    assert "settings, line 4" in machine.backtrail("listen", "--off").stderr

    run = machine.spawn("backtrail", "run", "--rate", "normal", "--", workload("split.c"),
                        env=display.env)
    wait_for(lambda: "F9" in run.output(), "the hotkey to be announced")
    assert " 997 Hz" in run.output()
    machine.wait_until_held(0.1)
    display.xdotool("key", "F9")
    wait_for(lambda: [c["trigger"] for c in machine.json("list")] == ["exit", "hotkey"], "F9")


@pytest.mark.parametrize("contents, message", [
    (b"\r\n\r\nwindow = 30\r\n", "settings, line 3: '30' is not a duration"),
    (b"#\nmemory = 1K", "settings, line 2: --memory must be from"),
    (b"windw = 1s", "settings, line 1: 'windw' is not a setting"),
    (b"[monitor]", "settings, line 1: '[monitor]' is not of the form"),
    (b"listen =", "settings, line 1: 'listen' has no value"),
    (b"captures = here", "settings, line 1: 'here' must begin with /"),
    (b"\nhotkey = Ctrl+Nothing", "settings, line 2: "),
    (b"\n\nlisten = :99999", "settings, line 3: "),
    ("rate = low".encode("utf-16"), "is UTF-16")])
def test_a_mistake_names_its_line(machine, contents, message):
    write_settings(machine, contents)
    result = machine.backtrail("record", "-o", "out.trail", "--", "touch", "ran", status=1)
    assert message in result.stderr and not (machine.home / "ran").exists()
