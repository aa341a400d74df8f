"""Builds the Go workload."""

import os
import subprocess

from harness.machine import PROJECT


def build_go_primes(program, build_folder, mode, cgo=False):
    """`mode` is Go's -buildmode. Without cgo, `exe` is static, and `pie` has the dynamic linker."""
    home = build_folder / "go"  # for its cache
    subprocess.run(["go", "build", f"-buildmode={mode}", "-o", program, "primes.go",
                    "is_prime_cgo.go" if cgo else "is_prime.go"],
                   cwd=PROJECT / "tests/workloads/primes", check=True,
                   env={"PATH": os.environ["PATH"], "HOME": home, "CGO_ENABLED": str(int(cgo))})
