"""Real programs behave under either sampler as they do unrecorded."""

import re
from collections import namedtuple

import pytest

from harness.machine import PATIENCE
from programs import PROGRAMS

Outcome = namedtuple("Outcome", "status output errors")


def run(machine, inputs, program, *recorder):
    """Runs a program to its end. Its errors come without Backtrail's own messages."""
    command = program.command(machine, inputs, program.limit)
    log = machine.home / "errors.log"
    with open(log, "wb") as errors:
        process = machine.spawn(*recorder, *command, stderr=errors)
    if program.sandbox:
        program.sandbox.watch(process, log, machine.home)
    status = process.wait(2 * PATIENCE)
    errors = log.read_text(errors="replace")
    print(errors)
    # A browser's log has times and pids in it, and what matters there has been checked.
    errors = "" if program.sandbox else re.sub(r"^backtrail: .*\n", "", errors, flags=re.MULTILINE)
    return Outcome(status, process.output().replace(str(machine.home), "~"), errors)


@pytest.fixture(scope="module", params=PROGRAMS, ids=lambda program: program.name)
def program(request):
    return request.param


@pytest.fixture(scope="module")
def unrecorded(new_machine, inputs, program):
    with new_machine(program.offline) as machine:
        outcome = run(machine, inputs, program)
    assert outcome.status == program.status
    assert re.search(rf"\b{program.answer}", outcome.output)
    return outcome


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_it_runs_as_it_does_unrecorded(new_machine, inputs, program, unrecorded, sampler):
    with new_machine(program.offline) as machine:
        capture = machine.home / "out.trail"
        recorded = run(machine, inputs, program,
                       "backtrail", "record", "--sampler", sampler, "-o", capture, "--")
        assert recorded._asdict() == unrecorded._asdict()
        info = machine.json("info", capture)
        functions, _ = machine.functions(capture)
    assert (info["sampler"], info["trigger"]) == (sampler, "exit")
    if sampler == "perf" or program.loads_agent:
        assert any(re.search(program.work, f"{row['binary']} {name}")
                   for name, row in functions.items())
    else:
        assert any(info["program"] in warning for warning in info["warnings"]), (
            "nothing says that the program was not sampled")
