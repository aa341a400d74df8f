"""Drives the real analyzer with the real pointer and keyboard, and reads what it shows.

    with Analyzer(machine, display, capture) as app:
        app.click("Functions")
        app.wait(lambda screen: screen.first(name="function-table").table(), "the table")

Leaving the block quits the program, and fails on a crash or on any warning from GTK.
"""

import json
import os
import re
import shutil
import socket
import time
from pathlib import Path

import pytest

from harness.machine import PATIENCE, PROJECT, stop

INSPECTOR = (PROJECT / os.environ.get("BACKTRAIL_BUILD", "build-tests")
             / "analyzer/gui/libinspector.so")
SETTINGS = "[Settings]\ngtk-enable-animations=false\ngtk-cursor-blink=false\n"
# Mesa leaks. Older versions of GTK keep it out by GDK_DEBUG, and newer ones by GDK_DISABLE.
WITHOUT_GL = {"GSK_RENDERER": "cairo", "GDK_DEBUG": "gl-disable", "GDK_DISABLE": "gl"}
PLAIN_GTK = {**WITHOUT_GL, "GTK_A11Y": "test", "GSETTINGS_BACKEND": "memory",
             "GIO_USE_VFS": "local", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}


class Widget:
    """A mapped widget, as inspector.c saw it.

    `node` is its CSS name; `name` is from gtk_widget_set_name; `label` and `description` are what a
    screen reader gets. The area is in the screen's pixels, without what is scrolled out of sight.
    A widget that draws itself has in `drawn` a widget for each of its texts that is in sight.
    """
    type = node = name = classes = text = tooltip = label = description = title = ""
    active = disabled = checked = selected = focused = drop_active = ellipsized = False
    x = y = width = height = percent = mapped_us = painted_us = 0
    drawn = ()

    def __init__(self, fields):
        self.__dict__.update(fields)

    def __repr__(self):
        return f"<{self.type} {self.title or self.texts()[:4]} at {self.area()}>"

    def area(self):
        return self.x, self.y, self.width, self.height

    def point(self, across=0.5, down=0.5):
        return int(self.x + self.width * across), int(self.y + self.height * down)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def all(self, text=None, **wanted):
        """The widgets in this one whose attributes equal these, or match compiled patterns.

        `shows` matches a widget with that text anywhere in it.
        """
        def matches(widget, key, value):
            actual = widget.texts() if key == "shows" else [getattr(widget, key)]
            return any(value.search(a) if isinstance(value, re.Pattern) else a == value
                       for a in actual)
        if text is not None:
            wanted["text"] = text
        return [w for w in self.walk() if all(matches(w, k, v) for k, v in wanted.items())]

    def first(self, text=None, **wanted):
        """The first of them; or an empty widget, which is false, so that calls can be chained."""
        return next(iter(self.all(text, **wanted)), NOTHING)

    def __bool__(self):
        return self is not NOTHING

    def texts(self):
        return [widget.text for widget in self.walk() if widget.text]

    def rows(self):
        """The texts of each cell of the rows that a GtkColumnView has made, in order."""
        return [[" ".join(cell.texts()) for cell in row.all(node="cell")]
                for row in self.all(node="row") if row.first(node="cell")]

    def table(self):
        """The same, as a dictionary a row, by column title."""
        titles = [" ".join(t.texts()) for t in self.all(type="GtkColumnViewTitle")]
        return [dict(zip(titles, row)) for row in self.rows()]


NOTHING = Widget({"children": []})


def require_window(machine):
    if not (machine.prefix / "bin/backtrail-analyzer").exists():
        pytest.skip("the analyzer was built without its window")


class Analyzer:
    def __init__(self, machine, display, *arguments, env=None):
        require_window(machine)
        self.machine, self.display = machine, display
        self.folder = machine.home / f"window-{len(machine.processes)}"
        (self.folder / "gtk-4.0").mkdir(parents=True)
        (self.folder / "gtk-4.0/settings.ini").write_text(SETTINGS)
        shutil.copy(INSPECTOR, machine.own(self.folder))
        self.env = {**display.env, **PLAIN_GTK, "XDG_CONFIG_DIRS": str(self.folder)}
        display.start_window_manager(machine)
        self.process = machine.spawn("backtrail-analyzer", *arguments, env={
            **self.env, "GIO_EXTRA_MODULES": str(self.folder),
            "BACKTRAIL_INSPECTOR_SOCKET": str(self.folder / "socket"), **(env or {})})
        self.find(active=True)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                self.quit()
        finally:
            stop(self.process)

    def quit(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.process.output()
        self.check_output()

    def check_output(self):
        output = self.process.output()
        assert not re.search("WARNING|CRITICAL|ERROR|Sanitizer|runtime error", output), output

    # ---- Reading ----

    def screen(self):
        """All the program's windows, as the children of one widget."""
        assert self.process.poll() is None, (
            f"the analyzer ended with {self.process.returncode}:\n{self.process.output()}")
        with socket.socket(socket.AF_UNIX) as inspector:
            inspector.settimeout(PATIENCE)
            if inspector.connect_ex(str(self.folder / "socket")):
                return Widget({"children": []})
            with inspector.makefile("rb") as answer:
                text = answer.read()
        self.check_output()
        return json.loads(text or '{"children": []}', object_hook=Widget)

    def wait(self, condition, what):
        """The first true value of `condition(screen)`."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition(screen := self.screen())):
            assert time.monotonic() < deadline, (
                f"gave up waiting for {what}; the screen shows {screen.texts()}")
            time.sleep(0.03)
        return value

    def find(self, text=None, **wanted):
        """Waits until such a widget is in sight and has stopped moving; in the newest window."""
        seen = [None]

        def settled(screen):
            found = (w for window in reversed(screen.children) for w in window.all(text, **wanted))
            widget = next((w for w in found if w.width and w.height), NOTHING)
            seen.append(widget.area())
            return seen[-1] == seen[-2] and widget
        return self.wait(settled, f"{text or ''} {wanted}")

    def find_text(self, part):
        """Waits for a text that contains `part`, and returns the whole of it."""
        return self.find(re.compile(re.escape(part))).text

    def wait_until_gone(self, text=None, **wanted):
        self.wait(lambda screen: not screen.first(text, **wanted), f"{text or wanted} to go")

    def tabs(self):
        """From left to right, which is not always the order of the widgets."""
        tabs = sorted(self.screen().all(name="capture-tab"), key=lambda tab: tab.x)
        return [tab.texts()[0] for tab in tabs]

    def wait_for_capture(self, name):
        """Waits until the capture of that name is in front, and no dialog is."""
        self.find(title=f"{name} – Backtrail", active=True)
        self.find(type="BtCaptureView")

    def screenshot(self, path):
        self.find(active=True)
        self.display.run("import", "-window", "root", Path(path))

    # ---- Acting ----

    def _point(self, target, wanted):
        if isinstance(target, tuple):
            return target
        if not isinstance(target, Widget):
            target = self.find(target, **{"disabled": False, **wanted})
        return target.point()

    def hover(self, target=None, **wanted):
        """`target` is a point, a widget, or what `find` takes."""
        self.display.xdotool("mousemove", *self._point(target, wanted))

    def click(self, target=None, button=1, times=1, **wanted):
        """Buttons 4 and 5 are the wheel."""
        self.display.xdotool("mousemove", *self._point(target, wanted),
                             "click", "--repeat", times, "--delay", 10, button)

    def drag(self, start, end):
        self.display.xdotool("mousemove", *start, "mousedown", 1)
        for step in range(1, 5):
            self.hover(tuple(a + (b - a) * step // 4 for a, b in zip(start, end)))
            self.screen()
        self.display.xdotool("mouseup", 1)

    def key(self, *chords):
        self.display.xdotool("key", "--delay", 2, *chords)

    def type(self, text):
        self.display.xdotool("type", "--delay", 2, "--", text)

    def fill(self, name, text):
        """Replaces what is in the entry of that name."""
        self.click(name=name)
        self.find(name=name, focused=True)
        self.key("ctrl+a", "BackSpace")
        self.type(text)
        self.wait(lambda screen: screen.first(name=name).first(type="GtkText").text == str(text),
                  f"{name} to hold {text}")

    def menu(self, title, item):
        self.click(self.find(node="item", shows=title))
        self.click(node="modelbutton", shows=item)

    def pick(self, name, choice):
        """Chooses from the drop-down of that name."""
        self.click(name=name)
        self.click(self.find(node="popover", shows=choice).first(choice))
        self.wait_until_gone(node="popover")

    def choose_file(self, path):
        """Types a path into the file chooser that is opening."""
        chooser = self.find(type="GtkFileChooserDialog", active=True)
        if not chooser.first(type="GtkFileChooserEntry", focused=True):
            self.key("ctrl+l")
        self.find(type="GtkFileChooserEntry", focused=True)

        def typed(screen):
            # The chooser completes names as they are typed, which can garble fast typing.
            if screen.first(type="GtkFileChooserEntry").texts()[:1] == [str(path)]:
                return True
            self.key("ctrl+a")
            self.type(path)
            self.key("Delete")
            return False
        self.wait(typed, f"{path} to be typed")

        def accepted(screen):
            # The chooser ignores Return until it has read the folder.
            nonlocal pressed
            chooser = screen.first(type="GtkFileChooserDialog")
            if chooser.active and time.monotonic() - pressed > 1:
                self.key("Return")
                pressed = time.monotonic()
            return not chooser
        pressed = 0
        self.wait(accepted, "the file chooser to close")
