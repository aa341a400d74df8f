"""Frame times before and after, from `diff` and in the window, of captures and of selections."""

import re

from harness.views import tab_stops, wait_for_selection, wait_for_table, wait_for_timeline
from harness.window import Analyzer

MS = 1_000_000
NAMES = ["main", "update", "load<i>", "mix"]


def write_game(path, stuttering, calm):
    """Frames of 16 ms. In the first `stuttering` of them, every 50th spends 50 ms more loading."""
    frames, samples, mixing, now = [], [], [], 0
    for number in range(stuttering + calm):
        loading = 50 if number < stuttering and number % 50 == 25 else 0
        samples += [f'<sample time="{(now + i) * MS}" samples="1" weight="{MS}" '
                    f'stack="{2 if i < 16 else 3}"/>' for i in range(16 + loading)]
        mixing.append(f'<sample time="{now * MS}" samples="1" weight="{MS}" stack="4"/>')
        frames.append(f'<frame time="{now * MS}" duration="{(16 + loading) * MS}"/>')
        now += 16 + loading
    ids = list(enumerate(NAMES, 1))
    path.write_text(f"""<backtrail version="1"><capture>
<info program="game" start="0" end="{now * MS}"/>
<functions>{"".join(f'<function id="{i}" name="{n.replace("<", "&lt;")}"/>' for i, n in ids)}
</functions>
<locations>{"".join(f'<location id="{i}" function="{i}"/>' for i, _ in ids)}</locations>
<stacks><stack id="1" location="1"/><stack id="2" parent="1" location="2"/>
<stack id="3" parent="1" location="3"/><stack id="4" location="4"/></stacks>
<threads><thread id="1" pid="7" tid="7" name="game"/><thread id="2" pid="7" tid="8" name="audio"/>
</threads>
<metrics><metric id="1" name="cpu" unit="ns" period="{MS}" role="cpu"/></metrics>
<tracks><track id="1" kind="frames" thread="1">{"".join(frames)}</track>
<track id="2" kind="samples" thread="1" metric="1">{"".join(samples)}</track>
<track id="3" kind="samples" thread="2" metric="1">{"".join(mixing)}</track></tracks>
</capture></backtrail>""")
    return path


def test_diff_leads_with_frame_times_and_hitches(machine):
    old = write_game(machine.home / "old.xml", 600, 0)
    new = write_game(machine.home / "new.xml", 0, 900)
    frames = machine.json("diff", old, new)["frames"]
    assert (frames["outcome"], frames["before"], frames["after"]) == ("better", 600, 900)
    assert [frames["p99"][key] for key in ("before_ns", "after_ns", "trend")] == [
        66 * MS, 16 * MS, "shrank"]
    assert [(c["function"], c["before"], c["after"], c["excess_before_ns"], c["trend"])
            for c in frames["causes"]] == [("load<i>", 12, 0, 600 * MS, "shrank")]
    text = machine.backtrail("diff", old, new).stdout
    assert text.startswith(frames["headline"] + "\n")
    assert re.search(r"\nBefore +█ +▂\nAfter +█\n", text), text
    assert "CPU time summed over threads, per frame: from 18.0 ms to 17.0 ms" in text
    markdown = machine.backtrail("diff", old, new, "--markdown").stdout
    assert "hitches from `load<i>` are gone" in markdown
    assert "| `load<i>` | 12 (600 ms) | none | gone |" in markdown

    brief = machine.backtrail("diff", old, new, "--to=10s", "--to=0.64s", "--percentile=99").stdout
    assert brief.startswith("No clear change") and "too few for this to be proof" in brief
    threads = machine.json("diff", new, new, "--before-thread=game", "--after-thread=audio")
    assert (threads["before"], threads["after"], threads["frames"]["after"]) == (16 * MS, MS, 900)


def test_the_window_compares_two_selections_as_diff_does(machine, display):
    game = write_game(machine.home / "game.xml", 600, 640)

    def select(start, end):
        timeline = wait_for_timeline(app)
        app.drag((timeline.point(start)[0], timeline.y + 8),
                 (timeline.point(end)[0], timeline.y + 8))

    def check_against_diff(*options):
        printed = machine.backtrail("diff", game, game, *options).stdout.splitlines()
        assert app.find(name="headline").text == printed[0]
        assert app.find(name="outcome").text.removesuffix(".") in printed

    with Analyzer(machine, display, game) as app:
        app.find_text("Frame 26 took 66")
        app.key("alt+0", "Escape", "0")
        wait_for_selection(app, "Whole capture")
        app.key("ctrl+b")
        app.find_text("Before is game.xml. Now select")
        app.key("ctrl+shift+b")
        app.find_text("This selection is Before.")

        select(0.25, 0.55)
        first = wait_for_selection(app, r"^[5-9]\.\d+ s selected")
        app.click(name="compare")
        app.click(node="modelbutton", shows="Use as Before")
        app.wait_until_gone(node="popover")
        app.find_text("Before is game.xml, ")
        select(0.65, 0.97)
        app.wait(lambda screen: first not in " ".join(screen.first(name="selection").texts()),
                 "another range")
        app.click(node="button", shows="Compare with Before")
        app.find(name="headline", text=re.compile("^Better: .*hitches from load<i> are gone"))
        assert re.fullmatch(r"game.xml, [\d.]+–[\d.]+ s", app.find(name="after-side").text)
        [cause] = wait_for_table(app, "causes", bool, "the causes")
        assert (cause["Cause of Hitches"], cause["After"], cause["Change"]) == (
            "load<i>", "none", "gone")
        rows = wait_for_table(app, "changes", bool, "the functions")
        assert (rows[0]["Name"], rows[0]["After"]) == ("load<i>", "–")
        app.click(name="swap")
        app.find(name="headline", text=re.compile("^Worse: .* are new"))

        app.key("ctrl+d")
        app.find(title="Compare", active=True)
        app.find(name="before", shows="game.xml")
        app.fill("before-to", "10s")
        app.fill("after-from", "25s")
        app.key("Return")
        app.find_text("The range begins after the end of game.xml")
        app.fill("after-from", "20s")
        app.key("Return")
        app.find(name="after-side", text="game.xml, 20.00–20.44 s")
        check_against_diff("--from=0", "--to=10s", "--from=20s", "--to=30s")
        assert "could be chance" in app.find(name="headline").text
        assert {"swap", "causes", "basis", "stacks", "changes"} <= tab_stops(app, "filter")

        app.key("ctrl+w", "ctrl+w")
        app.wait_for_capture("game.xml")
        assert {"hitch-order", "hitch-list", "tracks", "search", "unit"} <= tab_stops(
            app, "timeline")
        app.fill("hitch-budget", "70")
        app.key("alt+0")
        app.find_text("is over the budget")
        app.key("ctrl+shift+b")
        app.wait(lambda screen: screen.first(name="frame-figures").texts()[-7:] == [
            "one is no proof", "Budget", "70.0 ms", "70.0 ms", "Hitches", "none", "none"],
                 "no hitches, by that budget")
    for budget, finds_any in (("60ms", True), ("70ms", False)):
        frames = machine.json("diff", game, game, "--longer-than", budget)["frames"]
        assert bool(frames["hitches"]["before"]) == finds_any
