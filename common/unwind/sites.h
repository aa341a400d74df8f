/* What an image says about one place in its code, cached by image and offset. Start with zeros. */
#pragma once

#include "common/base/map.h"
#include "common/unwind/machine.h"
#include "common/unwind/unwinder.h"

#define BT_RECENT_RULES 256

struct bt_sites {
    /* By the low bits of the key. Whoever unwinds has mostly just woken, and finds these few pages
     * far sooner than a slot of the map and then its rule. */
    struct {
        uint64_t key;
        struct bt_rule rule;
    } recent[BT_RECENT_RULES];
    BT_ARRAY(struct bt_rule) rules;
    struct bt_map rule_by_place; /* index plus one */
    struct bt_map call_by_place; /* the kind, and above it the target */
    struct bt_code_pages pages;  /* of 32-bit ARM code, of which far more is read */
    /* Set to an image whose file is too slow to answer for now. Answers then mean nothing, and are
     * not kept, until the caller clears it. */
    const struct bt_image *slow;
};

void bt_sites_deinit(struct bt_sites *sites);
/* Starts afresh when the cache has grown past its limit. */
void bt_sites_trim(struct bt_sites *sites);

/* The rule at a frame that has an image. `is_caller` says that its offset is one byte before a
 * return address. */
struct bt_rule bt_sites_rule(struct bt_sites *sites, const struct bt_machine *machine,
                             const struct bt_frame *frame, bool is_caller);

/* Whether the instruction before a would-be caller's return address fits a callee. In rising order
 * of belief. */
enum bt_fit {
    BT_FIT_NO_CALL,
    BT_FIT_UNREADABLE,
    BT_FIT_ELSEWHERE, /* it calls another function, which may have jumped to the callee */
    BT_FIT_POSSIBLE,  /* it calls through a pointer, or code of unknown extent */
    BT_FIT_MATCH,     /* it calls the callee's function */
    BT_FIT_ADJACENT,  /* ...which has only just begun, like a PLT entry */
};

enum bt_fit bt_sites_fit(struct bt_sites *sites, const struct bt_machine *machine,
                         const struct bt_frame *caller, const struct bt_frame *callee);

/* After BT_FIT_ELSEWHERE: whether that other function has a jump to the callee. Not cached. */
bool bt_sites_is_tail_call(struct bt_sites *sites, const struct bt_machine *machine,
                           const struct bt_frame *caller, const struct bt_frame *callee);
