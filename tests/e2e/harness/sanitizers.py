"""What the tests need to know when tests/sanitize runs them."""

import os
from pathlib import Path

import pytest

REPORTS = os.environ.get("BACKTRAIL_REPORTS")
IS_SANITIZED = REPORTS is not None


def not_sanitized(reason):
    """Marks a test that cannot hold for sanitized programs."""
    return pytest.mark.skipif(IS_SANITIZED, reason=f"under a sanitizer, {reason}")


def take_reports():
    """The reports that any process has written since the last call."""
    texts = []
    for path in Path(REPORTS).glob("report.*") if IS_SANITIZED else ():
        texts.append(f"{path.name}:\n{path.read_text(errors='replace')}")
        path.unlink()
    return texts
