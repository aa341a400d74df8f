"""Fetching a large file, beside scp."""

import filecmp
import os
import socket
import time

from frame import Figure, at_most, is_installed
from harness import link
from harness.machine import wait_for

SSHD = "/usr/sbin/sshd"
SIZE = 1 << 30
UNUSED_UID = 60999


def invent_user(machine):
    """The environment in which the machine's user is a throw-away account, `bench`."""
    home, uid = machine.home, machine.uid
    (home / "passwd").write_text(f"bench:x:{uid}:{uid}::{home}:/bin/sh\n")
    (home / "group").write_text(f"bench:x:{uid}:\n")
    return {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_PASSWD": str(home / "passwd"),
            "NSS_WRAPPER_GROUP": str(home / "group")}


def start_sshd(machine, user):
    """Serves the machine's user on loopback, with throw-away keys. Returns an scp command."""
    for key in ("host_key", "user_key"):
        machine.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, env=user)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home = machine.home
    (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {(home / 'host_key.pub').read_text()}")
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host_key\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {home}/user_key.pub\nAuthenticationMethods publickey\n"
        "Subsystem sftp internal-sftp\n")
    server = machine.spawn(SSHD, "-D", "-e", "-f", home / "sshd_config", env=user)
    wait_for(lambda: "listening" in server.output() or server.poll() is not None, "sshd")
    assert server.poll() is None, server.output()
    # AES-GCM is the faster of OpenSSH's ciphers on a CPU with AES instructions, and is ours too.
    return ["scp", "-q", "-F", "none", "-P", port, "-i", home / "user_key",
            "-c", "aes128-gcm@openssh.com", "-o", f"UserKnownHostsFile={home}/known_hosts",
            "-o", "BatchMode=yes", "-o", "User=bench"]


def loopback(bench):
    """1 GiB over loopback, until it is safe on disk."""
    target, analyzer = bench.machine(uid=UNUSED_UID), bench.machine(uid=UNUSED_UID)
    address = link.pair(analyzer, target)
    original = link.put_file(target, "large.trail", SIZE)
    copy = analyzer.home / "copy"
    user = invent_user(target)
    has_scp = (is_installed(SSHD) and is_installed("scp")
               and not target.run("true", env=user).stderr)
    scp = has_scp and start_sshd(target, user)

    def timed(*commands, env=None):
        os.sync()
        started = time.monotonic()
        for command in commands:
            analyzer.run(*command, env=env)
        seconds = time.monotonic() - started
        assert filecmp.cmp(original, copy, shallow=False)
        copy.unlink()
        return seconds

    def fetch_twice():
        # The monitor remembers a file's SHA-256 until the file changes.
        os.utime(original)
        command = ["backtrail", "fetch", "--target", address, original.name, "-o", copy]
        return {"first": timed(command), "again": timed(command)}

    def copy_with_scp():
        return timed([*scp, f"127.0.0.1:{original}", copy], ["sync", copy], env=user)

    seconds = bench.alternate(
        3, ours=fetch_twice, scp=scp and copy_with_scp,
        disk=lambda: timed(["dd", f"if={original}", f"of={copy}", "bs=1M", "conv=fsync"]))
    first, again = seconds["ours"]["first"], seconds["ours"]["again"]
    yield Figure("fetch", first, "s", at_most(0.8, of_peer=True), "scp and sync", seconds["scp"])
    yield Figure("fetch", first, "s", None, "a local copy and sync", seconds["disk"])
    yield Figure("fetch again", again, "s", None, "scp and sync", seconds["scp"])
