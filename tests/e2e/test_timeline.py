"""The timeline in the real window: zoom, hover, selection, threads, search, frames and hitches."""

import csv
import json
import re
import shutil

import pytest

from harness.views import (figure, instants, scan, scan_down, selection, wait_for_names,
                           wait_for_selection, wait_for_table, wait_for_timeline)
from harness.window import Analyzer


@pytest.fixture(scope="module")
def demo(shared_machine, build_folder):
    program = shutil.copy(build_folder / "docs/examples/backtrail-demo", shared_machine.home)
    return shared_machine.record(program, "--seconds", "3.6", name="demo.trail")


def write_trace(path, zones, threads=()):
    """`zones` are (tid, name, start, duration), in microseconds."""
    events = [{"ph": "X", "pid": 1, "tid": tid, "name": name, "ts": start, "dur": duration}
              for tid, name, start, duration in zones]
    events += [{"ph": "M", "pid": 1, "tid": tid, "name": "thread_name", "args": {"name": name}}
               for tid, name in threads]
    path.write_text(json.dumps(events))
    return path


def wait_for_report(app, machine, capture, *options):
    """Waits until the function table, in nanoseconds, is what `backtrail report` prints."""
    report = machine.json("report", capture, *options)["functions"]
    expected = [(f["function"], round(f["total"]), round(f["self"]), f["samples"]) for f in report]
    assert expected

    def shown(rows):
        """Without what tells namesakes apart, as in `make [calls.c]`."""
        return [(re.sub(r" \[.*\]$", "", row["Name"]), figure(row["Deep Time"]),
                 figure(row["Shallow Time"]), figure(row["Samples"])) for row in rows]
    seen = shown(wait_for_table(
        app, "function-table", lambda rows: shown(rows) == expected[:len(rows)], f"{expected}"))
    while len(seen) < len(expected):
        app.click(name="function-table", button=5, times=3)
        rows = wait_for_table(app, "function-table", lambda rows: shown(rows)[-1] not in seen,
                              "more rows")
        seen += [row for row in shown(rows) if row not in seen]
    assert seen == expected
    return seen


def test_zooming_to_a_microsecond_shows_a_zone_of_250_ns_in_an_hour(machine, display):
    hour = 3600e6
    trace = write_trace(machine.home / "hour.json", [
        (1, "first", 0, 1), (1, "spike", hour / 2 - 0.125, 0.25), (1, "last", hour - 1, 1)])
    with Analyzer(machine, display, trace) as app:
        app.wait_for_capture("hour.json")
        whole = wait_for_timeline(app, "^500 s per division").description
        scales = [f"{n} {unit}" for unit in ("s", "ms", "µs")
                  for n in (500, 200, 100, 50, 20, 10, 5, 2, 1)]
        for scale in scales[1:scales.index("2 µs")]:
            app.click(name="zoom-in")
            wait_for_timeline(app, f"^{scale} per division")
        app.pick("scale", "1 µs / div")
        start, end = instants(wait_for_timeline(app, "^1 µs per division").description)
        assert start < 1800e9 < end < start + 15000
        assert "1 µs / div" in app.find(name="scale").texts()

        app.key("ctrl+f")
        app.type("spike")
        app.key("Return")
        wait_for_selection(app, "^250 ns selected")
        app.key("Escape", "f")
        wait_for_timeline(app, "^50 ns per division")
        _, card = scan_down(app, 0.57, "^spike")
        assert "250 ns" in card and instants(card) == [1800 * 10**9 - 125, 1800 * 10**9 + 125]

        app.click(name="zoom-out")
        wait_for_timeline(app, "^100 ns per division")
        app.click(name="zoom-all")
        wait_for_timeline(app, "^" + re.escape(whole.split("Tracks")[0]))


def test_the_wheel_and_wasd_zoom_at_the_pointer(shared_machine, display, demo):
    def moved(before):
        return instants(app.wait(
            lambda screen: instants(text := screen.first(name="timeline").description) != before
            and text, "the timeline to move"))

    def time_at_pointer():
        return instants(app.find(name="timeline-card", text=re.compile(r"^\d.* s$")).text)[0]

    with Analyzer(shared_machine, display, demo) as app:
        wait_for_selection(app, "selected")
        app.key("0")
        timeline = wait_for_timeline(app, "from 0.000 000 000 s")
        app.find(re.compile(r"^One sample every \d\.\d\d ms$"))
        on_ruler = timeline.point(0.4)[0], timeline.y + 8
        app.hover(on_ruler)
        pointed = time_at_pointer()
        app.click(on_ruler, button=4, times=20)
        app.key(*"w" * 40)
        view = instants(wait_for_timeline(app, "^50 ns per division").description)
        assert abs(time_at_pointer() - pointed) < 100 and view[0] < pointed < view[1]
        app.find_text("stacks are estimates here")

        app.key("d")
        right = moved(view)
        app.key("a")
        left = moved(right)
        app.key("s")
        wider = moved(left)
        assert left == view and right[0] > view[0] and wider[0] < view[0] < view[1] < wider[1]


def test_a_dragged_range_and_a_chosen_thread_give_what_report_prints(shared_machine, display, demo):
    with Analyzer(shared_machine, display, demo) as app:
        wait_for_selection(app, "selected")
        app.pick("unit", "ns")
        wait_for_table(app, "function-table", lambda rows: " ns " in rows[0]["Deep Time"], "ns")
        app.key("alt+0", "Escape", "0")
        timeline = wait_for_timeline(app, "from 0.000 000 000 s")
        app.drag(timeline.point(0.3), timeline.point(0.8))

        def dragged(screen):
            times = instants(selection(screen))
            return times and times[1] > 0.7 * instants(timeline.description)[1] and times
        start, end = app.wait(dragged, "the end of the drag")
        narrowed = ["--from", f"{start}ns", "--to", f"{end}ns"]
        wait_for_report(app, shared_machine, demo, *narrowed)

        app.key("alt+0")
        app.key("Down")
        tracks = wait_for_timeline(app, r"backtrail-demo[ \d]* \(current\)").description
        if "(current); Zones" not in tracks:  # folded to make room for the hitch's chain
            app.key("Return")
            wait_for_timeline(app, r"\(current\); Zones")
        for track in ("Zones", "Stacks", "loader"):
            app.key("Down")
            wait_for_timeline(app, track + r"[ \d]* \(current\)")
        app.key("space")
        wait_for_selection(app, "on loader")
        wait_for_report(app, shared_machine, demo, *narrowed, "--thread", "loader")
        app.pick("metric", "wait")
        shown = wait_for_report(app, shared_machine, demo, *narrowed, "--thread", "loader",
                                "--metric", "wait")

        app.key("ctrl+e")
        app.click(re.compile("CSV"))
        app.click("Only the tab's selection")
        app.click(node="button", shows="Export")
        app.find_text("Exported ")
        with open(shared_machine.home / "demo.csv", encoding="utf-8-sig") as table:
            assert [(row["Name"], round(float(row["Deep Time (ms)"]) * 1e6))
                    for row in csv.DictReader(table)] == [row[:2] for row in shown]
        app.wait_for_capture("demo.trail")
        app.click(name="clear-selection")
        wait_for_report(app, shared_machine, demo, "--metric", "wait")


def test_it_opens_on_the_worst_hitch_and_a_click_selects_a_frame(shared_machine, display, demo):
    hitches = sorted(shared_machine.json("hitches", demo), key=lambda h: -h["duration_ns"])
    ranges = [[h["start_ns"], h["start_ns"] + h["duration_ns"]] for h in hitches]

    def wait_for_range(wanted):
        app.wait(lambda screen: instants(selection(screen)) == wanted, f"the range {wanted}")

    with Analyzer(shared_machine, display, demo) as app:
        wait_for_range(ranges[0])
        chosen = app.find(name="hitch-details")
        assert re.match(r"Frame \d+ took", chosen.texts()[0])
        assert chosen.texts()[1] == hitches[0]["sentence"].split(": ", 1)[1]
        app.click(name="hitches-by-cause")
        app.pick("hitch-order", "Duration")
        app.key("h")
        wait_for_range(ranges[1])
        app.key("f")

        app.key("alt+7")
        app.find(name="summary", shows=re.compile("figures are the selection's"))
        app.key("Escape")
        wait_for_selection(app, "^Whole capture")
        app.wait_until_gone(re.compile("figures are the selection's"))
        assert not app.find(name="hitches").first(node="row", selected=True)
        bar, card = scan_down(app, 0.57, r"^Frame \d+")
        assert instants(card) == ranges[1]
        app.click(bar)
        wait_for_range(ranges[1])
        assert card.split("\n")[0] in app.find(name="hitches").first(
            node="row", selected=True).texts()
        app.key("comma")  # backwards first, since the hitch may be the last frame
        app.wait(lambda screen: instants(selection(screen))[1] == ranges[1][0], "the frame before")
        app.key("period")
        wait_for_range(ranges[1])

        app.click(name="hitch-less-typical")
        wait_for_selection(app, "less a typical one")
        app.key("w", "h", "ctrl+w")
        app.wait_until_gone(type="BtCaptureView")


def test_the_trigger_counters_and_cpus_are_drawn(machine, display, workload):
    machine.spawn("backtrail", "run", "--", workload("split.c"))
    machine.wait_until_held(0.5)
    capture = machine.captures / machine.backtrail("trigger").stdout.strip()
    machine.close()
    with Analyzer(machine, display, capture) as app:
        timeline = wait_for_timeline(app, r"split \d+ \(current\); Stacks; CPU \d+;.* Memory;")
        # The capture ends when the recorder gets to the trigger, which on a busy machine is later.
        leftwards = range(timeline.x + timeline.width - 2, timeline.point(0.6)[0], -4)
        scan(app, ((x, timeline.y + 8) for x in leftwards), "^Trigger\nrpc\nAt ")
        scan_down(app, 0.6, r"^(Running on CPU \d|Preempted|\d+ states)")
        scan_down(app, 0.6, "^Memory: [0-9.]+ [KM]iB")


def test_polled_states_are_not_called_exact(machine, display, workload):
    capture = machine.record(workload("split.c"), 200, options=["--sampler", "timer"])
    with Analyzer(machine, display, capture) as app:
        wait_for_timeline(app)
        app.key(*["plus"] * 10)
        app.find_text("stacks and states are estimates here")


def test_the_pointer_selects_zooms_pans_and_chooses_threads(machine, display):
    zones = [(1, "left", 0, 400), (1, "right", 600, 400), (2, "other", 0, 1000)]
    with Analyzer(machine, display, write_trace(machine.home / "t.json", zones)) as app:
        timeline = wait_for_timeline(app)
        zone, _ = scan_down(app, 0.8, "^right")
        app.click(zone, times=2)
        assert instants(wait_for_selection(app, "^400 µs selected")) == [600000, 1000000]
        wait_for_timeline(app, "^50 µs per division, from 0.000 5")
        wait_for_names(app, "function-table", ["other", "right"])

        app.display.xdotool("mousemove", *timeline.point(0.2), "mousedown", 2)
        app.hover(timeline.point(0.5))
        wait_for_timeline(app, "^50 µs per division, from 0.000 3")
        app.display.xdotool("mouseup", 2)

        tick_box = timeline.point(0.127)[0], zone[1] - 16
        app.click(tick_box)
        wait_for_names(app, "function-table", ["right"])
        app.key("Escape")
        app.click("left", button=3)
        app.click(node="modelbutton", shows="Find in Timeline")
        app.find("1 of 1")
        assert instants(wait_for_selection(app, "selected")) == [0, 400000]


def test_hitches_of_a_chosen_zone(machine, display):
    zones = [(1, "decode", 100000 * i, 60000 if i == 30 else 2000) for i in range(50)]
    with Analyzer(machine, display, write_trace(machine.home / "codec.json", zones)) as app:
        app.click(name="hitches-toggle")
        app.find("Choose a zone to find its slow instances.")
        app.pick("hitch-source", "decode")
        assert instants(wait_for_selection(app, "^60.0 ms selected")) == [3000000000, 3060000000]


def test_search_steps_through_occurrences_among_hundreds_of_threads(machine, display):
    zones = [(tid, "idle", 0, 1000) for tid in range(1, 501)]
    zones += [(450, "Decode slice", 100, 50), (7, "decode header", 300, 20)]
    threads = [(tid, f"worker{tid}") for tid in range(1, 501)]
    with Analyzer(machine, display, write_trace(machine.home / "t.json", zones, threads)) as app:
        wait_for_timeline(app)
        app.key("ctrl+f")
        app.type("DECODE")
        app.find("2 found")
        for key, count, times in (("Return", "1 of 2", [100000, 150000]),
                                  ("F3", "2 of 2", [300000, 320000]),
                                  ("shift+F3", "1 of 2", [100000, 150000])):
            app.key(key)
            app.find(count)
            assert instants(wait_for_selection(app, "selected")) == times
        wait_for_timeline(app, r"worker450 450; Zones \(current\)")
        wait_for_names(app, "function-table", ["idle", "Decode slice"])
        app.type("x")
        app.find("Not found")


def test_names_with_markup_or_control_characters_show_as_text(machine, display):
    name = "<b>bold</b> &amp; \x1b[2J \u202e @"
    trace = write_trace(machine.home / "names.json", [(1, name, 0, 1000), (1, "x" * 99999, 0, 900)],
                        [(1, name)])
    shown = re.compile(re.escape(r"<b>bold</b> &amp; \x1b[2J \xe2\x80\xae @"))
    with Analyzer(machine, display, trace) as app:
        wait_for_timeline(app, shown.pattern)
        scan_down(app, 0.5, shown)
        app.find(name="function-table", shows=shown)
        for key, table in (("alt+2", "call-tree"), ("alt+3", "call-tree"), ("alt+4", "callers")):
            app.key(key)
            app.find(name=table, shows=shown)
        app.key("alt+5")
        app.find(name="flame-graph", focused=True)
        app.key("Down")
        app.find(name="flame-card", text=shown)
