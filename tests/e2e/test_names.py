"""Frames get the right names, or none: never another function's."""

import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import perf
from harness.machine import IS_ROOT, PATIENCE, PROJECT, children, freeze, wait_for
from harness.measuring import measures, tolerance


def line_of(source, text):
    lines = (PROJECT / "tests/workloads" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def copy_into(machine, path, name=None):
    return machine.own(Path(shutil.copy(path, machine.home / (name or path.name))))


def split_off_debug_file(machine, program, *options):
    """Returns a stripped copy of the program, and its debug file in another folder."""
    (machine.home / "symbols/deep").mkdir(parents=True)
    debug = machine.home / "symbols/deep/any-name.dbg"
    stripped = copy_into(machine, program)
    subprocess.run(["objcopy", "--only-keep-debug", *options, program, debug], check=True)
    subprocess.run(["strip", stripped], check=True)
    return stripped, debug


def own_functions(machine, capture, binary):
    rows = machine.json("report", capture)["functions"]
    return {row["function"]: row for row in rows
            if row["binary"] == binary and not row["function"].endswith("@plt")}


@measures
@pytest.mark.parametrize("compiler, flags", [
    ("c++", []), ("c++", ["-gdwarf-4", "-gz"]), ("c++", ["-gsplit-dwarf"]), ("clang++", []),
    ("c++", ["-Wl,--compress-debug-sections=zstd"])])
def test_a_function_is_one_row_whether_inlined_or_called(machine, workload, compiler, flags):
    capture = machine.record(workload("inlined.cpp", *flags, compiler=compiler))
    refine, smooth = "geometry::Mesh<float>::refine", "(anonymous namespace)::smooth"
    rows = machine.json("report", capture)["functions"]
    [refine_row] = [row for row in rows if "refine" in row["function"]]
    [smooth_row] = [row for row in rows if "smooth" in row["function"]]
    assert (refine_row["function"], smooth_row["function"]) == (refine, smooth)
    assert refine_row["location"].endswith(f"inlined.cpp:{line_of('inlined.cpp', 'void refine')}")
    below_main = {tuple(frames[frames.index("main") + 1:]) for frames, _ in machine.stacks(capture)
                  if frames[-1] == refine}
    assert below_main == {(smooth, refine), (refine,)}
    with tolerance():
        assert smooth_row["total"] / refine_row["total"] == pytest.approx(2 / 3, abs=0.1)


NAMESAKES = {
    "-g": ["Left::step", "Physics::update()::{lambda()#1}::operator()", "Right::step",
           "helper [namesakes.cpp]", "helper [namesakes_other.cpp]",
           "mix()::{lambda}::operator() [namesakes.cpp:2 *]",
           "mix()::{lambda}::operator() [namesakes.cpp:4 *]",
           "overloaded(double)", "overloaded(int)"],
    "-g0": ["Physics::update", "helper [namesakes.cpp]", "helper [namesakes_other.cpp]", "main",
            "mix", "overloaded(double)", "overloaded(int)"],
}


@pytest.mark.parametrize("compiler, flag", [
    ("c++", "-g"), ("c++", "-g0"), ("c++", "-g1"), ("clang++", "-gline-tables-only")])
def test_functions_of_one_name_are_told_apart(machine, workload, compiler, flag):
    other = PROJECT / "tests/workloads/namesakes_other.cpp"
    capture = machine.record(workload("namesakes.cpp", other, flag, compiler=compiler))
    rows = [row for row in machine.json("report", capture)["functions"]
            if row["binary"] == "namesakes" and row["samples"] > 3]
    labels = sorted(row.get("label", row["function"]) for row in rows)
    if flag in NAMESAKES:
        assert labels == [
            re.sub(r"\d \*", lambda units: str(line_of(
                "namesakes.cpp", f"{{ SPIN_MICROSECONDS({units[0]}")), label)
            for label in NAMESAKES[flag]]
    assert len(set(labels)) == (7 if flag == "-g0" else 9)
    assert set(labels) <= {frames[-1] for frames, _ in machine.stacks(capture)}

    # A script gets the name as before, and may ask by either.
    assert [row["function"] for row in rows].count("helper") == 2
    either = machine.backtrail("report", capture, "--callers", "helper")
    assert "2 functions are named 'helper'" in either.stderr
    assert "or ask for 'helper [namesakes_other.cpp]'" in either.stderr
    one = machine.json("report", capture, "--callers", "helper [namesakes_other.cpp]")
    assert (one["function"], one["label"]) == ("helper", "helper [namesakes_other.cpp]")


def test_an_inlined_method_is_not_placed_by_the_line_of_the_code_before_it(machine, workload):
    program = workload("neighbours.cpp", "-gline-tables-only", compiler="clang++")
    rows = machine.json("report", machine.record(program))["functions"]
    assert {row.get("label") for row in rows if row["function"] == "step"} == {
        f"step [neighbours.cpp:{line_of('neighbours.cpp', f'LOOP({factor})')}]"
        for factor in (3, 5)}


@pytest.mark.parametrize("flags", [["-g"], ["-g0", "-fno-optimize-sibling-calls"]], ids=str)
def test_a_piece_of_a_function_is_no_recursive_call(machine, workload, flags):
    program = workload("pieces.c", *flags)
    symbols = subprocess.run(["nm", program], check=True, text=True, stdout=subprocess.PIPE).stdout
    assert "frame.part.0" in symbols and "descend.part.0" in symbols
    capture = machine.record(program)
    stacks = {tuple(frames[frames.index("main"):]) for frames, count in machine.stacks(capture)
              if count > 3 and frames[-1] in ("frame", "descend") and "main" in frames}
    assert stacks == {("main", "frame"), ("main", "descend", "descend", "descend")}


def test_a_piece_is_no_recursive_call_in_a_capture_of_the_first_release(machine):
    capture = PROJECT.parent / "shared/cases/captures/ioquake3.trail"
    if not capture.exists():
        pytest.skip("../shared/cases is absent")
    capture = copy_into(machine, capture)

    def callers(function):
        return {row["function"] for row in machine.json("report", capture, "--callers", function)[
            "callers"]} - {"[truncated]"}

    assert callers("CL_Frame") == {"Com_Frame"}
    assert "FS_Read" not in callers("FS_Read")
    assert "R_RecursiveWorldNode" in callers("R_RecursiveWorldNode")


def damage_zstd(program):
    data = program.read_bytes()
    program.write_bytes(data.replace(b"\x28\xb5\x2f\xfd", b"oops"))


def pack_split_dwarf(program):
    pieces = list(program.parent.glob("*.dwo"))
    subprocess.run(["llvm-dwp", *pieces, "-o", f"{program}.dwp"], check=True)
    for piece in pieces:
        piece.unlink()


def damage_line_table(program):
    junk = program.with_name("junk")
    junk.write_bytes(b"\x40\0\0\0" + b"\x63" * 64)
    subprocess.run(["objcopy", f"--update-section=.debug_line={junk}", program], check=True)


@pytest.mark.parametrize("flags, spoil, cause", [
    (["-Wl,--compress-debug-sections=zstd"], damage_zstd, "cannot unpack .debug_"),
    (["-gsplit-dwarf", "-gdwarf-4"], pack_split_dwarf, ".dwp package"),
    ([], damage_line_table, "a line table cannot be read")], ids=["zstd", "dwp", "lines"])
def test_debug_information_that_cannot_be_read_is_warned_of(machine, flags, spoil, cause):
    program = machine.home / "inlined"
    subprocess.run(["c++", "-O2", "-g", *flags, f"-I{PROJECT}", "-o", program,
                    PROJECT / "tests/workloads/inlined.cpp"], check=True)
    spoil(program)
    capture = machine.record(program)
    warnings = [text for text in machine.json("info", capture)["warnings"] if str(program) in text]
    if spoil is pack_split_dwarf and not warnings:  # elfutils 0.191 and later read it
        assert machine.functions(capture)[0]["(anonymous namespace)::smooth"]["inlined"]
    else:
        assert len(warnings) == 1 and cause in warnings[0]
    assert "geometry::Mesh<float>::refine" in machine.functions(capture)[0]


@measures
def test_stripped_code_is_grouped_by_function_and_takes_no_neighbours_name(machine, workload):
    program = workload("split.c")
    partly = copy_into(machine, program)
    subprocess.run(["strip", "--keep-symbol=thirty", "--keep-symbol=main", partly], check=True)
    listing = subprocess.run(["nm", program], check=True, text=True, stdout=subprocess.PIPE).stdout
    address = {name: int(value, 16) for value, name in re.findall(r"(\w+) [tT] (\w+)", listing)}

    functions, _ = machine.functions(machine.record(partly, 400))
    names = f"split+{address['sixty']:#x}", "thirty", f"split+{address['ten']:#x}"
    shares = [functions[name]["total"] / functions["main"]["total"] for name in names]
    with tolerance():
        assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.08)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build-id", "checksum"])
def test_a_debug_link_is_followed_only_to_the_right_file(machine, workload, flags):
    stripped, debug = split_off_debug_file(machine, workload("split.c", *flags))
    subprocess.run(["objcopy", f"--add-gnu-debuglink={debug}", stripped], check=True)
    (machine.home / ".debug").mkdir()
    beside = Path(shutil.copy(debug, machine.home / ".debug"))
    assert "split.c:" in machine.functions(machine.record(stripped, 100))[0]["sixty"]["location"]

    shutil.copy(workload("split.c", "-O1", *flags), beside)
    capture = machine.record(stripped, 100, name="other.trail")
    assert f"{beside} is from another build" in str(machine.json("info", capture)["warnings"])
    names = own_functions(machine, capture, "split")
    assert names and all(name.startswith("split+0x") for name in names)


def test_mini_debug_info(machine, workload):
    stripped, debug = split_off_debug_file(machine, workload("split.c"))
    subprocess.run(["strip", "--strip-debug", debug], check=True)
    subprocess.run(["xz", debug], check=True)
    subprocess.run(["objcopy", f"--add-section=.gnu_debugdata={debug}.xz", stripped], check=True)
    assert {"sixty", "thirty", "main"} <= set(machine.functions(machine.record(stripped, 100))[0])


def test_libc_is_named_from_its_debug_package_by_its_public_names(machine):
    program = ("import time\n"
               "while time.process_time() < 0.5: [bytearray(3000) for _ in range(1000)]")
    capture = machine.record("/usr/bin/python3", "-c", program, options=["--rate", "high"])
    names = own_functions(machine, capture, "libc.so.6")
    assert {"malloc", "free", "_int_malloc"} <= set(names)
    assert "malloc.c:" in names["_int_malloc"]["location"]
    assert not {"__libc_malloc", "cfree", "__libc_free"} & set(names)


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "i686-linux-gnu", "aarch64-linux-gnu",
                                    "arm-linux-gnueabihf"])
def test_plt_entries_are_named_as_objdump_names_them(machine, workload, target):
    if not shutil.which(f"{target}-gcc"):
        pytest.skip(f"{target}-gcc is not installed")
    program = workload("stack_shapes.c", compiler=f"{target}-gcc")
    listing = subprocess.run([f"{target}-objdump", "-dF", program], check=True, text=True,
                             stdout=subprocess.PIPE).stdout
    entries = dict(re.findall(r"^\w+ <(\w+@plt)> \(File Offset: (\w+)\):", listing, re.M))
    file = perf.File()
    file.add_event(perf.IP | perf.TID)
    file.add_mapping(str(program), 0x100000, 0x100000, inode=program.stat().st_ino)
    for times, offset in enumerate(entries.values(), 1):
        for _ in range(times):
            file.add(9, file.words(0x100004 + int(offset, 16)) + file.pack("ii", 1, 1))
    (machine.home / "perf.data").write_bytes(file.as_file())
    assert len(entries) > 10
    assert sorted(machine.stacks("perf.data")) == sorted(
        ([name], times) for times, name in enumerate(entries, 1))


class Loader:
    """A program that has loaded `library.so`, and runs it on request."""

    def __init__(self, machine, workload, *flags):
        self.machine = machine
        self.first, self.second = (
            workload("plugin.c", "-shared", "-fPIC", f"-DWORK={name}_work", *flags,
                     name="library.so")
            for name in ("first", "other"))
        self.library = copy_into(machine, self.first)
        self.program = copy_into(machine, workload("loader.c"))
        self.monitor = machine.start_monitor()
        self.process = machine.spawn(self.program, self.library, stdin=subprocess.PIPE)
        wait_for(lambda: "ready" in self.process.output(), "the library to load")

    def attach(self):
        self.machine.backtrail("attach", self.process.pid)

    def run(self):
        before = self.process.output().count("done")
        os.write(self.process.stdin.fileno(), b"\n")
        wait_for(lambda: self.process.output().count("done") > before, "the library to run")

    def capture(self):
        return self.machine.captures / self.machine.backtrail("trigger").stdout.strip()

    def hottest_stack(self):
        return max(self.machine.stacks(self.capture()), key=lambda row: row[1])[0]


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build-id", "inode"])
def test_a_library_that_is_replaced_keeps_its_own_names(machine, workload, flags):
    loader = Loader(machine, workload, *flags)
    loader.attach()
    os.replace(copy_into(machine, loader.second, "new.so"), loader.library)
    loader.run()
    assert loader.hottest_stack()[-3:] == ["main", "plugin_run", "first_work"]


@pytest.mark.parametrize("flags", [[], ["-fuse-ld=lld"]], ids=["bfd", "lld"])
def test_binaries_that_were_replaced_before_attaching_are_read_from_the_process(
        machine, workload, flags):
    loader = Loader(machine, workload, *flags)
    os.replace(copy_into(machine, loader.second, "new.so"), loader.library)
    loader.program.unlink()
    loader.attach()
    loader.run()
    stack = loader.hottest_stack()
    # Memory holds the exported names only.
    assert stack[0] == "_start" and stack[-3:-1] == ["main", "plugin_run"]
    assert stack[-1].startswith("library.so+0x")


@pytest.mark.parametrize("sampler", ["perf", "timer"])
@pytest.mark.parametrize("how, flags", [
    ("unlinked", []), ("unlinked", ["-Wl,--build-id=none"]), ("apart", []), ("memfd", []),
    ("moved", []), ("moved", ["-fuse-ld=lld", "-falign-functions=8192"])])
def test_code_whose_file_is_gone_keeps_its_names(machine, workload, sampler, how, flags):
    library = copy_into(machine, workload("plugin.c", "-shared", "-fPIC", *flags))
    monitor = machine.start_monitor()
    run = machine.spawn("backtrail", "record", "--sampler", sampler, "-o", "out.trail", "--", "sh",
                        "-c", 'echo started; read line; exec "$@"', "sh",
                        workload("loader.c", *flags), library, how, stdin=subprocess.PIPE)
    wait_for(lambda: "started" in run.output(), "the program")
    freeze(monitor)  # so that it cannot win the race for the file
    try:
        os.write(run.stdin.fileno(), b"\n")
        wait_for(lambda: "ready" in run.output(), "the library to load")
    finally:
        monitor.send_signal(signal.SIGCONT)
    os.write(run.stdin.fileno(), b"\n")
    run.stdin.close()
    assert run.wait(PATIENCE) == 0
    stack = max(machine.stacks("out.trail"), key=lambda row: row[1])[0]
    assert stack[0] == "_start" and stack[-3:] == ["main", "plugin_run", "plugin_work"]


def test_a_library_is_still_searched_for_beside_the_program_that_loads_it(machine, workload):
    copy_into(machine, workload("plugin.c", "-shared", "-fPIC"), "beside.so")
    program = copy_into(machine, workload("loader.c", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"))
    for name in "beside.so", "$ORIGIN/beside.so":
        assert machine.backtrail("run", "--", program, name, input="").stdout == "ready\n"


def test_a_library_that_is_overwritten_in_place_keeps_the_names_that_were_read(machine, workload):
    loader = Loader(machine, workload)
    loader.attach()
    loader.run()
    before = own_functions(machine, loader.capture(), "library.so")
    loader.library.write_bytes(loader.second.read_bytes())
    assert "first_work" in before
    assert own_functions(machine, loader.capture(), "library.so").keys() == before.keys()


def test_a_library_that_is_overwritten_before_it_is_named_gives_addresses(machine, workload):
    loader = Loader(machine, workload)
    loader.attach()
    freeze(loader.monitor)
    try:
        loader.run()
        loader.library.write_bytes(loader.second.read_bytes())
    finally:
        loader.monitor.send_signal(signal.SIGCONT)
    capture = loader.capture()
    names = own_functions(machine, capture, "library.so")
    assert names and all(name.startswith("library.so+0x") for name in names)
    assert "overwritten" in str(machine.json("info", capture)["warnings"])


def test_the_helper_is_replaced_when_it_dies_and_leaves_when_nothing_is_recorded(machine, workload):
    loader = Loader(machine, workload)
    monitor = machine.status()["pid"]
    loader.attach()
    other = machine.backtrail("launch", "--", workload("split.c"), 100000).stdout.strip()
    machine.wait_until_held(0.2, programs=2)
    machine.backtrail("trigger")
    machine.backtrail("detach", other)
    os.kill(int(other), signal.SIGKILL)
    [helper] = children(monitor, "backtrail-names")
    os.kill(helper, signal.SIGKILL)
    loader.run()
    assert loader.hottest_stack()[-1] == "first_work"
    machine.backtrail("detach", loader.process.pid)
    wait_for(lambda: not children(monitor, "backtrail-names"), "the helper to leave")


@measures
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it generates x86-64 code")
def test_generated_code_is_named_from_its_map(machine, workload):
    result = machine.backtrail("record", "-o", "jit.trail", "--", workload("jit.c"))
    os.unlink(result.stdout.strip())
    stacks = {tuple(frames[-2:]): count for frames, count in machine.stacks("jit.trail")}
    generated = {("main", "JS:*first script.js:1:2"), ("main", "second"), ("main", "[anonymous]")}
    assert generated <= stacks.keys()
    with tolerance():
        assert {stack for stack, count in stacks.items() if count > 20} == generated


@measures
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it generates x86-64 code")
@pytest.mark.parametrize("way, sampler", [("map", "perf"), ("jitdump", "timer"),
                                          ("at-exit", "perf"), ("fork", "perf"), ("fork", "timer")])
def test_generated_code_has_the_name_of_its_time(machine, workload, way, sampler):
    result = machine.backtrail("record", "-o", "jit.trail", "--sampler", sampler, "--",
                               workload("jit_reuse.c"), way)
    for path in result.stdout.split():
        os.unlink(machine.home / path)
    rows = machine.json("report", "jit.trail")["functions"]
    times = {row["function"]: row["self"] for row in rows if row["binary"] == "[anonymous]"}
    assert times.keys() == {"menu", "level"}
    with tolerance():
        assert times["menu"] / sum(times.values()) == pytest.approx(2 / 3, abs=0.05)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it generates x86-64 code")
def test_a_container_has_its_own_files_and_its_own_process_ids(machine, workload):
    # Outside, that path is another program, and that map is not there.
    container = ["bwrap", "--unshare-pid", "--ro-bind", "/", "/", "--tmpfs", "/tmp",
                 "--ro-bind", workload("jit.c"), "/usr/bin/tac"]
    if machine.run(*container, "true", status=None).returncode:
        pytest.skip("this user may not make containers")
    capture = machine.record(*container, "/usr/bin/tac", options=["--no-agent"])
    assert ["main", "second"] in [frames[-2:] for frames, _ in machine.stacks(capture)]


@pytest.mark.skipif(not IS_ROOT, reason="kernel stacks need root")
def test_the_kernel_is_named_for_who_may_see_it(make_machine):
    machine = make_machine(uid=0)
    capture = machine.record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100")
    assert "vfs_read" in own_functions(machine, capture, "[kernel]")


@measures
@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fuse-ld=lld"], ["-fuse-ld=mold", "-no-pie"]],
                         ids=lambda flags: "".join(flags) or "plain")
def test_a_capture_of_a_stripped_program_is_named_later(machine, workload, flags):
    stripped, _ = split_off_debug_file(machine, workload("inlined.cpp", *flags),
                                       "--compress-debug-sections")
    capture = machine.record(stripped)
    names = own_functions(machine, capture, "inlined")
    assert names and all("+0x" in name for name in names)
    stripped.unlink()

    result = machine.backtrail("symbolize", capture, "--debug-folder", "symbols",
                               "-o", "named.trail")
    assert f"named {stripped}" in result.stderr
    stack = max(machine.stacks("named.trail"), key=lambda row: row[1])[0]
    assert stack[0] == "_start" and stack[-1] == "geometry::Mesh<float>::refine"
    functions, _ = machine.functions("named.trail")
    smooth = functions["(anonymous namespace)::smooth"]
    assert functions["main"]["location"].endswith(f"inlined.cpp:{line_of('inlined.cpp', 'main(')}")
    before, after = machine.json("info", capture), machine.json("info", "named.trail")
    assert [before[key] for key in ("samples", "duration_ns", "context_switches")] == [
        after[key] for key in ("samples", "duration_ns", "context_switches")]

    # A second time changes nothing, and an unstripped binary does as well as a debug file.
    machine.backtrail("symbolize", "named.trail", "-d", workload("inlined.cpp", *flags),
                      "-o", "again.trail")
    assert sorted(machine.stacks("again.trail")) == sorted(machine.stacks("named.trail"))
    with tolerance():
        assert smooth["total"] / functions["main"]["total"] == pytest.approx(2 / 3, abs=0.1)


def test_symbolize_refuses_another_build_and_loses_nothing(machine, workload):
    stripped, _ = split_off_debug_file(machine, workload("split.c"))
    capture = machine.record(stripped, 50)
    before = capture.read_bytes()

    def fails(*arguments, status=1):
        return machine.backtrail("symbolize", capture, *arguments, status=status).stderr

    other = workload("split.c", "-O1").parent
    message = fails("-d", other, "-o", "new.trail")
    assert re.search(r"build id .* [0-9a-f]{40} for .*/split", message)
    assert "no such file" in fails("-d", "absent", "-o", "new.trail")
    assert "--debug-folder" in fails("-o", "new.trail", status=2)
    assert "--force" in fails("-d", "symbols", "-o", capture)
    assert capture.read_bytes() == before and not (machine.home / "new.trail").exists()

    machine.backtrail("symbolize", capture, "-d", "symbols", "-o", capture, "--force")
    assert "sixty" in machine.functions(capture)[0]


def test_symbolize_says_when_it_was_given_only_the_stripped_binary(machine, workload):
    program = copy_into(machine, workload("split.c"))
    subprocess.run(["strip", program], check=True)
    result = machine.backtrail("symbolize", machine.record(program, 100), "-d", program, "-o",
                               "named.trail")
    assert f"{program} is stripped, so some of its code keeps its addresses" in result.stderr
