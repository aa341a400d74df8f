"""From a key press on the target to the explained hitch in another machine's window."""

import contextlib
import subprocess
import time

from frame import Figure, at_most, median, require
from game import GAME
from harness import gpu, link, trail
from harness.display import Display
from harness.machine import stop
from harness.window import Analyzer

CHORD = "ctrl+shift+t"
# Neverball compresses and writes a screenshot in the middle of a frame.
SCREENSHOT = "F12"
REACTION = 0.7
# The window is not asked what it shows until it should be done, since answering takes its time.
UNDISTURBED = 1.2


class Keyboard:
    """An xdotool that is running already, so that its start is not taken for part of a press."""

    def __init__(self, display):
        self.process = subprocess.Popen(["xdotool", "-"], env=display.env, text=True,
                                        stdin=subprocess.PIPE, start_new_session=True)

    def press(self, keys, milliseconds=0):
        print("key", "--delay", milliseconds, keys, file=self.process.stdin, flush=True)

    def close(self):
        stop(self.process)
        self.process.stdin.close()


def changed_at(path):
    """On the monotonic clock. A capture's last change is the rename, after its sync."""
    return path.stat().st_ctime_ns - (time.time_ns() - time.monotonic_ns())


def press_and_look(keyboard, app, target):
    """Returns when the key went down, the capture's name and the hitch's sentence."""
    known = set(target.captures.glob("*.trail"))
    keyboard.press(SCREENSHOT, 50)
    time.sleep(REACTION)
    pressed = time.monotonic_ns()
    keyboard.press(CHORD)
    time.sleep(UNDISTURBED)

    def explained(screen):
        words = screen.first(name="hitch-words")
        return words.painted_us * 1000 > pressed and words
    words = app.wait(explained, "a hitch to be explained")
    [saved] = set(target.captures.glob("*.trail")) - known
    assert words.text and app.screen().first(title=f"{saved.name} – Backtrail")
    return pressed, saved.name, words


def stages(target, analyzer, pressed, name, words):
    marks = trail.Trail(target.captures / name).select(trail.MARKS)
    ends = {
        "the key reaches the recorder": max(m.time for m in marks if m.tag == trail.TRIGGER),
        "the save": changed_at(target.captures / name),
        "the news, and the fetch": changed_at(analyzer.captures / name),
        "reading; the tab and its hitches": words.mapped_us * 1000,
        "laying out and painting": words.painted_us * 1000,
    }
    times = [pressed, *ends.values()]
    return {"all": (times[-1] - pressed) / 1e6,
            **{what: (end - start) / 1e6 for what, start, end in zip(ends, times, times[1:])}}


def to_the_window(bench):
    """From the hotkey in 30 s of Neverball to the hitch's sentence in a paired window."""
    require(GAME, "Xvfb", "xdotool", "openbox")
    target, analyzer = bench.machine(), bench.machine()
    address = link.pair(analyzer, target)
    gpu.set_up_neverball(target, 320, 240)
    with contextlib.ExitStack() as stack:
        games_screen = stack.enter_context(contextlib.closing(Display(size="320x240")))
        screen = stack.enter_context(contextlib.closing(Display(size="1920x1080")))
        game = target.spawn("backtrail", "run", "--", GAME, env=games_screen.env)
        stack.callback(stop, game)
        keyboard = stack.enter_context(contextlib.closing(Keyboard(games_screen)))
        app = stack.enter_context(Analyzer(analyzer, screen, "--target", address,
                                           env={"BACKTRAIL_INSPECTOR_TIMES": "1"}))
        app.find(name="recording")
        target.wait_until_held(30)
        presses = [press_and_look(keyboard, app, target) for _ in range(bench.rounds or 7)]
    rounds = [stages(target, analyzer, *press) for press in presses]
    typical = median(rounds)
    yield Figure("key press to explained hitch", typical.pop("all"), "ms", at_most(500))
    for what, milliseconds in typical.items():
        yield Figure(f"  {what}", milliseconds, "ms")
    yield Figure("the first, in a window without a tab", rounds[0]["all"], "ms", at_most(500))
    yield Figure("the slowest", max(each["all"] for each in rounds), "ms")
