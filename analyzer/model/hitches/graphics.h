/* What GL's and Vulkan's calls and the GPU's own spans say of a hitch. */
#pragma once

#include "analyzer/model/hitches/evidence.h"

struct bt_finding;

struct bt_graphics_finding {
    /* The call whose zones hold most of the excess, as a function, or 0. */
    uint32_t call;
    double in_call;

    bool is_untimed;    /* the capture has no spans */
    bool is_software;   /* it renders without a GPU */
    bool has_spans;     /* the GPU's time is known, and so are the next two */
    int64_t busy;       /* for the frame whose work took most of the hitch */
    int64_t typical;    /* for those around it */
    size_t frames_back; /* from the hitch to that frame */
    bool is_estimated;
    bool is_partial; /* that frame may have had more work */
    uint32_t label;  /* a stack: the innermost that holds most of the GPU's excess; or 0 */
    double in_label;
};

/* Adds to a finding from stacks and states. It may change the kind, and the form to
 * BT_FINDING_GPU_WORK. */
void bt_graphics_judge(struct bt_finding *finding, const struct bt_hitch *hitch,
                       const struct bt_witnesses *witnesses, const struct bt_evidence *evidence);

/* `the GPU took 41.0 ms (typical 6.00 ms), in shadow pass ...`, for BT_FINDING_GPU_WORK. */
void bt_graphics_word_work(const struct bt_finding *finding, const struct bt_capture *capture,
                           bt_buffer *words);

/* Ends the words for any other form with what they do not yet say. */
void bt_graphics_word_rest(const struct bt_finding *finding, const struct bt_capture *capture,
                           bt_buffer *words);

/* Sets the parts of the hitch's explanation that scripts read. */
void bt_graphics_name_parts(const struct bt_finding *finding, const struct bt_capture *capture,
                            struct bt_hitch *hitch);
