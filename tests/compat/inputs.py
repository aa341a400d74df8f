"""What the programs need before they can run. Each thing is made once, when first asked for."""

import functools
import shutil

from harness.go import build_go_primes
from harness.machine import PROJECT


class Inputs:
    def __init__(self, folder, build_folder, workload, new_machine):
        self.folder = folder
        self.build_folder = build_folder
        self.workload = workload
        self.new_machine = new_machine
        # The programs run as another user, who may not be able to enter the project's tree.
        shutil.copytree(PROJECT / "tests/workloads/primes", folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)

    def __truediv__(self, name):
        return self.folder / name

    def c(self, *flags, compiler=None):
        return self.workload("primes/primes.c", *flags, compiler=compiler)

    def go(self, mode, cgo=False):
        program = self.folder / f"go-{mode}{'-cgo' * cgo}" / "primes"
        if not program.exists():
            build_go_primes(program, self.build_folder, mode, cgo)
        return program

    @functools.cached_property
    def wine_prefix(self):
        folder = self.folder / "wine"
        folder.mkdir()
        with self.new_machine(offline=True) as machine:
            # Without the overrides, Wine offers to download its .NET and its web engine.
            machine.run("sh", "-ec", "wineboot --init; wineserver --wait", timeout=500,
                        env={"WINEPREFIX": str(machine.own(folder)),
                             "WINEDLLOVERRIDES": "mscoree,mshtml="})
        return folder
