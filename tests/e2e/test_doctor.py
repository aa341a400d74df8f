"""`backtrail doctor` says what really works, and what to type for the rest."""

from pathlib import Path


def findings(machine, **options):
    return {row["name"]: row for row in machine.json("doctor", **options)}


def test_it_agrees_with_what_the_recorder_can_do(machine):
    found = findings(machine)
    assert found["monitor"]["works"] and found["agent"]["works"] and found["captures"]["works"]
    capture = machine.record("sh", "-c", "seq 300000 | sort >/dev/null",
                             options=["--event", "cycles"])
    info = machine.json("info", capture)
    assert found["perf"]["works"] and info["sampler"] == "perf"
    assert found["counters"]["works"] == ("cycles" in info["metrics"])

    is_locked = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1
    assert found["kernel_stacks"]["works"] != is_locked
    unlock = "\n    sudo sysctl kernel.perf_event_paranoid=1\n"
    assert (unlock in machine.backtrail("doctor").stdout) == is_locked


def test_it_tries_the_display_and_the_captures_folder(machine, display):
    assert "hotkey_x11" not in findings(machine)
    assert findings(machine, env=display.env)["hotkey_x11"]["works"]
    machine.captures.chmod(0o500)
    found = findings(machine, env={"DISPLAY": f"{display.name}.7"})
    assert not found["hotkey_x11"]["works"] and display.name in found["hotkey_x11"]["detail"]
    assert not found["captures"]["works"] and "permission denied" in found["captures"]["detail"]
