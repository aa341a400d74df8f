"""The end-to-end tests' fixtures, for the host's side, and virtual machines."""

import pytest

from e2e.conftest import build_folder, homes, machine, make_machine, prefix, scratch  # noqa: F401
from guest import Guest

pytest_plugins = ["harness.measuring", "harness.skips"]


@pytest.fixture
def boot(tmp_path):
    guests = []

    def start(architecture, *options):
        guests.append(Guest(architecture, tmp_path, options))
        guests[-1].read_until("the guest is up")
        return guests[-1]

    yield start
    for guest in guests:
        guest.close()
