"""The views of a selection and of a comparison, in the real window."""

import codecs
import os
import re
import shutil
import subprocess

from harness.machine import PROJECT
from harness.views import figure, wait_for_names, wait_for_table
from harness.window import Analyzer

STACKS = """\
main;update;physics 30
main;update;copy 5
main;render;draw 50
main;render;copy 15
"""


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_the_function_table_sorts_and_filters(machine, display):
    with Analyzer(machine, display, write(machine.home / "game.folded", STACKS)) as app:
        app.find_text("No timeline: the folded format records where the time went, but not when.")
        rows = wait_for_names(app, "function-table",
                              ["draw", "physics", "copy", "main", "render", "update"])
        assert [rows[2]["Shallow Total"], rows[4]["Deep Total"]] == ["20 (20.0%)", "65 (65.0%)"]
        app.click("Deep Total")
        wait_for_names(app, "function-table",
                       ["main", "render", "draw", "update", "physics", "copy"])
        app.click(app.find("Deep Total").point(0.1))  # elsewhere, or it would be a double click
        wait_for_names(app, "function-table",
                       ["copy", "physics", "update", "draw", "render", "main"])
        app.click("Name")
        app.key("ctrl+l")
        app.type("D")
        wait_for_names(app, "function-table", ["draw", "render", "update"])
        app.type("z")
        app.find("Nothing matches the filter")


def test_the_flame_graph_of_differences_shows_all_that_grew(machine, display):
    """Their net total is below zero, so nothing is a share of it."""
    stacks = "slower 300\nfaster -500\nnew 100\n"
    with Analyzer(machine, display, write(machine.home / "change.folded", stacks)) as app:
        table = app.find(name="function-table", shows="faster").table()
        assert [row["Deep Total"] for row in table] == ["300", "100", "−500"]
        app.find("1 Warning")
        app.key("alt+5")
        graph = app.find(name="flame-graph", focused=True)
        second_row = 31 / graph.height
        for across, name in ((0.73, "slower"), (0.77, "new")):
            app.hover(graph.point(across, second_row))
            app.find(name="flame-card", text=re.compile(f"^{name}\n"))


def test_trees_callers_and_the_flame_graph_by_keyboard_alone(machine, display):
    with Analyzer(machine, display, write(machine.home / "game.folded", STACKS)) as app:
        app.find(name="function-table", shows="draw")
        app.key("alt+2")
        wait_for_names(app, "call-tree",
                       ["main", "render", "draw", "copy", "update", "physics", "copy"])
        app.find(name="call-tree", focused=True)
        # With nothing selected, Down goes to the first or the second row, by GTK's version.
        app.key("Home", "Down", "Left")
        wait_for_names(app, "call-tree", ["main", "render", "update", "physics", "copy"])

        app.key("alt+3")
        wait_for_names(app, "call-tree", ["draw", "physics", "copy"])
        app.find(name="call-tree", focused=True)
        app.key("Home", "Down", "Down", "Right")
        rows = wait_for_names(app, "call-tree", ["draw", "physics", "copy", "render", "update"])
        assert [figure(row["Shallow Total"]) for row in rows] == [50, 30, 20, 15, 5]

        app.key("alt+4")
        rows = wait_for_names(app, "callers", ["render", "update"], "Callers")
        assert [row["Deep Total"] for row in rows] == ["15 (75.0%)", "5 (25.0%)"]
        app.find(name="callers", focused=True)
        app.key("Home", "Down", "Return")
        wait_for_names(app, "callees", ["physics", "copy"], "Callees")

        app.key("alt+5")
        app.find(name="flame-graph", focused=True)
        app.key("Down", "Down", "Right", "Return")
        graph = app.find(name="flame-graph", description=re.compile("Zoomed to update"))
        assert "35 (35.0%)" in graph.description
        app.key("Escape")
        graph = app.find(name="flame-graph", description=re.compile("Zoomed to All"))

        app.key("alt+1")
        app.find(name="function-table", focused=True)
        app.key("shift+F10")
        assert "Find in Timeline" not in app.find(node="popover", shows="Copy Row").texts()
        app.key("Escape")
        app.wait_until_gone(node="popover")
        assert app.find(name="function-table").focused
        app.key("ctrl+w")
        app.wait_until_gone(type="BtCaptureView")


def test_a_hundred_thousand_functions_make_few_rows(machine, display):
    stacks = b"".join(b"main;f%d\xff %d\n" % (n, n) for n in range(1, 100001))
    with Analyzer(machine, display, write(machine.home / "large.folded", stacks)) as app:
        rows = wait_for_table(app, "function-table", lambda rows: True, "the table")
        assert rows[0]["Name"] == r"f100000\xff" and len(rows) < 300
        app.click("Name")
        by_name = [name[:-1] + r"\xff" for name in sorted(f"f{n}~" for n in range(1, 100001))]
        for text in ("", "777"):
            app.key("ctrl+l")
            app.type(text)
            top = [name for name in by_name if text in name][:15]
            wait_for_table(app, "function-table",
                           lambda rows: [row["Name"] for row in rows[:15]] == top, f"{top}")
        app.key("ctrl+a")
        app.type("f31415")
        wait_for_names(app, "function-table", [r"f31415\xff"])


def test_source_is_asked_for_and_read_in_any_encoding(machine, display):
    built, moved = machine.home / "built", machine.home / "moved"
    shutil.copytree(PROJECT / "tests/workloads", built / "tests/workloads")
    source = built / "tests/workloads/split.c"
    text = source.read_text().replace("(30000);", "(30000);\t/* café */")
    source.write_text(text)
    subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{built}", source, "-o", "split"],
                   cwd=machine.home, check=True)
    capture = machine.record("./split", 300)
    built.rename(moved)
    source = moved / "tests/workloads/split.c"
    source.unlink()
    os.mkfifo(source)
    lines = machine.json("report", capture, "--by", "line")["functions"]
    hottest = max((row for row in lines if row["function"] == "sixty"), key=lambda row: row["self"])

    def wait_for_line(what):
        def selected(screen):
            table = screen.first(name="source")
            row = table.first(node="row", selected=True)
            return row.height and (cells := row.rows()[0])[3].endswith(what) and cells
        return app.wait(selected, f"the line with {what}")

    with Analyzer(machine, display, capture) as app:
        app.pick("unit", "ns")
        app.pick("grouping", "By Binary")
        wait_for_table(app, "function-table", lambda rows: rows[0]["Name"] == "split", "binaries")
        app.pick("grouping", "By Function")
        app.click("sixty")
        app.click("Source")
        app.find_text("Where are the sources? split.c is not at that path")
        cells = wait_for_line("sixty")
        assert hottest["location"].endswith(f"split.c:{cells[2]}")
        assert figure(cells[1]) == round(hottest["self"])

        app.click("Choose Source Folder…")
        app.choose_file(moved)
        app.find_text("Where are the sources?")
        for number, saved in enumerate((text.encode("cp1252"),
                                        codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
                                        text.encode("utf-16"))):
            source.unlink()
            source.write_bytes(saved.replace(b"3", str(number).encode()))
            app.key("alt+1")
            app.find(name="function-table", focused=True)
            app.key("Down", "Up", "alt+6")
            assert wait_for_line(f"({number}0000);   /* café */")[:3] == cells[:3]

        app.click("Summary")
        facts = app.find(name="summary", shows="Sampler").texts()
        assert facts[facts.index("Command") + 1] == "./split 300"
        wait_for_names(app, "threads", ["split"], "Thread")


def test_gmon_shows_calls_time_per_call_and_the_call_graph(machine, display, workload):
    program = workload("split.c", "-pg")
    machine.run(program, 500)
    capture = machine.home / "gmon.trail"
    machine.backtrail("export", "gmon.out", "--binary", program, "--format", "trail", "-o", capture)
    sixty = machine.functions(capture)[0]["sixty"]
    with Analyzer(machine, display, capture) as app:
        app.find_text("No timeline: the gmon format")
        app.pick("unit", "ns")
        rows = wait_for_table(app, "function-table", lambda rows: "ns" in rows[0]["Deep Time"],
                              "nanoseconds")
        row = next(row for row in rows if row["Name"] == "sixty")
        assert row["Count"] == "10" and row["Location"].startswith("split.c:")
        assert figure(row["Time per Call"]) == round(sixty["total"] / 10)
        app.click("sixty", times=2)
        assert wait_for_names(app, "callers", ["main"], "Callers")[0]["Count"] == "10"

        app.key("alt+3")
        app.find(name="call-tree", focused=True)
        app.key("Home", "Down", "Right")
        unfolded = [row["Name"] for row in wait_for_table(
            app, "call-tree", lambda rows: rows[2]["Name"] == "main", "a caller")]
        app.pick("unit", "s")
        rows = wait_for_table(app, "call-tree", lambda rows: " s " in rows[0]["Shallow Time"], "s")
        assert [row["Name"] for row in rows] == unfolded


def test_compare_shows_what_diff_prints(machine, display):
    before = write(machine.home / "before.folded",
                   "main;decode 3000\nmain;draw 1000\nmain;gone 500\nmain;steady 1000\n")
    after = write(machine.home / "after.folded",
                  "main;decode 1000\nmain;draw 2000\nmain;<new> 700\nmain;steady 1010\n")
    diff = machine.json("diff", before, after)["functions"]
    with Analyzer(machine, display, after) as app:
        app.wait_for_capture("after.folded")
        app.menu("File", "Compare…")
        app.click("Browse…")
        app.choose_file(before)
        app.find(name="before", shows="before.folded")
        app.click(node="button", shows="Compare")
        rows = wait_for_names(app, "changes", [change["function"] for change in diff])
        assert [(figure(row["Before"]), figure(row["After"])) for row in rows] == [
            (change["before"], change["after"]) for change in diff]
        assert [(row["Change"], row["Relative"]) for row in rows[:5]] == [
            ("−2,000", "−66.7%"), ("+1,000", "+100.0%"), ("+700", "new"), ("−500", "−100.0%"),
            ("+10", "unsure")]
        app.find("samples: from 5,500 to 4,710 (-14.4%).")

        graph = app.find(name="differential-flame-graph")
        app.click(graph.point(0.5, 0.9))
        app.find(name="differential-flame-graph", focused=True)
        app.key("Down", "Down")
        app.find(name="flame-card", text=re.compile(r"^draw\nDeep: 1,000 → 2,000 \(\+100.0%\)"))
        app.click(name="swap")
        app.find("samples: from 4,710 to 5,500 (+16.8%).")
        app.pick("basis", "Per Frame")
        app.find_text("cannot be compared")
        app.key("ctrl+w")
        app.wait_for_capture("after.folded")
