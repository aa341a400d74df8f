"""The window's Export, Import, gmon.out, Compare and Add Names flows."""

import csv
import gzip
import json
import re
import shutil
import socket
import subprocess

import pytest

from harness.window import Analyzer

SECRET = "--token=hunter2"


@pytest.fixture(scope="module")
def recorded(shared_machine, workload):
    return [shared_machine.record(workload("split.c"), length, SECRET, name=f"{length}.trail")
            for length in (150, 400)]


@pytest.fixture
def two_captures(machine, recorded):
    """This machine's captures, oldest first, which is not the order of their names."""
    machine.run("mkdir", "-p", machine.captures)
    return [machine.own(shutil.copy(source, machine.captures / name))
            for source, name in zip(recorded, ("older.trail", "newer.trail"))]


def wait_for_checks(app, *wanted):
    def checks(screen):
        rows = [r for r in screen.first(name="captures").all(node="row") if r.first(node="cell")]
        return tuple((row.texts()[0], row.first(node="checkbutton").checked) for row in rows)
    app.wait(lambda screen: checks(screen) == wanted, f"the checkboxes to be {wanted}")


def output_file(app):
    return app.find(name="output").first(type="GtkText").text


def export(app):
    app.click(node="button", shows="Export")
    app.wait_until_gone(title="Export")
    app.find_text("Exported ")


def test_export_to_xml_and_import_a_choice_elsewhere(machine, make_machine, display, two_captures):
    with Analyzer(machine, display, two_captures[1]) as app:
        app.wait_for_capture("newer.trail")
        app.menu("File", "Export…")
        wait_for_checks(app, ("older.trail", False), ("newer.trail", True))
        app.find(node="checkbutton", shows=re.compile("XML"), checked=True)
        assert app.find("Generate header row").disabled and app.find(name="unit").disabled
        assert output_file(app) == f"{machine.home}/newer.xml"

        app.click("Deselect All")
        wait_for_checks(app, ("older.trail", False), ("newer.trail", False))
        assert app.find(node="button", shows="Export").disabled
        app.click("Select All")
        wait_for_checks(app, ("older.trail", True), ("newer.trail", True))
        export(app)

    colleague = make_machine()
    shutil.copyfile(machine.home / "captures.xml", colleague.home / "sent.xml")
    with Analyzer(colleague, display) as app:
        app.find("No captures yet")
        app.key("Escape")
        app.menu("File", "Import…")
        app.choose_file(colleague.home / "sent.xml")
        app.find("sent.xml holds 2 captures")
        app.click("sent.xml #1")
        wait_for_checks(app, ("sent.xml #1", False), ("sent.xml #2", True))
        app.click("Import")
        app.find_text("Imported 1 capture from sent.xml")
        [imported] = colleague.captures.glob("*.trail")
        app.wait_for_capture(imported.name)
        app.key("ctrl+o")
        app.find(name="captures", shows=imported.name)
    assert colleague.json("report", imported) == machine.json("report", two_captures[1])


def test_csv_from_the_context_menu_asks_before_overwriting(machine, display, two_captures):
    table = machine.home / "table.csv"
    table.write_text("precious")
    machine.own(table)
    with Analyzer(machine, display) as app:
        app.click("older.trail", button=3)
        app.click(node="modelbutton", shows="Export…")
        app.find(title="Export", active=True)
        wait_for_checks(app, ("older.trail", True), ("newer.trail", False))
        app.click("Browse…")
        app.choose_file(machine.home / "table.xml")
        app.click(re.compile("CSV"))
        app.find(name="output", shows=str(table))
        app.pick("unit", "ns")
        app.click(node="button", shows="Export")
        app.find(title="Confirm", active=True, shows="Replace table.csv?")
        app.click("Cancel")
        app.find(title="Export", active=True)
        assert table.read_text() == "precious"

        app.click(node="button", shows="Export")
        app.click("Replace")
        app.find_text("Exported older.trail")
        shown = {row["Name"]: row for row in csv.DictReader(table.open(encoding="utf-8-sig"))}
        functions, _ = machine.functions(two_captures[0])
        assert float(shown["sixty"]["Deep Time (ns)"]) == pytest.approx(
            functions["sixty"]["total"], abs=1)

        app.key("ctrl+e")
        wait_for_checks(app, ("older.trail", False), ("newer.trail", False))
        app.click("Select All")
        app.click(re.compile("CSV"))
        app.click("Generate header row")
        app.fill("output", "both")
        export(app)
    rows = list(csv.reader((machine.home / "both.csv").open(encoding="utf-8-sig")))
    assert "Name" not in rows[0]
    assert {row[-1] for row in rows} == {"older.trail", "newer.trail"}


def test_a_range_without_private_details(machine, display, two_captures, workload):
    folder = str(workload("split.c").parent)
    with Analyzer(machine, display, two_captures[1]) as app:
        app.wait_for_capture("newer.trail")
        app.click(name="capture-tab", button=3)
        app.click(node="modelbutton", shows="Export…")
        details = app.find(name="details", shows=f"{folder}/split 400 {SECRET}")
        assert socket.gethostname() in details.texts()
        app.click("Show All")
        assert folder in app.find(type="GtkTextView", text=re.compile(SECRET)).text
        app.key("Escape")
        app.wait_until_gone(node="popover")
        for label in ("Host name", "Paths", "Arguments", "Only a time range"):
            app.click(label)
        app.fill("from", "200ms")
        app.fill("to", "0.1s")
        app.key("Return")
        app.find_text("must end after it begins")
        app.fill("to", "0.3s")
        export(app)

    exported = machine.home / "newer.xml"
    text = exported.read_text()
    host = socket.gethostname()
    assert not [detail for detail in (f'"{host}"', f">{host}<", folder, SECRET) if detail in text]
    assert machine.json("info", exported)["duration_ns"] == 100e6
    narrowed, _ = machine.functions(two_captures[1], "--from", "200ms", "--to", "300ms")
    trimmed, _ = machine.functions(exported)
    assert trimmed["main"]["total"] == narrowed["main"]["total"]


def test_every_other_format_and_a_failure(machine, display, two_captures):
    formats = {
        "pprof": (".pb.gz", lambda data: b"sixty" in gzip.decompress(data)),
        "Chrome": (".json", lambda data: json.loads(data)["traceEvents"]),
        "Folded": (".folded", lambda data: b";main;sixty" in data),
        "Firefox": (".firefox.json", lambda data: json.loads(data)["threads"]),
        "SQLite": (".sqlite", lambda data: data.startswith(b"SQLite") and b"sixty" in data),
        "SVG": (".svg", lambda data: b"<svg" in data and b"sixty" in data),
        "capture$": (".trail", lambda data: data.startswith(b"\x89TRAIL")),
    }
    with Analyzer(machine, display, two_captures[1]) as app:
        for title, (extension, is_right) in formats.items():
            app.wait_for_capture("newer.trail")
            app.key("ctrl+e")
            app.click(node="checkbutton", shows=re.compile(title))
            app.find(name="output", shows=f"{machine.home}/newer{extension}")
            export(app)
            assert is_right((machine.home / f"newer{extension}").read_bytes()), title

        app.wait_for_capture("newer.trail")
        app.key("ctrl+e")
        app.fill("output", "no/such/folder/out.xml")
        app.key("Return")
        assert "no such file or directory" in app.find_text("Cannot export to")
        app.click("older.trail")
        app.click(node="checkbutton", shows=re.compile("SVG"))
        app.click(node="button", shows="Export")
        app.find_text("holds one capture")


def test_a_gmon_out_asks_for_its_binary_and_suggests_one(machine, display, workload):
    program = shutil.copy(workload("split.c", "-pg"), machine.home / "profiled")
    other = shutil.copy(workload("churn.c"), machine.home / "another")
    machine.run(program, 200)
    shutil.copy(machine.home / "gmon.out", machine.home / "gmon.2")
    with Analyzer(machine, display, "gmon.out") as app:
        app.find("Which program wrote gmon.out?")
        app.find(name="binary", shows=str(program))
        app.fill("binary", other.name)
        app.key("Return")
        assert "match" in app.find(name="notice").texts()[0]

        app.click("Browse…")
        app.choose_file(program)
        app.click("Add Runs…")
        app.choose_file(machine.home / "gmon.2")
        app.find("gmon.out + gmon.2")
        app.click("Open")
        app.wait_for_capture("gmon.out")
        app.find("sixty")
        rows = {row.get("Name"): row for row in app.find(name="function-table").table()}
        assert rows["sixty"]["Count"] == "8", "four calls in each of two runs"


def test_compare_an_open_capture_with_a_file(machine, display):
    (machine.home / "before.folded").write_text("main;decode 300\nmain;draw 100\n")
    (machine.home / "after.folded").write_text("main;decode 300\nmain;newcomer 900\n")
    with Analyzer(machine, display, "after.folded") as app:
        app.wait_for_capture("after.folded")
        app.menu("File", "Compare…")
        app.find(name="after", shows="after.folded")
        app.click(node="button", shows="Compare")
        app.find("Choose two different captures, or two ranges of one.")
        app.click("Browse…")
        app.choose_file(machine.home / "before.folded")
        app.find(name="before", shows="before.folded")
        app.click(node="button", shows="Compare")
        app.find(title="before.folded ↔ after.folded – Backtrail", active=True)
        app.find("newcomer")


def test_names_from_a_folder_of_debug_files(machine, display, workload):
    (machine.home / "debug/deep").mkdir(parents=True)
    program = machine.home / "stripped"
    subprocess.run(["objcopy", "--strip-all", workload("split.c"), program], check=True)
    capture = machine.record(program, 200)
    assert "sixty" not in machine.functions(capture)[0]
    with Analyzer(machine, display, capture) as app:
        app.wait_for_capture("out.trail")
        app.menu("File", "Add Names from Debug Files…")
        app.fill("debug-folder", "~/debug")
        app.key("Return")
        assert "build id" in app.find(name="notice").texts()[0]

        subprocess.run(["objcopy", "--only-keep-debug", workload("split.c"),
                        machine.home / "debug/deep/any.dbg"], check=True)
        app.click("Save")
        app.wait_for_capture("out-named.trail")
        app.find_text("Added the names of stripped")
        app.find("sixty")
    assert "sixty" in machine.functions(machine.home / "out-named.trail")[0]
