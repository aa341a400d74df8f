"""A newcomer's first capture: real programs, Debian's kernel as it comes, and the hotkey."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from guest import ALLOW_KEYBOARDS
from harness.go import build_go_primes
from harness.machine import PROJECT, wait_for

GAME = "/usr/games/chocolate-doom"
LEVELS = "/usr/share/games/doom/freedoom1.wad"


@pytest.fixture
def initramfs(tmp_path, build_folder):
    """The amd64 guest's, with a Go program and the host's Chocolate Doom added."""
    base, root = PROJECT / "build-vm/amd64", tmp_path / "root"
    for folder in "lib", "usr/bin":
        (root / folder).mkdir(parents=True)
    build_go_primes(root / "usr/bin/primes", build_folder, "pie")
    shutil.copy(GAME, root / "usr/bin")
    shutil.copy(LEVELS, root)
    libraries = subprocess.check_output(["ldd", GAME], text=True)
    for name, path in re.findall(r"(\S+) => (\S+)", libraries):
        if not (base / "root/lib" / name).exists():
            shutil.copy(path, root / "lib")
    # The kernel unpacks one archive after another.
    added = subprocess.check_output("find . | cpio --quiet --create --format newc --owner 0:0",
                                    shell=True, cwd=root)
    (tmp_path / "initramfs").write_bytes((base / "initramfs").read_bytes() + added)
    return tmp_path / "initramfs"


def capture_with_the_hotkey(guest, program, seconds, environment=""):
    """Runs a program for that long, presses the chord, and ends the program."""
    assert "press Ctrl+Shift+T" in guest.record(program=program, environment=environment)
    guest.wait_until_held(seconds)
    guest.control("sendkey ctrl-shift-t")
    wait_for(lambda: "saved" in guest.run("cat ~/run.log"), "the capture")
    guest.run(f"kill -9 {guest.recording()['pid']}")
    wait_for(lambda: not guest.json("status")["recordings"], "the program's end")


def samples_by(key, functions):
    samples = Counter()
    for row in functions.values():
        samples[row[key]] += row["samples"]
    return samples


def test_the_hotkey_captures_a_go_program_and_a_game(boot, machine, initramfs):
    guest = boot("amd64", "-m", "512", "-initrd", initramfs)
    guest.as_root(f"echo input:x:104:user >>/etc/group && {ALLOW_KEYBOARDS}")
    target = guest.pair(machine)
    capture_with_the_hotkey(guest, "primes 1000000000", 1)
    capture_with_the_hotkey(guest, "chocolate-doom -iwad /freedoom1.wad -nogui -nosound "
                            "-geometry 320x200 -playdemo demo1", 3, "SDL_VIDEODRIVER=dummy")

    reports = {}
    for row in machine.json("list", *target):
        machine.backtrail("fetch", row["name"], *target)
        capture = machine.captures / row["name"]
        info = machine.json("info", capture)
        assert (info["sampler"], info["trigger"]) == ("timer", "hotkey")
        reports[info["program"]], _ = machine.functions(capture)
    assert reports.keys() == {"primes", "chocolate-doom"}

    go = reports["primes"]
    [(hottest, samples)] = samples_by("function", go).most_common(1)
    assert hottest == "main.isPrime" and samples > 20

    # The game is stripped of every name but main. It draws, and SDL copies the picture.
    game = reports["chocolate-doom"]
    binaries = samples_by("binary", game)
    assert binaries["chocolate-doom"] > 20 and binaries["libSDL2-2.0.so.0"] > 20
    assert game["main"]["binary"] == "chocolate-doom"
    assert game["main"]["total"] > sum(row["self"] for row in game.values() if row["samples"]) / 2
