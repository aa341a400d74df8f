#include "analyzer/formats/foreign.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#define CALLGRIND                                                                                  \
    "it is a callgrind or cachegrind profile, which has calls but no stacks; open it with "        \
    "kcachegrind, or print it with `callgrind_annotate FILE`"
#define GPERFTOOLS(what)                                                                           \
    "it is a " what " profile of gperftools; convert it with "                                     \
    "`go tool pprof -proto -output out.pb.gz PROGRAM FILE`"
#define PERF_REPORT "it is text of `perf report`; open the perf.data, or the text of `perf script`"
#define BYTES(text) text, sizeof(text) - 1

/* A profile begins with these bytes. */
static const struct {
    const char *magic;
    size_t size;
    const char *explanation;
} beginnings[] = {
    /* The words 0, 3, 0, of either size and byte order. */
    {BYTES("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), GPERFTOOLS("CPU")},
    {BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0"), GPERFTOOLS("CPU")},
    {BYTES("\0\0\0\0\3\0\0\0\0\0\0\0"), GPERFTOOLS("CPU")},
    {BYTES("\0\0\0\0\0\0\0\3\0\0\0\0"), GPERFTOOLS("CPU")},
    {BYTES("heap profile:"), GPERFTOOLS("heap")},
    {BYTES("--- symbol\nbinary="), "it is a profile of gperftools with names; convert it with "
                                   "`google-pprof --collapsed FILE > out.folded`"},
    {BYTES("heap_v2/"), "it is a heap profile of jemalloc; convert it with "
                        "`jeprof --collapsed PROGRAM FILE > out.folded`"},
    {BYTES("FLR\0"), "it is a Java Flight Recorder file; convert it with async-profiler's "
                     "`jfrconv -o collapsed FILE out.folded`"},
    {BYTES("SIMPLEPERF"), "it is a protobuf report of simpleperf; open the perf.data, or the text "
                          "of its report_sample.py"},
    {BYTES("Nettrace"), "it is a trace of .NET; convert it with "
                        "`dotnet-trace convert --format Speedscope FILE`"},
    {BYTES("\x17\x08\x44tracing"), "it is a trace.dat of ftrace; open it with kernelshark"},
};

/* A line of a profile's head begins so, and so does another one where a second text is given. */
static const struct {
    const char *line;
    const char *other_line;
    const char *explanation;
} headings[] = {
    {"# callgrind format", NULL, CALLGRIND},
    {"events:", "fn=", CALLGRIND},
    {"desc:", "time_unit:", "it is a heap profile of massif; print it with `ms_print FILE`"},
    {"# tracer:", NULL, "it is text of ftrace; open it at ui.perfetto.dev"},
    {"# Samples:", "# Event count", PERF_REPORT},
    {"# Overhead", NULL, PERF_REPORT},
    {" Performance counter stats for", NULL,
     "it is text of `perf stat`, which has totals but no samples; use `perf record`"},
    {"Flat profile:", NULL, "it is text of gprof; open the gmon.out, with --binary"},
    {"Attaching ", "@",
     "it is text of bpftrace; convert it with FlameGraph's "
     "`stackcollapse-bpftrace.pl FILE > out.folded`"},
    {"CPU     ID ", NULL,
     "it is text of DTrace; convert it with FlameGraph's "
     "`stackcollapse.pl FILE > out.folded`"},
    {"# HELP ", "# TYPE ", "it is a list of Prometheus metrics, not a profile"},
};

static const struct {
    const char *magic;
    const char *explanation;
} other_files[] = {
    {"\x7f"
     "ELF",
     "it is a program, not a profile; record it with `backtrail record -o FILE -- PROGRAM`"},
    {"PK\x03\x04", "it is a zip archive; unpack it first"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first"},
    {"\xfd"
     "7zXZ",
     "it is compressed with xz; unpack it first"},
    {"BZh", "it is compressed with bzip2; unpack it first"},
    {"\x1f\x8b", "it is gzipped twice; unpack it first"},
    {"version https://git-lfs", "it is a Git LFS pointer; get the file with `git lfs pull`"},
    {"SQLite format 3", "it is an SQLite database, which Backtrail writes but does not open; "
                        "query it with `sqlite3 FILE`"},
};

static bool has_line(const char *text, const char *start)
{
    for (const char *found = text; (found = strstr(found, start)); found++) {
        if (found == text || found[-1] == '\n' || found[-1] == '\r')
            return true;
    }
    return false;
}

/* Both a Perfetto trace and a pprof profile may begin with messages in field 1. pprof's hold only
 * the fields 1 and 2, as numbers. */
static bool is_perfetto(const uint8_t *head, size_t size)
{
    struct bt_cursor file = bt_cursor_over(head, size);
    size_t packets = 0;
    for (; packets < 3 && bt_cursor_remaining(&file); packets++) {
        if (bt_cursor_varint(&file) != 0x0a)
            return false;
        uint64_t length = bt_cursor_varint(&file);
        if (length > bt_cursor_remaining(&file))
            break;
        struct bt_cursor packet = bt_cursor_slice(&file, length);
        bool is_sample_type = true;
        while (is_sample_type && bt_cursor_remaining(&packet)) {
            uint64_t key = bt_cursor_varint(&packet);
            bt_cursor_varint(&packet);
            is_sample_type = key == 0x08 || key == 0x10;
        }
        if (is_sample_type)
            return false;
    }
    for (size_t i = 0; packets && i < size; i++) {
        if (head[i] < '\t') /* or it is text that begins with an empty line */
            return true;
    }
    return false;
}

const char *bt_explain_foreign_profile(const uint8_t *head, size_t size)
{
    for (size_t i = 0; i < BT_COUNT_OF(beginnings); i++) {
        if (size >= beginnings[i].size && !memcmp(head, beginnings[i].magic, beginnings[i].size))
            return beginnings[i].explanation;
    }
    if (is_perfetto(head, size))
        return "it is a trace in Perfetto's protobuf format; convert it with "
               "`traceconv json FILE out.json`";
    const char *text = (const char *)head;
    /* XML and JSON may quote any line. */
    bool is_plain = strlen(text) == size && !strchr("<{", *text);
    for (size_t i = 0; i < BT_COUNT_OF(headings) && is_plain; i++) {
        if (has_line(text, headings[i].line) &&
            (!headings[i].other_line || has_line(text, headings[i].other_line)))
            return headings[i].explanation;
    }
    return NULL;
}

const char *bt_explain_foreign_file(const uint8_t *head)
{
    for (size_t i = 0; i < BT_COUNT_OF(other_files); i++) {
        if (bt_text_starts_with((const char *)head, other_files[i].magic))
            return other_files[i].explanation;
    }
    return NULL;
}
