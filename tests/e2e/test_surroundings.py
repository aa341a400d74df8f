"""What a capture says of the machine around the program, and programs as they really come."""

import subprocess

import pytest

from harness import trail
from harness.bus import SessionBus
from harness.machine import wait_for
from harness.measuring import measures, tolerance
from harness.trail import Trail

LOGIND = """
import sys, dbus, dbus.service, dbus.mainloop.glib
from gi.repository import GLib
dbus.mainloop.glib.DBusGMainLoop(set_as_default=True)
PROPERTIES, ROOT = "org.freedesktop.DBus.Properties", "/org/freedesktop/login1"

class Logind(dbus.service.FallbackObject):
    locked = False

    @dbus.service.method(PROPERTIES, "ss", "v", rel_path_keyword="path")
    def Get(self, interface, name, path):
        if (path, name) == ("/user/self", "Display"):
            return dbus.Struct(("c2", dbus.ObjectPath(ROOT + "/session/c2")), signature="so")
        return self.locked and (path, name) == ("/session/c2", "LockedHint")

    @dbus.service.signal(PROPERTIES, "sa{sv}as")
    def PropertiesChanged(self, interface, changed, invalidated):
        pass

def toggle(*_):
    logind.locked = sys.stdin.readline() == "lock\\n"
    logind.PropertiesChanged("org.freedesktop.login1.Session", {"LockedHint": logind.locked}, [])
    return True

name = dbus.service.BusName("org.freedesktop.login1", dbus.SystemBus())
logind = Logind(dbus.SystemBus(), ROOT)
GLib.io_add_watch(sys.stdin, GLib.IO_IN, toggle)
print("ready", flush=True)
GLib.MainLoop().run()
"""


def capture_now(machine):
    return machine.captures / machine.backtrail("trigger").stdout.strip()


def test_a_capture_warns_of_a_locked_screen_only_while_it_holds_that_time(machine, display):
    SessionBus(machine, desktop=None)
    logind = machine.spawn("/usr/bin/python3", "-c", LOGIND, stdin=subprocess.PIPE, bufsize=0)
    wait_for(lambda: "ready" in logind.output(), "the stand-in for logind")
    machine.spawn("backtrail", "run", "--window", "200ms", "--", "sleep", 1000, env=display.env)
    machine.wait_until_held(0.2)

    def warns():
        return "screen was locked" in str(machine.json("info", capture_now(machine))["warnings"])

    assert not warns()
    logind.stdin.write(b"lock\n")
    wait_for(warns, "the warning")
    logind.stdin.write(b"unlock\n")
    wait_for(lambda: not warns(), "the locked time to leave the window")


@pytest.mark.usefixtures("private_mounts")
@pytest.mark.parametrize("preference, warns", [(None, True), ("balance_power", False)])
def test_frequency_temperature_and_power_saving(make_machine, preference, warns):
    machine = make_machine(uid=0)
    files = {"devices/system/cpu/cpu0/cpufreq/scaling_governor": "powersave",
             "devices/system/cpu/cpu0/cpufreq/energy_performance_preference": preference,
             "devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": 800000,
             "devices/system/cpu/cpu1/cpufreq/scaling_cur_freq": 1600000,
             "class/thermal/thermal_zone0/temp": 71400}
    for name, value in files.items():
        path = machine.home / "sys" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if value:
            path.write_text(f"{value}\n")
    machine.run("unshare", "--mount", "sh", "-c",
                "mount --bind sys /sys && backtrail record -o out.trail -- sleep 1.5")
    capture = Trail(machine.home / "out.trail")
    assert {r.value for r in capture.select(trail.COUNTER, name="CPU frequency")} == {1600}
    assert {r.value for r in capture.select(trail.COUNTER, name="Temperature")} == {71}
    assert ("save power" in str(machine.json("info", "out.trail")["warnings"])) == warns


@measures
def test_attaching_to_hundreds_of_threads(machine):
    program = machine.spawn("/usr/bin/python3", "-c", """
import threading, time
for _ in range(400):
    threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
print("ready", flush=True)
while True:
    sum(range(10000))
""")
    wait_for(lambda: "ready" in program.output(), "the threads")
    machine.backtrail("attach", program.pid)
    machine.wait_until_held(0.5)
    path = capture_now(machine)
    capture = Trail(path)
    assert sum(thread.pid == program.pid for thread in capture.threads.values()) == 401
    waits = [span for span in capture.select(trail.STATES) if span.duration > 400e6]
    assert "_PyEval_EvalFrameDefault" in machine.functions(path)[0]
    with tolerance():  # each pass reads only so many stacks
        assert sum("clock_nanosleep" in capture.names(span.reference) for span in waits) == 400


@measures
def test_javascript_is_named_from_nodes_map(machine):
    machine.run("node", "-e", "0")  # or reading it from the disk would count in the total
    capture = machine.record("node", "--perf-basic-prof", "-e", """
function hot(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
while (process.cpuUsage().user < 1e6) hot(5e6);
require("fs").writeFileSync("pid", String(process.pid));""")
    machine.run("rm", f"/tmp/perf-{(machine.home / 'pid').read_text()}.map")
    functions, total = machine.functions(capture)
    hot = [row["self"] for name, row in functions.items() if "hot" in name]
    assert hot
    with tolerance():
        assert sum(hot) > total / 2
