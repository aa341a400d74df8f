"""Stacks are whole and right, in programs written to be awkward and in Debian's own."""

import os
import platform
import re
import shutil
import subprocess
from functools import partial
from collections import Counter

import pytest

from harness import perf
from harness.go import build_go
from harness.machine import PROJECT
from harness.measuring import measures, tolerance

only_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86-64 code")

SQLITE = ["sqlite3", ":memory:", "with recursive c(x) as (select 1 union all select x + 1 from c "
          "where x < 2000000) select count(*), sum(x * x % 7), max(hex(x)) from c"]
PYTHON = ["/usr/bin/python3", "-c", """
import json, re
def fibonacci(n):
    return n if n < 2 else sum(map(fibonacci, (n - 1, n - 2)))
for _ in range(6):
    fibonacci(26)
    re.findall(r"(\\d+), ", json.dumps(sorted(range(200000), key=str)))
"""]


def whole_share(stacks):
    """By the frames that glibc starts a program or a thread with, not by our own mark."""
    def is_whole(frames):
        return frames[0] != "[truncated]" and (
            {"__libc_start_main", "start_thread", "_dl_start", "_dl_init"} & set(frames[:4]))
    total = sum(count for _, count in stacks)
    share = sum(count for frames, count in stacks if is_whole(frames)) / total
    print(f"{share:.2%} of {total:.0f} stacks are whole")
    return share


def leaves(stacks):
    counts = Counter()
    for frames, count in stacks:
        counts[frames[-1]] += count
    return counts


@measures
@pytest.mark.parametrize("command", [SQLITE, PYTHON], ids=["sqlite3", "python3"])
def test_debians_programs_have_whole_stacks_and_perfs_hottest_functions(machine, command):
    # Both watch the same run, since two runs differ on a busy machine.
    capture = machine.record("perf", "record", "-q", "-F", "2999", "-e", "cpu-clock:u", "-o",
                             "perf.data", "--", *command, options=["--rate", "2500"])
    stacks = machine.stacks(capture, "--thread", os.path.basename(command[0]), "--fold-inlined")
    stacks = [row for row in stacks if row[0] != ["[kernel or unsampled]"]]
    assert whole_share(stacks) >= 0.995

    ours, theirs = leaves(stacks), perf.self_samples(machine, "perf.data")["cpu-clock:u"]
    named = [name for name, _ in theirs.most_common() if not name.startswith(("0x", "__", "cfree"))]
    with tolerance():
        assert next(name for name, _ in ours.most_common() if "+0x" not in name) == named[0]
        assert [ours[name] / ours.total() for name in named[:5]] == pytest.approx(
            [theirs[name] / theirs.total() for name in named[:5]], abs=0.05)


@pytest.fixture(scope="module")
def video(scratch):
    path = scratch / "video.y4m"
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i",
                    "testsrc2=size=640x360,noise=alls=12:allf=t", "-frames:v", "40", "-pix_fmt",
                    "yuv420p", path], check=True)
    yield path
    path.unlink()


def x264(video, threads):
    return ["x264", "--quiet", "--no-progress", "--preset", "slow", "--threads", threads,
            "-o", "/dev/null", video]


def ffmpeg(video, threads, loops="12"):
    return ["ffmpeg", "-nostdin", "-v", "error", "-stream_loop", loops, "-threads", threads, "-i",
            video, "-filter_threads", threads, "-vf", "scale=1280:720", "-threads", threads,
            "-c:v", "mpeg4", "-f", "null", "-"]


@measures
@pytest.mark.parametrize("codec", [x264, ffmpeg])
def test_codecs_have_whole_stacks(machine, video, codec):
    stacks = machine.stacks(machine.record(*codec(video, "2")))
    # Their assembly is many functions, though it has neither symbols nor unwind tables.
    assert leaves(stacks).most_common(1)[0][1] < 0.3 * leaves(stacks).total()
    with tolerance():  # it takes every CPU, and a monitor that is starved too loses records
        assert whole_share(stacks) >= 0.95


@measures
def test_llvmpipe_has_whole_stacks(machine, display):
    capture = machine.record("glmark2", "-s", "400x300", "-b", "shading:nframes=200",
                             env={"DISPLAY": display.name, "LIBGL_ALWAYS_SOFTWARE": "1"})
    stacks = machine.stacks(capture)
    assert leaves(stacks)["[anonymous]"] > 20
    with tolerance():
        assert whole_share(stacks) >= 0.95


@only_x86_64
@pytest.mark.parametrize("codec", [x264, partial(ffmpeg, loops="100")], ids=["x264", "ffmpeg"])
def test_inferred_callers_are_where_the_functions_return_to(build_folder, video, codec):
    # About one in 150 is wrong, so among 30 there would be too many in one run of 60.
    checks = os.environ.get("BACKTRAIL_GUESSES", "100")
    result = subprocess.run([build_folder / "tests/unit/unwind/check_guesses", checks,
                             *codec(video, "1")], check=True, text=True, stdout=subprocess.PIPE)
    right, wrong = map(int, result.stdout.split())
    print(f"{right} right, {wrong} wrong")
    assert right >= 60 and wrong <= 0.05 * right


BUILDS = {
    "bfd": ("cc", []),
    "bfd-no-pie": ("cc", ["-no-pie", "-fcf-protection", "-Wl,-z,ibtplt"]),
    "lld": ("clang", ["-fuse-ld=lld"]),
    "lld-no-pie": ("cc", ["-fuse-ld=lld", "-no-pie"]),
    "mold": ("cc", ["-fuse-ld=mold", "-O0"]),
    "mold-no-pie": ("cc", ["-fuse-ld=mold", "-no-pie"]),
    "debug-frame": ("cc", ["-fno-asynchronous-unwind-tables", "-gz"]),
    "i386": ("i686-linux-gnu-gcc", ["-Wl,-rpath=/usr/i686-linux-gnu/lib",
                                    "-Wl,--dynamic-linker=/usr/i686-linux-gnu/lib/ld-linux.so.2"]),
}

# A function, and what every stack through it must look like from the entry point on.
SHAPES = [
    ("handler", r"main;interrupted;[^;]+;handler\b"),
    ("through_plt", r"main;through_plt\b"),
    ("through_vdso", r"main;through_vdso\b"),
    ("first_work", r"main;with_plugin;plugin_run;first_work\b"),
    ("second_work", r"main;with_plugin;plugin_run;second_work\b"),
    ("after_fork", r"main;after_fork\b"),
    ("after_exec", r"main;after_exec\b"),
]


@measures
@only_x86_64
@pytest.mark.parametrize("build", BUILDS)
def test_stacks_are_right_through_awkward_places(machine, workload, build):
    compiler, flags = BUILDS[build]
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    library_flags = [flag for flag in flags if flag.startswith("-fuse-ld")]
    plugins = [workload("plugin.c", "-shared", "-fPIC", f"-DWORK={name}_work", *library_flags,
                        compiler=compiler, name=f"{name}.so") for name in ("first", "second")]
    program = workload("stack_shapes.c", *flags, compiler=compiler)
    capture = machine.record(program, 40, *plugins, options=["--rate", "2500"])
    stacks = machine.stacks(capture, "--fold-inlined")

    def through(function):
        return [(";".join(frames), count) for frames, count in stacks if function in frames]

    for function, shape in SHAPES:
        assert through(function), function
        for stack, _ in through(function):
            assert re.match(r"_start;__libc_start_main;[^;]+;" + shape, stack)
    assert through("in_thread") and through("work")
    for stack, _ in through("in_thread"):
        assert re.match(r"[^;\[]+;[^;]+;in_thread\b", stack)

    # No sample skipped the function that called into the PLT, the vDSO or the work. In some runs
    # the processor takes no interrupt at the stub's one instruction; test_every_instruction.c
    # steps through it.
    assert {stack.split(";main;")[1] for stack, _ in through("pthread_testcancel@plt")} <= {
        "through_plt;pthread_testcancel@plt"}
    assert [stack for stack, _ in through("through_plt")
            if "through_plt;stack_shapes+0x" in stack] == []
    for stack, _ in through("work"):
        assert re.search(r";(handler|in_thread|after_fork|after_exec);work\b", stack)
    in_vdso = [row for row in machine.json("report", capture)["functions"]
               if row["binary"] == "[vdso]"]
    assert sum(count for _, count in through("[truncated]")) <= 2
    with tolerance():
        assert sum(row["samples"] for row in in_vdso) > 10
        for function in [*dict(SHAPES), "in_thread"]:
            assert sum(count for _, count in through(function)) > 30, function


def weight_of(stacks, pattern):
    return sum(count for frames, count in stacks if re.fullmatch(pattern, ";".join(frames)))


@measures
@only_x86_64
@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_stacks_go_on_past_the_copy_and_across_stacks(machine, workload, sampler):
    program = workload("other_stacks.c", "-fno-omit-frame-pointer")
    stacks = machine.stacks(machine.record(program, 100, options=["--sampler", sampler]),
                            "--fold-inlined")
    start = "_start;__libc_start_main;[^;]+;main;"
    for function, shape in [("large_frame", start + "load_level;huge_frame;large_frame"),
                            ("handler", start + "interrupted;[^;]+;handler"),
                            ("raised_handler", start + "raising;raise;.+;raised_handler"),
                            ("coroutine_frame", r"[^;\[]+;deep_coroutine;coroutine_frame"),
                            ("coroutine", r"[^;\[]+;coroutine"),
                            ("bare_coroutine", "bare_coroutine")]:
        right = weight_of(stacks, shape + ";work.*")
        assert weight_of(stacks, rf"(?!\[truncated)(.*;)?{function};work.*") == right
        with tolerance():  # the first few come before the sampler knows what they need
            assert right > weight_of(stacks, rf"\[truncated\];(.*;)?{function};work.*"), function


@only_x86_64
@pytest.mark.parametrize("mode", ["exe", "exe-sectionless", "pie-external"])
def test_stripped_go_has_names_lines_and_callers(machine, build_folder, mode):
    program = machine.home / "churn"
    build_go(program, build_folder, ["churn.go"], f"-buildmode={mode[:3]}",
             "-ldflags=-s -w" + " -linkmode=external" * mode.endswith("external"),
             cgo=mode.endswith("external"))
    if mode.endswith("sectionless"):  # as good as with the names that llvm-strip garbles
        header = bytearray(program.read_bytes())
        header[0x28:0x30], header[0x3c:0x40] = bytes(8), bytes(4)
        program.write_bytes(header)
    capture = machine.record(program)
    stacks = [row for row in machine.stacks(capture) if "main.churn" in row[0]]
    served = weight_of(stacks, r"runtime.goexit;(main.main.[^;]+;)?main.serve;main.churn.*")
    direct = weight_of(stacks, r"runtime.goexit;runtime.main;main.main;main.churn.*")
    assert served and direct and served + direct >= 0.95 * weight_of(stacks, ".*")
    assert weight_of(stacks, ".*;main.churn;main.twice;main.mix")
    lines = machine.json("report", capture, "--by", "line")["functions"]
    assert {row["location"] for row in lines if row["function"] == "main.mix"} == {
        f"{PROJECT}/tests/workloads/churn.go:6"}


@only_x86_64
def test_a_sample_that_comes_with_a_signal_for_go_is_not_its_handlers(machine, build_folder):
    program = machine.home / "profiled"
    build_go(program, build_folder, ["profiled.go"], cgo=True)
    stacks = machine.stacks(machine.record(program, options=["--sampler", "timer"]))
    assert weight_of(stacks, ".*;main.main") > 10 * weight_of(stacks, ".*igtramp")


@only_x86_64
def test_a_static_program(machine, workload):
    stacks = machine.stacks(machine.record(workload("split.c", "-static"), 200))
    assert whole_share(stacks) >= 0.99


@pytest.mark.parametrize("flags", [[], ["-fomit-frame-pointer", "-mbranch-protection=standard"]],
                         ids=["plain", "signed"])
def test_aarch64_stacks_are_unwound_on_any_machine(machine, workload, flags):
    if not shutil.which("aarch64-linux-gnu-gcc") or not shutil.which("qemu-aarch64"):
        pytest.skip("it needs aarch64-linux-gnu-gcc and qemu-aarch64")
    program = workload("snapshots_aarch64.c", *flags, compiler="aarch64-linux-gnu-gcc")
    result = machine.run("qemu-aarch64", "-cpu", "max", "-L", "/usr/aarch64-linux-gnu", program,
                         encoding=None)
    file = perf.File()
    file.add_event(perf.IP | perf.TID | perf.REGS_USER | perf.STACK_USER, registers=2**33 - 1)
    file.add_text(6, "aarch64")
    for line in result.stderr.decode().splitlines():
        span, _, offset, _, inode, *path = line.split()
        start, end = (int(part, 16) for part in span.split("-"))
        file.add_mapping("".join(path) or "//anon", start, end - start, int(offset, 16), int(inode))
    samples = result.stdout
    while samples:
        registers, size = samples[:264], int.from_bytes(samples[264:272], "little")
        file.add(9, registers[256:] + file.pack("iiQ", 1, 1, 2) + registers
                 + samples[264:272 + size] + file.words(size))
        samples = samples[272 + size:]
    (machine.home / "perf.data").write_bytes(file.as_file())

    stacks = [";".join(frames) for frames, _ in machine.stacks("perf.data")]
    for shape in ("with_alloca;leaf", "qsort_r;(.+;)?compare", "assembly_leaf",
                  "raise;[^;]+;signal_return;handler;leaf", "assembly_with_record;leaf"):
        pattern = f"_start;__libc_start_main;[^;]+;main;run;{shape}"
        assert any(re.fullmatch(pattern, stack) for stack in stacks), stacks
