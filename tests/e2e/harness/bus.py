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


class SessionBus:
    def __init__(self, machine, with_services=True):
        path = machine.home / "bus"
        (machine.home / "bus.conf").write_text(CONFIGURATION.format(path=path))
        self.daemon = machine.spawn("dbus-daemon", "--config-file=bus.conf", "--print-address")
        wait_for(lambda: "guid=" in self.daemon.output(), "the bus")
        self.env = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={path}"}
        if with_services:
            source = (PROJECT / "tests/workloads/desktop_services.py").read_text()
            self.services = machine.spawn("/usr/bin/python3", "-c", source, env=self.env,
                                          stdin=subprocess.PIPE, bufsize=0)
            self.wait_for_call("started")

    def wait_for_call(self, name, number=1):
        """The fields of that call of the method."""
        def calls():
            lines = self.services.output().splitlines(keepends=True)
            parsed = [json.loads(line) for line in lines if line.endswith("}\n")]
            return [call for call in parsed if call["call"] == name][number - 1:]
        return wait_for(calls, f"a call of {name}")[0]

    def play(self, *actions):
        self.services.stdin.write("".join(f"{action}\n" for action in actions).encode())
