"""Arranging the timeline's tracks in the real window: groups, pins, hiding, moving, filtering."""

import json
import re
import shutil

import pytest

from harness.machine import PROJECT
from harness.views import scan_down, wait_for_names, wait_for_selection, wait_for_timeline
from harness.window import Analyzer


def write_threads(path, names):
    """Each thread has one zone, which is named for it."""
    events = []
    for tid, name in enumerate(names, 11):
        events += [{"ph": "M", "pid": 1, "tid": tid, "name": "thread_name", "args": {"name": name}},
                   {"ph": "X", "pid": 1, "tid": tid, "name": f"in {name}", "ts": 0, "dur": 1000}]
    path.write_text(json.dumps(events))
    return path


def headers(screen):
    """The texts that are drawn at the left of the tracks, from the top."""
    timeline = screen.first(name="timeline")
    return sorted((text for text in timeline.drawn if text.x < timeline.x + 60),
                  key=lambda text: text.y)


def wait_for_headers(app, pattern):
    """The pattern is for all of them, with a semicolon after each. Gives them by their text."""
    def fitting(screen):
        found = headers(screen)
        fits = re.search(pattern, "".join(f"{header.text};" for header in found))
        return fits and {header.text: header for header in found}
    return app.wait(fitting, f"the tracks {pattern}")


def test_tracks_are_folded_pinned_moved_and_hidden(machine, display):
    trace = write_threads(machine.home / "t.json", ["game", "job-1", "job-2", "my_io"])
    start = r"^game 11;Zones;job-\* \(2\);my_io 14;Zones;$"
    with Analyzer(machine, display, trace) as app:
        wait_for_headers(app, start)
        _, card = scan_down(app, 0.5, r"^job-\*")
        assert "In a zone: 2.00 threads" in card
        app.key("alt+0", "shift+Return", "Down", "space")
        wait_for_headers(app, r"^game 11;job-\* \(2\);my_io 14;$")
        wait_for_names(app, "function-table", ["in job-1", "in job-2"])
        app.key("space")
        wait_for_selection(app, "Drag on the timeline")

        app.key("Return", "Down", "Down", "p", "End", "ctrl+Up")
        shown = wait_for_headers(app, r"^job-2 13;game 11;my_io 14;job-\* \(2\);job-1 12;$")
        app.drag(shown["game 11"].point(), shown["job-1 12"].point(down=1))
        shown = wait_for_headers(app, r"^job-2 13;my_io 14;job-\* \(2\);job-1 12;game 11;$")

        app.click(shown["my_io 14"], button=3)
        app.click(node="modelbutton", shows="Hide")
        wait_for_headers(app, r"^job-2 13;job-\*")
        app.find(name="timeline", focused=True)
        app.key("Delete")
        wait_for_headers(app, "^job-2 13;game 11;$")
        app.click(name="tracks", shows="2 hidden")
        app.click(node="modelbutton", shows="Show my_io 14")
        wait_for_headers(app, "^job-2 13;my_io 14;game 11;$")
        app.find(name="tracks", shows="1 hidden")
        app.key("u")
        app.find(name="tracks", shows="Tracks")

        app.click(name="tracks")
        app.click(node="modelbutton", shows="Filter by Name…")
        app.find(name="track-filter", focused=True)
        app.type("io")
        wait_for_headers(app, "^job-2 13;my_io 14;$")
        app.key("Escape")
        app.wait_until_gone(name="track-filter")

        app.key("shift+F10")
        app.click(node="modelbutton", shows="Reset the Tracks")
        wait_for_headers(app, start)


def test_one_of_2000_threads_is_found_by_name_and_stays_in_sight_when_pinned(machine, display):
    names = ["main", *(f"worker-{number}" for number in range(1999))]
    with Analyzer(machine, display, write_threads(machine.home / "t.json", names)) as app:
        wait_for_headers(app, r"^main 11;Zones;worker-\* \(1999\);$")
        app.key("slash")
        app.type("KER-1234")
        wait_for_headers(app, r"^worker-\* \(1999\);worker-1234 1246;$")
        app.key("Return", "slash", "Escape")
        wait_for_headers(app, "worker-1233 1245;worker-1234 1246;")
        app.key("p", "End")
        wait_for_headers(app, "^worker-1234 1246;worker-19.*worker-1998 2010;$")
        painted = wait_for_timeline(app, r"worker-1998 2010 \(current\)").description
        assert painted.count(";") < 50
        app.key("shift+F10")  # and the program quits with it open
        app.find(node="modelbutton", shows="Unfold All")


def test_a_chain_comes_out_of_its_pool_and_competing_processes_share_a_track(machine, display):
    capture = PROJECT.parent / "shared/cases/captures/supertux.trail"
    if not capture.exists():
        pytest.skip("../shared/cases is absent")
    with Analyzer(machine, display, machine.own(shutil.copy(capture, machine.home))) as app:
        wait_for_timeline(app, r"Frame time[^;]*; llvmpipe-0 31595; supertux2 31585.*Arrows from")
        app.key("alt+0", "End")
        rivals = wait_for_headers(app, r"Other processes \(81\);peak \d+% together;$")
        app.hover((app.find(name="timeline").point(0.6)[0], rivals["Other processes (81)"].y + 20))
        app.find(name="timeline-card", text=re.compile(r"^CPU load of other processes\n.+: \d+%"))
        app.key("Return", "Down")
        wait_for_timeline(app, r": CPU load \(current\)")

        app.key("Escape", "Home", "shift+Return")
        wait_for_headers(app, r"^Frame time;[^;]*;supertux2 31585;llvmpipe-\* \(2\);supertux2 \(5")
