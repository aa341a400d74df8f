"""Fetching a large file, beside scp."""

import filecmp
import os
import pwd
import socket
import time

from frame import Figure, is_installed, under
from harness import link
from harness.machine import wait_for

SSHD = "/usr/sbin/sshd"
SIZE = 1 << 30


def start_sshd(machine):
    """Serves the machine's user on loopback, with throw-away keys. Returns an scp command."""
    for key in ("host_key", "user_key"):
        machine.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home = machine.home
    (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {(home / 'host_key.pub').read_text()}")
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host_key\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {home}/user_key.pub\nAuthenticationMethods publickey\n"
        "Subsystem sftp internal-sftp\n")
    server = machine.spawn(SSHD, "-D", "-e", "-f", home / "sshd_config")
    wait_for(lambda: "listening" in server.output() or server.poll() is not None, "sshd")
    assert server.poll() is None, server.output()
    # AES-GCM is the faster of OpenSSH's ciphers on a CPU with AES instructions, and is ours too.
    return ["scp", "-q", "-F", "none", "-P", port, "-i", home / "user_key",
            "-c", "aes128-gcm@openssh.com", "-o", f"UserKnownHostsFile={home}/known_hosts",
            "-o", "BatchMode=yes", "-o", f"User={pwd.getpwuid(machine.uid).pw_name}"]


def loopback(bench):
    """1 GiB over loopback, until it is safe on disk."""
    target, analyzer = bench.machine(), bench.machine()
    address = link.pair(analyzer, target)
    original = link.put_file(target, "large.trail", SIZE)
    copy = analyzer.home / "copy"
    scp = start_sshd(target) if is_installed(SSHD) and is_installed("scp") else None

    def timed(*commands):
        os.sync()
        started = time.monotonic()
        for command in commands:
            analyzer.run(*command)
        seconds = time.monotonic() - started
        assert filecmp.cmp(original, copy, shallow=False)
        copy.unlink()
        return seconds

    seconds = bench.alternate(
        5, ours=lambda: timed(["backtrail", "fetch", "--target", address, original.name,
                               "-o", copy]),
        scp=scp and (lambda: timed([*scp, f"127.0.0.1:{original}", copy], ["sync", copy])),
        disk=lambda: timed(["dd", f"if={original}", f"of={copy}", "bs=1M", "conv=fsync"]))
    yield Figure("fetch", seconds["ours"], "s", under(1, of_peer=True), "scp and sync",
                 seconds["scp"])
    yield Figure("fetch", seconds["ours"], "s", None, "a local copy and sync", seconds["disk"])
