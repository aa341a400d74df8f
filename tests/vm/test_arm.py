"""32-bit ARM: Debian's armhf kernel and programs, which have next to no unwind tables."""

import shlex

import pytest

from guest import ALLOW_PERF
from reading import assert_split, fetch_newest, is_whole

QUERY = ("create table t(a, b); with recursive c(x) as (select 1 union all select x + 1 from c "
         "where x < 40000) insert into t select x * x % 1007, printf('%d-%f', x, x) from c; "
         "create index i on t(b, a); select count(*), max(hex(b)) from t group by a % 2")


def capture_split(guest, machine, sampler, program="split-60-30-10"):
    guest.record(program=program)
    guest.wait_until_held(4)
    guest.run(f"backtrail trigger && kill {guest.recording()['pid']}")
    capture = fetch_newest(guest, machine)
    assert machine.json("info", capture)["sampler"] == sampler
    assert_split(machine, capture)
    return capture


@pytest.mark.parametrize("sampler", ["timer", "perf"])
def test_an_armhf_target_gives_whole_stacks(boot, machine, sampler):
    guest = boot("armhf")
    if sampler == "perf":
        guest.as_root(ALLOW_PERF)
    capture_split(guest, machine, sampler)
    assert "every read was whole" in guest.run("backtrail record -o ~/out.trail -- long-reads 500")

    guest.run("backtrail record -o ~/.local/share/backtrail/captures/sqlite.trail -- "
              f"sqlite3 :memory: {shlex.quote(QUERY)}")
    capture = fetch_newest(guest, machine)
    stacks = [row for row in machine.stacks(capture) if row[0] != ["[kernel or unsampled]"]]
    samples = sum(count for _, count in stacks)
    whole = sum(count for stack, count in stacks if is_whole(stack))
    stepping = sum(count for stack, count in stacks if "sqlite3_step" in stack[3:])
    print(f"sqlite3: {whole:.0f} of {samples:.0f} whole, {stepping:.0f} in sqlite3_step")
    assert whole >= 0.95 * samples > 100
    # The monitor shares the one core, and has kept up.
    functions, total = machine.functions(capture)
    assert functions["sqlite3_step"]["total"] > 0.8 * total
    assert stepping >= 0.9 * samples


def test_a_32_bit_program_is_recorded_on_an_aarch64_kernel(boot, machine):
    guest = boot("arm64")
    capture_split(guest, machine, "timer", "split-in-arm")
    guest.as_root(ALLOW_PERF)
    capture_split(guest, machine, "perf", "split-in-arm")
