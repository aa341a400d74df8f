/* Puts a hitch's finding into words. */
#pragma once

#include "analyzer/model/hitches.h"

struct bt_finding;

/* Fills in the hitch's explanation. `noun` is "frame" or the zone's name. */
void bt_hitch_explain(struct bt_hitch *hitch, const struct bt_finding *finding,
                      const struct bt_capture *capture, const char *noun);
void bt_explanation_deinit(struct bt_explanation *explanation);

/* glibc's debug information has `__GI___libc_read` for what a programmer calls `read`, and the
 * agent has `backtrail_glLinkProgram`. */
const char *bt_public_name(const char *name);

/* What was at the end of the hitch's chain: a function, words for preemption, or the label of the
 * GPU's work. May be empty. */
const char *bt_awaited_cause(const struct bt_explanation *explanation);

/* What goes before that in a title: `behind`, or `in` for the GPU. */
const char *bt_awaited_word(const char *kind);

/* NULL for NULL and for an empty text. */
char *bt_copy_if_any(const char *text);
