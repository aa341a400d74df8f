"""A second implementation of the protocol, written from docs/protocol.md, for either end."""

import contextlib
import datetime
import functools
import hmac
import importlib.util
import os
import socket
import struct
import subprocess
import tempfile
import threading

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from OpenSSL import SSL, crypto

from harness.link import invite, listen
from harness.machine import PATIENCE, PROJECT


def load_messages():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"-I{PROJECT}/proto", f"--python_out={folder}", "protocol.proto"],
                       check=True)
        spec = importlib.util.spec_from_file_location("protocol", f"{folder}/protocol_pb2.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


pb = load_messages()


def new_identity():
    """A TLS context with a fresh key, of another kind than Backtrail makes."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    day = datetime.datetime(2020, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, day, day)
    context = SSL.Context(SSL.TLS_METHOD)
    context.use_certificate(
        crypto.X509.from_cryptography(certificate.sign(key, hashes.SHA256())))
    context.use_privatekey(crypto.PKey.from_cryptography_key(key))
    return context


def connect_tcp(address):
    host, port = address.rsplit(":", 1)
    plain = socket.create_connection((host, int(port)))
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return plain


def connect_local(machine, uid=None):
    """A socket to a machine's monitor, which sees the caller as that machine's user or as `uid`."""
    path, = machine.home.glob(".local/state/backtrail/monitor-*/socket")
    ours, plain = os.geteuid(), socket.socket(socket.AF_UNIX)
    os.seteuid(machine.uid if uid is None else uid)
    try:
        plain.connect(str(path))
    finally:
        os.seteuid(ours)
    return plain


class Channel:
    """Length-prefixed messages over TLS."""

    def __init__(self, plain, identity, is_server=False):
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", PATIENCE, 0))
        self.plain = plain
        self.tls = SSL.Connection(identity, plain)
        self.tls.set_accept_state() if is_server else self.tls.set_connect_state()
        self.tls.do_handshake()

    def write(self, body):
        self.tls.sendall(struct.pack("<I", len(body)) + body)

    def read_exactly(self, size):
        data = bytearray()
        while len(data) < size:
            data += self.tls.recv(size - len(data))
        return bytes(data)

    def read(self):
        """The next message's bytes, or None when the other side has hung up."""
        try:
            return self.read_exactly(struct.unpack("<I", self.read_exactly(4))[0])
        except (SSL.SysCallError, SSL.ZeroReturnError):
            return None

    def proof(self, code, role):
        exported = self.tls.export_keying_material(b"EXPORTER-backtrail-pairing", 32)
        return hmac.digest(code.replace("-", "").encode(), role + exported, "sha256")


class Client(Channel):
    last_id = 0

    def send(self, **body):
        self.last_id += 1
        self.write(pb.Request(id=self.last_id, **body).SerializeToString())

    def receive(self):
        body = self.read()
        return None if body is None else pb.Reply.FromString(body)

    def call(self, **body):
        """The first reply to a request; events and the rest of earlier replies are passed over."""
        self.send(**body)
        while (reply := self.receive()).id != self.last_id:
            if reply.id == 0 and reply.HasField("failure"):
                break
        return reply

    def hello(self, oldest=1, newest=1, name=b"tester"):
        return self.call(hello={"oldest_version": oldest, "newest_version": newest,
                                "software": b"tester 9.9", "name": name})

    def pair(self, code):
        reply = self.call(pair={"mac": self.proof(code, b"analyzer")})
        assert not reply.HasField("paired") or reply.paired.mac == self.proof(code, b"target")
        return reply


class Target:
    """A machine's monitor with its port open, and clients of it at any grant."""

    def __init__(self, machine):
        self.machine = machine
        self.address = listen(machine)
        self.pid = machine.status()["pid"]
        self.identities = {pb.NONE: new_identity(), pb.LOCAL: new_identity()}

    def dial(self, identity=None):
        return Client(connect_tcp(self.address), identity or self.identities[pb.NONE])

    def identity(self, grant):
        if grant not in self.identities:
            self.identities[grant] = new_identity()
            client = self.dial(self.identities[grant])
            client.hello()
            code = invite(self.machine, *["--allow-control"] * (grant == pb.CONTROL))
            assert client.pair(code).paired.welcome.grant == grant
        return self.identities[grant]

    def log_in(self, grant):
        client = (Client(connect_local(self.machine), self.identities[grant])
                  if grant == pb.LOCAL else self.dial(self.identity(grant)))
        assert client.hello().welcome.grant == grant
        return client


def cause(reply):
    """The name of a failure's cause, or None for any other reply."""
    return pb.Cause.Name(reply.failure.cause) if reply.HasField("failure") else None


@contextlib.contextmanager
def serving(handle):
    """A TLS server on loopback that gives each Channel to `handle`. Yields its address."""
    identity = new_identity()

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as plain, contextlib.suppress(SSL.Error):
                    handle(Channel(plain, identity, is_server=True))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)
        thread.join(PATIENCE)


def scripted_target(code, **answers):
    """A target that pairs by `code`. An answer is a function from a request to reply bodies."""
    welcome = {"version": 1, "grant": pb.CONTROL, "name": b"scripted"}

    def handle(answers, channel):
        answers = {
            "hello": lambda _: [{"welcome": welcome}],
            "ping": lambda _: [{"done": {}}],
            "list": lambda _: [{"page": {}}],
            "pair": lambda _: [{"paired": {"mac": channel.proof(code, b"target"),
                                           "welcome": welcome}}],
            **answers}
        while (body := channel.read()) is not None:
            request = pb.Request.FromString(body)
            for reply in answers[request.WhichOneof("body")](request):
                channel.write(pb.Reply(id=request.id, **reply).SerializeToString())

    return serving(functools.partial(handle, answers))
