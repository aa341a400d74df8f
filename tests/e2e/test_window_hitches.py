"""The hitches panel in the real window, on captures of real programs."""

import re

import pytest

from harness.machine import PROJECT
from harness.views import (figure, instants, selection, wait_for_selection, wait_for_table,
                           wait_for_timeline)
from harness.window import Analyzer


def copy_of(machine, name):
    capture = PROJECT.parent / "shared/cases/captures" / name
    if not capture.exists():
        pytest.skip("../shared/cases is absent")
    (machine.home / name).write_bytes(capture.read_bytes())
    return name


def range_of(hitch):
    return [hitch["start_ns"], hitch["start_ns"] + hitch["duration_ns"]]


def wait_for_hitch(app, hitch):
    app.wait(lambda screen: instants(selection(screen)) == range_of(hitch),
             f"hitch {hitch['number']} to be selected")


def listed(screen):
    """The numbers of the hitches whose rows are in sight, from the top."""
    names = screen.first(name="hitch-list").all(re.compile(r"^(Frame|Busy stretch) \d+$"))
    return [int(name.text.split()[-1]) for name in names if name.height > 10]


def wait_for_order(app, numbers):
    """The list may have scrolled, and need not show them all."""
    def in_order(screen):
        shown = listed(screen)
        return len(shown) >= min(len(numbers), 8) and any(
            shown == numbers[i:i + len(shown)] for i in range(len(numbers)))
    app.wait(in_order, f"the order {numbers}")


def row_of(app, hitch):
    return app.find(re.compile(f"^(Frame|Busy stretch) {hitch['number']}$"))


def each_row(app, hitches):
    """Gives every hitch when its row is in sight, scrolling down as needed."""
    left = {hitch["number"]: hitch for hitch in hitches}

    def next_in_sight(screen):
        found = [number for number in listed(screen) if number in left]
        if not found:
            app.click(screen.first(name="hitch-list"), button=5)
        return found
    while left:
        yield left.pop(app.wait(next_in_sight, f"rows for {list(left)}")[0])


def legible(view):
    """The texts that can be read whole there, drawn or in cells, with their places."""
    return [(text.text, text.area()) for part in view.walk() for text in (part, *part.drawn)
            if text.text and not text.ellipsized and text.width and text.height > 10]


def blamed(hitch):
    """Where no function of the program's own is blamed, the call or the start of the path stands
    in. None for a hitch that names no code at all, such as one of preemption."""
    return hitch["function"] or hitch["library_call"] or next(iter(hitch["path"]), None)


def wait_for_sight(app, hitch, view, earlier):
    """`earlier` is what the view showed of the hitch before, which may have had the same name."""
    def in_sight(screen):
        texts = legible(screen.first(name=view))
        return texts != earlier and blamed(hitch) in dict(texts) and texts
    if view == "timeline":
        is_blamed = hitch["function"] or hitch["library_call"]
        wait_for_timeline(app, "Blamed: " if is_blamed else "It was in: ")
    return app.wait(in_sight, f"{blamed(hitch)} of hitch {hitch['number']} in {view}")


@pytest.mark.parametrize("name, options", [
    ("ioquake3.trail", []), ("supertux.trail", []), ("redis.trail", ["--busy"])])
def test_one_click_on_any_hitch_brings_the_blamed_function_into_sight(machine, display, name,
                                                                      options):
    hitches = machine.json("hitches", copy_of(machine, name), *options)
    assert any(hitch["function"] for hitch in hitches)
    with Analyzer(machine, display, name) as app:
        wait_for_selection(app, "selected")
        app.key("Escape", "0")
        wait_for_timeline(app, "from 0.000 000 000 s")
        window = app.find(active=True)
        assert window.x + window.width <= 1366 and window.y + window.height <= 768
        for key, page in (("alt+1", "function-table"), ("alt+2", "call-tree"),
                          ("alt+5", "flame-graph")):
            app.key(key)
            app.find(name=page)
            app.click(name="hitch-list", button=4, times=15)
            seen = {"timeline": None, page: None}
            for hitch in each_row(app, hitches):
                app.click(row_of(app, hitch))
                wait_for_hitch(app, hitch)
                for view in seen if blamed(hitch) else ():
                    seen[view] = wait_for_sight(app, hitch, view, seen[view])


def test_hitches_are_grouped_sorted_budgeted_and_chosen_by_keyboard(machine, display):
    name = copy_of(machine, "ioquake3.trail")
    hitches = machine.json("hitches", name)
    causes = machine.json("hitches", name, "--group")
    by_number = {hitch["number"]: hitch for hitch in hitches}
    with Analyzer(machine, display, name) as app:
        wait_for_selection(app, "selected")
        titles = app.find(name="hitch-list").all(classes=re.compile("hitch-title"))
        assert [title.text for title in titles] == [c["title"] for c in causes[:len(titles)]]
        assert len(titles) > 2

        app.pick("unit", "ns")
        app.key("alt+9")
        app.find(name="hitch-list", focused=True)
        app.key("Home")
        wait_for_selection(app, f"^{causes[0]['count']} hitches selected")
        app.key("Left")
        app.wait(lambda screen: listed(screen)[:1] == [causes[1]["worst_number"]], "a fold")
        app.key("Down")
        assert causes[1]["kind"] == "shader-compile"
        wait_for_selection(app, f"^{causes[1]['count']} hitches selected")
        samples = {}
        for hitch in hitches:
            if hitch["kind"] == "shader-compile":
                start, end = range_of(hitch)
                for row in machine.json("report", name, "--thread", hitch["tid"], "--metric", "cpu",
                                        "--from", f"{start}ns", "--to", f"{end}ns")["functions"]:
                    samples[row["function"]] = samples.get(row["function"], 0) + row["total"]
        wait_for_table(app, "function-table", lambda rows: all(
            abs(figure(row["Deep Time"]) - samples[row["Name"]]) < 10
            for row in rows if not row["Name"].startswith("[")), "the sums of those hitches")

        app.key("alt+g")
        app.pick("hitch-order", "Duration")
        longest = sorted(by_number, key=lambda number: -by_number[number]["duration_ns"])
        wait_for_order(app, longest)
        app.pick("hitch-order", "Time")
        wait_for_order(app, list(by_number))

        app.key("alt+b")
        app.find(name="hitch-budget", focused=True)
        app.type("soon")
        app.key("Return")
        app.find_text("A budget is a duration")
        app.fill("hitch-budget", "100")
        app.hover(name="hitch-count")  # or a tooltip comes to lie over the first row
        app.key("Return")
        over = machine.json("hitches", name, "--longer-than", "100ms")
        wait_for_order(app, [hitch["number"] for hitch in over])
        app.click(row_of(app, over[0]))
        wait_for_hitch(app, over[0])
        app.key("shift+Down")
        wait_for_selection(app, "^2 hitches selected")
        app.key("shift+F10")
        app.find(node="modelbutton", shows="Export…")
        app.key("Escape")
        app.wait_until_gone(node="popover")
        app.find(name="hitch-list", focused=True)
        app.key("Down", "Up")
        wait_for_hitch(app, over[0])

        app.key("ctrl+c", "ctrl+l", "ctrl+v")
        assert over[0]["sentence"] in app.find_text("Capture: ioquake3.trail")
        app.key("Escape")

        app.click(name="hitch-menu")
        app.click(node="modelbutton", shows="Compare with a Typical One")
        app.find(title=re.compile(f"^typical ↔ frame {over[0]['number']} "), active=True)
        app.key("ctrl+w")
        app.wait_for_capture(name)

        app.click(row_of(app, over[1]), button=3)
        app.click(node="modelbutton", shows="Export…")
        app.click(node="button", shows="Export")
        app.find_text("Exported ")
        assert [h["number"] for h in machine.json("hitches", "ioquake3.xml")] == [over[1]["number"]]
        assert machine.json("info", "ioquake3.xml")["duration_ns"] == over[1]["duration_ns"]
