"""What the tests need when tests/sanitize runs them. As a program, this fails on any report."""

import os
import re
import sys
from pathlib import Path

import pytest

REPORTS = os.environ.get("BACKTRAIL_REPORTS")
IS_SANITIZED = REPORTS is not None

# TSan tracks descriptors by number, but sees neither openat nor the raw system call that is libuv's
# close. So it takes a number that was given out again for a descriptor that two threads share.
# Once that is closed again the report has no location, and only the call tells.
ABOUT_A_DESCRIPTOR = (r"  Location is file descriptor |    #0 (?:accept4?|close|dup[23]?|"
                      r"epoll_create1?|eventfd|inotify_init1?|open(?:64)?|pipe2?|socket(?:pair)?) ")
NOT_FINDINGS = re.compile(r"^={18}\n(?:(?!={18}).*\n)*?(?:" + ABOUT_A_DESCRIPTOR + r").*\n"
                          r"(?:(?!={18}).*\n)*={18}\n|^ThreadSanitizer: reported \d+ warnings$",
                          re.MULTILINE)

# Tests that run side by side each read only the reports of their own programs. One of the other's
# would be blamed on the wrong test, or be read while it is half written.
REPORT_NAME = "report"
if IS_SANITIZED and "PYTEST_XDIST_WORKER" in os.environ:
    REPORT_NAME += "." + os.environ["PYTEST_XDIST_WORKER"]
    for variable in "ASAN_OPTIONS", "TSAN_OPTIONS":
        os.environ[variable] += f":log_path={REPORTS}/{REPORT_NAME}"

_taken = {}


def not_sanitized(reason):
    """Marks a test that cannot hold for sanitized programs."""
    return pytest.mark.skipif(IS_SANITIZED, reason=f"under a sanitizer, {reason}")


def take_reports():
    """The reports that any process has written since the last call."""
    texts = []
    for path in Path(REPORTS).glob(f"{REPORT_NAME}.*") if IS_SANITIZED else ():
        text = path.read_text(errors="replace")
        # A process that lives on keeps its file open, so what was read is remembered instead.
        reports = NOT_FINDINGS.sub("", text).strip()
        if reports != _taken.get(path, ""):
            texts.append(f"{path.name}:\n{reports}")
        _taken[path] = reports
    return texts


if __name__ == "__main__":
    sys.exit("\n".join(take_reports()) or 0)
