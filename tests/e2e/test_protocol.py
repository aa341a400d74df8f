"""The monitor as another implementation sees it on the wire: grants, versions and limits."""

import hashlib
import os
import random
import socket
import struct
import time

import pytest

from harness import wire
from harness.link import invite, monitor_log, put_file, resident_bytes
from harness.machine import wait_for
from harness.sanitizers import IS_SANITIZED
from harness.wire import cause, pb

# Each request with the least grant that may send it. None of these changes anything.
REQUESTS = {
    "ping": (pb.VIEW, {}),
    "status": (pb.VIEW, {}),
    "list": (pb.VIEW, {}),
    "fetch": (pb.VIEW, {"name": b"absent.trail"}),
    "trigger": (pb.VIEW, {}),
    "subscribe": (pb.VIEW, {}),
    "watch": (pb.VIEW, {}),
    "save_moment": (pb.VIEW, {}),
    "processes": (pb.CONTROL, {}),
    "end": (pb.CONTROL, {"pid": 0}),
    "restart": (pb.CONTROL, {"pid": 0}),
    "note": (pb.CONTROL, {"name": b"absent.trail"}),
    "record": (pb.CONTROL, {"arguments": [b"/no/such/program"]}),
    "launch": (pb.CONTROL, {"arguments": [b"/no/such/program"]}),
    "attach": (pb.CONTROL, {"pid": -1}),
    "detach": (pb.CONTROL, {"pid": 0}),
    "remove": (pb.CONTROL, {"name": b"absent.trail"}),
    "keep": (pb.CONTROL, {"name": b"absent.trail"}),
    "run": (pb.LOCAL, {}),
    "ended": (pb.LOCAL, {}),
    "listen": (pb.LOCAL, {"address": b"not an address"}),
    "invite": (pb.LOCAL, {"grant": pb.LOCAL}),
    "peers": (pb.LOCAL, {}),
    "revoke": (pb.LOCAL, {"fingerprint": bytes(32)}),
    "shutdown": (pb.LOCAL, {}),
}


@pytest.fixture
def target(machine):
    return wire.Target(machine)


def is_dismissed(client, reply, expected):
    return cause(reply) == expected and client.receive() is None


def test_every_request_at_every_grant(target):
    kinds = {field.name for field in pb.Request.DESCRIPTOR.oneofs_by_name["body"].fields}
    assert kinds == {"hello", "pair", *REQUESTS}
    for grant in (pb.NONE, pb.VIEW, pb.CONTROL, pb.LOCAL):
        for kind, (needed, body) in REQUESTS.items():
            client = target.log_in(grant)
            reply = client.call(**{kind: body})
            if grant == pb.NONE:
                assert is_dismissed(client, reply, "NOT_PAIRED"), kind
            else:
                assert (cause(reply) == "DENIED") == (grant < needed), (kind, grant, reply)
    wait_for(lambda: target.machine.status() is None, "the last request to stop the monitor")
    assert "unclean" not in monitor_log(target.machine)


def test_a_stranger_learns_only_the_version(target):
    assert target.dial().hello().welcome == pb.Welcome(version=1)
    welcome = target.dial(target.identity(pb.VIEW)).hello().welcome
    assert welcome.last_request == max(pb.Request.DESCRIPTOR.fields_by_number)


def test_the_hello_comes_first_and_once(target):
    client = target.dial(target.identity(pb.VIEW))
    assert is_dismissed(client, client.call(list={}), "MALFORMED")
    client = target.log_in(pb.VIEW)
    assert is_dismissed(client, client.hello(), "MALFORMED")


def test_versions_are_negotiated_or_both_named(target):
    assert target.dial().hello(1, 7).welcome.version == 1
    client = target.dial()
    reply = client.hello(5, 7)
    assert is_dismissed(client, reply, "VERSION")
    assert b"1 to 1" in reply.failure.message and b"(tester 9.9) 5 to 7" in reply.failure.message


def test_a_request_from_the_future_fails_alone(target):
    client = target.log_in(pb.VIEW)
    client.write(pb.Request(id=77).SerializeToString() + b"\xfa\x06\x00")  # an empty field 111
    reply = client.receive()
    assert (reply.id, cause(reply)) == (77, "VERSION")
    assert client.call(ping={}).HasField("done")


def test_only_tls_1_3_with_a_key_and_never_resumed(target):
    old = wire.new_identity()
    old.set_max_proto_version(wire.SSL.TLS1_2_VERSION)
    with pytest.raises(wire.SSL.Error):
        target.dial(old)
    with pytest.raises(wire.SSL.Error):
        target.dial(wire.SSL.Context(wire.SSL.TLS_METHOD)).read_exactly(1)

    shown = target.machine.run("openssl", "s_client", "-connect", target.address, "-msg",
                               "-ign_eof", *own_certificate(target.machine), input="too long",
                               errors="replace", status=None).stdout
    assert "over the limit" in shown and "NewSessionTicket" not in shown


def own_certificate(machine):
    machine.run("openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=x",
                "-keyout", "key", "-out", "certificate")
    return "-key", "key", "-cert", "certificate"


@pytest.mark.parametrize("grant, limit", [(pb.NONE, 1024), (pb.VIEW, 1 << 20)])
def test_both_sides_of_the_message_limit(target, grant, limit):
    client = target.log_in(grant)
    request = pb.Request(id=9, fetch={"name": bytes(limit)})
    request.fetch.name = bytes(2 * limit - request.ByteSize())
    assert request.ByteSize() == limit
    client.write(request.SerializeToString())
    assert client.receive().id == 9

    client = target.log_in(grant)
    client.tls.sendall(struct.pack("<I", limit + 1))
    reply = client.receive()
    assert is_dismissed(client, reply, "LIMIT") and str(limit).encode() in reply.failure.message


def test_garbled_requests_never_harm_the_monitor(target):
    source = random.Random(7)
    samples = [pb.Request(id=1, **{kind: body}).SerializeToString()
               for kind, (needed, body) in REQUESTS.items()]
    samples.append(pb.Request(id=1, list={"position": bytes(300)}).SerializeToString())
    outcomes = set()
    for _ in range(150):
        body = bytearray(source.choice(samples))
        body[source.randrange(len(body))] = source.randrange(256)
        client = target.log_in(pb.VIEW)
        client.write(bytes(body[:source.choice([None, None, -1])]))
        outcomes.add(cause(client.receive()))
    assert {"MALFORMED", "VERSION"} <= outcomes
    assert target.machine.status()["pid"] == target.pid


def test_no_name_or_link_reaches_outside_the_captures(target):
    machine = target.machine
    put_file(machine, "real.trail", 10)
    outside = machine.captures.parent / "outside.trail"
    machine.run("sh", "-ec", f"cd {machine.captures}; echo secret > {outside}; mkfifo pipe.trail;"
                f"ln -s {outside} link.trail; ln -s .. up; echo secret > notes.txt")
    client = target.log_in(pb.CONTROL)
    for name in [b"../outside.trail", bytes(outside), b"link.trail", b"up/outside.trail", b"..",
                 b"", b"pipe.trail", b"notes.txt", b"real.trail\0x", b"x" * 5000]:
        for kind in ("fetch", "remove", "keep"):
            assert cause(client.call(**{kind: {"name": name}})) == "NOT_FOUND", (kind, name)
    assert [entry.name for entry in client.call(list={}).page.entries] == [b"real.trail"]
    assert outside.read_text() == "secret\n"


def test_a_peers_name_cannot_steer_a_terminal_or_forge_the_log(target):
    client = target.dial()
    client.hello(name=b"\x1b[2J\nforged\xff")
    client.pair(invite(target.machine))
    for shown in (target.machine.backtrail("peers").stdout, monitor_log(target.machine)):
        assert r"\x1b[2J\x0aforged\xff" in shown


def test_a_file_comes_from_any_offset_and_replies_overtake_it(target):
    contents = put_file(target.machine, "big.trail", 32 << 20).read_bytes()
    client = target.log_in(pb.VIEW)
    assert client.call(fetch={"name": b"big.trail", "offset": 1001}).file == pb.File(
        size=len(contents), offset=1001)
    client.send(ping={})
    client.send(fetch={"name": b"big.trail"})
    chunks, others = [], []
    while not (reply := client.receive()).HasField("digest"):
        chunks.append(reply.chunk) if reply.HasField("chunk") else others.append(cause(reply))
    assert others == [None, "LIMIT"]
    assert b"".join(chunks) == contents[1001:]
    assert reply.digest == hashlib.sha256(contents).digest()
    assert client.call(fetch={"name": b"big.trail", "offset": 1 << 60}).file.offset == 0


def test_a_digest_is_of_the_file_as_it_is_at_the_end(target):
    path = put_file(target.machine, "big.trail", 32 << 20)
    client = target.log_in(pb.VIEW)

    def fetch(meanwhile=lambda: None):
        client.call(fetch={"name": b"big.trail"})
        chunks = [client.receive().chunk]
        meanwhile()
        while not (reply := client.receive()).HasField("digest"):
            chunks.append(reply.chunk)
        assert reply.digest == hashlib.sha256(path.read_bytes()).digest()
        return hashlib.sha256(b"".join(chunks)).digest() == reply.digest

    def change_what_was_sent():
        with open(path, "r+b") as file:
            file.write(b"changed")
        os.utime(path, (1, 1))
    assert not fetch(change_what_was_sent)
    os.utime(path, (2, 2))
    assert fetch() and fetch(), "computed from the chunks, and then remembered"


def test_subscribers_hear_of_recordings_saves_and_deletions(target):
    client = target.log_in(pb.VIEW)
    client.call(subscribe={})

    def next_event(kind):
        while (event := client.receive().event).WhichOneof("body") != kind:
            pass
        return event

    target.machine.spawn("backtrail", "run", "sleep", "600")
    next_event("recordings_changed")
    name = target.machine.backtrail("trigger").stdout.strip()
    assert next_event("save").save.name.decode() == name
    client.call(ping={})
    (target.machine.captures / name).unlink()
    next_event("captures_changed")

    presses = [target.log_in(pb.VIEW) for _ in range(2)]
    for press in presses:
        press.send(trigger={"is_hotkey": True})
    assert [s.trigger for p in presses for s in p.receive().saves.saves] == [b"hotkey"]


def test_stalled_clients_cost_bounded_memory_and_delay_no_trigger(target):
    put_file(target.machine, "big.trail", 64 << 20)
    target.machine.spawn("backtrail", "run", "sleep", "600")
    target.machine.wait_until_held(0)
    before = resident_bytes(target.pid)
    silent = [wire.connect_tcp(target.address) for _ in range(60)]
    clients = [target.log_in(pb.VIEW) for _ in range(140)]
    for client in clients[:40]:
        client.call(fetch={"name": b"big.trail"})
    for client in clients[40:80]:
        client.tls.sendall(struct.pack("<I", 1 << 20) + b"never finished")

    start = time.monotonic()
    save, = target.log_in(pb.VIEW).call(trigger={}).saves.saves
    growth = resident_bytes(target.pid) - before
    print(f"trigger answered in {time.monotonic() - start:.3f} s; {growth >> 20} MiB more")
    assert (target.machine.captures / save.name.decode()).is_file()
    if not IS_SANITIZED:  # which holds on to freed memory
        assert growth < 40 * (2 << 20)

    descriptors = len(os.listdir(f"/proc/{target.pid}/fd"))
    for plain in silent + [client.plain for client in clients]:
        plain.close()
    wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/fd")) <= descriptors - 180, "clean-up")


def test_a_client_that_never_reads_is_not_read_from(target):
    client = target.log_in(pb.VIEW)
    request = pb.Request(id=1, status={}).SerializeToString()
    batch = (struct.pack("<I", len(request)) + request) * 2000
    client.plain.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 1, 0))
    with pytest.raises(wire.SSL.WantWriteError):
        for _ in range(4000):
            client.tls.sendall(batch)
    assert target.log_in(pb.VIEW).call(ping={}).HasField("done")


def test_the_limits_on_connections(target):
    identity = target.identity(pb.VIEW)
    strangers = [wire.connect_tcp(target.address) for _ in range(300)]
    clients = [target.log_in(pb.VIEW) for _ in range(256)]
    assert strangers[0].recv(1) == b""

    extra = target.dial(identity)
    reply = extra.hello()
    assert is_dismissed(extra, reply, "LIMIT") and b"256 connections" in reply.failure.message
    assert target.machine.status()
    clients.pop().plain.close()
    wait_for(lambda: cause(target.dial(identity).hello()) is None, "a free place")


def test_a_stranger_has_ten_seconds(target):
    paired = target.log_in(pb.VIEW)
    silent, stranger = wire.connect_tcp(target.address), target.log_in(pb.NONE)
    reply = stranger.receive()
    assert is_dismissed(stranger, reply, "LIMIT") and b"10 seconds" in reply.failure.message
    assert silent.recv(1) == b""
    assert paired.call(ping={}).HasField("done")
