/* Which functions are hot, and the keeping of their code in a capture.
 *
 * A place's heat is its share of each metric, summed over the metrics. The nearest callers of a
 * sample get a little of it, and waits count for little, since most are a thread's idle time.
 */
#pragma once

#include "common/excerpts/cutting.h"

/* The bytes of code that a capture carries at most. A trigger's is small, since there are many. */
#define BT_CODE_OF_TRIGGER (64 << 10)
#define BT_CODE_OF_WHOLE_RUN (128 << 10)

/* Start with zeros. */
struct bt_heat {
    BT_ARRAY(struct bt_metric_heat) metrics; /* by id */
    BT_ARRAY(bool) is_sampled;               /* by location */
};

void bt_heat_deinit(struct bt_heat *heat);

/* Adds all the events that a sealed capture now holds. */
void bt_heat_add(struct bt_heat *heat, const struct bt_capture *capture);

/* Appends the code of a function of the capture, or as much as can be had. */
typedef void bt_code_source(void *context, uint32_t function, const struct bt_code_request *request,
                            bt_excerpts *excerpts);

/* Adds code to the capture whose events made the heat, the hottest function first, until it has
 * `bound` bytes. Their notes stop at twice as many bytes. */
void bt_keep_hot_code(struct bt_capture *capture, const struct bt_heat *heat, size_t bound,
                      bt_code_source *source, void *context);

/* Both steps, for a capture that is made at once. It is sealed. */
void bt_keep_code_of_whole_run(struct bt_capture *capture, bt_code_source *source, void *context);
