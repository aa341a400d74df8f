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
    bt_texts warnings;
};

void bt_info_init(struct bt_info *info);
void bt_info_deinit(struct bt_info *info);

/* Replaces the contents of `to`, which must have been initialised. */
void bt_info_copy(struct bt_info *to, const struct bt_info *from);

/* Adds a warning, unless the same one is there. */
void bt_info_warn(struct bt_info *info, const char *format, ...) BT_PRINTF(2, 3);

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
    size_t offset;
};

/* Ends with a NULL name. */
extern const struct bt_info_field bt_info_fields[];

static inline void *bt_info_field_at(const struct bt_info *info, const struct bt_info_field *field)
{
    return (char *)info + field->offset;
}
