"""A service under Debian's systemd, set up as docs/services.md says."""

import re

from guest import ALLOW_PERF
from harness.machine import PROJECT, wait_for


def test_a_service_is_recorded_from_boot(boot, machine):
    def show(name, unit="player"):
        return guest.as_root(f"systemctl show --value -p {name} {unit}").strip()

    def order(letter):
        guest.as_root(f"echo {letter} >/run/orders; systemctl kill -s HUP --kill-whom=main player")

    def fetch(trigger):
        """The one capture that is new."""
        def new():
            return [row for row in machine.json("list", *target) if row["name"] not in seen]
        [row] = wait_for(new, f"a capture by {trigger}")
        assert row["trigger"] == trigger
        seen.append(row["name"])
        return machine.backtrail("fetch", *target, row["name"]).stdout.strip()

    def restart_after(result):
        wait_for(lambda: show("ActiveState") in ("failed", "inactive"), "the service's end")
        assert show("Result") == result
        guest.as_root("systemctl reset-failed; systemctl start player")

    guest = boot("amd64", "-m", "512", "-initrd", PROJECT / "build-vm/systemd/initramfs")
    assert show("StatusText") == "socket 1, defaults 1, reloads 0"
    said = guest.as_root("journalctl -u player -o cat")
    assert f"recording player (pid {show('MainPID')}) with the timer sampler" in said
    assert not re.search("hotkey|desktop|display", said)

    as_media = "su media -s /bin/sh -c"
    guest.as_root(f"{as_media} 'backtrail listen'")
    code = guest.as_root(f"{as_media} 'backtrail invite' 2>/dev/null").strip()
    address = re.search(r"127\.0\.0\.1 +\d+", guest.control("info usernet"))[0]
    target = "--target", ":".join(address.split())
    machine.backtrail("pair", target[1], code)
    seen = []

    guest.as_root("systemctl reload player")
    wait_for(lambda: show("StatusText").endswith("reloads 1"), "the reload")
    wait_for(lambda: machine.json("status", *target)["recordings"][0]["held_ns"] > 4e9,
             "a time longer than the watchdog's")
    machine.backtrail("trigger", *target)
    capture = fetch("rpc")
    assert "backtrail cannot" not in machine.backtrail("info", capture).stderr
    functions, total = machine.functions(capture)
    assert functions["work"]["total"] > total / 2

    order("c")
    assert re.search(r"\(pid \d+\) crashed with SIGSEGV", machine.backtrail(
        "info", "--json", fetch("crash")).stdout)

    guest.as_root("systemctl stop player")
    assert show("ExecMainStatus") == "7"
    assert "work" in machine.functions(fetch("exit"))[0]
    restart_after("success")

    for sampler, letter, trigger, ending, result in [
            ("timer", "o", "crash", "crashed with SIGSEGV", "signal"),
            ("timer", "m", "oom", "killed for lack of memory", "oom-kill"),
            ("timer", "w", "crash", "crashed with SIGABRT", "watchdog"),
            ("perf", "h", "crash", "crashed with SIGSEGV", "signal"),
            ("perf", "s", "crash", "crashed with SIGSEGV", "signal"),
            ("perf", "m", "oom", "killed for lack of memory", "oom-kill")]:
        order(letter)
        info = machine.json("info", fetch(trigger))
        assert info["sampler"] == sampler and ending in info["ending"]
        if letter == "w":
            guest.as_root(ALLOW_PERF)
        restart_after(result)
    assert guest.as_root("ls -1 /data/captures").split() == sorted(seen)

    guest.as_root("systemctl start alone && sleep 1 && systemctl stop alone")
    assert show("Result", "alone") == "success"
    assert " work" in guest.as_root("backtrail report /var/lib/alone/.local/*/*/captures/*.trail")
