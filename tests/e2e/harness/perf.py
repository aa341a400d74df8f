"""The perf program as a second opinion, and perf.data files that it cannot make here."""

import re
import struct
from collections import Counter

IP, TID, TIME, READ, CALLCHAIN, ID, CPU, PERIOD = 1, 2, 4, 0x10, 0x20, 0x40, 0x80, 0x100
RAW, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER = 0x400, 0x800, 0x1000, 0x2000, 0x10000
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512


def record(machine, *command, options=(), events="cpu-clock:u", name="perf.data"):
    # New kernels refuse an ordinary user call chains that do not leave the kernel out.
    own_chains = ["--user-callchains"] if machine.uid else []
    machine.run("perf", "record", "-q", "-F", "1999", "-e", events, *own_chains, *options,
                "-o", name, "--", *command)
    return machine.home / name


def self_samples(machine, path):
    """{event: Counter of samples by function}, named without versions and clones' suffixes."""
    text = machine.run("perf", "report", "-i", path, "--stdio", "--no-children", "-g", "none",
                       "--no-group", "-t", "\t", "-F", "sample,sym").stdout
    events = {}
    for line in text.splitlines():
        if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
            counts = events[heading[1]] = Counter()
        elif row := re.match(r"\s*(\d+)\s*\t\[.\] (\S+)", line):
            name = re.sub(r"@@?GLIBC.*|\.(cold|part|isra|constprop|lto_priv).*", "", row[2])
            counts[name] += int(row[1])
    return events


class File:
    """Builds the pipe form, or the file form, in either byte order."""

    def __init__(self, order="<"):
        self.order = order
        self.events = []
        self.records = b""
        self.features = {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def wrap(self, kind, body, misc=0):
        body += bytes(-len(body) % 8)
        return self.pack("IHH", kind, misc, len(body) + 8) + body

    def add(self, kind, body, misc=USER):
        self.records += self.wrap(kind, body, misc)

    def add_event(self, sample_type, ids=(), kind=0, config=0, read_format=0, branches=0,
                  registers=0, labels_all=False):
        flags = labels_all << (18 if self.order == "<" else 63 - 18)
        attributes = self.pack("II10Q", kind, 96, config, 1000, sample_type, read_format, flags,
                               0, 0, 0, branches, registers) + bytes(8)
        self.events.append((attributes, self.words(*ids)))

    def add_text(self, feature, text):
        self.features[feature] = self.pack("I64s", 64, text.encode())

    def add_mapping(self, path, start, length, offset=0, inode=0, pid=1, misc=USER, label=b""):
        name = path.encode() + bytes(8 - len(path.encode()) % 8)
        self.add(10, self.pack("ii3Q2I2Q2I", pid, pid, start, length, offset, 0, 0, inode, 0, 5, 2)
                 + name + label, misc)

    def as_pipe(self):
        return (self.words(0x32454c4946524550, 16)
                + b"".join(self.wrap(64, attributes + ids) for attributes, ids in self.events)
                + b"".join(self.wrap(80, self.words(k) + v) for k, v in self.features.items())
                + self.records)

    def as_file(self):
        ids, table = b"", b""
        for attributes, own_ids in self.events:
            table += attributes + self.words(104 + len(ids), len(own_ids))
            ids += own_ids
        data = 104 + len(ids) + len(table)
        place = data + len(self.records) + 16 * len(self.features)
        index, contents = b"", b""
        for _, feature in sorted(self.features.items()):
            index += self.words(place + len(contents), len(feature))
            contents += feature
        header = self.words(0x32454c4946524550, 104, 112, 104 + len(ids), len(table), data,
                            len(self.records), 0, 0, sum(1 << k for k in self.features), 0, 0, 0)
        return header + ids + table + self.records + index + contents
