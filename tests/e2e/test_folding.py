"""Deep stacks made short: trunks, inlined frames and collapsed libraries."""

import csv
import re
import subprocess

import pytest

from harness.views import wait_for_names, wait_for_table
from harness.window import Analyzer

# As `perf script` prints them, the innermost frame first.
TRUNK = ["f5", "f4", "f3", "f2", "f1", "main"]
STACKS = [
    (6, [("inflate_fast", "/usr/lib/libz.so.1"), ("inflate", "/usr/lib/libz.so.1"),
         ("load", "/opt/game")]),
    (1, [("crc32", "/usr/lib/libz.so.1"), ("load", "/opt/game")]),
    (3, [("dot", "inlined"), ("draw", "/opt/game")]),
]


@pytest.fixture
def script(machine):
    lines = []
    for count, frames in STACKS:
        for _ in range(count):
            lines.append(f"game 100/100 {1 + len(lines) / 1000:.6f}: 1000000 cpu-clock:")
            for name, binary in frames + [(name, "/opt/game") for name in TRUNK]:
                lines.append(f"\t{0x1000 + len(name.replace('dot', 'draw')):16x} {name} ({binary})")
            lines.append("")
    path = machine.home / "game.txt"
    path.write_text("\n".join(lines) + "\n")
    return path


def test_reports_and_exports_collapse_and_hide(machine, script):
    options = ["--collapse", "libz*", "--hide-inlined"]
    rows = {row["function"]: row for row in machine.json("report", script, *options)["functions"]}
    assert {name: row["samples"] for name, row in rows.items() if row["samples"]} == {
        "libz.so.1": 7, "draw": 3}
    assert rows["libz.so.1"]["collapsed"] and "collapsed" not in rows["draw"]
    text = machine.backtrail("report", script, "--callers", "libz.so.1", *options).stdout
    assert "inlined frames hidden, libz.so.1 collapsed" in text and "load" in text
    assert "matches no binary" in machine.backtrail("report", script, "--collapse", "x").stderr

    trunk = ";".join(reversed(TRUNK))
    expected = [f"{trunk};draw 3", f"{trunk};load;libz.so.1 7"]
    machine.backtrail("export", script, *options, "-o", "short.folded")
    assert sorted((machine.home / "short.folded").read_text().splitlines()) == expected
    machine.backtrail("export", script, *options, "--format", "pprof", "-o", "short.pb.gz")
    assert set(machine.functions("short.pb.gz")[0]) == set(rows)
    assert "keeps whole stacks" in machine.backtrail(
        "export", script, *options, "-o", "whole.trail").stderr
    assert "inflate_fast" in machine.functions("whole.trail")[0]

    changes = machine.json("diff", script, script, *options)["functions"]
    assert {row["function"] for row in changes if row["after"]} == {"libz.so.1", "draw"}


def drawn(app, wanted):
    def names(screen):
        texts = [box.text for box in screen.first(name="flame-graph").drawn]
        return wanted(texts) and texts
    return app.wait(names, "the flame graph")


def test_the_window_folds_collapses_and_exports_what_it_shows(machine, display, script):
    twin = machine.home / "old/game.txt"
    twin.parent.mkdir()
    twin.write_text(script.read_text())
    with Analyzer(machine, display, twin, script) as app:
        app.wait(lambda _: app.tabs() == ["old/game.txt", f"{machine.home.name}/game.txt"], "tabs")
        app.wait_for_capture("game.txt")
        rows = wait_for_table(app, "function-table", lambda rows: True, "the table")
        assert list(rows[0]) == ["Name", "Deep Time", "Shallow Time", "Binary", "Samples"]

        app.key("alt+2")
        branches = ["f5", "load", "inflate", "inflate_fast", "crc32", "draw", "dot"]
        fold = "5 levels: main › … › f4"
        rows = wait_for_names(app, "call-tree", [fold, *branches])
        assert (rows[0]["Deep Time"], rows[0]["Shallow Time"]) == ("10.0 ms (100.0%)", "")
        app.click(fold, times=2)
        wait_for_names(app, "call-tree", ["main", "f1", "f2", "f3", "f4", *branches])
        app.key("t")
        wait_for_names(app, "call-tree", [fold, *branches])

        app.click("inflate", button=3)
        app.click(node="modelbutton", shows="Collapse libz.so.1")
        wait_for_names(app, "call-tree", [fold, "f5", "load", "libz.so.1", "draw", "dot"])
        app.wait_until_gone(node="popover")
        app.key("alt+k")
        app.click(node="modelbutton", shows="Hide Inlined Frames")
        app.find(name="stacks", tooltip="inlined frames hidden, libz.so.1 collapsed")
        app.wait_until_gone(node="popover")

        app.key("alt+5")
        texts = drawn(app, lambda texts: "libz.so.1" in texts and "dot" not in texts)
        assert "5 levels: main › f1 › f2 › f3 › f4" in texts and "f2" not in texts
        app.find(name="flame-graph", focused=True)
        app.key("Down", "Return")
        drawn(app, lambda texts: "f2" in texts)
        app.click(name="whole-stacks")
        drawn(app, lambda texts: "inflate_fast" in texts and "dot" in texts)

        app.key("alt+1")
        app.pick("grouping", "By Binary")
        app.key("ctrl+e")
        app.click("Function table (CSV)")
        output = machine.home / "binaries.csv"
        app.fill("output", output)
        app.key("Return")
        app.find_text("Exported")
    machine.backtrail("export", script, "--by", "binary", "-o", "same.csv")
    assert output.read_text() == (machine.home / "same.csv").read_text()
    assert [(row[0], row[-1]) for row in csv.reader(output.open())][1:] == [
        ("/usr/lib/libz.so.1", "7"), ("/opt/game", "3")]


def test_source_opens_at_the_hot_line_of_a_long_file(machine, display):
    filler = "/* filler */\n" * 12000
    (machine.home / "long.c").write_text(
        f"{filler}int main(void) {{ for (volatile int i = 0; i < 100000000; i++); }}\n{filler}")
    subprocess.run(["cc", "-O1", "-g", "long.c", "-o", "long"], cwd=machine.home, check=True)
    with Analyzer(machine, display, machine.record("./long")) as app:
        app.find(name="function-table", shows="main")
        app.key("alt+6")
        row = app.find(node="row", selected=True, shows=re.compile("volatile"))
        assert row.rows()[0][2] == "12001"
        # A cell gets its label when it is drawn.
        app.find(node="value", label="12001")
