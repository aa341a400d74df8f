"""A guest's captures, fetched and read on the host."""

import pytest


def fetch_newest(guest, host):
    target = guest.pair(host)
    name = host.json("list", *target)[-1]["name"]
    host.backtrail("fetch", name, *target)
    return host.captures / name


def is_whole(stack):
    # Before the program begins, the root is the dynamic linker's entry, which has no name.
    return "_start" in stack[:2] or stack[1:2] == ["__libc_start_main"] or \
        stack[0].startswith("ld-linux")


def assert_split(host, capture, *options):
    functions, total = host.functions(capture, *options)
    shares = [100 * functions[name]["total"] / total for name in ("sixty", "thirty", "ten")]
    stacks = [(stack, count) for stack, count in host.stacks(capture, *options)
              if stack != ["[kernel or unsampled]"]]
    whole = sum(count for stack, count in stacks if is_whole(stack))
    samples = sum(count for _, count in stacks)
    print(f"shares {[round(share, 1) for share in shares]}, {whole:.0f} of {samples:.0f} whole")
    assert whole >= 0.99 * samples > 0
    # The guest's clock counts its instructions, so this holds however busy the host is.
    assert shares == pytest.approx([60, 30, 10], abs=4)
