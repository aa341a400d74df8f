/* What an ARM or Thumb instruction does to the stack and to the flow of control. Only the forms
 * that prologues, epilogues and branches use are known; any other has no effect. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    BT_ARM_R7 = 7,   /* the frame pointer of Thumb code */
    BT_ARM_R11 = 11, /* and that of ARM code */
    BT_ARM_IP,
    BT_ARM_SP,
    BT_ARM_LR,
    BT_ARM_PC,
    BT_ARM_REGISTERS,
};

/* Conditions below these come in opposite pairs, which differ in the low bit. */
#define BT_ARM_ALWAYS 14
#define BT_ARM_BY_REGISTER 15 /* cbz and cbnz */

enum bt_arm_action {
    BT_ARM_NOTHING,
    BT_ARM_ADD,   /* to = from + amount */
    BT_ARM_SPOIL, /* to = anything */
    /* `list` from or to the words at from + offset; then from += amount */
    BT_ARM_LOAD,
    BT_ARM_STORE,
    BT_ARM_CALL,
    BT_ARM_JUMP,       /* to `target` */
    BT_ARM_TABLE_JUMP, /* by the table that follows, with entries of `amount` bytes */
    BT_ARM_IF_THEN,    /* `amount` is the state that the processor's IT bits get */
    BT_ARM_TRAP,
};

struct bt_arm_effect {
    enum bt_arm_action action;
    uint8_t size;
    uint8_t condition;
    uint8_t to;
    uint8_t from;
    uint16_t list;
    int32_t offset;
    int32_t amount;
    uint32_t target; /* also of a direct call, else 0. Its low bit is set for Thumb. */
};

/* Constants follow a function's last instruction. Most are small distances or addresses. */
static inline bool bt_arm_looks_like_data(uint32_t word)
{
    return word < 0x400000 || word >= 0xfff00000;
}

/* `word` is the four bytes at `address`, whose low bit is set for Thumb. */
struct bt_arm_effect bt_arm_effect_of(uint32_t word, uint32_t address);
