"""`record --target`: a whole run on another machine."""

import contextlib
import re
import signal
import socket
import threading

import pytest

from harness.link import invite, listen, pair
from harness.machine import wait_for

UNTIL_TOLD = "touch started; while [ ! -e go ]; do sleep 0.05; done; exit 7"


class Cable:
    """Passes connections on to a port of this machine, unless it is cut."""

    def __init__(self, address):
        self.port = int(address.rsplit(":", 1)[1])
        self.server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.server.getsockname()[1]}"
        self.is_cut, self.ends = False, []
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while near := self.server.accept()[0]:
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self.port))
                self.ends += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        self.is_cut = True
        for end in self.ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self.server.shutdown(socket.SHUT_RDWR)
        for end in (self.server, *self.ends):
            end.close()


@pytest.fixture
def board(make_machine):
    return make_machine()


@pytest.fixture
def cable(machine, board):
    with contextlib.closing(Cable(listen(board))) as cable:
        machine.backtrail("pair", cable.address, invite(board, "--allow-control"))
        yield cable


def start(machine, board, address, script):
    record = machine.spawn("backtrail", "record", "--target", address, "-o", "run.trail", "--",
                           "sh", "-c", script)
    wait_for(lambda: (board.home / "started").exists() and "will keep" in record.output(),
             "the program")
    return record


def test_a_whole_run_is_fetched_with_its_exit_status(machine, board):
    remote = ("record", "--target", pair(machine, board, "--allow-control"))
    result = machine.backtrail(*remote, "-o", "run.trail", "--window", "10ms", "--env", "CODE=3",
                               "sh", "-c", "sleep 0.3; echo oops >&2; exit $CODE", status=3)
    assert "sh: oops" in result.stderr and "sh exited with status 3" in result.stderr
    info = machine.json("info", "run.trail")
    assert info["duration_ns"] >= 0.3e9 and info["ending"] == "exited with status 3"
    [kept] = board.captures.glob("*.trail")
    assert kept.read_bytes() == (machine.home / "run.trail").read_bytes()

    assert "absent" in machine.backtrail(*remote, "-o", "run.trail", "./absent", status=1).stderr
    machine.backtrail(*remote, "-o", "no/folder.trail", "touch", "ran", status=1)
    assert not (board.home / "ran").exists()
    assert kept.read_bytes() == (machine.home / "run.trail").read_bytes()
    machine.backtrail("record", "--cwd", "/", "-o", "run.trail", "true", status=2)


def test_a_viewer_may_not_record(machine, board):
    result = machine.backtrail("record", "--target", pair(machine, board), "-o", "run.trail",
                               "true", status=1)
    assert "--allow-control" in result.stderr


def test_ctrl_c_ends_the_program_and_then_kills_it(machine, board, cable):
    record = start(machine, board, cable.address, f"trap 'touch asked' TERM; {UNTIL_TOLD}")
    record.send_signal(signal.SIGINT)
    wait_for((board.home / "asked").exists, "SIGTERM")
    record.send_signal(signal.SIGINT)
    assert record.wait(60) == 128 + signal.SIGKILL, record.output()
    assert "SIGKILL" in machine.json("info", "run.trail")["ending"]


@pytest.mark.parametrize("gives_up", [False, True])
def test_a_run_that_ends_while_the_link_is_cut_is_not_lost(machine, board, cable, gives_up):
    record = start(machine, board, cable.address, UNTIL_TOLD)
    cable.cut()
    wait_for(lambda: "goes on alone" in record.output(), "word of the cut")
    if gives_up:
        record.send_signal(signal.SIGINT)
        assert record.wait(60) == 1
    (board.home / "go").touch()
    wait_for(lambda: list(board.captures.glob("*.trail")), "the capture")
    cable.is_cut = False
    if gives_up:
        machine.run(*re.search("`(backtrail fetch .*?)`", record.output())[1].split())
    else:
        assert record.wait(60) == 7, record.output()
    assert machine.json("info", "run.trail")["ending"] == "exited with status 7"
