/* For this folder: the steps that make an annotation. */
#pragma once

#include "analyzer/model/annotate/annotation.h"
#include "common/excerpts/excerpt.h"

/* Takes over the text. */
static inline const char *bt_annotation_keep(struct bt_annotation *annotation, char *text)
{
    bt_array_push(&annotation->texts, text);
    return text;
}

/* The function's cost at one offset in one host. */
struct bt_annotated_site {
    uint64_t offset;
    uint32_t host;
    uint32_t own_location, inner_location;
    double self, total;
    uint64_t samples;
    uint32_t callee; /* the costliest */
    double callee_weight;
    uint32_t counted_until;
    bool is_shown;
};

typedef BT_ARRAY(struct bt_annotated_site) bt_code_sites;

/* Fills `sites`, by host and then offset, and sets the annotation's sums. (sites.c) */
void bt_code_sites_gather(struct bt_annotation *annotation, const struct bt_profile *profile,
                          bt_code_sites *sites);

/* Appends a row for each of the function's instructions in an excerpt of the host whose `count`
 * sites these are. (listing.c) */
void bt_list_excerpt(struct bt_annotation *annotation, const struct bt_capture *capture,
                     const struct bt_excerpt *excerpt, struct bt_decoder *decoder,
                     struct bt_annotated_site *sites, size_t count);

/* For rows that are all instructions: finds the loops, and adds the headings. (flow.c) */
void bt_annotation_add_flow(struct bt_annotation *annotation, const struct bt_profile *profile);

/* Fills in each row's `jumps`. (margin.c) */
void bt_annotation_draw_jumps(struct bt_annotation *annotation);
