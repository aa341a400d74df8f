"""The timeline's stacks in the real window: a hitch's path, trunks, search and the overview."""

import re

from harness.views import instants, selection, wait_for_timeline
from harness.window import Analyzer

MS = 1000000
TRUNK = ("main", *(f"layer{level}" for level in range(1, 30)))
REBUILD = "rebuild_the_navigation_mesh_of_every_region"
# After 30 levels: (functions, milliseconds, state). A leading + marks an inlined function.
USUAL = [(("draw",), 10, "running")]
REBUILDING = [(("think", REBUILD), 24, "running"), (("draw",), 2, "running")] * 5
SAVING = [(("autosave", "+flush_save"), 60, "blocked"), *USUAL]
PREEMPTED = [(("tidy",), 2, "running"), ((), 3, "preempted")] * 2 + [(("tidy",), 2, "running")]
FRAMES = {20: PREEMPTED, 40: SAVING, 70: REBUILDING}


def write_game(path):
    stacks, functions, samples, spans, frames, now = {}, {}, [], [], [], 0

    def stack_of(names):
        if names and names not in stacks:
            parent = stack_of(names[:-1])
            function = functions.setdefault(names[-1], len(functions) + 1)
            stacks[names] = len(stacks) + 1, parent, function
        return stacks[names][0] if names else 0

    for number in range(100):
        start = now
        for names, length, state in FRAMES.get(number, USUAL):
            stack = stack_of(TRUNK + names)
            spans.append(f'<span time="{now}" duration="{length * MS}" state="{state}" '
                         f'stack="{stack if state == "blocked" else 0}"/>')
            samples += [f'<sample time="{now + i * MS + MS // 2}" samples="1" weight="{MS}" '
                        f'stack="{stack}"/>' for i in range(length * (state == "running"))]
            now += length * MS
        frames.append(f'<frame time="{start}" duration="{now - start}"/>')
    tables = {
        "functions": [f'<function id="{i}" name="{name.lstrip("+")}" binary="1"/>'
                      for name, i in functions.items()],
        "locations": [f'<location id="{i}" function="{i}" flags="{"inlined" * ("+" in name)}"/>'
                      for name, i in functions.items()],
        "stacks": [f'<stack id="{i}" parent="{parent}" location="{location}"/>'
                   for i, parent, location in stacks.values()]}
    path.write_text(f"""<backtrail version="1"><capture><info pid="1" start="0" end="{now}"/>
        <binaries><binary id="1" path="/opt/game" flags="executable"/></binaries>
        {"".join(f"<{name}>{''.join(rows)}</{name}>" for name, rows in tables.items())}
        <threads><thread id="1" pid="1" tid="1" name="game"/></threads>
        <metrics><metric id="1" name="cpu" unit="ns"/><metric id="2" name="wait" unit="ns"/>
        </metrics>
        <tracks><track id="1" kind="samples" thread="1" metric="1">{"".join(samples)}</track>
        <track id="2" kind="states" thread="1" metric="2">{"".join(spans)}</track>
        <track id="3" kind="frames" thread="1">{"".join(frames)}</track></tracks>
        </capture></backtrail>""")
    return path


def wait_for_drawn(app, pattern, absent="(?!)"):
    """A text of the timeline that is wholly in sight, once no other matches `absent`."""
    def drawn(screen):
        texts = [text for text in screen.first(name="timeline").drawn if not text.ellipsized]
        if not any(re.search(absent, text.text) for text in texts):
            return next((text for text in texts if re.search(pattern, text.text)), None)
    return app.wait(drawn, f"{pattern} to be drawn")


def wait_for_range(app, start, end):
    app.wait(lambda screen: instants(selection(screen)) == [start * MS, end * MS],
             f"the range from {start} to {end} ms")


def test_a_hitch_or_a_match_is_in_sight_under_a_trunk_that_unfolds(machine, display):
    with Analyzer(machine, display, write_game(machine.home / "game.xml")) as app:
        wait_for_timeline(app, f"Blamed: {REBUILD}")
        wait_for_drawn(app, f"^{REBUILD}$")
        app.click(wait_for_drawn(app, r"^… › .* › layer\d+$"))
        app.find(name="fold-trunks", checked=False)
        wait_for_drawn(app, f"^{REBUILD}$", absent="›")
        app.key("t")
        wait_for_drawn(app, "›")

        app.key("h")
        wait_for_timeline(app, "Blamed: flush_save")
        wait_for_drawn(app, "^flush_save$")
        wait_for_drawn(app, "^blocked 60.0 ms$")
        app.click(name="stacks")
        app.click(re.compile("(?i)hide inlined"))
        wait_for_timeline(app, "Blamed: autosave")
        wait_for_drawn(app, "^autosave$", absent="flush_save")
        app.wait_until_gone(node="popover")

        app.fill("search", "tidy")
        app.key("Return")
        app.find("1 of 1")
        wait_for_range(app, 200, 212)
        wait_for_drawn(app, "^tidy$")
        app.key("alt+0", "f")
        wait_for_drawn(app, "^~12 ms$")


def test_the_overview_moves_the_view_and_chooses_a_hitch(machine, display):
    whole = 1182

    def point(milliseconds):
        tracks = wait_for_timeline(app)
        left = tracks.x + header
        return (int(left + (tracks.x + tracks.width - left) * milliseconds / whole),
                app.find(name="overview").point()[1])

    def wait_for_middle(milliseconds):
        def is_there(screen):
            start, end = instants(screen.first(name="timeline").description)[:2]
            return abs((start + end) / 2 / MS - milliseconds) < 15 and end - start
        return app.wait(is_there, f"the view to be around {milliseconds} ms")

    with Analyzer(machine, display, write_game(machine.home / "game.xml")) as app:
        wait_for_middle(827)
        app.key("0")
        header = wait_for_drawn(app, "^0.0 s$").x - wait_for_timeline(app).x
        app.click(point(437))
        wait_for_range(app, 402, 472)
        width = wait_for_middle(437)
        app.click(point(150))
        assert abs(wait_for_middle(150) - width) < MS
        app.drag(point(110), point(1000))
        assert abs(wait_for_middle(1040) - width) < MS
        wait_for_range(app, 402, 472)
