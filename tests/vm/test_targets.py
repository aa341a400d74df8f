"""Stock Debian kernels, an ordinary user, a real keyboard driver, suspend, and small targets."""

import json
import re

import pytest

from guest import ALLOW_KEYBOARDS, ALLOW_PERF
from harness.machine import PROJECT, wait_for
from harness.measuring import measures, tolerance
from harness.trail import MARKS, SAMPLES, Trail
from reading import assert_split, fetch_newest
from timing import check_timing

SUSPEND = 6


def test_the_stock_kernel_records_an_ordinary_user(boot, machine):
    guest = boot("amd64")
    doctor = {row["name"]: row for row in guest.json("doctor")}
    assert not doctor["perf"]["works"]
    assert doctor["perf"]["unlock"] == "sudo sysctl kernel.perf_event_paranoid=2"
    assert "every key" in doctor["hotkey_evdev"]["exposes"]
    assert "backtrail trigger" in guest.record()
    guest.wait_until_held(5)
    guest.run("backtrail trigger")
    capture = fetch_newest(guest, machine)
    assert machine.json("info", capture)["sampler"] == "timer"
    assert_split(machine, capture)


@measures
def test_the_manuals_commands_do_what_it_says(boot, machine):
    def follow(symptom):
        [row] = [line for line in manual.splitlines() if symptom in line]
        guest.as_root(re.search(r"`sudo (.*?)`", row)[1])

    def record():
        guest.run("backtrail record -o ~/.local/share/backtrail/captures/$(date +%s).trail -- "
                  "dd if=/dev/urandom of=/dev/null bs=1M count=20")
        return fetch_newest(guest, machine)

    manual = (PROJECT / "docs/troubleshooting.md").read_text()
    guest = boot("amd64")
    guest.run("backtrail list")
    follow("with the timer sampler")
    capture = record()
    assert machine.json("info", capture)["sampler"] == "perf"
    functions, total = machine.functions(capture)
    with tolerance():
        assert functions["[kernel or unsampled]"]["total"] > 0.9 * total

    follow("[kernel or unsampled]")
    functions, total = machine.functions(record())
    with tolerance():
        assert functions["vfs_read"]["total"] > 0.9 * total


def test_the_doctors_commands_unlock_what_they_name(boot):
    def finding(name):
        rows = json.loads(guest.run("ulimit -l 64; backtrail doctor --json 2>/dev/null"))
        return next(row for row in rows if row["name"] == name)

    guest = boot("amd64")
    guest.as_root("sysctl kernel.yama.ptrace_scope=1")
    for name in "perf", "high_rate", "kernel_stacks", "other_processes", "wait_stacks":
        assert not finding(name)["works"], name
        guest.as_root(finding(name)["unlock"].removeprefix("sudo "))
        assert finding(name)["works"], name


def test_the_chord_is_heard_through_evdev(boot):
    def press(keys, captures, hold=0.1):
        # QEMU waits that long after each key goes down, and after each goes up.
        guest.control(f"sendkey {keys} {hold * 1000:.0f}")
        guest.run(f"sleep {2 * len(keys.split('-')) * hold + 1}")
        wait_for(lambda: len(guest.json("list")) >= captures, "a capture")
        assert [row["trigger"] for row in guest.json("list")] == ["hotkey"] * captures

    def wait_for_status(text):
        wait_for(lambda: text in guest.run("backtrail status"), text)

    guest = boot("amd64", "-device", "qemu-xhci")
    guest.as_root("echo input:x:104:user >>/etc/group")
    assert "may not be read" in guest.record(program="sleep 1000",
                                             environment="WAYLAND_DISPLAY=absent")
    guest.as_root(ALLOW_KEYBOARDS)
    wait_for_status("press Ctrl+Shift+T")
    press("ctrl-t", 0)
    press("ctrl-alt-shift-t", 0)
    press("ctrl-shift-t", 1, hold=1.5)

    guest.as_root("echo serio0 >/sys/bus/serio/drivers/atkbd/unbind")
    wait_for_status("no keyboard")
    guest.control("device_add usb-kbd")
    wait_for_status("may not be read")
    guest.as_root(ALLOW_KEYBOARDS)
    wait_for_status("press Ctrl+Shift+T")
    press("ctrl_r-shift-t", 2)


@measures
@pytest.mark.parametrize("sampler", ["timer", "perf"])
def test_recording_goes_on_after_a_suspend(boot, machine, sampler):
    guest = boot("amd64")
    guest.as_root(ALLOW_PERF)
    guest.record(f"--sampler {sampler}")
    guest.wait_until_held(1)
    asleep = guest.suspend(5)
    guest.run("sleep 2 && backtrail trigger")
    capture = fetch_newest(guest, machine)
    trail = Trail(capture)
    [mark] = [event for event in trail.select(MARKS) if event.tag == SUSPEND]
    after = [event for event in trail.select(SAMPLES) if event.time > mark.time + mark.duration]
    print(f"asleep {asleep:.2f} s, marked {mark.value / 1e9:.2f} s, {len(after)} samples after")
    assert after
    with tolerance():
        assert asleep > 2 and mark.value / 1e9 == pytest.approx(asleep, abs=0.2)
        assert len(after) > 100


@pytest.mark.parametrize("sampler", ["timer", "perf"])
@pytest.mark.parametrize("architecture", ["i386", "arm64"])
def test_a_small_targets_capture_is_read_on_the_host(boot, machine, architecture, sampler):
    guest = boot(architecture)
    if sampler == "perf":
        guest.as_root(ALLOW_PERF)
    guest.record()
    guest.wait_until_held(5)
    guest.run("backtrail trigger")
    capture = fetch_newest(guest, machine)
    assert machine.json("info", capture)["sampler"] == sampler
    assert_split(machine, capture)
    listing = machine.json("annotate", capture, "sixty")
    hottest = max(listing["instructions"], key=lambda row: row["self"])
    assert listing["missing"] == 0 and hottest["loop_depth"] >= 1
    assert not any("on this machine" in remark for remark in listing["remarks"])
    call = {"i386": "call 0x", "arm64": "bl "}[architecture]
    assert any(row["text"].startswith(call) and "clock_gettime" in row.get("target", "")
               for row in listing["instructions"])


def test_cycles_blame_the_right_functions(boot, machine):
    guest = boot("arm64")
    guest.as_root(ALLOW_PERF)
    guest.record("--event cycles,cpu_cycles,r11")
    guest.wait_until_held(2)
    guest.run("backtrail trigger")
    capture = fetch_newest(guest, machine)
    # One event by the kernel's name, by the PMU's own in sysfs, and by its raw code.
    assert {"cycles", "cpu_cycles", "r11"} <= set(machine.json("info", capture)["metrics"])
    refusal = guest.run("backtrail run --event cpu_cyclez -- true 2>&1; true")
    assert "did you mean 'cpu_cycles'?" in refusal
    assert_split(machine, capture, "--metric", "cycles")


@pytest.mark.parametrize("architecture", ["i386", "arm64", "armhf"])
def test_the_agent_moves_signal_handlers_and_times_functions(boot, architecture):
    guest = boot(architecture)
    output = guest.run("cd; backtrail record -o out.trail -- signals all && "
                       "backtrail report out.trail | cat")
    assert "timer sampler" in output and "\ndone\n" in output
    assert re.search(r"\d+ +work +host.h", output), output
    if architecture == "arm64":
        guest.as_root(ALLOW_PERF)
        check_timing(guest)
