"""Exports of a real recording, read back by tools that are not ours."""

import csv
import gzip
import io
import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness import trail
from harness.machine import PROJECT, wait_for

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = ['=cmd()', '-2+3', '@SUM(A1)', 'say "hi", twice', 'a;b', 'two\nlines', '<b>&amp;]]>',
           'größe', '\x1b[2J']


@pytest.fixture(scope="module")
def machine(shared_machine):
    return shared_machine


@pytest.fixture(scope="module")
def capture(machine, workload):
    """The program is gone by the time that the capture is exported."""
    folder = machine.home / "private-folder"
    folder.mkdir()
    program = shutil.copy(workload("shared_run.c"), folder)
    path = machine.record(program, "--password=swordfish", name="run.trail")
    shutil.rmtree(folder)
    return path


@pytest.fixture(scope="module")
def hostile(machine):
    events = [{"ph": "X", "name": name, "ts": 2000 * i, "dur": 1500.5}
              for i, name in enumerate(HOSTILE)]
    (machine.home / "hostile.json").write_text(json.dumps(events))
    return machine.home / "hostile.json"


def export(machine, *arguments, **options):
    return machine.backtrail("export", *arguments, "-o", "-", encoding=None, **options).stdout


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), strict=True))


def timeline(path):
    capture = trail.Trail(path)
    return [(*track, capture.threads.get(track.thread),
             [e._replace(reference=capture.strings[e.reference]) if track.kind == trail.MARKS
              else e for e in capture.events[number]]) for number, track in capture.tracks.items()]


def test_xml_gives_the_same_reports_on_another_machine(machine, capture, hostile, make_machine):
    other = make_machine()
    (other.home / "sent").write_bytes(export(machine, capture, hostile, "--format", "xml"))
    other.run("xmllint", "--noout", "--schema", other.prefix / "share/backtrail/backtrail.xsd",
              "sent")
    listed = other.backtrail("import", "sent", "--list").stdout
    assert re.search(r"1 +shared_run .*\n +2 +hostile ", listed)
    first, second = other.backtrail("import", "sent").stdout.split()

    for command in (["info"], ["hitches"], ["report"], ["report", "--metric", "wait", "--tree"],
                    ["report", "--metric", "zones", "--from", "20ms", "--to", "90ms"],
                    ["report", "--lines"]):
        assert other.json(*command, first) == machine.json(*command, capture)
    assert timeline(other.home / first) == timeline(capture)
    assert {kind for kind, *_, events in timeline(capture) if events} == set(range(1, 7))
    assert other.json("report", second) == machine.json("report", hostile)
    assert other.json("report", "sent", "--capture", "2") == machine.json("report", hostile)


def test_csv_holds_the_report(machine, capture):
    data = export(machine, capture, "--format", "csv", "--unit", "us")
    header, *rows = rows_of(data)
    assert header == ["Name", "Deep Time (us)", "Shallow Time (us)", "Count", "Location", "Binary",
                      "Samples"]
    assert data.startswith(b"Name,") and data.count(b"\r\n") == data.count(b"\n") == len(rows) + 1
    report = machine.json("report", capture)["functions"]
    assert "crunch" in [row[0] for row in rows]
    assert rows == [[f["function"], f"{f['total'] / 1000:.3f}", f"{f['self'] / 1000:.3f}", "",
                     f["location"], f["binary"], str(f["samples"])] for f in report]
    zones = rows_of(export(machine, capture, "--format", "csv", "--metric", "zones", "--no-header"))
    assert {row[0]: row[3] for row in zones} == {"step": "8", "compute": "8"}


def test_csv_keeps_names_as_text_and_names_each_capture(machine, capture, hostile):
    data = export(machine, hostile, capture, "--format", "csv")
    header, *rows = rows_of(data)
    assert data.startswith(b"\xef\xbb\xbf") and header[7:] == ["Capture", "Metric"]
    assert {row[7] for row in rows} == {"hostile.json", "run.trail"}
    assert {row[0] for row in rows if row[1:4] == ["1.500500", "1.500500", "1"]} == {
        "'=cmd()", "'-2+3", "'@SUM(A1)", *HOSTILE[3:-1], "\\x1b[2J"}


def test_folded_stacks_count_samples(machine, capture, hostile):
    functions, _ = machine.functions(capture)
    leaves = Counter()
    for frames, count in machine.stacks(capture):
        leaves[frames[-1]] += count
    assert leaves["crunch"] > 0
    assert leaves == {name: row["samples"] for name, row in functions.items() if row["samples"]}
    result = machine.backtrail("export", hostile, "--format", "folded", "-o", "-")
    assert "a:b 1500500\ntwo\\x0alines 1500500\n" in result.stdout and "in ns" in result.stderr


def test_folded_stacks_say_what_was_not_sampled(machine):
    (machine.home / "kernel.xml").write_text("""<backtrail version="1"><capture>
        <info sampler="perf"/><threads><thread id="1"/></threads>
        <metrics><metric id="1" name="cpu" unit="ns" period="1000000"/></metrics><tracks>
        <track id="1" kind="samples" thread="1" metric="1">
         <sample samples="1" weight="1e6"/></track>
        <track id="2" kind="states" thread="1"><span duration="100000000" state="running"/></track>
        </tracks></capture></backtrail>""")
    result = machine.backtrail("export", "kernel.xml", "--format", "folded", "-o", "-")
    assert result.stdout == "[unknown] 1\n"
    assert "99.0% of the CPU time of kernel.xml (99.0 ms) is [kernel or" in result.stderr


@pytest.mark.skipif(not shutil.which("go"), reason="Go's pprof is not installed")
@pytest.mark.parametrize("metric", ["cpu", "wait", "zones"])
def test_go_reads_the_pprof_profile(machine, capture, metric):
    machine.backtrail("export", capture, "-o", "run.pb.gz", "--force")
    text = machine.run(shutil.which("go"), "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0",
                       *([] if metric == "cpu" else [f"-sample_index={metric}"]),
                       "run.pb.gz").stdout
    theirs = {name: (float(flat), float(total)) for flat, total, name in re.findall(
        r"(?m)^ *([\d.]+)(?:ns)? +\S+% +\S+% +([\d.]+)(?:ns)? +\S+%  (.*?)(?: \(\S*inline\))?$",
        text)}
    report = machine.json("report", capture, "--metric", metric)["functions"]
    names = Counter(row["function"] for row in report)
    assert f"Type: {metric}" in text and theirs.keys() == names.keys()
    unique = [row for row in report if names[row["function"]] == 1]
    assert unique
    for row in unique:
        assert theirs[row["function"]] == pytest.approx((row["self"], row["total"]), abs=20)


def test_python_reads_the_chrome_trace(machine, capture, hostile):
    trace = json.loads(export(machine, capture, "--format", "chrome"))
    events, info = trace["traceEvents"], machine.json("info", capture)
    zones, _ = machine.functions(capture, "--metric", "zones")
    steps = [e["dur"] for e in events if e["name"] == "step"]
    assert len(steps) == 8 and sum(steps) * 1000 == pytest.approx(zones["step"]["total"])
    assert len(trace["samples"]) == info["samples"]
    assert sum(e["name"] == "frame" for e in events) >= info["frames"] > 0
    assert {"running", "blocked", "halfway", "items"} <= {e["name"] for e in events}
    assert "crunch" in {trace["stackFrames"][str(s["sf"])]["name"] for s in trace["samples"]}

    depth, last = Counter(), {}
    for e in (e for e in events if e["ph"] in "BE"):
        depth[e["tid"]] += 1 if e["ph"] == "B" else -1
        assert depth[e["tid"]] >= 0 and e["ts"] >= last.get(e["tid"], 0)
        last[e["tid"]] = e["ts"]
    assert last and not any(depth.values())
    events = json.loads(export(machine, hostile, "--format", "chrome"))["traceEvents"]
    assert [e["name"] for e in events] == HOSTILE


def test_the_chrome_trace_says_what_it_leaves_out(machine, capture):
    wide = shutil.copy(PROJECT / "tests/e2e/frozen/capture-2/wide.trail", machine.home)
    result = machine.backtrail("export", wide, "--format", "chrome", "-o", "-")
    assert re.findall("the (.*) in wide.trail are left out", result.stderr) == [
        "arguments of samples, states, frames and counters"]
    events = json.loads(result.stdout)["traceEvents"]
    assert {"s", "f"} <= {e["ph"] for e in events}
    tids = {e["args"]["name"]: e["tid"] for e in json.loads(result.stdout)["traceEvents"]
            if e["name"] == "thread_name"}
    assert len({tids["game"], tids["graphics queue"], tids["streaming"]}) == 3
    assert any(e["ph"] == "X" and e["tid"] == tids["graphics queue"] for e in events)
    assert "keep them" not in machine.backtrail("export", capture, "-o", "whole.json").stderr


@pytest.mark.parametrize("format", ["chrome", "firefox"])
def test_time_without_samples_is_not_left_out_in_silence(machine, format):
    (machine.home / "kernel.txt").write_text(
        "a 1 1.000: PERF_RECORD_SWITCH IN\n"
        "a 1 1.001: 1000000 cpu-clock: 10 main (/a)\n"
        "a 1 1.004: PERF_RECORD_SWITCH OUT\n")
    assert "75.0% of the CPU time of kernel.txt (3.00 ms) is [kernel or unsampled]" in (
        machine.backtrail("export", "kernel.txt", "--format", format, "-o", "-").stderr)


def test_python_reads_the_firefox_profile(machine, capture, hostile):
    machine.backtrail("export", capture, "-o", "run.firefox.json")
    profile = json.loads((machine.home / "run.firefox.json").read_text())
    leaves, markers = Counter(), Counter()
    for thread in profile["threads"]:
        for table in (value for value in thread.values() if isinstance(value, dict)):
            assert {len(c) for c in table.values() if isinstance(c, list)} == {table["length"]}
        texts, samples, marked = thread["stringArray"], thread["samples"], thread["markers"]
        for stack, used in zip(samples["stack"], samples["threadCPUDelta"]):
            function = thread["frameTable"]["func"][thread["stackTable"]["frame"][stack]]
            leaves[texts[thread["funcTable"]["name"][function]]] += used
        markers.update(texts[name] for name in marked["name"])
    functions, _ = machine.functions(capture)
    assert leaves["crunch"] == functions["crunch"]["self"] > 0
    info = machine.json("info", capture)
    assert markers["step"] == 8 and markers["Frame"] >= info["frames"] and markers["halfway"] == 1
    assert "items" in {counter["name"] for counter in profile["counters"]}
    assert machine.json("info", "run.firefox.json")["samples"] == info["samples"]
    assert "does not show 'wall'" in machine.backtrail(
        "export", capture, "--metric", "wall", "-o", "wall.firefox.json").stderr
    [thread] = json.loads(export(machine, hostile, "--format", "firefox"))["threads"]
    assert [thread["stringArray"][name] for name in thread["markers"]["name"]] == HOSTILE


def query(machine, database, text):
    return json.loads(machine.run("sqlite3", "-json", database, text).stdout or "[]")


def test_the_sqlite_shell_gives_the_totals_of_several_captures(machine, capture, hostile):
    (machine.home / "sql.folded").write_text("main;x');DROP TABLE costs;-- 3\n")
    machine.backtrail("export", hostile, capture, "sql.folded", "-o", "all.db")
    assert query(machine, "all.db", "PRAGMA foreign_key_check") == []
    info, (functions, _) = machine.json("info", capture), machine.functions(capture)
    assert {row["metric"]: row["total"] for row in query(
        machine, "all.db",
        "SELECT metric, sum(self) AS total FROM costs WHERE capture = 2 GROUP BY 1")
    } == {name: machine.json("report", capture, "--metric", name)["total"]
          for name in ("cpu", "wait", "wall", "zones")}
    assert query(machine, "all.db", """SELECT (SELECT count(*) FROM frames) AS frames, sum(weight)
        AS self FROM samples JOIN stacks ON stacks.id = stack WHERE function = 'crunch'""") == [
        {"frames": info["frames"], "self": functions["crunch"]["self"]}]
    names = [row["name"] for row in query(machine, "all.db", "SELECT name FROM zones LIMIT 9")]
    assert names == [name.replace("\n", "\\x0a").replace("\x1b", "\\x1b") for name in HOSTILE]
    assert "DROP TABLE" in str(query(machine, "all.db", "SELECT * FROM costs WHERE capture = 3"))

    manual = re.findall(r"```sql\n(.*?)```", (PROJECT / "docs/sharing.md").read_text(), re.S)
    assert len(manual) == 5 and all(query(machine, "all.db", text) for text in manual)


def test_the_flame_graph_has_true_widths_and_needs_nothing_else(machine, capture, hostile):
    def frames(data):
        assert re.findall(rb"href|url\(|https?:\S*", data) == [b'http://www.w3.org/2000/svg"']
        groups = ElementTree.fromstring(data).iterfind(f"{SVG}g/{SVG}g")
        return [(g[0].text.split("\n")[0], float(g[1].get("width"))) for g in groups]

    functions, total = machine.functions(capture)
    widths = frames(export(machine, capture, "--format", "svg"))
    share = sum(width for name, width in widths if name == "crunch") / widths[0][1]
    assert share == pytest.approx(functions["crunch"]["total"] / total, abs=0.001)
    assert "<b>&amp;]]>" in dict(frames(export(machine, hostile, "--format", "svg")))


@pytest.mark.parametrize("faster", [-100, -350, -400, -4e15])
def test_a_profile_of_differences_is_drawn_within_the_picture(machine, faster):
    (machine.home / "change.folded").write_text(
        f"main;slower 300\nmain;faster {faster}\nmain;new;leaf 100\n")
    picture = export(machine, "change.folded", "--format", "svg")
    boxes = {g[0].text.split("\n")[0]: (float(g[1].get("x")), float(g[1].get("width")))
             for g in ElementTree.fromstring(picture).iterfind(f"{SVG}g/{SVG}g")}
    assert boxes == {"all": (16, 1168), "main": (16, 1168), "slower": (16, 876),
                     "new": (892, 292), "leaf": (892, 292)}
    assert b"below zero" in picture and b"Nothing to draw" not in picture
    assert (b"%)" in picture) == (400 + faster > 0)
    report = machine.json("report", "change.folded")
    assert report["total"] == 400 + faster
    assert "below zero" in machine.backtrail("report", "change.folded").stderr


def test_a_trimmed_capture_reports_like_the_range(machine, capture):
    span = "--from", "30ms", "--to", "100ms"
    machine.backtrail("export", capture, *span, "-o", "part.trail")
    assert machine.json("info", "part.trail")["duration_ns"] == 70e6
    for metric in ("cpu", "wait", "zones"):
        def figures(*arguments):
            functions, _ = machine.functions(*arguments, "--metric", metric)
            return {name: (f["self"], f["total"], f["calls"]) for name, f in functions.items()}
        assert figures("part.trail") == figures(capture, *span) != {}


@pytest.mark.parametrize("format", ["xml", "csv", "trail", "folded", "pprof", "chrome", "svg",
                                    "firefox", "sqlite"])
def test_details_are_shown_and_can_be_left_out(machine, capture, format):
    secrets = f'"{socket.gethostname()}"', "private-folder", "swordfish", "tests/workloads"
    shown = machine.backtrail("export", capture, "--show-details").stdout
    assert all(secret.strip('"') in shown for secret in secrets)
    data = export(machine, capture, "--format", format, "--leave-out", "all")
    if format == "trail":
        (machine.home / "bare.trail").write_bytes(data)
        data = export(machine, "bare.trail", "--format", "xml")
        data += " ".join(trail.Trail(machine.home / "bare.trail").strings).encode()
    text = (gzip.decompress(data) if format == "pprof" else data).decode(errors="replace")
    assert "crunch" in text and not [secret for secret in secrets if secret in text]


def test_a_file_is_replaced_only_when_asked_and_only_by_a_whole_one(machine, capture):
    folder = machine.home / "exports"
    folder.mkdir()
    old = machine.own(folder) / "old.xml"
    old.write_text("precious")
    machine.own(old).chmod(0o600)
    assert "--force" in machine.backtrail("export", capture, "-o", old, status=1).stderr

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    for format in ("xml", "trail", "pprof"):
        failed = machine.backtrail("export", capture, "--format", format, "-o", old, "--force",
                                   status=1, preexec_fn=small_disk)
        assert f"cannot export to {old}" in failed.stderr and "too large" in failed.stderr
    machine.backtrail("export", "absent", "-o", old, "--force", status=1)
    assert old.read_text() == "precious" and os.listdir(folder) == ["old.xml"]

    (folder / "link").symlink_to(old)
    machine.backtrail("export", capture, "-o", folder / "link", "--force")
    assert old.read_text().startswith("<?xml") and old.stat().st_mode & 0o777 == 0o600


def test_an_interrupted_export_leaves_nothing_behind(machine):
    folder = machine.home / "interrupted"
    folder.mkdir()
    # Each line repeats the frames above it, so a small trace makes gigabytes of stacks.
    (machine.home / "deep.json").write_text(json.dumps(
        [{"ph": "X", "name": "n" * 200, "ts": i, "dur": 20000 - 2 * i} for i in range(5000)]))
    process = machine.spawn("backtrail", "export", "deep.json", "-o",
                            machine.own(folder) / "out.folded.gz")
    wait_for(lambda: os.listdir(folder), "the temporary file")
    process.terminate()
    assert process.wait() == -signal.SIGTERM and os.listdir(folder) == []


def test_devices_and_pipes_are_written_in_place(machine, capture):
    expected = export(machine, capture, "--format", "csv")
    assert b"crunch" in expected
    os.mkfifo(machine.home / "pipe")
    reader = subprocess.Popen(["cat", machine.own(machine.home / "pipe")], stdout=subprocess.PIPE)
    machine.backtrail("export", capture, "--format", "csv", "-o", "pipe")
    assert reader.communicate()[0] == expected
    machine.run("sh", "-c", f"backtrail export {capture} --format csv -o /dev/stdout >redirected")
    assert (machine.home / "redirected").read_bytes() == expected
    assert "no space left" in machine.backtrail("export", capture, "-o", "/dev/full",
                                                status=1).stderr


def test_an_extension_picks_the_format_in_any_case(machine, capture):
    machine.backtrail("export", capture, "-o", "TABLE.CSV")
    assert (machine.home / "TABLE.CSV").read_text("utf-8-sig").startswith("Name,")


def test_a_name_that_promises_another_format_gets_a_message(machine, capture):
    assert "gets XML" in machine.backtrail("export", capture, "-o", "run.pprof").stderr
    assert "not gzipped" in machine.backtrail("export", capture, "-o", "run.trail.gz").stderr


def test_wrong_usage_writes_nothing(machine, capture):
    for arguments in ([], ["-o", "x", "--format", "doc"], ["-o", "x.svg", capture],
                      ["-o", "x.xml", "--unit", "us"]):
        machine.backtrail("export", capture, *arguments, status=2)
    assert not list(machine.home.glob("x*"))
