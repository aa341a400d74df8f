/* The tables that events refer to.
 *
 * A row is found by its 32-bit id. Row 0 of each table is all zeros and means "none"; string 0 is
 * "". Every id in a capture is valid, so lookups need no checks. Rows are compared by their bytes,
 * which is why no struct here has hidden padding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A table refers only to those before it, and to earlier rows of its own. */
enum bt_table_id {
    BT_TABLE_NONE,
    BT_TABLE_STRINGS,
    BT_TABLE_BINARIES,
    BT_TABLE_FUNCTIONS,
    BT_TABLE_LOCATIONS,
    BT_TABLE_STACKS,
    BT_TABLE_THREADS,
    BT_TABLE_METRICS,
    BT_TABLE_TRACKS,
    BT_TABLE_ARCS,
    BT_TABLE_ARGUMENTS,
    BT_TABLE_CODE,
    BT_TABLE_CODE_NOTES,
    BT_TABLE_END,
};

enum bt_binary_flag {
    BT_BINARY_EXECUTABLE = 1, /* a process's main program, as opposed to a library */
    BT_BINARY_KERNEL = 2,
};

struct bt_binary {
    uint32_t path;     /* string */
    uint32_t build_id; /* string: lower-case hexadecimal */
    uint32_t flags;
};

enum bt_function_flag {
    BT_FUNCTION_UNNAMED = 1,     /* no symbol covers it: the name is `binary+0xSTART` */
    BT_FUNCTION_PLACEHOLDER = 2, /* not code: `[truncated]`, `[unknown]` */
    /* Not the program's own. Set only where the folders that tell so were left out. */
    BT_FUNCTION_SYSTEM = 4,
    BT_FUNCTION_ESTIMATED = 8, /* unnamed, and where it begins and ends is a guess */
};

struct bt_function {
    uint32_t name; /* string: demangled */
    uint32_t binary;
    uint32_t file; /* string: where it is declared */
    uint32_t line;
    uint32_t flags;
    /* These tell namesakes apart (namesakes.h). */
    uint32_t parameters; /* string: `(int) const` */
    uint32_t origin;     /* string: a lambda's column; without a file, what the symbol table has */
};

enum bt_location_flag {
    BT_LOCATION_INLINED = 1,  /* into the location above it in the stack, at the same offset */
    BT_LOCATION_INFERRED = 2, /* found by scanning the stack, so it may be wrong */
    BT_LOCATION_PIECE = 4,    /* in a part of the function that its head calls (pieces.h) */
};

/* A place in a function. An address with inlined code takes one location for each level. */
struct bt_location {
    uint64_t offset; /* in the binary's file; for a caller, within the call instruction */
    uint32_t function;
    uint32_t file; /* string */
    uint32_t line;
    uint32_t flags;
};

/* A node of the tree of all stacks. A parent's id is below its children's, so one pass over the
 * table can push values up or down. Depth has no limit: do not recurse over it. */
struct bt_stack {
    uint32_t parent; /* 0 at a root */
    uint32_t location;
};

enum bt_thread_flag {
    BT_THREAD_FOREIGN = 1, /* of a process that was not recorded, and competed for a CPU */
    /* Of its process's command line: */
    BT_THREAD_COMMAND_CUT = 2,      /* only the beginning was kept */
    BT_THREAD_FORKED = 4,           /* it is the parent's, since no exec has followed the fork */
    BT_THREAD_COMMAND_LEFT_OUT = 8, /* an export has removed it */
};

/* What else can own tracks has a row among the threads, so that it is named, selected and given as
 * a peer in the same way. Its tid only tells it apart. */
enum bt_owner_kind {
    BT_OWNER_THREAD,
    BT_OWNER_GPU_QUEUE,
    BT_OWNER_TASK, /* work that may begin on one thread and end on another */
};

struct bt_thread {
    int64_t pid;
    int64_t tid;
    int64_t start;    /* when it was created; 0 when that was not seen */
    int64_t end;      /* when it ended; 0 when that was not seen */
    uint32_t name;    /* string */
    uint32_t process; /* string: the name of its process */
    uint32_t flags;
    uint32_t kind; /* enum bt_owner_kind */
    /* Strings (command_line.h): its process's; 0 when unknown. The former one is from before the
     * last exec, where that was not merely the parent's. */
    uint32_t command;
    uint32_t former_command;
};

/* What a query may take a metric to mean, whatever it is called. See roles.h. */
enum bt_metric_role {
    BT_METRIC_OTHER,
    BT_METRIC_CPU,   /* time on a CPU */
    BT_METRIC_WAIT,  /* time blocked */
    BT_METRIC_ZONES, /* time in a thread's zones */
};

enum bt_metric_flag {
    BT_METRIC_PRECISE = 1, /* the processor noted the very instruction of each sample */
};

/* What a table of functions can be weighed by: `cpu`, `wait`, `zones`, an event, a sample type.
 * The kind of the tracks that name a metric says how it is summed. */
struct bt_metric {
    int64_t period; /* the nominal weight of one sample; 0 when there is none */
    uint32_t name;  /* string */
    uint32_t unit;  /* string: "ns" for any time, else "count", "bytes" and so on */
    uint32_t role;  /* enum bt_metric_role */
    uint32_t flags;
};

enum bt_track_flag {
    BT_TRACK_ESTIMATED = 1,    /* edges come from polling, not from the kernel's switches */
    BT_TRACK_INSTRUMENTED = 2, /* zones include calls from -finstrument-functions */
};

enum bt_track_role {
    BT_ROLE_OTHER,
    BT_ROLE_ASYNC,      /* zones that are not those of the thread's own stack */
    BT_ROLE_RIVAL_LOAD, /* a counter: the percentage of a CPU that a foreign process took */
};

struct bt_track {
    uint32_t kind; /* enum bt_track_kind */
    uint32_t thread;
    uint32_t metric; /* samples, states and zones; 0 keeps the track out of function tables */
    uint32_t name;   /* string: a counter's, or an async track's */
    uint32_t unit;   /* string: a counter's: "%", "bytes", "bytes/s", "/s" */
    uint32_t depth;  /* of zones; for other kinds it only tells tracks apart */
    uint32_t flags;
    uint32_t role; /* enum bt_track_role */
};

enum bt_arc_kind {
    BT_ARC_CALL = 1, /* `caller` called `callee` so often; the caller is 0 when it is unknown */
    BT_ARC_BLOCK,    /* the basic block at `callee` ran so often */
};

struct bt_arc {
    uint64_t count;
    uint32_t kind;
    uint32_t caller; /* location */
    uint32_t callee; /* location */
    uint32_t unused;
};

enum bt_argument_type {
    BT_ARGUMENT_INTEGER = 1,
    BT_ARGUMENT_TEXT,
    BT_ARGUMENT_REAL, /* in `text`, in decimal */
};

/* A named value of an event. Lists share their beginnings as stacks do, so an event needs one id.
 */
struct bt_argument {
    int64_t integer;
    uint32_t previous; /* 0 for the first of a list */
    uint32_t name;     /* string */
    uint32_t type;
    uint32_t text; /* string */
};

enum bt_code_flag {
    BT_RUN_CUT = 1,      /* the function has more than was kept */
    BT_RUN_FOLLOWED = 2, /* its bounds are unknown: this is where its sampled instructions lead */
    BT_RUN_FROM_MEMORY = 4, /* generated code, which was read some time after it ran */
    BT_RUN_CHANGED = 8,     /* and other bytes were seen there too */
};

/* A run of a function's machine code, which begins with an instruction. */
struct bt_code_run {
    uint64_t offset; /* in the binary's file */
    uint32_t binary;
    uint32_t bytes;   /* string: lower-case hexadecimal */
    uint64_t address; /* as the binary's symbols have it */
    uint32_t function;
    uint32_t machine; /* as in an ELF header */
    uint32_t flags;
    uint32_t unused;
};

enum bt_code_note_kind {
    /* From here on, the code at this depth of inlining is of this function and line. Lower depths
     * stay as they were, and greater ones end. */
    BT_NOTE_LINE = 1,
    BT_NOTE_TARGET, /* the name of what this instruction calls or jumps to */
};

/* What the binary's symbols said of a place in a run. A run's notes are in order of `at`. */
struct bt_code_note {
    uint32_t run;
    uint32_t at; /* bytes from its start */
    uint32_t kind;
    uint32_t depth;
    uint32_t name;     /* string */
    uint32_t declared; /* the function's line, which tells it from its namesakes */
    uint32_t file;     /* string */
    uint32_t line;
};

/* The same tables as data, for code that stores or copies them all alike. */
struct bt_column {
    const char *name;
    size_t offset;
    size_t size; /* 4: unsigned; 8: taken as signed */
    enum bt_table_id refers_to;
};

#define BT_MOST_COLUMNS 10

struct bt_schema {
    const char *name;
    size_t row_size;
    /* Ends with a NULL name; strings have none. One that refers to its own table comes first. */
    struct bt_column columns[BT_MOST_COLUMNS + 1];
};

extern const struct bt_schema bt_schemas[BT_TABLE_END];

/* Room for a row of any table. Start with `memset`. */
union bt_row {
    struct bt_binary binary;
    struct bt_function function;
    struct bt_location location;
    struct bt_stack stack;
    struct bt_thread thread;
    struct bt_metric metric;
    struct bt_track track;
    struct bt_arc arc;
    struct bt_argument argument;
    struct bt_code_run code_run;
    struct bt_code_note code_note;
};

int64_t bt_column_get(const struct bt_column *column, const void *row);
/* False when the value does not fit. */
bool bt_column_set(const struct bt_column *column, void *row, int64_t value);
