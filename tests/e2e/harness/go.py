"""Builds the Go workloads."""

import os
import subprocess

from harness.machine import PROJECT


def build_go(program, build_folder, sources, *flags, cgo=False):
    home = build_folder / "go"  # for its cache
    subprocess.run(["go", "build", *flags, "-o", program, *sources], check=True,
                   cwd=PROJECT / "tests/workloads",
                   env={"PATH": os.environ["PATH"], "HOME": home, "CGO_ENABLED": str(int(cgo))})


def build_go_primes(program, build_folder, mode, cgo=False):
    """`mode` is Go's -buildmode. Without cgo, `exe` is static, and `pie` has the dynamic linker."""
    sources = ["primes/primes.go", "primes/is_prime_cgo.go" if cgo else "primes/is_prime.go"]
    build_go(program, build_folder, sources, f"-buildmode={mode}", cgo=cgo)
