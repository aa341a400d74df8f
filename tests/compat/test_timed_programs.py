"""--time on packaged programs, which are stripped and know nothing of it."""

import random
import re

import pytest

from harness.marked import calls

WIDTH, HEIGHT, FRAMES, NOISY = 352, 288, 60, 41
ENCODE = ["x264", "--quiet", "--no-progress", "--threads", "1", "--tune", "zerolatency", "--crf",
          "18", "in.y4m", "-o"]
QUERIES = """
create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)
    insert into t select i, printf('%08x', i * 2654435761 % 4294967296) from n;
create index by_b on t(b);
select a, rank() over (order by b), json_object('b', b) from t order by b limit 3;
select * from missing;
"""


@pytest.fixture
def machine(new_machine):
    with new_machine(False) as made:
        yield made


def write_video(path):
    """A moving ramp, with one frame of noise."""
    size = WIDTH * HEIGHT
    with open(path, "wb") as video:
        video.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30:1 Ip C420\n".encode())
        for number in range(1, FRAMES + 1):
            ramp = bytes((x + 2 * number) % 256 for x in range(WIDTH)) * HEIGHT
            video.write(b"FRAME\n" + (random.Random(1).randbytes(size * 3 // 2) if number == NOISY
                                      else ramp + b"\x80" * (size // 2)))


def test_x264s_slow_frame_is_found_within_the_library(machine):
    write_video(machine.home / "in.y4m")
    machine.run(*ENCODE, "plain.264")
    capture = machine.record(*ENCODE, "timed.264",
                             options=["--rate", "4000", "--time", "libx264:x264_encoder_encode"])
    assert (machine.home / "timed.264").read_bytes() == (machine.home / "plain.264").read_bytes()
    assert calls(machine, capture) == {"x264_encoder_encode": FRAMES}
    assert re.search(rf"x264_encoder_encode {NOISY} took .* libx264\.so\.\d+\+0x",
                     machine.backtrail("hitches", capture, "--metric", "cpu").stdout)


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_sqlite_says_the_same_with_all_its_functions_timed(machine, sampler):
    plain = machine.run("sqlite3", ":memory:", input=QUERIES, status=1)
    timed = machine.backtrail("record", "--sampler", sampler, "--time", "*", "--time",
                              "libsqlite3:*", "-o", "out.trail", "--", "sqlite3", ":memory:",
                              input=QUERIES, status=1)
    assert timed.stdout == plain.stdout and plain.stderr in timed.stderr
    rows = machine.json("report", "out.trail", "--metric", "zones", "--limit", "0")["functions"]
    assert len(rows) > 500
