"""A real X server, without a screen."""

import os
import subprocess

from harness.machine import stop, wait_for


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

    def start_window_manager(self, machine):
        """Without one, no window gets the keyboard. Openbox announces itself early, and leaves a
        request that comes while it starts unanswered until the next one. So it is asked until it
        answers."""
        def obeys():
            self.xdotool("set_num_desktops", 1, check=False)
            return self.run("xprop", "-root", "_NET_NUMBER_OF_DESKTOPS").endswith("= 1\n")

        def is_announced():
            return "window id" in self.run("xprop", "-root", "_NET_SUPPORTING_WM_CHECK")
        if not is_announced():
            machine.spawn("openbox", "--sm-disable", env=self.env)
            wait_for(lambda: is_announced() and obeys(), "the window manager")

    def close(self):
        stop(self.server)
