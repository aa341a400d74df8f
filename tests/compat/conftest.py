"""The end-to-end tests' fixtures, and machines that can reach nothing."""

import contextlib
import shutil

import pytest

from e2e.conftest import (build_folder, homes, prefix, scratch, usual_signals,  # noqa: F401
                          workload)
from harness.machine import IS_ROOT, Machine
from harness.network import Host
from inputs import Inputs

pytest_plugins = ["harness.skips"]


@pytest.fixture(scope="session")
def new_machine(prefix, homes):  # noqa: F811
    """`with new_machine(offline) as machine`. An offline one has loopback, and no other network."""
    @contextlib.contextmanager
    def make(offline):
        with contextlib.ExitStack() as cleanup:
            namespace = None
            if offline:
                if not IS_ROOT:
                    pytest.skip("making network namespaces needs root")
                host = cleanup.enter_context(contextlib.closing(Host()))
                host.run("ip", "link", "set", "lo", "up")
                namespace = host.namespace
            machine = Machine(prefix, next(homes), namespace)
            cleanup.callback(shutil.rmtree, machine.home, ignore_errors=True)
            cleanup.callback(machine.close)
            machine.env["TMPDIR"] = str(machine.home)
            yield machine
    return make


@pytest.fixture(scope="session")
def inputs(scratch, build_folder, workload, new_machine):  # noqa: F811
    return Inputs(scratch / "inputs", build_folder, workload, new_machine)
