/* Finds the code that accounts for an excess of time. All ledgers here are by stack. */
#pragma once

#include "analyzer/model/hitches/kinds.h"

/* Functions; each is BT_FUNCTION_UNKNOWN when there is none. */
struct bt_code_path {
    uint32_t function;     /* the deepest of the program's own that holds most of the time */
    uint32_t library_call; /* under `function`; without one, the outermost call into a library */
};

struct bt_blame {
    struct bt_code_path path;
    double excess;            /* under its function, or else its library call */
    struct bt_contrast count; /* of the events there */
};

struct bt_blame bt_blame_find(const struct bt_witnesses *witnesses, const struct bt_ledger *stacks,
                              double excess);

/* A function that is worth naming on the way down a stack. */
struct bt_route_step {
    uint32_t function;
    bool follows_gap;   /* calls were left out before it */
    double excess;      /* under it, within the route's first step */
    bool shows_address; /* also in a library without names */
};

#define BT_MOST_STEPS 5

struct bt_route {
    size_t count;
    struct bt_route_step steps[BT_MOST_STEPS];
};

/* Where an excess lies. Any route may be empty. Starts as `{0}`. */
struct bt_site {
    struct bt_blame blame;
    struct bt_route trunk;
    struct bt_route branches[2]; /* below the trunk, when two things share the excess */
    struct bt_route callers;     /* above the trunk */
    bt_ids path; /* from where the stack leaves that of ordinary frames down to the hottest */
    /* By function, the outermost first: those that ordinary frames are not seen in, and that hold a
     * tenth of the excess. */
    struct bt_ledger unusual;
};

struct bt_site_query {
    const struct bt_ledger *stacks;
    double excess;
    bool is_wait;
    bool is_partial; /* a quarter of the excess will do, in about the greatest function */
    bool is_guess;   /* the stacks' times are not measured */
    /* If any: the way down ends at the first sign of it, and no second thing shares the excess. */
    enum bt_hitch_kind kind;
    const struct bt_hitch
        *hitch; /* if given, the way goes on below a function that is timed in it */
};

/* Leaves the site empty when no function or library call holds most of the excess. */
void bt_site_find(struct bt_site *site, const struct bt_witnesses *witnesses,
                  const struct bt_evidence *evidence, const struct bt_site_query *query);

/* For time that has no stacks of its own, such as short waits and the kernel's work. Lets the few
 * waits that have stacks stand for it; failing that, takes the thread to have stayed
 * in the functions that two successive sightings share. Blames a function only when the ordinary
 * frames were never seen in it. The site's figures are then not times. */
void bt_site_infer(struct bt_site *site, const struct bt_witnesses *witnesses,
                   const struct bt_evidence *evidence, double excess);

/* Leaves it `{0}`. */
void bt_site_deinit(struct bt_site *site);
