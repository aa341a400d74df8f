"""A private session bus, with the services of tests/workloads/desktop_services.py on it."""

import json
import subprocess

from harness.machine import PROJECT, wait_for

# No service folders, so that nothing of the host's is ever started.
CONFIGURATION = """<busconfig>
  <type>session</type>
  <listen>unix:path={path}</listen>
  <policy context="default">
    <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
  </policy>
</busconfig>"""

BACKEND = """[portal]
DBusName=org.freedesktop.impl.portal.desktop.{name}
Interfaces=org.freedesktop.impl.portal.GlobalShortcuts;
UseIn=test
"""


class SessionBus:
    def __init__(self, machine, desktop="plain", portal="later", sees_installation=True):
        """`portal` is "real" for Debian's, or "later" for a stand-in for its later versions."""
        path = machine.home / "bus"
        (machine.home / "bus.conf").write_text(CONFIGURATION.format(path=path))
        self.daemon = machine.spawn("dbus-daemon", "--config-file=bus.conf", "--print-address")
        wait_for(lambda: "guid=" in self.daemon.output(), "the bus")
        self.env = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={path}"}
        if not desktop:
            return
        source = (PROJECT / "tests/workloads/desktop_services.py").read_text()
        data = machine.prefix / "share" if sees_installation else machine.home
        self.services = self.portal = machine.spawn(
            "/usr/bin/python3", "-c", source, desktop, "backend" if portal == "real" else "portal",
            env={**self.env, "XDG_DATA_DIRS": str(data)}, stdin=subprocess.PIPE, bufsize=0)
        self.wait_for_call("started")
        if portal == "real":
            self.start_real_portal(machine, desktop.split("-")[0])

    def start_real_portal(self, machine, backend):
        (machine.home / "test.portal").write_text(BACKEND.format(name=backend))
        self.portal = machine.spawn("/usr/libexec/xdg-desktop-portal", env={
            **self.env, "XDG_DESKTOP_PORTAL_DIR": str(machine.home), "XDG_CURRENT_DESKTOP": "test"})
        wait_for(lambda: "true" in machine.run(
            "dbus-send", "--print-reply", "--dest=org.freedesktop.DBus", "/",
            "org.freedesktop.DBus.NameHasOwner", "string:org.freedesktop.portal.Desktop",
            env=self.env).stdout, "the portal")

    def calls(self, name):
        lines = self.services.output().splitlines(keepends=True)
        parsed = [json.loads(line) for line in lines if line.endswith("}\n")]
        return [call for call in parsed if call["call"] == name]

    def wait_for_call(self, name, number=1):
        """The fields of that call of the method."""
        return wait_for(lambda: self.calls(name)[number - 1:], f"a call of {name}")[0]

    def play(self, *actions):
        self.services.stdin.write("".join(f"{action}\n" for action in actions).encode())
