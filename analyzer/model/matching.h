/* The names under which the functions of several captures are compared.
 *
 * That is the plain name, unless a capture has namesakes. Those are told apart by what another
 * build keeps: parameters, then the file, then their order in it. Lines move, so they are not used.
 * What one of the captures cannot tell apart stays together in all.
 */
#pragma once

#include "analyzer/model/profile.h"

/* Start with zeros, add every capture, and finish. The captures must outlive it. */
struct bt_matching {
    BT_ARRAY(const struct bt_capture *) captures;
    struct bt_map names; /* by capture and function */
    bt_texts texts;
};

void bt_matching_add(struct bt_matching *matching, const struct bt_capture *capture);
void bt_matching_finish(struct bt_matching *matching);
const char *bt_matching_name(const struct bt_matching *matching, const struct bt_capture *capture,
                             uint32_t function);
void bt_matching_deinit(struct bt_matching *matching);
