"""Who gets in: codes, keys, grants and revocation, with the real programs at both ends."""

import shlex
import shutil
import socket
import threading
from pathlib import Path

import pytest

from harness import wire
from harness.link import invite, listen, monitor_log, pair, put_file
from harness.machine import IS_ROOT, PATIENCE, PROJECT, wait_for

WRONG_CODE = "00000-00000-00000-00000"


@pytest.fixture
def target(make_machine):
    machine = make_machine()
    put_file(machine, "secret.trail", 100)
    return machine


@pytest.fixture
def analyzer(make_machine):
    return make_machine()


def refusal(machine, *arguments):
    """What a command says that must fail and print no result."""
    result = machine.backtrail(*arguments, status=1)
    assert result.stdout == ""
    return result.stderr


def names(analyzer, address):
    return [capture["name"] for capture in analyzer.json("list", "--target", address)]


def test_the_printed_command_pairs_across_a_network(make_machine, network):
    target = make_machine(namespace=network.target.namespace)
    analyzer = make_machine(namespace=network.analyzer.namespace)
    put_file(target, "secret.trail", 100)
    assert "cannot reach 192.0.2.1:7311: connection refused" in refusal(
        analyzer, "list", "--target", "192.0.2.1")

    target.start_monitor("--listen")
    result = target.backtrail("invite")
    command = shlex.split(result.stderr.splitlines()[-1])
    assert command == ["backtrail", "pair", "192.0.2.1", result.stdout.strip()]
    analyzer.run(*command)
    assert names(analyzer, "192.0.2.1:7311") == ["secret.trail"]

    for host, number in ((network.target, 1), (network.analyzer, 2)):
        host.run("ip", "address", "add", f"2001:db8::{number}/64", "dev", "cable", "nodad")
    assert names(analyzer, "[2001:DB8:0::1]:7311") == ["secret.trail"]
    assert [p["address"] for p in analyzer.json("peers")] == ["2001:db8::1", "192.0.2.1"]
    assert [(p["role"], p["address"], p["grant"]) for p in target.json("peers")] == [
        ("analyzer", "192.0.2.2", "view")]


def test_an_unpaired_client_gets_only_the_cause(target, analyzer):
    address = listen(target)
    for command in (["list"], ["status"], ["trigger"], ["fetch", "secret.trail"],
                    ["delete", "secret.trail"], ["launch", "true"]):
        message = refusal(analyzer, command[0], "--target", address, *command[1:])
        assert f"not paired with {address}" in message and "backtrail invite" in message
    wait_for(lambda: "not paired" in monitor_log(target), "a line in the log")


def test_a_wrong_code_pairs_nothing_and_spoils_nothing(target, analyzer):
    address, code = listen(target), invite(target)
    assert "code is wrong" in refusal(analyzer, "pair", address, WRONG_CODE)
    assert "19 letters and digits" in refusal(analyzer, "pair", address, code[:-1])
    assert analyzer.json("peers") == target.json("peers") == []
    assert "code is wrong" in monitor_log(target)

    analyzer.backtrail("pair", address, input=f"\ufeff {code.lower().replace('-', ' ')}\r\n")
    assert names(analyzer, address) == ["secret.trail"]
    assert "paired with 127.0.0.1" in monitor_log(target)
    assert code not in monitor_log(target)


def test_a_code_works_once_and_not_late(target, analyzer, make_machine):
    address, code = listen(target), invite(target)
    analyzer.backtrail("pair", address, code)
    other = make_machine()
    assert "used or expired" in refusal(other, "pair", address, code)
    assert "used or expired" in refusal(other, "pair", address,
                                        invite(target, "--valid-for", "1us"))


def test_a_code_outlives_the_monitor_that_made_it(target, analyzer):
    result = target.backtrail("invite")
    assert "nothing listens yet" in result.stderr
    wait_for(lambda: target.status() is None, "the monitor to exit")
    analyzer.backtrail("pair", listen(target), result.stdout.strip())


def test_guessing_is_cut_short(target, analyzer):
    address, code = listen(target), invite(target)
    for _ in range(5):
        assert "code is wrong" in refusal(analyzer, "pair", address, WRONG_CODE)
    assert "too many wrong pairing codes" in refusal(analyzer, "pair", address, code)


def test_a_changed_key_is_a_hard_stop(target, analyzer, make_machine):
    address = pair(analyzer, target)
    target.backtrail("shutdown")
    other = make_machine()
    other.backtrail("listen", address)
    code = invite(other)
    for command in (["list", "--target", address], ["pair", address, code]):
        message = refusal(analyzer, *command)
        assert f"the key of {address} has changed" in message
        assert f"backtrail revoke {address}" in message
    assert "named" not in monitor_log(other), "the analyzer said hello to a stranger"

    analyzer.backtrail("revoke", address)
    analyzer.backtrail("pair", address, code)
    assert names(analyzer, address) == []


def test_control_needs_its_own_invitation(target, analyzer):
    address = pair(analyzer, target)
    for command in (["launch", "touch", "ran"], ["attach", "1"], ["delete", "secret.trail"]):
        assert "--allow-control" in refusal(analyzer, command[0], "--target", address, *command[1:])
    assert names(analyzer, address) == ["secret.trail"]
    assert not (target.home / "ran").exists()

    analyzer.backtrail("pair", address, invite(target, "--allow-control"))
    analyzer.backtrail("launch", "--target", address, "touch", "ran")
    wait_for((target.home / "ran").exists, "the program, in the target's home")
    analyzer.backtrail("delete", "--target", address, "secret.trail")
    assert names(analyzer, address) == []
    log = monitor_log(target)
    assert "may not launch" in log and ": touch ran" in log and "deleted secret.trail" in log


def test_revoking_cuts_a_live_connection(target, analyzer):
    address = pair(analyzer, target)
    follower = analyzer.spawn("backtrail", "fetch", "--target", address, "--follow")
    wait_for(lambda: "secret.trail" in follower.output(), "the first copy")
    peer, = target.json("peers")
    target.backtrail("revoke", peer["key"][:6])
    assert follower.wait(PATIENCE) == 1
    assert "revoked" in follower.output()
    assert "not paired" in refusal(analyzer, "list", "--target", address)
    assert "backtrail peers" in refusal(target, "revoke", peer["key"])


def test_trust_has_a_direction(target, analyzer):
    pair(analyzer, target, "--allow-control")
    address = listen(analyzer)
    assert "not paired" in refusal(target, "list", "--target", address)

    # Not even with the very key that the analyzer knows it by.
    identity = wire.SSL.Context(wire.SSL.TLS_METHOD)
    keys = target.home / ".config/backtrail"
    target.run("openssl", "req", "-x509", "-key", keys / "target.key", "-subj", "/CN=x",
               "-out", "certificate")
    identity.use_certificate_file(str(target.home / "certificate"))
    identity.use_privatekey_file(str(keys / "target.key"))
    client = wire.Client(wire.connect_tcp(address), identity)
    assert client.hello().welcome.grant == wire.pb.NONE


def test_a_relay_that_ends_tls_cannot_pair(target, analyzer):
    address, code = listen(target), invite(target)

    def relay(near):
        far = wire.Channel(wire.connect_tcp(address), wire.new_identity())
        while (request := near.read()) is not None:
            far.write(request)
            near.write(far.read())

    with wire.serving(relay) as relay_address:
        assert "code is wrong" in refusal(analyzer, "pair", relay_address, code)
    assert analyzer.json("peers") == target.json("peers") == []
    analyzer.backtrail("pair", address, code)


def test_a_target_must_prove_the_code_too(analyzer):
    def echo(request):
        return [{"paired": {"mac": request.pair.mac, "welcome": {"version": 1, "grant": 1}}}]

    for answers in ({}, {"pair": echo}):
        with wire.scripted_target("1" * 20, **answers) as address:
            assert "does not know the pairing code" in refusal(
                analyzer, "pair", address, WRONG_CODE)
    assert analyzer.json("peers") == []


def test_another_kind_of_server_is_not_taken_for_a_monitor(analyzer):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        def greet():
            with listener.accept()[0] as plain:
                plain.recv(4096)
                plain.sendall(b"SSH-2.0-OpenSSH_9.2\r\n")
        threading.Thread(target=greet, daemon=True).start()
        message = refusal(analyzer, "list", "--target", f"127.0.0.1:{listener.getsockname()[1]}")
    assert "TLS failed" in message and "is backtrail-monitor running there" in message


def test_keys_and_trust_are_private(target, analyzer):
    address = pair(analyzer, target)
    files = [p for m in (target, analyzer) for p in (m.home / ".config/backtrail").iterdir()]
    assert {p.name: p.stat().st_mode & 0o777 for p in files} == dict.fromkeys(
        ["target.key", "analyzer.key", "analyzers.mdb", "targets.mdb", "invitations.mdb", "listen"],
        0o600)
    (analyzer.home / ".config/backtrail/analyzer.key").chmod(0o644)
    assert "chmod 600" in refusal(analyzer, "list", "--target", address)


def test_the_trust_stores_of_version_1_still_work(target, analyzer):
    for machine, role in ((target, "target"), (analyzer, "analyzer")):
        machine.run("mkdir", "-p", ".config/backtrail")
        for path in (PROJECT / "tests/e2e/frozen/trust-1" / role).iterdir():
            machine.own(Path(shutil.copy(path, machine.home / ".config/backtrail"))).chmod(0o600)
    assert [(p["role"], p["address"], p["grant"]) for p in target.json("peers")
            + analyzer.json("peers")] == [("analyzer", "127.0.0.1", "control"),
                                          ("target", "127.0.0.1", None)]
    analyzer.backtrail("delete", "--target", listen(target), "secret.trail")


@pytest.mark.parametrize("keep", [100, 8192])
def test_a_cut_trust_store_lets_nobody_in(target, analyzer, keep):
    address = pair(analyzer, target)
    store = target.home / ".config/backtrail/analyzers.mdb"
    store.write_bytes(store.read_bytes()[:keep])
    assert "see the monitor's log" in refusal(analyzer, "list", "--target", address)
    assert f"{store} is damaged" in refusal(target, "peers")


@pytest.mark.skipif(not IS_ROOT, reason="being two users needs root")
def test_another_local_user_gets_nothing(target, make_machine):
    listen(target)
    other = make_machine(uid=target.uid - 1)
    assert "permission denied" in other.backtrail(
        "list", env={"HOME": str(target.home)}, status=1).stderr

    # With the permissions out of the way, each end still asks the kernel who the other is.
    target.run("chmod", "-R", "a+rwX", ".local")
    assert "another user's" in other.backtrail(
        "list", env={"HOME": str(target.home)}, status=1).stderr
    with pytest.raises(wire.SSL.Error):
        wire.Client(wire.connect_local(target, other.uid), wire.new_identity())
    assert "it is another user's" in monitor_log(target)
