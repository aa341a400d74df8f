"""Opening and importing XML, Chrome traces, pprof profiles and folded stacks."""

import csv
import gzip
import json
import shutil
import struct

import pytest

from harness import trail
from harness.machine import PROJECT
from harness.protobuf import field


def write(machine, data, name="input"):
    if not isinstance(data, (str, bytes)):
        data = json.dumps(data)
    (machine.home / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def selves(machine, data, *options):
    functions, _ = machine.functions(write(machine, data), *options)
    return {name: row["self"] for name, row in functions.items()}


def warnings_of(machine, data):
    return " ".join(machine.json("info", write(machine, data))["warnings"])


def imported(machine, data):
    path = machine.backtrail("import", write(machine, data), "-o", "saved").stdout.strip()
    return trail.Trail(machine.home / path)


def event(phase, name, time, **more):
    return {"ph": phase, "name": name, "ts": time, "pid": 1, "tid": 1, **more}


@pytest.mark.parametrize("folder", ["chrome-json", "folded", "pprof"])
def test_the_public_files_give_their_expected_answers(machine, corpus, folder):
    with open(corpus / "expected.tsv", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
                if row["file"].startswith(folder + "/")]
    assert len(rows) == len(list((corpus / folder).iterdir())) > 0
    for row in rows:
        path = shutil.copy(corpus / row["file"], machine.home / "unnamed")
        report, info = machine.json("report", path), machine.json("info", path)
        functions = {function["function"]: function for function in report["functions"]}
        assert functions, row["file"]
        total, scale = report["total"], 1
        if folder == "chrome-json":
            total, scale = info["zones"] if report["metric"] == "zones" else 0, 1000
        assert total == int(row["total"]), row["file"]
        if total:
            top = round(float(row["top_self_weight"]) * scale)
            assert functions[row["top_function"]]["self"] == top, row["file"]
            assert report["functions"][0]["self"] == top, row["file"]
        machine.home.joinpath("unnamed").unlink()


# ---- Folded stacks

FOLDED = "# 2 stacks 9\nmain;draw frame 1.5\n\n<module>;[unknown]\t2 \nmain;draw frame 1e1\nmain 3"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_folded_stacks_read_the_same_however_they_were_saved(machine, encoding, newline):
    text = "\ufeff" * encoding.endswith("e") + FOLDED.replace("main", "mäin🔥")
    data = text.replace("\n", newline).encode(encoding)
    expected = {"draw frame": 11.5, "mäin🔥": 3, "[unknown]": 2, "<module>": 0}
    assert selves(machine, data) == selves(machine, gzip.compress(data)) == expected


def test_a_character_may_straddle_two_reads(machine):
    assert selves(machine, ("ab;" + "🔥" * 40000 + " 4\n").encode("utf-16"))["🔥" * 40000] == 4


def test_two_columns_count_only_when_every_line_has_them(machine):
    two = "main;a 1 5\nmain;b 7 0\n"
    assert selves(machine, two) == {"a": 5, "main": 0}
    assert selves(machine, two, "--metric", "before") == {"a": 1, "b": 7, "main": 0}
    assert selves(machine, "main;worker 1 5\nmain;b 7\n") == {"worker 1": 5, "b": 7, "main": 0}


def test_a_list_without_any_stack_is_doubted(machine):
    assert "may be another list" in warnings_of(machine, "pages 1\nfaults 2\nswaps 3\n")


def test_stacks_are_not_taken_for_the_text_of_perf_script(machine):
    assert selves(machine, "thread 12 worker: run;step 5\n")["step"] == 5
    assert selves(machine, "idle 0\nmain 4\n")["main"] == 4


def test_weights_in_nanoseconds_are_not_partly_counted_as_samples(machine):
    text = machine.backtrail("report", write(machine, "a;b 5000000000\na;c 7\n")).stdout
    assert text.startswith("samples: 5,000,000,007\n")


def test_lines_without_a_weight_are_named(machine):
    assert "2 lines" in (warning := warnings_of(machine, "a;b 1\na;c 2\na;d 1,5\na 2\na;cu"))
    assert "first line 3" in warning


# ---- Chrome traces

SLICES = [event("X", "inner", 2, dur=3), event("E", "", 10), event("B", "outer", 0)]


@pytest.mark.parametrize("text", [
    json.dumps(SLICES), json.dumps(SLICES)[:-1], json.dumps(SLICES)[:-1] + ",\n",
    json.dumps(SLICES)[:-1] + ",\n]", '{"traceEvents":' + json.dumps(SLICES)[:-1] + ',],"a":1}',
    json.dumps({"other": [{"ph": "B"}], "traceEvents": SLICES, "meta": {"a": [1]}}, indent=2),
    json.dumps(SLICES).encode("utf-16"), json.dumps(SLICES).encode("utf-8-sig"),
], ids=range(8))
def test_each_form_of_a_trace_reads_alike(machine, text):
    assert selves(machine, text) == {"outer": 7000, "inner": 3000}
    assert warnings_of(machine, text) == ""


def test_times_since_1970_keep_their_nanoseconds(machine):
    text = ('[{"ph":"B","name":"a","ts":1707417525509335.001},'
            '{"ph":"E","ts":"1707417525509335.004"},{"ph":"X","name":"b","ts":1e3,"dur":2.5e-1}]')
    assert selves(machine, text) == {"a": 3, "b": 250}


def test_slices_that_are_not_whole_or_do_not_nest_are_told(machine):
    events = [event("E", "lost", 0), event("X", "a", 1, dur=10), event("X", "b", 6, dur=10),
              event("B", "open", 20), event("i", "last", 25), event("B", "never", "soon")]
    assert selves(machine, events) == {"a": 10000, "b": 10000, "open": 5000}
    warnings = warnings_of(machine, events)
    for part in ("never end", "never began", "without nesting", "without a usable time"):
        assert part in warnings


def test_overlaps_from_rounding_are_mended(machine):
    events = [event("X", "a", 0, dur=10), event("X", "child", 5, dur=6),
              event("X", "b", 20, dur=5.001), event("X", "next", 25, dur=5)]
    assert selves(machine, events) == {"a": 5000, "child": 5000, "b": 5000, "next": 5000}
    assert warnings_of(machine, events) == ""


def test_async_slices_nest_by_id_across_threads(machine):
    events = [event("b", "get", 0, id=1, cat="net"), event("b", "get", 1, id=2, cat="net"),
              event("b", "dns", 2, id=1, cat="net"), event("e", "dns", 4, id=1, cat="net"),
              event("e", "get", 10, id=1, cat="net", tid=2), event("e", "get", 5, id=2, cat="net"),
              event("b", "get", 20, id=3, cat="net"), event("e", "get", 21, id=3, cat="net"),
              event("S", "old", 0, id="0x1"), event("F", "old", 7, id="0x1"),
              event("X", "work", 0, dur=1)]
    assert selves(machine, events) == {"work": 1000}
    assert selves(machine, events, "--metric", "async") == {"get": 13000, "dns": 2000, "old": 7000}
    lanes = {(track.name, track.depth) for track in imported(machine, events).tracks.values()}
    assert lanes == {("", 0), ("net", 0), ("net", 1), ("net #2", 0), ("async", 0)}


def test_counters_marks_and_names(machine):
    capture = imported(machine, [
        event("C", "heap", 2, args={"used": 5, "free": "1.5", "note": "x"}),
        event("C", "heap", 1, args={"used": 4}), event("C", "queue", 1, id=7, args={"value": 3}),
        event("i", "vsync", 3, s="g"), event("X", "copy", 0, dur=1, pid="GPU", tid="stream 7"),
        event("M", "thread_name", 0, args={"name": "main"}),
        event("M", "process_name", 0, args={"name": "game"})])
    readings = {track.name: [e.value for e in capture.events[number]]
                for number, track in capture.tracks.items() if track.kind == trail.COUNTER}
    assert readings == {"heap used": [4, 5], "heap free": [1.5], "queue [7]": [3]}
    assert [(t.process, t.name) for t in capture.threads.values()] == [
        ("game", "main"), ("GPU", "stream 7")]
    assert any(t.kind == trail.MARKS and not t.thread for t in capture.tracks.values())


def test_samples_of_the_format_and_of_v8(machine):
    frames = {"1": {"name": "main"}, "2": {"name": "leaf", "parent": 1},
              "3": {"name": "loop", "parent": "3"}}
    samples = [{"ts": 2, "sf": 2, "weight": 3}, {"ts": 1, "sf": "1"}, {"ts": 3, "sf": 3}]
    stacks = machine.stacks(write(machine, {"samples": samples, "stackFrames": frames}))
    assert [names for names, _ in stacks] == [["main"], ["main", "leaf"], ["[truncated]", "loop"]]
    assert machine.functions("input")[0]["leaf"]["self"] == 3

    nodes = [{"id": 1, "callFrame": {"functionName": "(root)"}},
             {"id": 2, "parent": 1, "callFrame": {"functionName": "tick"}}]
    chunks = [{"cpuProfile": {"nodes": nodes, "samples": [2, 1]}, "timeDeltas": [100, 50]},
              {"cpuProfile": {"samples": [2]}, "timeDeltas": [850]}]
    events = [event("P", "Profile", 5, id="0x1", args={"data": {"startTime": 0}})]
    events += [event("P", "ProfileChunk", 9, id="0x1", tid=2, args={"data": c}) for c in chunks]
    assert selves(machine, events, "--thread", "1") == {"tick": 2, "(root)": 1}
    assert machine.json("info", "input")["duration_ns"] == 900000


def test_a_cpuprofile_of_node(machine):
    def node(number, name, *children):
        return {"id": number, "callFrame": {"functionName": name}, "children": children}
    profile = {"nodes": [node(3, "tick"), node(1, "(root)", 2), node(2, "", 3, 4), node(4, "draw")],
               "startTime": 70, "endTime": 3200, "samples": [3, 4, 3, 3],
               "timeDeltas": [100, 1000, 2000]}
    assert sorted(machine.stacks(write(machine, profile))) == [
        (["(root)", "(anonymous)", "draw"], 1), (["(root)", "(anonymous)", "tick"], 2)]
    info = machine.json("info", "input")
    assert info["duration_ns"] == 3_000_000
    assert info["warnings"] == ["events without a usable time are left out: 1"]


def test_anonymous_javascript_is_told_apart_by_its_place(machine):
    nodes = [{"id": line, "callFrame": {"functionName": "", "url": "file:///app/a.js",
                                        "lineNumber": line}} for line in (0, 7)]
    write(machine, {"nodes": nodes, "samples": [7, 0, 7], "timeDeltas": [1, 1, 1]})
    assert [(row["location"], row["self"]) for row in machine.json("report", "input")["functions"]
            ] == [("/app/a.js:8", 2), ("/app/a.js:1", 1)]


def test_a_cut_trace_gives_what_is_whole_and_says_where_it_ends(machine):
    text = json.dumps({"traceEvents": [SLICES[0], event("X", "cut", 5, dur=1)]}, indent=0)[:-12]
    assert selves(machine, text) == {"inner": 3000}
    assert f"cut short at line {text.count(chr(10)) + 1}, byte {len(text)}" in warnings_of(
        machine, text)


# ---- pprof

def profile(*more):
    """Strings come first, numbers are not packed, and ids are neither small nor in order."""
    texts = ["", "wall", "microseconds", "space", "bytes", "main", "_ZN5codec6decodeEv", "inlined"]
    functions = [field(5, field(1, 2**40 + name) + field(2, name)) for name in (7, 5, 6)]
    return b"".join([
        *(field(6, text.encode()) for text in texts), *functions,
        field(2, field(1, 9) + field(1, 3) + field(2, 4) + field(2, 100)),
        field(2, field(1, 8) + field(2, -1) + field(2, 20)),
        field(4, field(1, 9) + field(4, field(1, 2**40 + 7)) + field(4, field(1, 2**40 + 6))),
        field(4, field(1, 3) + field(4, field(1, 2**40 + 5))),
        field(4, field(1, 8) + field(3, 0x4011a0)), field(99, b"from a later pprof"),
        field(1, field(1, 1) + field(2, 2)), field(1, field(1, 3) + field(2, 4)), *more])


def test_pprof_takes_the_default_type_and_the_first_line_as_the_leaf(machine):
    assert selves(machine, profile()) == {"inlined": 100, "0x4011a0": 20, "codec::decode": 0,
                                          "main": 0}
    assert (["main", "codec::decode", "inlined"], 100) in machine.stacks("input")
    report = machine.json("report", write(machine, gzip.compress(profile(field(14, 1)))))
    assert (report["metric"], report["unit"], report["total"]) == ("wall", "ns", 3000)


def test_pprof_says_what_it_does_not_apply(machine):
    plain = warnings_of(machine, profile())
    assert "below zero" in plain and "drop_frames" not in plain
    assert "drop_frames" in warnings_of(machine, profile(field(7, 5)))


def test_labels_of_pprof_select_samples_and_survive_exports(machine):
    def sample(size, *labels):
        return field(2, field(1, 3) + field(2, 0) + field(2, size) + b"".join(
            field(3, field(1, key) + field(*value)) for key, value in labels))
    a, b, number = (1, (2, 5)), (3, (2, 7)), (4, (3, 4096))
    write(machine, profile(sample(1, a, b), sample(2, b, number, a), sample(4, a), sample(8, b)))
    for name in "out.pb.gz", "out.xml", "out.sqlite":
        machine.backtrail("export", "input", "-o", name)
    for name in "input", "out.pb.gz", "out.xml":
        assert [machine.json("report", name, *options)["total"] for options in (
            [], ["--thread", "wall=main"], ["--thread", "space=inlined"])] == [135, 7, 11]
    assert machine.run("sqlite3", "out.sqlite", "SELECT weight FROM samples "
                       "WHERE arguments ->> 'bytes' = 4096").stdout == "2\n"


def test_a_pprof_export_says_that_it_rounds_and_keeps_the_total(machine):
    for weight, total, rounds in (("0.4", 2, True), ("4", 20, False)):
        write(machine, "".join(f"main;{name} {weight}\n" for name in "abcde"))
        notes = machine.backtrail("export", "input", "-o", "out.pb.gz", "--force").stderr
        assert ("are rounded" in notes) == rounds
        assert machine.json("report", "out.pb.gz")["total"] == total


# ---- Every format

XML = """<?xml version="1.0"?>
<backtrail version="1" colour="blue"><later><capture/></later>
 <capture><info program="../up" trigger="frame" mood="new"><later text="x"/></info>
  <later><stack id="9"/></later>
  <functions><function id="7" name="caf&#233; \\x01" flags="later" weight="2"/></functions>
  <locations><location id="1" function="7"/></locations>
  <stacks><stack id="5" location="1"/></stacks>
  <metrics><metric id="1" name="cpu" unit="ns"/></metrics>
  <tracks><track id="1" kind="later"><sample weight="1" stack="5"/></track>
   <track id="2" kind="samples" metric="1"><later/>
    <sample time="1" samples="1" weight="8" stack="5"><later/></sample></track></tracks>
 </capture>
</backtrail>"""


def test_xml_from_a_later_version_opens_without_what_is_unknown(machine):
    assert selves(machine, XML) == selves(machine, XML.encode("utf-16")) == {"café \x01": 8}
    assert selves(machine, XML.replace('weight="8"', 'weight="1e30"')) == {"café \x01": 1e30}
    assert "only a later Backtrail knows" in warnings_of(machine, XML)


def test_version_1_of_the_xml_still_opens(machine):
    frozen = (PROJECT / "tests/e2e/frozen/xml-1/captures.xml").read_bytes()
    assert selves(machine, frozen) == {"draw<\t>": 2e6, "main": 2e6}
    assert selves(machine, frozen, "--metric", "wait") == {"main": 6e6}
    assert selves(machine, frozen, "--metric", "zones") == {"main": 3e6}
    info = machine.json("info", "input", "--capture", "1")
    assert [info[key] for key in ("duration_ns", "context_switches", "frames", "lost_samples")] == [
        1e7, 1, 1, 3]
    assert machine.functions("input", "--capture", "2")[0]["encode"]["calls"] == 24


def test_imports_get_names_of_their_own_within_the_folder(machine):
    paths = [machine.backtrail("import", write(machine, XML)).stdout.strip() for _ in range(2)]
    assert paths[1] == paths[0].replace(".trail", "-2.trail")
    assert sorted(map(str, machine.captures.glob("up-*.trail"))) == sorted(paths)
    assert [(row["program"], row["kept"]) for row in machine.json("list")] == [("../up", True)] * 2


def test_a_pipe_and_standard_input_open_like_files(machine):
    for data in (XML.encode(), profile(), gzip.compress(FOLDED.encode())):
        expected = machine.json("report", write(machine, data))
        for command in ("backtrail report --json - <input", "backtrail report --json <(cat input)"):
            assert json.loads(machine.run("bash", "-c", command).stdout) == expected


BAD_FILES = {
    "empty": (b"", "it is empty"),
    "empty-gzip": (gzip.compress(b""), "it is empty"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(200)), 'at byte 0 it has "\\x89PNG'),
    "prose": (b"Dear all,\nthe build of\n24 May 2024\nis slow.\n", "format is not known"),
    "callgrind": (b"version: 1\nevents: Ir\nfn=(1) main\n" + b"+1 12\n" * 9, "a callgrind or"),
    "gperftools": (struct.pack("<8Q", 0, 3, 0, 10000, 0, 0, 1, 0), "go tool pprof -proto"),
    "perfetto": (field(1, field(8, 77) + field(10, 1)) * 4, "`traceconv json"),
    "perf-report": (b"# Overhead  Symbol\n 99%  main 3\n", "text of `perf report`"),
    "table": (b"1 2 3\n4 5 6\n", "format is not known"),
    "log": (b"2024-05-24 10:00:01 frame took 12\n" * 3, "format is not known"),
    "statistics": (b"calls: 12\nerrors: 3\n", "format is not known"),
    "counters": (b"free 91\nisolated 0\nswapped 0\ndirty 4\nkilled 0\n", "format is not known"),
    "log-with-semicolons": (b"2024-05-24 10:00:01 GET /a;id=1 200\n" * 3, "format is not known"),
    "padded-table": (b"Disk            Blocks\nvda                 12331856 0% /dev\n"
                     b"vdb                 24681188 0% /\n", "format is not known"),
    "numbered-rows": (b"     1: 0000000000000000     0 FUNC getenv\n" * 3, "format is not known"),
    "timed-log": (b"0.123: [GC pause (young), 0.01 secs]\n" * 3, "format is not known"),
    "tagged-log": (b"INFO 4152 main: started\n" * 3, "format is not known"),
    "gperftools-names": (b"--- symbol\nbinary=game\n", "google-pprof --collapsed"),
    "late-table": (b"main 1\n" * 20000 + b"1 2 3\n" * 9000, "such as line 20001"),
    "gecko": (b'{"meta":{"interval":1},"threads":[]}', "a Gecko profile"),
    "cut-speedscope": (b'{"profiles":[{"type":', "line 1, byte 21: the JSON is cut short"),
    "program": (b"\x7fELF\x02\x01\x01" + bytes(64), "it is a program"),
    "cut-gzip": (gzip.compress(FOLDED.encode())[:40], "gzip stream is cut short at byte 40"),
    "cut-utf-16": (FOLDED.encode("utf-16")[:-1], "UTF-16LE text is cut short at byte"),
    "binary-tail": (b"a;b 1\n" * 20000 + b"\0", "binary data at byte 120000"),
    "other-json": (b'{"name": "package"}', "JSON, but no Chrome trace"),
    "bad-json": (b'[{"ph": "X"},\n{"ts": NaN}]', "line 2, byte 21: the JSON is damaged at `NaN"),
    "deep-json": (b"[{\"a\":" + b"[" * 2000, "deeper than the limit of 1000"),
    "late-json": (b'[{"ph":"i","ts":1.7e18}]', "is in microseconds"),
    "other-xml": (b'<?xml version="1.0"?>\n<svg/>', "line 2, column 1: it is not Backtrail's"),
    "cut-xml": (XML[:350].encode(), "the XML is cut short"),
    "newer-xml": (XML.replace('"1" colour', '"3" colour').encode(), "version 3 of Backtrail's"),
    "dangling-xml": (XML.replace('location="1"', 'location="4"').encode(),
                     "line 7, column 11: location: there is no location 4"),
    "heavy-xml": (XML.replace('weight="8"', 'weight="-1.1e30"').encode(),
                  "line 11, column 5: a sample's weight is beyond the limit of 1e30"),
    "entity-xml": (XML.replace("?>", '?><!DOCTYPE b [<!ENTITY e SYSTEM "secret">]>').encode(),
                   "entities and external resources are not loaded"),
    "deep-xml": (b"<backtrail>" + b"<a>" * 300, "deeper than the limit of 256"),
    "cut-pprof": (profile()[:-3], f"cut short in the field at byte {len(profile()) - 6}"),
    "dangling-pprof": (profile(field(2, field(1, 77) + field(2, 1) * 2)), "location 77"),
}


def test_a_bad_file_gets_the_cause_and_the_place(machine):
    for name, (data, message) in BAD_FILES.items():
        result = machine.backtrail("import", write(machine, data, name), "-o", "saved", status=1)
        assert f"cannot open {name}: " in result.stderr and message in result.stderr
        assert result.stdout == "" and not (machine.home / "saved").exists()
    assert "no such file" in machine.backtrail("info", "absent", status=1).stderr
    assert "it is a folder" in machine.backtrail("info", ".", status=1).stderr
