"""A second reader of .trail files, written from docs/file-format.md. It accepts only whole ones."""

import io
import itertools
import struct
import zlib
from collections import defaultdict, namedtuple

import zstandard

SAMPLES, STATES, ZONES, FRAMES, COUNTER, MARKS, SPANS = range(1, 8)
RUNNING, PREEMPTED, BLOCKED = range(1, 4)
UNFINISHED = 8
TRIGGER, LOST_SAMPLES, EVICTED = 2, 3, 7

# A trailing $ marks a string id.
TABLES = {
    2: ("binaries", "path$ build_id$ flags"),
    3: ("functions", "name$ binary file$ line flags parameters$ origin$"),
    4: ("locations", "function offset file$ line flags"),
    5: ("stacks", "distance location"),
    6: ("threads", "pid tid name$ process$ start end flags kind command$ former_command$"),
    7: ("metrics", "name$ unit$ period role flags"),
    8: ("tracks", "kind thread metric name$ unit$ depth flags role"),
    9: ("arcs", "kind caller callee count"),
    10: ("arguments", "distance name$ type integer text$"),
    11: ("code", "binary offset bytes$ address function machine flags"),
    12: ("code_notes", "run at kind depth name$ declared file$ line"),
}
Event = namedtuple("Event", "time duration value reference tag peer arguments flow")


def varint(stream):
    value = 0
    for shift in itertools.count(0, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value


def signed(stream):
    value = varint(stream)
    return (value >> 1) ^ -(value & 1)


def wrapping_sum(a, b):
    return (a + b + 2**63) % 2**64 - 2**63


def rows_of(payload, columns, rows):
    # A column that is missing reads as two zeros: the coding of a constant, and its value.
    stream = io.BytesIO(zstandard.decompress(payload.read()) + bytes(2 * columns))
    values = []
    for _ in range(columns):
        coding = varint(stream)
        column = [signed(stream)] * rows if coding == 0 else [signed(stream) for _ in range(rows)]
        values.append(list(itertools.accumulate(column, wrapping_sum)) if coding == 2 else column)
    return zip(*values)


class Trail:
    def __init__(self, path):
        data = path.read_bytes()
        magic, self.version = struct.unpack_from("<12sI", data)
        assert magic == b"\x89TRAIL\r\n\x1a\n\0\0" and self.version in (1, 2)
        self.strings = [""]
        self.events = defaultdict(list)
        for name, _ in TABLES.values():
            setattr(self, name, {})
        offset, kind, blocks, indexed = 16, None, [], []
        while kind != 5:
            marker, kind, size, checksum, own = struct.unpack_from("<4s4I", data, offset)
            payload = data[offset + 20:offset + 20 + size]
            assert (marker, own) == (b"\xb7sec", zlib.crc32(data[offset:offset + 16]))
            assert checksum == zlib.crc32(payload)
            stream = io.BytesIO(payload)
            if kind == 2:
                self.read_table(stream)
            elif kind == 3:
                blocks.append((offset, *self.read_events(stream)))
            elif kind == 4:
                indexed += rows_of(stream, 6, varint(stream))
            elif kind == 5:
                assert struct.unpack_from("<Q", payload)[0] == offset
            offset += 20 + size
        assert offset == len(data) and indexed == blocks

    def read_table(self, payload):
        number, first, rows = varint(payload), varint(payload), varint(payload)
        if number == 1:
            self.strings += zstandard.decompress(payload.read()).decode(
                errors="surrogateescape").split("\0")[:rows]
            return
        name, columns = TABLES[number]
        row_type = namedtuple(name, columns.replace("$", ""))
        for row_id, row in enumerate(rows_of(payload, len(row_type._fields), rows), first):
            getattr(self, name)[row_id] = row_type(*(
                self.strings[value] if column.endswith("$") else value
                for column, value in zip(columns.split(), row)))

    def read_events(self, payload):
        track, count, end, block = varint(payload), varint(payload), 0, []
        for gap, duration, whole, bits, *ids in rows_of(payload, 9, count):
            value = struct.unpack("<d", struct.pack("<q", bits))[0] if bits else whole
            block.append(Event(end + gap, duration, value, *ids))
            end += gap + duration
        self.events[track] += block
        return (track, count, block[0].time, max(e.time + e.duration for e in block),
                max(e.duration for e in block))

    def select(self, kind, thread=None, name=None):
        """The events of all tracks of a kind, for a thread's id or a track's name."""
        return sorted(event for track_id, track in self.tracks.items()
                      if track.kind == kind and thread in (None, track.thread)
                      and name in (None, track.name) for event in self.events[track_id])

    def thread(self, name):
        """The id of the first thread of that name."""
        return min((t.start, i) for i, t in self.threads.items() if t.name == name)[1]

    def values(self, argument):
        """A list of arguments, by their names."""
        if not argument:
            return {}
        row = self.arguments[argument]
        return {**self.values(argument - row.distance), row.name: row.text or row.integer}

    def names(self, stack):
        """A stack's function names, from the root."""
        names = []
        while stack:
            location = self.locations[self.stacks[stack].location]
            names.insert(0, self.functions[location.function].name)
            stack -= self.stacks[stack].distance
        return names
