"""Two network namespaces that are joined by a cable, and by nothing else."""

import os
import subprocess

from harness.machine import stop, wait_for


class Host:
    def __init__(self, address=None):
        self.address = address
        # The namespace lives as long as this process, which ends when the test run does.
        self.holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE,
                                       start_new_session=True)
        self.namespace = f"/proc/{self.holder.pid}/ns/net"
        ours = os.readlink("/proc/self/ns/net")
        wait_for(lambda: os.readlink(self.namespace) != ours, "a network namespace")

    def run(self, *arguments):
        subprocess.run(["nsenter", f"--net={self.namespace}", *map(str, arguments)], check=True)

    def close(self):
        self.holder.stdin.close()
        stop(self.holder)


class Network:
    def __init__(self):
        self.target, self.analyzer = Host("192.0.2.1"), Host("192.0.2.2")
        self.target.run("ip", "link", "add", "cable", "type", "veth",
                        "peer", "name", "cable", "netns", self.analyzer.holder.pid)
        for host in (self.target, self.analyzer):
            host.run("ip", "address", "add", f"{host.address}/24", "dev", "cable")
            host.run("ip", "link", "set", "cable", "up")
            host.run("ip", "link", "set", "lo", "up")

    def close(self):
        for host in (self.target, self.analyzer):
            host.close()
