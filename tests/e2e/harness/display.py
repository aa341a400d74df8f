"""A real X server, without a screen."""

import os
import subprocess

from harness.machine import stop


class Display:
    def __init__(self, *arguments, size="1366x768"):
        reader, writer = os.pipe()
        self.server = subprocess.Popen(
            ["Xvfb", "-displayfd", str(writer), "-screen", "0", f"{size}x24", "-nolisten", "tcp",
             "-noreset", *arguments],
            pass_fds=[writer], stderr=subprocess.DEVNULL, start_new_session=True)
        os.close(writer)
        with open(reader) as announcement:
            number = announcement.readline().strip()
        assert number, "Xvfb did not start"
        self.name = f":{number}"
        self.env = {"DISPLAY": self.name}

    def run(self, *arguments, check=True):
        return subprocess.run([str(a) for a in arguments], env={**os.environ, **self.env},
                              check=check, stdout=subprocess.PIPE, text=True, timeout=60).stdout

    def xdotool(self, *arguments, check=True):
        return self.run("xdotool", *arguments, check=check)

    def close(self):
        stop(self.server)
