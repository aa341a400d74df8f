"""File size beside samply. It runs only at perf_event_paranoid 1, so both record in a guest."""

import json
import re
import shlex
import shutil
import subprocess
import sysconfig

import peers
from frame import Figure, Missing, require, under
from harness.machine import PROJECT
from recording import REAL_PROGRAMS
from vm.guest import Guest

COUNT_SAMPLES = ("import gzip, json; threads = json.load(gzip.open('out'))['threads']; "
                 "print(sum(thread['samples']['length'] for thread in threads))")


def pack(scratch, samply):
    """The guest's initramfs, with samply and the host's own sqlite3 and python3 added."""
    subprocess.run([PROJECT / "tests/vm/build-guest", "amd64"], stdout=subprocess.DEVNULL,
                   check=True)
    root, initramfs = scratch / "guest", scratch / "initramfs"
    shutil.copytree(PROJECT / "build-vm/amd64/root", root, symlinks=True)
    library = sysconfig.get_path("stdlib")
    shutil.copytree(library, f"{root}{library}", symlinks=True)
    for program in samply, "/usr/bin/sqlite3", "/usr/bin/python3":
        shutil.copy(program, root / "usr/bin")
        for needed in re.findall(r"=> (\S+)", subprocess.check_output(["ldd", program], text=True)):
            shutil.copy(needed, root / "lib")
    for program in REAL_PROGRAMS:
        (root / program.__name__).write_text(f"exec {shlex.join(program(1))}\n")
    with open(initramfs, "wb") as output:
        subprocess.run("find . | cpio --quiet --create --format newc --owner 0:0", shell=True,
                       cwd=root, stdout=output, check=True)
    return initramfs


def file_size(bench):
    """File size at 1 kHz beside samply, on Debian's kernel under QEMU."""
    require("sqlite3", "qemu-system-x86_64", "cpio")
    if not (conda := peers.conda_prefix(bench)):
        raise Missing("samply")
    initramfs = pack(bench.scratch, conda / "bin/samply")
    guest = Guest("amd64", bench.scratch, ["-m", "1024", "-initrd", initramfs])
    try:
        guest.read_until("the guest is up")
        guest.as_root("sysctl kernel.perf_event_paranoid=1")
        for program in REAL_PROGRAMS:
            def record(recorder):
                guest.run(f"cd && rm -f out* && {recorder} -- sh /{program.__name__} >/dev/null")
                return int(guest.run("cd && mv out.* out && wc -c <out"))

            def ours():
                size = record("backtrail record -o out.trail")
                info = guest.run("backtrail info --json ~/out 2>/dev/null")
                return size / json.loads(info)["samples"]

            def samply():
                size = record("samply record --save-only --rate 997 -o out.json.gz")
                return size / int(guest.run(f"cd && python3 -c {shlex.quote(COUNT_SAMPLES)}"))

            sizes = bench.alternate(1, ours=ours, samply=samply)
            yield Figure(program.__name__, sizes["ours"], "bytes a sample", under(1, of_peer=True),
                         "samply", sizes["samply"])
    finally:
        guest.close()
