"""The agent goes into programs that bring an older glibc than the one that it was built on."""

import re

OLDEST_GLIBC = (2, 28)


def symbols(machine, library, *options):
    """[(name, version or "", whether that version is its default)]"""
    lines = machine.run("nm", "--dynamic", "--format=just-symbols", *options, library).stdout
    return [(name, version, at == "@@")
            for name, at, version in re.findall(r"^(\w+)(@*)(\S*)$", lines, re.MULTILINE)]


def agents(prefix):
    found = [path for path in prefix.rglob("libbacktrail-agent.so") if not path.is_symlink()]
    assert found
    return found


def test_the_agent_asks_for_nothing_that_glibc_2_28_lacks(machine, prefix):
    for agent in agents(prefix):
        headers = machine.run("objdump", "--private-headers", agent).stdout
        needed = headers[headers.index("Version References:"):]
        versions = [tuple(map(int, version.split(".")))
                    for version in re.findall(r"GLIBC_(\S+)", needed)]
        assert versions and max(versions) <= OLDEST_GLIBC
        libraries = set(re.findall(r"NEEDED\s+(\S+)", headers))
        assert {name for name in libraries if not name.startswith("ld-")} == {
            "libc.so.6", "libdl.so.2", "libpthread.so.0"}
        weak = re.findall(r" [wv] (\w+)", machine.run("nm", "--dynamic", agent).stdout)
        unversioned = {name for name, version, _ in symbols(machine, agent, "--undefined-only")
                       if not version} - set(weak)
        assert unversioned <= {
            "dladdr", "dladdr1", "dlerror", "dlvsym", "pthread_attr_getstacksize",
            "pthread_getcpuclockid", "pthread_key_create", "pthread_mutex_trylock",
            "pthread_setspecific"}


def test_a_program_that_looks_for_a_newer_function_never_finds_only_the_agents(machine, prefix):
    libc = machine.run("cc", "-print-file-name=libc.so.6").stdout.strip()
    first = {}
    for name, version, _ in symbols(machine, libc, "--defined-only"):
        if match := re.fullmatch(r"GLIBC_([\d.]+)", version):
            number = tuple(map(int, match[1].split(".")))
            first[name] = min(number, first.get(name, number))
    for agent in agents(prefix):
        newer = [(name, version, is_default)
                 for name, version, is_default in symbols(machine, agent, "--defined-only")
                 if first.get(name, OLDEST_GLIBC) > OLDEST_GLIBC]
        assert newer and all(version and not is_default for _, version, is_default in newer), newer
