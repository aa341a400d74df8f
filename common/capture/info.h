/* What a capture says about itself. proto/capture.proto explains each field. */
#pragma once

#include "common/base/buffer.h"

/* After bt_info_init no text is NULL; the struct owns them, so set one with bt_replace_text. */
struct bt_info {
    char *program;
    bt_texts arguments;
    int64_t pid;
    char *host;
    char *system;
    char *architecture;
    char *processor;
    int64_t cpu_count;
    int64_t created;
    int64_t start;
    int64_t end;
    int64_t untimed;
    char *trigger;
    char *sampler;
    int64_t lost_samples;
    int64_t lost_zones;
    int64_t worst_frame;
    char *ending;
    char *writer;
    char *source_format;
    char *default_metric;
    int64_t pieces_joined;
    bt_texts warnings;
    /* In step with `warnings`, but they may end sooner. Use bt_info_warning. */
    bt_texts warning_codes;
    bt_texts warning_subjects;
    bt_texts hitch_facts;
};

/* People read the text. Programs go by the code and the subject, which may be empty. */
struct bt_warning {
    const char *text;
    const char *code;
    const char *subject;
};

/* The codes. They are stored, so they never change. */
#define BT_CODE_MISSING_NAMES "missing-names" /* of binaries: their file names, a line each */
#define BT_CODE_DAMAGED "damaged"             /* a file that the capture was read from */
#define BT_CODE_UNSAMPLED                                                                          \
    "unsampled" /* by the timer: a process, and on a line of its own a thread */
#define BT_CODE_AGENT_CRASH "agent-crash" /* the program died while the agent was at work */
#define BT_CODE_UNTIMED "untimed"         /* by --time or --frame-at: the text, if one */
#define BT_CODE_DROPPED "dropped"         /* for lack of room; the subject says what */
/* The subject, a queue, has no track or one that ends early. */
#define BT_CODE_GPU_UNTIMED "gpu-untimed"
#define BT_CODE_GPU_LOST "gpu-lost" /* some "spans" or "labels" */

void bt_info_init(struct bt_info *info);
void bt_info_deinit(struct bt_info *info);

/* Replaces the contents of `to`, which must have been initialised. */
void bt_info_copy(struct bt_info *to, const struct bt_info *from);

/* Adds a warning, unless the same one is there. */
void bt_info_warn(struct bt_info *info, const char *format, ...) BT_PRINTF(2, 3);
/* The same with a code and a subject. */
void bt_info_warn_of(struct bt_info *info, const char *code, const char *subject,
                     const char *format, ...) BT_PRINTF(4, 5);
/* Appends copies of the texts, whatever is there. */
void bt_info_append_warning(struct bt_info *info, struct bt_warning warning);
/* Adds those of `from` that are not there. */
void bt_info_merge_warnings(struct bt_info *to, const struct bt_info *from);
void bt_info_remove_warning(struct bt_info *info, size_t index);
struct bt_warning bt_info_warning(const struct bt_info *info, size_t index);

/* Whether the range is in order and within the limits of an event's time, and no count negative. */
bool bt_info_is_valid(const struct bt_info *info);

/* To and from the CaptureInfo message. Unpacking leaves `info` as it was when it fails. */
void bt_info_pack(const struct bt_info *info, bt_buffer *output);
bool bt_info_unpack(const uint8_t *bytes, size_t size, struct bt_info *info);

/* The fields as a table, for code that treats them all alike. */
struct bt_info_field {
    const char *name;
    enum {
        BT_INFO_INTEGER, /* int64_t */
        BT_INFO_TEXT,    /* char * */
        BT_INFO_TEXTS,   /* bt_texts */
    } type;
    bool is_of_warnings; /* their codes or subjects */
    size_t offset;
};

/* Ends with a NULL name. */
extern const struct bt_info_field bt_info_fields[];

static inline void *bt_info_field_at(const struct bt_info *info, const struct bt_info_field *field)
{
    return (char *)info + field->offset;
}
