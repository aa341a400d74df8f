"""`backtrail annotate`, the code that captures carry, and the window's view of it."""

import os
import platform
import re
import shutil
import subprocess

import pytest

from harness import perf
from harness.machine import PROJECT, wait_for
from harness.trail import Trail
from harness.views import scan_down, wait_for_table
from harness.window import Analyzer

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="its code is x86-64's")

I386 = {"compiler": "i686-linux-gnu-gcc"}
I386_FLAGS = ["-Wl,-rpath=/usr/i686-linux-gnu/lib",
              "-Wl,--dynamic-linker=/usr/i686-linux-gnu/lib/ld-linux.so.2"]


def objdump(program, function, tool="objdump"):
    """{address: text}"""
    text = subprocess.check_output([tool, "--no-show-raw-insn", f"--disassemble={function}",
                                    program], text=True)
    return {int(address, 16): rest for address, rest in re.findall(r"^ +(\w+):\t(.*)", text, re.M)}


def record_and_delete(machine, program, *arguments, options=()):
    copy = shutil.copy(program, machine.home)
    capture = machine.record(copy, *arguments, options=options)
    os.unlink(copy)
    return capture


def annotate(machine, capture, function, *options):
    result = machine.json("annotate", capture, function, *options)
    addresses = [row["address"] for row in result["instructions"]]
    assert addresses == sorted(set(addresses))
    assert sum(row["self"] for row in result["instructions"]) + result["missing"] == pytest.approx(
        result["self"], abs=len(addresses))
    return result


def mnemonics(result):
    return [row["text"].split()[0] for row in result["instructions"]]


def code_of(capture):
    return [bytes.fromhex(run.bytes) for run in Trail(capture).code.values()]


@pytest.fixture(scope="module")
def split(shared_machine, workload):
    return record_and_delete(shared_machine, workload("split.c"), 300)


def test_a_function_is_listed_as_objdump_and_addr2line_have_it(shared_machine, split, workload):
    machine, program = shared_machine, workload("split.c")
    result = annotate(machine, split, "sixty")
    rows = result["instructions"]
    assert result["function"] == "sixty" and result["missing"] == 0
    assert [row["address"] for row in rows] == list(objdump(program, "sixty"))
    lines = subprocess.check_output(["addr2line", "-e", program,
                                     *(hex(row["address"]) for row in rows)], text=True)
    assert ([os.path.basename(row["location"]) for row in rows]
            == [os.path.basename(line.split()[0]) for line in lines.splitlines()])
    assert result["self"] == machine.functions(split, "--fold-inlined")[0]["sixty"]["self"]
    assert {row["target"] for row in rows if "target" in row} == {"clock_gettime@plt"}
    assert {row.get("inlined") for row in rows} == {None, "nanoseconds_on"}
    outer, inner = sorted(result["loops"], key=lambda loop: loop["depth"])
    assert inner["instructions"] < outer["instructions"]
    assert max(rows, key=lambda row: row["self"])["loop_depth"] == 2

    shutil.copy(PROJECT / "tests/workloads/split.c", machine.home)
    text = machine.backtrail("annotate", split, "sixty", "--source", machine.home).stdout
    assert "A sample may land an instruction or more late" in text
    assert re.search(r"╓─*> +\w+", text) and re.search(r"╙─*↑ +jn", text)
    assert "inner loop of 4 instructions" in text
    assert "split.c:9  SPIN_MICROSECONDS(30000);" in text


def test_the_selection_decides_the_costs(shared_machine, split):
    machine = shared_machine
    half = ["--to", f"{machine.json('info', split)['duration_ns'] // 2}ns"]
    part = annotate(machine, split, "sixty", *half)
    assert 0 < part["self"] < annotate(machine, split, "sixty")["self"]
    assert part["self"] == machine.functions(split, *half, "--fold-inlined")[0]["sixty"]["self"]
    calls = {row["target"]: row["total"] for row in annotate(machine, split, "main")["instructions"]
             if "target" in row}
    assert calls["thirty"] == machine.functions(split)[0]["thirty"]["total"]

    machine.backtrail("export", split, *half, "-o", "part.trail")
    assert annotate(machine, "part.trail", "sixty") == part
    machine.backtrail("export", split, "-o", "all.xml")
    assert annotate(machine, "all.xml", "sixty", *half) == part
    assert "did you mean 'sixty'" in machine.backtrail("annotate", split, "sixy", status=1).stderr


def test_code_can_be_left_out_and_read_from_the_binary(shared_machine, split, workload):
    machine = shared_machine
    for detail in "code", "all":
        machine.backtrail("export", split, "--leave-out", detail, "-o", f"{detail}.trail")
        assert not code_of(machine.home / f"{detail}.trail")
        assert "carries no code" in machine.backtrail("annotate", f"{detail}.trail", "sixty",
                                                      status=1).stderr
    machine.backtrail("annotate", "code.trail", "sixty", "--binary", workload("split.c", "-O1"),
                      status=1)
    result = annotate(machine, "code.trail", "sixty", "--binary", workload("split.c"))
    assert result["instructions"] == annotate(machine, split, "sixty")["instructions"]


def test_a_32_bit_process_is_decoded_as_one(machine, workload):
    program = workload("split.c", *I386_FLAGS, **I386)
    result = annotate(machine, record_and_delete(machine, program, 100), "sixty")
    assert [row["address"] for row in result["instructions"]] == list(objdump(program, "sixty"))
    assert "push ebp" in [row["text"] for row in result["instructions"]]


def test_an_aarch64_capture_is_annotated_here(machine, workload):
    program = shutil.copy(workload("split.c", compiler="aarch64-linux-gnu-gcc"), machine.home)
    expected = objdump(program, "sixty", "aarch64-linux-gnu-objdump")
    hot = next(address for address, text in expected.items() if text.startswith("subs"))
    file = perf.File()
    file.add_event(perf.IP | perf.TID | perf.PERIOD)
    file.add_mapping(program, 0x100000, 0x1000)
    for address in hot, hot, hot, hot + 4:
        file.add(9, file.words(0x100000 + address, 1 << 32 | 1, 100))
    machine.home.joinpath("arm.data").write_bytes(file.as_pipe())
    machine.backtrail("export", "arm.data", "--binary", program, "-o", "arm.trail")
    os.unlink(program)

    result = annotate(machine, "arm.trail", "sixty")
    rows = {row["address"]: row for row in result["instructions"]}
    assert list(rows) == list(expected)
    assert {a: row["self"] for a, row in rows.items() if row["self"]} == {hot: 300, hot + 4: 100}
    assert rows[hot]["text"].startswith("subs x") and rows[hot]["loop_depth"] == 2
    assert "clock_gettime@plt" in [row.get("target") for row in rows.values()]


def test_an_inlined_function_is_shown_in_each_of_its_hosts(machine, workload):
    capture = record_and_delete(machine, workload("inlined.cpp"))
    name = "geometry::Mesh<float>::refine"
    result = annotate(machine, capture, name)
    assert result["missing"] == 0
    hosts = {row.get("within") for row in result["instructions"] if row["self"]}
    assert hosts == {None, "main", "(anonymous namespace)::smooth"}
    in_main = [row for row in result["instructions"] if row.get("within") == "main"]
    assert 4 < len(in_main) < len(annotate(machine, capture, "main")["instructions"])
    assert "inlined into main" in machine.backtrail("annotate", capture, name).stdout


def test_a_function_in_pieces_is_one_listing(machine, workload):
    program = workload("pieces.c")
    result = annotate(machine, record_and_delete(machine, program), "frame")
    assert set(objdump(program, "frame.part.0")) <= {r["address"] for r in result["instructions"]}
    assert result["missing"] == 0


def test_bare_and_huge_functions_keep_only_what_is_code_and_fits(machine, workload):
    program = workload("instructions/bare.c")
    stripped, debug = machine.home / "stripped", machine.home / "bare.debug"
    subprocess.run(["strip", "-o", stripped, program], check=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    capture = machine.record(stripped)
    stripped.unlink()
    assert not any(b"table" in run for run in code_of(capture))
    assert sum(map(len, code_of(capture))) <= 128 << 10
    huge = f"stripped+{min(objdump(program, 'huge')):#x}"
    [bare] = {row["function"] for row in machine.json("report", capture)["functions"][:2]} - {huge}
    assert mnemonics(annotate(machine, capture, bare))[-4:] == ["pxor", "dec", "jnz", "ret"]
    result = annotate(machine, capture, huge)
    assert result["missing"] == 0 and "imul" in mnemonics(result)
    assert any("only the part" in remark for remark in result["remarks"])

    machine.backtrail("symbolize", capture, "--debug-folder", debug, "-o", "named.trail")
    assert mnemonics(annotate(machine, "named.trail", "bare_loop"))[-3:] == ["dec", "jnz", "ret"]
    named = annotate(machine, "named.trail", "huge")
    assert named["missing"] == 0
    assert "bare.c:" in max(named["instructions"], key=lambda row: row["self"])["location"]


@pytest.mark.parametrize("way, width, sampler", [("map", 64, "timer"), ("bare", 32, "perf")])
def test_a_trigger_keeps_generated_code_and_no_data(machine, workload, way, width, sampler):
    program = (workload("instructions/generated.c") if width == 64
               else workload("instructions/generated.c", *I386_FLAGS, **I386))
    run = machine.spawn("backtrail", "run", "--sampler", sampler, "--", program, way,
                        stdin=subprocess.PIPE)
    wait_for(lambda: "done" in run.output(), "the loop's end")
    machine.backtrail("trigger")
    run.communicate()
    for path in re.findall(r"^/tmp/perf-\d+\.map$", run.output(), re.M):
        os.unlink(path)
    [capture] = machine.captures.glob("*.trail")
    result = annotate(machine, capture, "count_down" if way == "map" else "[anonymous]")
    assert mnemonics(result) == (["mov", "jmp", "dec", "jnz", "ret"] if way == "map"
                                 else ["dec", "nop", "jnz", "ret"])
    assert result["missing"] == 0 and len(result["loops"]) == 1
    assert not any(b"hunt" in run or b"er22" in run for run in code_of(capture))


def test_a_jitdump_has_the_code_after_its_process_has_gone(machine, workload):
    capture = machine.record(workload("jit_reuse.c"), "jitdump")
    for name in "menu", "level":
        result = annotate(machine, capture, name)
        assert mnemonics(result) == ["push", "mov", "dec", "jnz", "pop", "ret"]
        assert not any("from memory" in remark for remark in result["remarks"])


def test_the_window_shows_instructions_and_times_a_function(shared_machine, display, split):
    machine = shared_machine
    rows = annotate(machine, split, "sixty")["instructions"]
    hottest = max(rows, key=lambda row: row["self"])
    with Analyzer(machine, display, split) as app:
        app.find(name="function-table")
        app.key("alt+8")
        shown = wait_for_table(app, "instructions", lambda rows: any(
            row["Address"] == f"{hottest['address']:x}" for row in rows), "the hottest")
        [row] = [row for row in shown if row["Address"] == f"{hottest['address']:x}"]
        assert row["Instruction"].endswith(hottest["text"]) and "%" in row["Shallow Time"]
        assert row["Line"] == os.path.basename(hottest["location"])
        app.find_text("A sample may land an instruction or more late")

        app.find(name="instructions", focused=True)
        app.key("shift+F10")
        app.click(node="modelbutton", shows="Time in the Next Launch")
        app.find_text("The next launch will time split:sixty.")
        point, _ = scan_down(app, 0.5, r"^main\b")
        app.click(point, button=3)
        app.click(node="modelbutton", shows="Time in the Next Launch")
        app.find_text("The next launch will time split:main.")
        app.click("Launch…")
        app.find(name="time", shows="split:sixty split:main")


def test_the_window_opens_a_long_listing_at_its_hottest(machine, display, workload):
    capture = machine.record(workload("instructions/bare.c"))
    hottest = max(annotate(machine, capture, "huge")["instructions"], key=lambda row: row["self"])
    with Analyzer(machine, display, capture) as app:
        app.click(app.find(name="function-table", shows="huge").first("huge"), button=3)
        app.click(node="modelbutton", shows="Show Instructions")
        wait_for_table(app, "instructions", lambda rows: any(
            row["Address"] == f"{hottest['address']:x}" for row in rows), "the hottest")
