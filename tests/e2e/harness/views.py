"""Reads the inside of a capture's tab, through the driver in window.py."""

import re

INSTANT = r"(\d+)\.(\d{3}) (\d{3}) (\d{3}) s"


def instants(text):
    """The times in a text, in nanoseconds."""
    return [int("".join(parts)) for parts in re.findall(INSTANT, text)]


def figure(cell):
    """The whole number that a cell begins with; 0 for a dash."""
    return 0 if cell == "–" else int(cell.split()[0].replace(",", ""))


def selection(screen):
    return " ".join(screen.first(name="selection").texts())


def wait_for_selection(app, pattern):
    return app.wait(lambda screen: re.search(pattern, text := selection(screen)) and text,
                    f"a selection like {pattern}")


def wait_for_timeline(app, pattern="per division"):
    """The timeline, once what it has drawn fits the pattern."""
    return app.find(name="timeline", description=re.compile(pattern))


def wait_for_table(app, name, condition, what):
    """The table's rows, once `condition(rows)` holds."""
    def ready(screen):
        rows = screen.first(name=name).table()
        return rows and condition(rows) and rows
    return app.wait(ready, what)


def wait_for_names(app, name, names, column="Name"):
    return wait_for_table(app, name, lambda rows: [row[column] for row in rows] == names,
                          f"the rows {names}")


def tab_stops(app, start):
    """The names of all that has the keyboard while Tab goes round from the widget named `start`."""
    def focus(screen):
        return [(widget.name, widget.area()) for widget in screen.all(focused=True)]
    app.find(name=start, focused=True)
    stops = [focus(app.screen())]
    while len(stops) < 2 or start not in dict(stops[-1]):
        assert len(stops) < 50, f"Tab does not come back to {start}"
        app.key("Tab")
        stops.append(app.wait(lambda screen: focus(screen) != stops[-1] and focus(screen),
                              f"Tab to leave {stops[-1]}"))
    return {name for stop in stops for name, _ in stop}


def scan_down(app, across, pattern):
    """Moves down the timeline until the card beside the pointer fits. Returns (point, text)."""
    timeline = wait_for_timeline(app)
    rows = enumerate(range(timeline.y + 30, timeline.y + timeline.height, 8))
    return scan(app, ((timeline.point(across)[0] + step % 2, y) for step, y in rows), pattern)


def scan(app, points, pattern):
    """Each point needs another x than the last: the crosshair tells when the window has seen it."""
    for x, y in points:
        app.hover((x, y))
        screen = app.wait(lambda screen: screen.first(classes=re.compile("crosshair")).x == x
                          and screen, "the crosshair")
        if re.search(pattern, text := screen.first(name="timeline-card").text):
            return (x, y), text
    raise AssertionError(f"no card said {pattern}")
