/* What the agent and the monitor share: the hello, the ring and its records. docs/agent.md tells
 * how they are used. Every struct has the same layout in 32- and 64-bit programs. */
#pragma once

#include "common/unwind/registers.h"

#include <stdatomic.h>
#include <stdint.h>

#define BT_WIRE_VERSION 5

enum bt_wire_ring_kind {
    BT_WIRE_MARKS = 1, /* one thread's at a time */
    BT_WIRE_SAMPLES,   /* one for all threads of a process */
    BT_WIRE_WAITS,     /* likewise */
    /* Its header's counts are used by threads that could get no ring. In place of records it holds
     * a bt_wire_command. It is made at each exec, and forked children share it. */
    BT_WIRE_TALLY,
    BT_WIRE_NO_RING, /* a hello without a memfd: something is lost that nothing can count */
    BT_WIRE_LIBRARY, /* in place of a memfd, a file that is about to be loaded */
    /* In place of records, these hold a struct. Forked children share the first. */
    BT_WIRE_DETOURS,  /* bt_detour_table */
    BT_WIRE_EXCHANGE, /* bt_exchange */
};

/* Why the agent takes no samples. */
enum bt_wire_obstacle {
    BT_OBSTACLE_NONE,
    BT_OBSTACLE_FILTER,
    BT_OBSTACLE_EXPECTED_FILTER,
    BT_OBSTACLE_NO_MEMORY,
    BT_OBSTACLE_NO_TIMER,
    BT_OBSTACLE_SIGNAL_STACK,
    BT_OBSTACLE_SHADOW_STACK,
    BT_OBSTACLE_TRACER,
    BT_OBSTACLE_END,
};

/* glibc keeps this signal for cancelling threads, and does not let a program block it, wait for it
 * or set its action. */
#define BT_TIMER_SIGNAL 32
#define BT_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* The one message of a connection, sent with the ring's memfd. A connection that says nothing is a
 * doorbell: some ring wants reading. */
struct bt_wire_hello {
    uint32_t version;
    uint32_t kind;
    uint64_t family;  /* BT_VARIABLE_FAMILY */
    int64_t identity; /* the same for all rings of a process, until it forks or execs */
    int64_t pid;      /* as the process knows it, which differs in a container */
    char name[16];    /* of the thread that sends this, in case /proc has lost it already */
};

/* The memfd holds this header, then a power of two of 64-bit words. It is sealed against shrinking.
 * The agent holds an flock on it, through its mapping, until the process ends or execs. */
#define BT_WIRE_HEADER_SIZE 4096
#define BT_WIRE_FEWEST_WORDS (1u << 9)
#define BT_WIRE_MOST_WORDS (1u << 22)
#define BT_WIRE_SEGMENT_WORDS (1u << 15)
#define BT_WIRE_MOST_SEGMENTS (BT_WIRE_MOST_WORDS / BT_WIRE_SEGMENT_WORDS)
#define BT_WIRE_MOST_RINGS 1024 /* of one process */
#define BT_WIRE_SIGNAL_BITS 8

/* Positions count words. They and the other counts wrap at 32 bits. */
struct bt_wire_header {
    /* The agent's. */
    _Atomic uint32_t head;     /* the end of the last whole record */
    _Atomic uint32_t lost;     /* zones, frames, marks, readings or samples that found no room */
    _Atomic uint32_t triggers; /* here, so that a full ring cannot lose one */
    _Atomic uint32_t has_exited;
    /* How many threads are reading the program's memory, where a bad address is fatal. */
    _Atomic uint32_t at_work;
    /* The rest of these are for a ring of samples. */
    _Atomic uint32_t obstacle;      /* for all threads, at present */
    _Atomic uint32_t refusal;       /* the obstacle to the last thread that got no timer */
    _Atomic uint32_t known_filters; /* seccomp filters that the agent has taken into account */
    _Atomic uint32_t unloading;     /* calls of dlclose in progress */
    _Atomic uint32_t unloads;       /* those that have unloaded something */
    _Atomic uint32_t snapshots;     /* BT_WIRE_MAPPINGS records so far */
    /* These are for a tally: a pid as the agent knows it, above the signal that ended that process.
     * The monitor takes them, and leaves 0. */
    _Atomic uint32_t last_crash;
    _Atomic uint32_t last_kill;
    uint32_t rest_of_cache_line[19];
    /* The monitor's. */
    _Atomic uint32_t tail;
    _Atomic uint32_t is_closed;         /* no ring of this kind is wanted any more */
    _Atomic uint32_t has_unseen_filter; /* more than `known_filters` */
    _Atomic uint32_t may_read_stacks;   /* by a system call; set only after a look for filters */
    /* The agent's, before the hand-over: the low bits of the identity that the process had at its
     * exec, or for a forked child its ancestor. */
    uint32_t lineage;
    uint32_t rest_of_next_cache_line[27];
    /* The agent's. Positions are grouped in segments, which may lie anywhere in the ring. For each,
     * the bits in which a position differs from its word's index; set before `head` gets there. */
    volatile uint32_t moves[BT_WIRE_MOST_SEGMENTS];
};

static inline uint32_t bt_wire_segment_of(uint32_t position)
{
    return position / BT_WIRE_SEGMENT_WORDS % BT_WIRE_MOST_SEGMENTS;
}

/* The index of the word at a position. `mask` is the ring's capacity, less 1. */
static inline uint32_t bt_wire_index(const struct bt_wire_header *header, uint32_t mask,
                                     uint32_t position)
{
    return (position ^ header->moves[bt_wire_segment_of(position)]) & mask;
}

/* The unread words at which the agent wakes the monitor. */
static inline uint32_t bt_wire_bell_backlog(uint32_t capacity)
{
    return capacity / 16;
}

/* A record opens with one word: 47 bits of its time, a slot and its type. The first three types are
 * the frequent ones, and have fixed sizes. The others go on with a word that counts the bytes of
 * their payload, and the payload, padded to a whole word. */
enum bt_wire_type {
    BT_WIRE_ZONE = 1,   /* a marked zone begins; its name is in the slot */
    BT_WIRE_CALL,       /* a function begins; a word has its address, or a timed one's number */
    BT_WIRE_LEAVE,      /* the innermost zone or call ends; unfinished, if the slot is 1 */
    BT_WIRE_THREAD,     /* bt_wire_thread: it begins; in a ring of marks, its records follow */
    BT_WIRE_THREAD_END, /* bt_wire_thread in a ring of samples, else nothing */
    BT_WIRE_NAME,       /* fills the slot: bt_wire_name; the name, then the file, each padded */
    BT_WIRE_FRAME,      /* bt_wire_frame, at its end */
    BT_WIRE_COUNTER,    /* a double; the name is in the slot */
    BT_WIRE_MARK,       /* the text */
    BT_WIRE_SAMPLE,     /* bt_wire_sample, its chain, its interrupted stack, room for its stack */
    BT_WIRE_MAPPINGS,   /* bt_wire_mappings, then the executable lines of /proc/self/maps */
    BT_WIRE_WAIT,       /* bt_wire_wait, then the stack from its pointer up, if there was room */
    BT_WIRE_HOLD,       /* bt_wire_hold */
    BT_WIRE_TASK,       /* bt_wire_task, then its value; a name or a key is in the slot */
    BT_WIRE_STRETCH,    /* bt_wire_stretch */
    BT_WIRE_SUBMIT,     /* bt_wire_submit, of gpu/wire.h */
    BT_WIRE_TIMESTAMPS, /* bt_wire_timestamps, likewise */
    BT_WIRE_SHORT_CALL, /* one word alone: a BT_WIRE_CALL whose number fits in the slot */
};

#define BT_WIRE_SLOTS 4096
#define BT_WIRE_MOST_DEPTH 4096
#define BT_WIRE_LONGEST_TEXT 1023
#define BT_WIRE_LONGEST_STACK (128 * 1024) /* with the interrupted one */
#define BT_WIRE_LONGEST_CHAIN 4096

#define BT_WIRE_COMMAND_WORDS (1u << 12)

/* /proc/self/cmdline. It was cut if it fills the memory. */
struct bt_wire_command {
    uint64_t size;
    char bytes[];
};

struct bt_wire_thread {
    int64_t tid;     /* as the process knows it */
    int64_t started; /* when its CPU time was 0; 0 when unknown */
    char name[16];
    int64_t cpu_time;  /* so far; 0 when unknown */
    uint64_t obstacle; /* to sampling this thread alone */
};

struct bt_wire_mappings {
    uint32_t unloads;   /* the header's, when they were read */
    uint32_t are_first; /* those at the exec, which no dlclose can take away */
};

struct bt_wire_name {
    uint64_t line;
};

struct bt_wire_frame {
    int64_t duration;   /* since the last frame of any thread; -1 for the first */
    int64_t presenting; /* ns in the present call */
    int64_t cpu_time;   /* of the thread so far; 0 unless the timer sampler runs */
};

struct bt_wire_sample {
    int64_t weight;   /* ns of CPU time that it stands for */
    int64_t cpu_time; /* of the thread so far */
    uint32_t tid;     /* as the process knows it */
    uint32_t unloads; /* the header's */
    uint32_t stack_size;
    uint32_t is_on_other_stack; /* a coroutine's or a signal stack */
    struct bt_registers registers;
    uint32_t chain_count;      /* words: the return addresses that frame pointers lead to */
    uint32_t interrupted_size; /* on a signal stack: bytes of the thread's own, in whole words */
    uint64_t interrupted_sp;
};

enum bt_wire_wait_kind {
    BT_WIRE_FOR_TIME, /* or for a descriptor */
    BT_WIRE_FOR_LOCK,
    BT_WIRE_FOR_SIGNAL,
    BT_WIRE_FOR_THREAD,
    BT_WIRE_WAIT_KIND_END,
};

/* A wait that has ended. Thread ids are as the process knows them. */
struct bt_wire_wait {
    uint64_t object; /* its address, only to tell it from others */
    int64_t start;
    int64_t end;
    int64_t woken;      /* when the peer released the lock, or signalled */
    int64_t held_since; /* of a lock: see bt_wire_hold */
    uint32_t tid;
    uint32_t peer; /* 0 when unknown, and after a timeout */
    uint64_t kind;
    uint64_t pc, sp, frame_pointer;
};

/* While a lock had waiters, only this thread released it after `since`, last at `until`. */
struct bt_wire_hold {
    uint64_t object;
    int64_t since;
    int64_t until;
    int64_t tid;
};

enum bt_wire_task_action {
    BT_TASK_ZONE_VALUE,  /* of the open zone that has `id` others within it */
    BT_TASK_MARK_VALUE,  /* of no zone */
    BT_TASK_ASYNC_BEGIN, /* this and the end may have an integer: how many ns ago it was */
    BT_TASK_ASYNC_VALUE,
    BT_TASK_ASYNC_END,
    BT_TASK_FLOW_BEGIN,
    BT_TASK_FLOW_STEP,
    BT_TASK_FLOW_END,
    BT_TASK_THREAD_NAME, /* a text */
    BT_TASK_ACTION_END,
};

/* Numbers take a word each, and there may be several. */
enum bt_wire_value_type {
    BT_VALUE_TEXT,
    BT_VALUE_SIGNED,
    BT_VALUE_UNSIGNED,
    BT_VALUE_REAL,
    BT_VALUE_TYPE_END,
};

struct bt_wire_task {
    uint64_t id;
    uint32_t action;
    uint32_t value_type;
};

/* From one wait of an event loop to the next. */
struct bt_wire_stretch {
    int64_t start;
    int64_t end;
    uint32_t tid;
    uint32_t left_out;    /* brief ones since the thread's last record */
    uint64_t is_doubtful; /* whether that is a loop at all */
};

/* In ns. A thread tells of briefer ones at most once in this time, on average. */
#define BT_WIRE_BRIEF_STRETCH 100000

/* A ring of waits has these in the rest of its header, one for each thread with an event loop. */
struct bt_wire_loop {
    _Alignas(8) _Atomic int64_t busy_since; /* 0 while it waits */
    _Atomic uint32_t tid;                   /* 0 for a free one */
    uint32_t unused;
};

#define BT_WIRE_MOST_LOOPS 192

_Static_assert(sizeof(struct bt_wire_header) + BT_WIRE_MOST_LOOPS * sizeof(struct bt_wire_loop) <=
                   BT_WIRE_HEADER_SIZE,
               "the loops come after the header's fields");

static inline struct bt_wire_loop *bt_wire_loops(struct bt_wire_header *header)
{
    return (struct bt_wire_loop *)((char *)header + BT_WIRE_HEADER_SIZE) - BT_WIRE_MOST_LOOPS;
}

static inline uint64_t bt_wire_opening(enum bt_wire_type type, uint32_t slot, int64_t time)
{
    return (uint64_t)time << 17 | slot << 5 | (uint32_t)type;
}

static inline uint32_t bt_wire_type_of(uint64_t opening)
{
    return opening & 31;
}

static inline uint32_t bt_wire_slot_of(uint64_t opening)
{
    return opening >> 5 & (BT_WIRE_SLOTS - 1);
}

/* The whole time, provided that it is within 19 hours of `now`. */
static inline int64_t bt_wire_time_of(uint64_t opening, int64_t now)
{
    return now + ((int64_t)(opening - ((uint64_t)now << 17)) >> 17);
}

/* The words of a record with a payload of this size. */
static inline uint32_t bt_wire_words(uint32_t payload_size)
{
    return 2 + (payload_size + 7) / 8;
}
