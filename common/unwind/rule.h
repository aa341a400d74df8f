/* How to get from a frame's registers to its caller's: a row of the unwind tables, made small. */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

struct bt_machine;

/* The canonical frame address, as a base: usually the caller's sp. */
#define BT_BASE_CFA 255
#define BT_MOST_KEPT 3

enum bt_value_kind {
    BT_VALUE_UNKNOWN,
    BT_VALUE_SUM,    /* base + offset */
    BT_VALUE_LOADED, /* *(base + offset) + addend */
};

struct bt_value {
    uint8_t kind;
    uint8_t base; /* a register, or BT_BASE_CFA */
    int16_t addend;
    int32_t offset;
};

enum bt_rule_kind {
    BT_RULE_NONE, /* the tables leave this code out, or say what cannot be followed */
    BT_RULE_CALL,
    BT_RULE_SIGNAL, /* the "caller" was interrupted, and its pc is no return address */
    BT_RULE_ENTRY,  /* there is no caller */
    /* A return address that no call made: whoever set up a coroutine's stack put it there. */
    BT_RULE_FIRST,
    /* It has moved to this stack from another, where its frame pointer may still lead. */
    BT_RULE_SWITCH,
};

/* How far a rule can be trusted. */
enum bt_rule_basis {
    BT_BASIS_TABLE,
    BT_BASIS_CHECKED, /* it holds if the return address that it finds follows a call */
    BT_BASIS_GUESS,   /* the search tries it, and the caller is inferred */
};

struct bt_rule {
    uint8_t kind;      /* enum bt_rule_kind */
    uint8_t basis;     /* enum bt_rule_basis */
    bool keeps_record; /* the frame pointer points at this function's own frame record */
    /* Without a rule: how far above sp the code's epilogue finds the return address; else 0. */
    uint32_t likely_frame_size;
    struct bt_value cfa;
    struct bt_value pc;
    struct bt_value sp;
    struct bt_value kept[BT_MOST_KEPT]; /* for bt_machine.kept */
};

static inline struct bt_value bt_value_sum(unsigned base, int32_t offset)
{
    return (struct bt_value){BT_VALUE_SUM, (uint8_t)base, 0, offset};
}

static inline struct bt_value bt_value_loaded(unsigned base, int32_t offset)
{
    return (struct bt_value){BT_VALUE_LOADED, (uint8_t)base, 0, offset};
}

/* The rule holds for this one virtual address, since a PLT's depends on it. */
struct bt_rule bt_rule_from_row(const struct bt_machine *machine, Dwarf_Frame *row,
                                uint64_t address);
