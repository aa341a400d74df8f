"""Copies of captures: verified, resumed, mirrored, and safe from a target that lies."""

import filecmp
import hashlib
import os
import tempfile
from pathlib import Path

import pytest

from harness import wire
from harness.link import invite, pair, put_file
from harness.machine import wait_for

CODE = "7M2KD-Q9XWP-03TFH-VB8RA"
# Set this to 1024 for the full-size trial.
CUT_TRANSFER_SIZE = int(os.environ.get("BACKTRAIL_TRANSFER_MIB", 66)) << 20


@pytest.fixture
def pairing(make_machine):
    target, analyzer = make_machine(), make_machine()
    return target, analyzer, pair(analyzer, target)


@pytest.fixture
def cabled(make_machine, network):
    target = make_machine(namespace=network.target.namespace)
    analyzer = make_machine(namespace=network.analyzer.namespace)
    target.backtrail("listen")
    analyzer.backtrail("pair", network.target.address, invite(target))
    return target, analyzer, network.target.address


def fetch(analyzer, address, *arguments, **options):
    return analyzer.backtrail("fetch", "--target", address, *arguments, **options)


def partial_files(machine):
    return list(machine.home.glob(".cache/backtrail/partial/*"))


def test_a_copy_is_listed_with_its_origin_when_the_target_is_off(pairing):
    target, analyzer, address = pairing
    target.spawn("backtrail", "run", "sleep", "600")
    target.wait_until_held(0.05)
    name = analyzer.backtrail("trigger", "--target", address).stdout.strip()
    copy = analyzer.captures / name
    assert fetch(analyzer, address, name).stdout == f"{copy}\n"
    assert copy.read_bytes() == (target.captures / name).read_bytes()
    assert copy.stat().st_mode & 0o777 == 0o600

    inode = copy.stat().st_ino
    assert fetch(analyzer, address, name).stdout == f"{copy}\n"
    assert copy.stat().st_ino == inode and partial_files(analyzer) == []
    assert "absent.trail" in fetch(analyzer, address, "absent.trail", status=1).stderr

    theirs, = target.json("list")
    target.backtrail("shutdown")
    assert analyzer.json("list") == [{**theirs, "origin": address}]
    assert analyzer.backtrail("fetch", name).stdout == f"{copy}\n"


def test_a_copy_replaces_nothing_unasked(pairing):
    target, analyzer, address = pairing
    theirs = put_file(target, "a.trail", 1000).read_bytes()
    ours = put_file(analyzer, "a.trail", 1000, seed=2).read_bytes()
    analyzer.run("ln", "-s", analyzer.home / "elsewhere", analyzer.captures / "a-2.trail")
    assert fetch(analyzer, address, "a.trail").stdout == f"{analyzer.captures}/a-3.trail\n"
    assert not (analyzer.home / "elsewhere").exists()
    assert {c["name"]: c["origin"] for c in analyzer.json("list")} == {
        "a.trail": None, "a-3.trail": address}

    analyzer.run("rm", "-r", ".cache")
    assert fetch(analyzer, address, "a.trail").stdout == f"{analyzer.captures}/a-3.trail\n"

    path = analyzer.captures / "a.trail"
    assert "--force" in fetch(analyzer, address, "a.trail", "-o", path, status=1).stderr
    assert path.read_bytes() == ours
    fetch(analyzer, address, "a.trail", "-o", path, "--force")
    assert path.read_bytes() == theirs

    path.write_bytes(ours)
    (analyzer.home / "link").symlink_to(path)
    fetch(analyzer, address, "a.trail", "-o", "link", "--force")
    assert (analyzer.home / "link").is_symlink() and path.read_bytes() == theirs


@pytest.mark.parametrize("size", [0, 1, 256 << 10, (256 << 10) + 1])
def test_a_copy_goes_to_another_file_system(pairing, size):
    target, analyzer, address = pairing
    source = put_file(target, "a.trail", size)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        fetch(analyzer, address, "a.trail", "-o", analyzer.own(folder))
        assert os.listdir(folder) == ["a.trail"]
        assert filecmp.cmp(source, f"{folder}/a.trail", shallow=False)
    assert partial_files(analyzer) == []


def test_two_fetches_of_one_capture_make_one_copy(pairing):
    target, analyzer, address = pairing
    source = put_file(target, "a.trail", 16 << 20)
    fetches = [analyzer.spawn("backtrail", "fetch", "--target", address, "a.trail")
               for _ in range(3)]
    assert [(f.wait(), f.output()) for f in fetches] == [(0, f"{analyzer.captures}/a.trail\n")] * 3
    assert filecmp.cmp(source, analyzer.captures / "a.trail", shallow=False)


def test_all_fetches_only_what_is_new(pairing):
    target, analyzer, address = pairing

    def fetch_all():
        return [Path(line).name for line in fetch(analyzer, address, "--all").stdout.splitlines()]

    put_file(target, "a.trail", 10)
    put_file(target, "b.trail", 20)
    assert fetch_all() == ["a.trail", "b.trail"]
    analyzer.backtrail("delete", "a.trail")
    put_file(target, "c.trail", 30)
    assert fetch_all() == ["c.trail"]
    fetch(analyzer, address, "a.trail")
    assert (analyzer.captures / "a.trail").exists()


def test_one_trigger_reaches_several_targets(pairing, make_machine):
    first, analyzer, first_address = pairing
    second, off = make_machine(), make_machine()
    second_address, off_address = pair(analyzer, second), pair(analyzer, off)
    off.backtrail("shutdown")
    for target in (first, second):
        target.spawn("backtrail", "run", "sleep", "600")
        target.wait_until_held(0)
    result = analyzer.backtrail("trigger", "--target", first_address, "--target", off_address,
                                "--target", second_address, status=1)
    assert result.stdout.splitlines() == [f"{first_address} {first.json('list')[0]['name']}",
                                          f"{second_address} {second.json('list')[0]['name']}"]
    assert f"cannot reach {off_address}" in result.stderr


def test_a_transfer_cut_ten_times_arrives_without_starting_again(cabled, network):
    target, analyzer, address = cabled
    source = put_file(target, "big.trail", CUT_TRANSFER_SIZE)
    copy = analyzer.captures / "big.trail"
    sizes = [0]
    for cut in range(10):
        # The firewall resets the target's end after a share of the file, and keeps it cut.
        network.analyzer.run(
            "nft", "flush ruleset; add table ip t;"
            "add chain ip t c { type filter hook input priority 0; };"
            f"add rule ip t c tcp sport 7311 quota over {CUT_TRANSFER_SIZE // 11} bytes"
            " reject with tcp reset")
        fetcher = analyzer.spawn("backtrail", "fetch", "--target", address, "big.trail")
        wait_for(lambda: partial_files(analyzer)
                 and partial_files(analyzer)[0].stat().st_size > sizes[-1]
                 and is_cut(network), "the cut")
        if cut < 9:
            fetcher.kill()
            fetcher.wait()
        if cut == 5:
            target.backtrail("shutdown")
            target.backtrail("listen")
        sizes.append(partial_files(analyzer)[0].stat().st_size)
        assert not copy.exists()

    network.analyzer.run("nft", "flush ruleset")
    assert fetcher.wait() == 0 and "trying again" in fetcher.output()
    received = bytes_received(network.analyzer)
    print(f"held after each cut: {[size >> 20 for size in sizes[1:]]} MiB; "
          f"{received / CUT_TRANSFER_SIZE:.3f} times the file crossed the cable")
    assert filecmp.cmp(source, copy, shallow=False)
    assert sizes[-1] > CUT_TRANSFER_SIZE / 2
    assert received < 1.5 * CUT_TRANSFER_SIZE


def is_cut(network):
    """Whether the target's end is gone, and the analyzer has read all that reached it."""
    def established(host, table):
        rows = Path(f"/proc/{host.holder.pid}/net/{table}").read_text().splitlines()[1:]
        return [row.split() for row in rows if row.split()[3] == "01"]

    return not established(network.target, "tcp6") and all(
        row[4].endswith(":00000000") for row in established(network.analyzer, "tcp"))


def bytes_received(host):
    return int(Path(f"/proc/{host.holder.pid}/net/dev").read_text().split("cable:")[1].split()[0])


def test_follow_notices_a_dead_link_and_carries_on(cabled, network):
    target, analyzer, address = cabled
    put_file(target, "before.trail", 10)
    follower = analyzer.spawn("backtrail", "fetch", "--target", address, "--follow")
    wait_for((analyzer.captures / "before.trail").exists, "the first copy")
    put_file(target, "live.trail", 20)
    wait_for((analyzer.captures / "live.trail").exists, "the second copy")

    network.target.run("nft", "add table ip t;"
                       "add chain ip t c { type filter hook output priority 0; policy drop; }")
    put_file(target, "meanwhile.trail", 30)
    wait_for(lambda: "no answer for 8 seconds" in follower.output(), "the warning")
    network.target.run("nft", "flush ruleset")
    wait_for((analyzer.captures / "meanwhile.trail").exists, "the third copy")


def sends(contents, size=None, digest=None, stop_after=None):
    """A scripted target's answer to a fetch."""
    def answer(request):
        offset = request.fetch.offset
        yield {"file": {"size": len(contents) if size is None else size, "offset": offset}}
        yield {"chunk": contents[offset:stop_after]}
        yield ({"failure": {"message": b"cut"}} if stop_after
               else {"digest": digest or hashlib.sha256(contents).digest()})
    return answer


@pytest.mark.parametrize("step, offsets", [(3, [0, 3, 6]), (0, [0, 3])])
def test_a_fetch_tries_again_as_long_as_it_gets_anywhere(machine, step, offsets):
    asked = []

    def answer(request):
        asked.append(offset := request.fetch.offset)
        chunk = b"contents"[offset:offset + (step if offset else 3)]
        yield {"file": {"size": 8, "offset": offset}}
        yield from [{"chunk": chunk}] * bool(chunk)
        if offset + len(chunk) < 8:
            raise wire.SSL.Error("the link is cut")
        yield {"digest": hashlib.sha256(b"contents").digest()}

    with wire.scripted_target(CODE, fetch=answer) as address:
        machine.backtrail("pair", address, CODE)
        result = fetch(machine, address, "a.trail", "-o", "copy", status=0 if step else 1)
    assert asked == offsets
    assert ("goes on from where this one stopped" in result.stderr) == (step == 0)


def test_a_part_of_another_file_is_not_built_on(machine):
    answers = [sends(b"old contents", stop_after=5), *[sends(b"new contents")] * 2]
    offsets = []

    def answer(request):
        offsets.append(request.fetch.offset)
        return answers.pop(0)(request)

    with wire.scripted_target(CODE, fetch=answer) as address:
        machine.backtrail("pair", address, CODE)
        fetch(machine, address, "a.trail", "-o", "copy", status=1)
        fetch(machine, address, "a.trail", "-o", "copy")
    assert offsets == [0, 5, 0]
    assert (machine.home / "copy").read_bytes() == b"new contents"


@pytest.mark.parametrize("answer, message", [
    (sends(b"contents", digest=bytes(32)), "does not have the SHA-256"),
    (sends(b"contents", digest=b"short"), "broke the protocol"),
    (sends(b"contents", size=3), "does not fit the file"),
    (sends(b"contents", size=1 << 62), "no space left"),
    (lambda _: [{"chunk": bytes(2 << 20)}], "over the limit"),
    (lambda _: [{"failure": {"message": b"\x1b]0;title\x07"}}], r"\x1b]0;title\x07"),
])
def test_a_target_that_lies_leaves_no_copy(machine, answer, message):
    with wire.scripted_target(CODE, fetch=answer) as address:
        machine.backtrail("pair", address, CODE)
        assert message in fetch(machine, address, "a.trail", "-o", "copy", status=1).stderr
    assert not (machine.home / "copy").exists()


def test_a_targets_names_stay_within_the_captures_and_off_the_terminal(machine):
    entries = []
    with wire.scripted_target(CODE, list=lambda _: [{"page": {"entries": entries}}],
                              fetch=sends(b"contents")) as address:
        machine.backtrail("pair", address, CODE)
        for name in (b"../escape.trail", b"/escape.trail", b".origin", b"a\0.trail", b""):
            entries[:] = [{"name": name}]
            assert "no file name" in fetch(machine, address, "--all", status=1).stderr

        entries[:] = [{"name": b"\x1b[2J.desktop", "program": b"\x1b[2J", "size": 8}]
        for command in (["list"], ["fetch", "--all"]):
            shown = machine.backtrail(*command, "--target", address).stdout
            assert r"\x1b[2J" in shown and "\x1b" not in shown
    assert [path.name for path in machine.home.rglob("*.trail") if ".origin" not in path.parts] == [
        "\x1b[2J.desktop.trail"]
