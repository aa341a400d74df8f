"""The instructions of x264's assembly, against `perf annotate`."""

import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from harness import perf


def samples_of(result):
    return Counter({row["address"]: row["samples"] for row in result["instructions"]
                    if row["samples"]})


def is_simd(machine, capture, function):
    rows = machine.json("annotate", capture, function)["instructions"]
    return 2 * sum(bool(re.search(r"mm\d", row["text"])) for row in rows) > len(rows)


@pytest.fixture
def machine(new_machine):
    with new_machine(False) as made:
        yield made


def test_x264s_hottest_instructions_are_perfs_with_the_library_deleted(machine):
    [path] = re.findall(r"libx264\S* => (\S+)",
                        subprocess.check_output(["ldd", shutil.which("x264")], text=True))
    library = machine.home / os.path.basename(path)
    shutil.copy(path, library)
    machine.run("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=640x360", "-frames:v", 60,
                "-pix_fmt", "yuv420p", "in.y4m")
    encode = ["env", f"LD_LIBRARY_PATH={machine.home}", "x264", "--quiet", "--threads", "1", "-o",
              "/dev/null", "in.y4m"]
    capture = machine.record(*encode, options=["--rate", "10000"])
    name = next(row["function"] for row in machine.json("report", capture)["functions"]
                if "+0x" in row["function"] and is_simd(machine, capture, row["function"]))
    rows = machine.json("annotate", capture, name)["instructions"]
    start, size = rows[0]["address"], rows[-1]["address"] + rows[-1]["size"] - rows[0]["address"]

    # perf annotates only what has a symbol with a size, so its copy of the library gets one.
    sections = subprocess.check_output(["readelf", "-SW", path], text=True)
    text = int(re.search(r"\.text +\w+ +(\w+)", sections)[1], 16)
    subprocess.run(["objcopy", "--add-symbol", f"hot=.text:{start - text},global,function",
                    "--add-symbol", f"after=.text:{start + size - text},global,function",
                    path, library], check=True)
    data = perf.record(machine, *encode, options=["-F", "10000"])
    listing = machine.run("perf", "annotate", "-i", data, "--stdio", "-n", "hot").stdout
    theirs = Counter({int(address, 16): int(samples) for samples, address
                      in re.findall(r"^ +(\d+) +: +([0-9a-f]+): ", listing, re.M)})
    machine.backtrail("export", data, "-o", "perf.trail")
    library.unlink()
    shutil.rmtree(machine.home / ".debug", ignore_errors=True)

    # From perf's own samples every count is the same, and from another run the hot ones are.
    assert samples_of(machine.json("annotate", "perf.trail", "hot")) == +theirs
    result = machine.json("annotate", capture, name)
    assert {row["address"] for row in result["instructions"]} <= set(theirs)
    ours = samples_of(result)
    print(name, *([(hex(a), n) for a, n in side.most_common(5)] for side in (ours, theirs)))
    hottest = [address for address, _ in ours.most_common(5)]
    assert (sum(theirs[address] for address in hottest)
            >= 0.5 * sum(count for _, count in theirs.most_common(5)))
