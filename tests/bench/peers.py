"""The peers that Debian lacks. They come from conda-forge, where micromamba is installed."""

import shutil
import subprocess
import sys

PACKAGES = ["samply", "tracy-profiler-client"]


def conda_prefix(bench):
    """A folder with them, which an ordinary user can read; or None."""
    kept, copy = bench.build_folder / "peers", bench.scratch / "peers"
    if not (kept / "bin/samply").exists():
        if not shutil.which("micromamba"):
            return None
        command = ["micromamba", "create", "-y", "-q", "-p", kept, "-c", "conda-forge", *PACKAGES]
        if subprocess.run(command, stdout=sys.stderr).returncode != 0:
            return None
    if not copy.exists():
        shutil.copytree(kept, copy, symlinks=True)
    return copy
