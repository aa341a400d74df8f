"""Fixtures. The tests use a real installation, in a prefix that the build was not told of."""

import hashlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.display import Display
from harness.machine import IS_ROOT, PROJECT, Machine
from harness.network import Network
from harness.sanitizers import take_reports

pytest_plugins = ["harness.measuring", "harness.skips"]


@pytest.fixture(scope="session", autouse=True)
def usual_signals():
    """A shell ignores these in a background job, and the programs under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def no_sanitizer_reports():
    """Ends after the test's machines, so it sees what their monitors report as they exit."""
    yield
    if reports := take_reports():
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture(scope="session")
def scratch():
    """A folder that an ordinary user can read, which pytest's own are not."""
    os.umask(0o022)
    folder = Path(tempfile.mkdtemp(prefix="backtrail-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def build_folder():
    return PROJECT / os.environ.get("BACKTRAIL_BUILD", "build-tests")


@pytest.fixture(scope="session")
def prefix(scratch, build_folder):
    subprocess.run(["meson", "install", "-C", build_folder, "--no-rebuild", "--quiet",
                    "--destdir", scratch / "installed"], check=True)
    return scratch / "installed/usr/local"


@pytest.fixture(scope="session")
def homes(scratch):
    return (scratch / f"home{number}" for number in itertools.count())


def machine_maker(prefix, homes):
    machines = []

    def make(**options):
        machines.append(Machine(prefix, next(homes), **options))
        return machines[-1]

    yield make
    for machine in reversed(machines):
        machine.close()
        shutil.rmtree(machine.home, ignore_errors=True)


@pytest.fixture
def make_machine(prefix, homes):
    yield from machine_maker(prefix, homes)


@pytest.fixture
def machine(make_machine):
    return make_machine()


@pytest.fixture(scope="module")
def shared_machine(prefix, homes):
    """One machine for a whole file of tests, for captures that are costly to make."""
    for make in machine_maker(prefix, homes):
        yield make()


@pytest.fixture
def launch(machine):
    """Launched programs outlive the monitor, so they are ended here."""
    processes = []

    def start(*arguments):
        result = machine.backtrail("launch", *arguments)
        result.pid = int(result.stdout)
        try:
            processes.append(os.pidfd_open(result.pid))
        except ProcessLookupError:
            pass
        return result

    yield start
    for process in processes:
        try:
            signal.pidfd_send_signal(process, signal.SIGKILL)
        except ProcessLookupError:
            pass
        os.close(process)


@pytest.fixture
def display():
    server = Display()
    yield server
    server.close()


@pytest.fixture
def network():
    if not IS_ROOT:
        pytest.skip("making network namespaces needs root")
    hosts = Network()
    yield hosts
    hosts.close()


@pytest.fixture(scope="session")
def private_mounts():
    """For tests that mount something under `unshare --mount`."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("a mount namespace needs root")


@pytest.fixture(scope="session")
def corpus():
    folder = PROJECT.parent / "shared/corpus"
    if not folder.is_dir():
        pytest.skip(f"the public sample files are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def workload(scratch):
    """`workload("split.c", "-no-pie")` compiles tests/workloads/split.c, once, with -O2 -g."""
    def build(source, *flags, compiler=None, name=None):
        compiler = compiler or ("c++" if source.endswith(".cpp") else "cc")
        key = hashlib.sha256(repr((source, flags, compiler)).encode()).hexdigest()[:12]
        program = scratch / "workloads" / key / (name or Path(source).stem)
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{PROJECT}",
                            PROJECT / "tests/workloads" / source, *map(str, flags), "-o", program],
                           check=True)
        return program
    return build
