"""No capture that was named is lost: a killed monitor, a full disk, a broken catalog, a quota."""

import ctypes
import os
import random
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.machine import IS_ROOT, wait_for
from harness.trail import Trail

IN_CREATE = 0x100


def names(machine):
    return [row["name"] for row in machine.json("list")]


def attach_to_idler(machine, workload):
    """It is static, so that each new monitor need not read the C library's debug file."""
    process = machine.spawn(workload("idler.c", "-static"), stdin=subprocess.PIPE)
    wait_for(process.output, "the program")
    machine.backtrail("attach", process.pid)
    return process


def watch_for_new_files(folder):
    libc = ctypes.CDLL(None)
    watch = open(libc.inotify_init1(os.O_CLOEXEC), "rb", buffering=0)
    assert libc.inotify_add_watch(watch.fileno(), bytes(folder), IN_CREATE) >= 0
    return watch


def test_the_monitor_is_killed_at_random_instants(machine, workload):
    """Two hundred times, from the moment that a save creates its file until after its answer."""
    chance = random.Random(7)
    program = attach_to_idler(machine, workload)
    named, interrupted, longest_delay = [], set(), 0.004
    for _ in range(200):
        with open(os.pidfd_open(machine.status()["pid"])) as monitor, \
                watch_for_new_files(machine.captures) as watch:
            trigger = machine.spawn("backtrail", "trigger", stdout=subprocess.PIPE, text=True)
            watch.read(4096)
            time.sleep(longest_delay * chance.random() ** 3)
            signal.pidfd_send_signal(monitor.fileno(), signal.SIGKILL)
            select.select([monitor], [], [])
        interrupted.update(machine.captures.glob(".*.part"))
        printed = trigger.communicate()[0].split()
        # Keeps the instants on both sides of the answer, whatever the disk and the load.
        longest_delay *= 0.9 if printed else 1.04
        named += printed
        machine.backtrail("attach", program.pid)

    listed = names(machine)
    print(f"{len(named)} of 200 triggers were answered, {len(interrupted)} left half a file, and "
          f"{len(listed)} captures are listed")
    assert named and interrupted
    assert len(set(named)) == len(named) and set(named) <= set(listed)
    assert sorted(os.listdir(machine.captures)) == sorted(listed)
    for name in listed:
        assert Trail(machine.captures / name).events


def test_the_ring_outlasts_a_full_disk(machine, workload):
    if not IS_ROOT:
        pytest.skip("mounting a small disk needs root")
    data = machine.captures.parent
    machine.run("mkdir", "-p", data)
    mount = f'mount -t tmpfs -o size=1m,uid={machine.uid} small {data} && exec "$@"'
    monitor = subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", mount, "sh", *machine.command(["backtrail-monitor"])],
        env=machine.env, stderr=subprocess.DEVNULL, start_new_session=True)
    machine.processes.append(monitor)
    wait_for(machine.status, "the monitor")
    machine.spawn("backtrail", "run", "--", workload("split.c"))
    machine.wait_until_held(0.5)
    first = machine.backtrail("trigger").stdout.strip()

    disk = Path(f"/proc/{monitor.pid}/root{data}")
    with pytest.raises(OSError):
        (disk / "ballast").write_bytes(bytes(2 << 20))
    held = machine.status()["recordings"][0]["held_ns"]
    refused = machine.backtrail("trigger", status=1)
    assert not refused.stdout and "no space left" in refused.stderr
    assert names(machine) == os.listdir(disk / "captures") == [first]
    machine.backtrail("delete", first)
    assert not names(machine)

    (disk / "ballast").unlink()
    machine.backtrail("trigger")
    assert machine.json("list")[0]["duration_ns"] >= held


def test_the_listing_follows_the_folder_whatever_the_catalog_says(machine, workload):
    catalog = machine.captures.parent / "catalog.mdb"
    monitor = machine.start_monitor()
    attach_to_idler(machine, workload)
    name = machine.backtrail("trigger").stdout.strip()
    machine.own(shutil.copy(machine.captures / name, machine.captures / "z.trail"))
    assert names(machine) == [name, "z.trail"]

    machine.backtrail("shutdown")
    monitor.wait()
    catalog.write_bytes(catalog.read_bytes()[:8192] + random.Random(1).randbytes(100000))
    (machine.captures / name).unlink()
    assert names(machine) == ["z.trail"]


def test_the_quota_spares_what_was_asked_for_or_kept(machine, workload):
    def run_and_save():
        before = names(machine)
        machine.backtrail("run", "--save-on-exit", "--", "true")
        return names(machine)[-1], before

    machine.start_monitor("--quota", "1")
    attach_to_idler(machine, workload)
    asked = machine.backtrail("trigger").stdout.strip()
    kept, _ = run_and_save()
    machine.backtrail("keep", kept)
    run_and_save()
    last, before = run_and_save()
    assert len(before) == 3 and last not in before
    assert names(machine) == [asked, kept, last]
