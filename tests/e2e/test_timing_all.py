"""Timing every function that can be patched changes nothing that a program prints."""

import platform
import re
import subprocess

import pytest

from harness.machine import PROJECT

SQL = """
create table t(a, b);
with recursive c(x) as (select 1 union all select x + 1 from c where x < 300)
    insert into t select x, printf('%x', x * x) from c;
create index i on t(b);
select a % 3, count(*), avg(a), max(b), json_group_array(a) from t where b like '%1' group by 1;
select a, sum(a) over (order by b rows 2 preceding) from t order by b desc limit 5;
create virtual table f using fts5(x);
insert into f select b from t;
select count(*) from f where f match '1*';
select date('2024-02-28', '+2 days'), round(sqrt(2), 6);
"""


def record_unchanged(machine, command, *options):
    """Returns the counts of calls, and what was said."""
    plain = subprocess.run(command, capture_output=True, text=True, check=True)
    timed = machine.backtrail("record", *options, "-o", "out.trail", "--", *command)
    assert timed.stdout == plain.stdout != ""
    rows = machine.json("report", "out.trail", "--metric", "zones")["functions"]
    return {row["function"]: row["calls"] for row in rows}, timed.stderr


def test_each_kind_of_first_instruction_runs_once_moved(machine, workload):
    folder = PROJECT / "tests/workloads/prologues"
    program = workload("prologues/main.c", folder / f"{platform.machine()}.S")
    counts, _ = record_unchanged(machine, [program], "--time", "*",
                                 "--frame-at", "leaves_registers")
    safe = [count for name, count in counts.items() if name.startswith("safe_")]
    assert safe == [3] * (13 if platform.machine() == "x86_64" else 10)
    assert counts["helper"] == 9


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_all_of_sqlite(machine, sampler):
    counts, said = record_unchanged(machine, ["sqlite3", ":memory:", SQL], "--sampler", sampler,
                                    "--time", "*", "--time", "libsqlite3:*")
    matched, timed = (int(number.replace(",", "")) for number in
                      re.search(r"libsqlite3:\* matches (\S+) functions: (\S+)", said).groups())
    assert timed > 0.99 * matched > 1000
    assert len(counts) > 500 and counts["sqlite3_open_v2"] == 1


def test_all_of_a_program_with_exceptions_and_its_libraries(machine, workload):
    counts, _ = record_unchanged(machine, [workload("timing/throws.cpp")], "--time", "*:*")
    assert (counts["timed::thrower"], counts["__cxa_throw"], counts["main"]) == (101, 101, 1)


def test_a_binary_that_has_only_inlined_copies_is_named(machine, workload):
    """glibc's header has an inline atoi, so libc's own is patched and never called."""
    result = machine.backtrail("record", "--time", "atoi", "-o", "out.trail", "--",
                               workload("timing/inlines.c"), "0")
    assert "leaves out a binary: it is inlined into all its callers in inlines" in result.stderr
