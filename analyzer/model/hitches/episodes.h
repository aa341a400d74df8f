/* Joins hitches that are close together and have one cause. */
#pragma once

#include "analyzer/model/hitches/ledger.h"
#include "analyzer/model/hitches/witnesses.h"

/* The run of hitches that the next one may continue. Starts as `{0}`. */
struct bt_episode_builder {
    size_t first; /* among the hitches found */
    size_t count;
    struct bt_ledger shared; /* the unusual functions that the thread has not left since */
    bool has_one_cause;
    int64_t trailing_cost; /* of the hitches that follow the load and are not under `shared` */
};

/* Takes in the last of the hitches found, which come by thread and then in order of time. `unusual`
 * is that of its site. */
void bt_episode_continue(struct bt_episode_builder *builder, struct bt_hitches *hitches,
                         const struct bt_witnesses *witnesses, const struct bt_ledger *unusual,
                         const char *noun);
/* Ends the run, and leaves the builder `{0}`. */
void bt_episode_end(struct bt_episode_builder *builder, struct bt_hitches *hitches,
                    const struct bt_capture *capture, const char *noun);
