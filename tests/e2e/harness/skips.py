"""A pytest plugin: where CI=true, a test that is skipped for an unexpected reason fails."""

import os

import pytest

# Words of a skip's reason, and why no package or privilege could do away with it.
EXPECTED = {
    "under a sanitizer": "`not_sanitized` says why; the test runs in tests/run",
    "shared/cases": "those inputs are not part of the project",
    "x86-64 code": "the machine is of another architecture",
}


def refuse_unexpected_skip(report):
    if report.skipped and os.environ.get("CI") == "true":
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "xfail"
        if not any(words in reason for words in EXPECTED):
            report.outcome = "failed"
            report.longrepr = f"{reason}\nCI expects no such skip; see {__file__}"
            vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    refuse_unexpected_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_unexpected_skip((yield).get_result())
