"""32-bit ARM code, unwound and named on this machine. tests/vm records it on a real kernel."""

import json
import re
import subprocess

import pytest

from harness import perf

COMPILER = "arm-linux-gnueabihf-gcc"


@pytest.mark.parametrize("flags, start", [
    (["-g0"], []),
    (["-g0", "-marm", "-funwind-tables"], []),
    (["-g0", "-O0"], ["thread"]),
    (["-marm", "-fno-omit-frame-pointer"], ["coroutine"]),
], ids=["thumb", "arm-exceptions", "thread", "coroutine"])
def test_every_instruction_has_its_true_callers(build_folder, workload, tmp_path, flags, start):
    program = workload("awkward_arm.c", "-Wl,-z,now", *flags, compiler=COMPILER)
    result = subprocess.run([build_folder / "tests/unit/unwind/check_arm", "10000", "0",
                             "/usr/arm-linux-gnueabihf", program, *start],
                            cwd=tmp_path, check=True, capture_output=True, text=True)
    counts = json.loads(result.stdout)
    problems = re.findall("^(?:wrong|truncated).*", result.stderr, re.M)
    assert counts["whole"] == counts["stacks"] > (50 if start else 1500), problems
    assert counts["wrong"] == 0, problems


def test_a_stripped_programs_functions_are_told_apart_and_named_later(machine, workload):
    program = workload("awkward_arm.c", compiler=COMPILER)
    stripped = machine.home / "stripped"
    subprocess.run(["arm-linux-gnueabihf-strip", program, "-o", stripped], check=True)
    listing = subprocess.check_output(["arm-linux-gnueabihf-nm", "-S", program], text=True)
    rows = re.findall(r"(\w+) (\w+) [tT] (leaf|with_\w+|recursive|run|main)$", listing, re.M)
    functions = {name: (int(address, 16), int(size, 16)) for address, size, name in rows}
    file = perf.File()
    file.add_event(perf.IP | perf.TID)
    file.add_mapping(str(stripped), 0x100000, 0x100000, inode=stripped.stat().st_ino)
    for address, size in functions.values():
        for place in address, address + size - 2:
            file.add(9, file.words(0x100000 + place) + file.pack("ii", 1, 1))
    (machine.home / "perf.data").write_bytes(file.as_file())
    assert len(functions) == 9
    assert sorted(machine.stacks("perf.data")) == sorted(
        ([f"stripped+{address:#x}"], 2) for address, _ in functions.values())

    machine.backtrail("symbolize", "perf.data", "--debug-folder", program.parent,
                      "-o", "named.trail")
    assert sorted(machine.stacks("named.trail")) == sorted(([name], 2) for name in functions)
