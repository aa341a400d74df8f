"""The first release, built from this repository's history, against today's programs."""

import fcntl
import os
import shutil
import signal
import subprocess

import pytest

from harness.link import pair
from harness.machine import PROJECT, Machine, wait_for
from harness.marked import calls, header_flags
from harness.trail import Trail
from harness.window import Analyzer

COMMIT = "a9116d7"
FOLDER = PROJECT / "build-first-release"
FROZEN = PROJECT / "tests/e2e/frozen"


def build():
    archive = subprocess.run(["git", "-C", PROJECT, "archive", COMMIT], capture_output=True)
    if archive.returncode != 0:
        pytest.skip(f"this checkout's history does not have the first release, {COMMIT}")
    source = FOLDER / "source"
    shutil.rmtree(source, ignore_errors=True)
    source.mkdir()
    subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    for command in (["setup", "build", "-Dgui=disabled", "-Ddesktop=disabled", "-Doptimization=0",
                     "-Ddebug=false"],
                    ["install", "-C", "build", "--quiet", "--destdir", source / "installed"]):
        subprocess.run(["meson", *command], cwd=source, check=True)
    os.rename(source / "installed", FOLDER / COMMIT)
    shutil.rmtree(source)


@pytest.fixture(scope="module")
def first_prefix(scratch):
    """It is built once, and then serves every run of the tests."""
    FOLDER.mkdir(exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (FOLDER / COMMIT).exists():
            build()
    return shutil.copytree(FOLDER / COMMIT, scratch / COMMIT, dirs_exist_ok=True) / "usr/local"


@pytest.fixture
def first(first_prefix, homes):
    machine = Machine(first_prefix, next(homes))
    yield machine
    machine.close()


@pytest.fixture(params=["first-to-today", "today-to-first"])
def both(request, first, machine):
    """The machine that records, and the one that reads."""
    return (first, machine) if request.param == "first-to-today" else (machine, first)


def give(machine, path):
    return machine.own(shutil.copy(path, machine.home))


def test_each_opens_the_files_of_the_other_whole(both, workload):
    writer, reader = both
    capture = writer.record(workload("marks.c", *header_flags(writer.prefix)), "everything")
    writer.backtrail("export", capture, "-o", "out.xml")
    assert Trail(capture).version == 1
    keys = ("duration_ns", "samples", "context_switches", "zones", "frames", "metrics", "warnings")
    written = writer.json("info", capture)
    assert (written["frames"], written["zones"]) == (20, 81)
    for path in (give(reader, capture), give(reader, writer.home / "out.xml")):
        read = reader.json("info", path)
        assert [read[key] for key in keys] == [written[key] for key in keys]
        assert calls(reader, path) == calls(writer, capture)


def test_todays_header_works_under_the_first_agent(first, workload, prefix):
    capture = first.record(workload("tasks/jobs.c", *header_flags(prefix)), "game")
    assert calls(first, capture) == {"level": 1, "request": 40, "load": 40}


def test_the_first_header_works_under_todays_agent(machine, workload, first_prefix):
    capture = machine.record(workload("marks.c", *header_flags(first_prefix)), "everything")
    info = machine.json("info", capture)
    assert (info["frames"], info["zones"], Trail(capture).version) == (20, 81, 1)


def test_each_analyzer_works_with_the_other_monitor(both, workload):
    target, analyzer = both
    remote = ("--target", pair(analyzer, target, "--allow-control"))
    run = target.spawn("backtrail", "run", "--", workload("marks.c", *header_flags(target.prefix)),
                       "hang", stdin=subprocess.PIPE)
    wait_for(lambda: "hanging" in run.output(), "the program")
    assert [row["program"] for row in analyzer.json("status", *remote)["recordings"]] == ["marks"]
    name = analyzer.backtrail("trigger", *remote).stdout.strip()
    [row] = analyzer.json("list", *remote)
    assert (row["name"], row["format_version"], row["damaged"]) == (name, 1, False)
    analyzer.backtrail("fetch", *remote, name, "-o", "copy.trail")
    assert (analyzer.home / "copy.trail").read_bytes() == (target.captures / name).read_bytes()
    assert analyzer.json("info", "copy.trail")["frames"] == 15
    run.stdin.close()


def test_what_the_first_release_lacks_is_called_not_supported(first, machine, display):
    address = pair(machine, first, "--allow-control")
    remote = ("--target", address)
    pid = int(machine.backtrail("launch", *remote, "sleep", "600").stdout)
    refusal = f" is not supported by {address}, which runs an older Backtrail; update"
    try:
        for command in ("watch", "processes", f"end {pid}", f"restart {pid}", "note a b"):
            assert refusal in machine.backtrail(*command.split(), *remote, status=1).stderr
        assert refusal in machine.backtrail("record", *remote, "-o", "x", "true", status=1).stderr
        with Analyzer(machine, display, *remote) as app:
            app.click("End Program")
            app.find_text("Ending a program" + refusal)
            app.click("Restart")
            app.find_text("Restarting a program" + refusal)
            app.click("Capture")
            app.click("rpc")
            app.click("Edit Note…")
            app.find(name="note", focused=True)
            app.key("x", "Return")
            app.find_text("Giving a capture a note" + refusal)
            app.key("Escape")
            app.wait_until_gone(title="Note")
            app.click("Attach…")
            app.find_text("Listing processes" + refusal)
            app.click(app.find(title="Attach to a Process").first("Cancel"))
            app.wait_until_gone(title="Attach to a Process")
            app.click("Watch Live")
            app.find_text("Watching live" + refusal)
    finally:
        os.kill(pid, signal.SIGKILL)


def test_the_first_release_calls_a_file_of_version_2_newer(first):
    for frozen, words in (("capture-2/wide.trail", "format version 2"),
                          ("xml-2/wide.xml", "version 2 of Backtrail's XML")):
        message = first.backtrail("info", give(first, FROZEN / frozen), status=1).stderr
        assert words in message and "damaged" not in message
    first.run("install", "-D", "wide.trail", first.captures / "wide.trail")
    [row] = first.json("list")
    assert (row["program"], row["format_version"], row["damaged"]) == ("game", 2, False)
    assert "newer format" in first.backtrail("list").stdout
