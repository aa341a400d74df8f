#include "common/capture/info.h"

#include "common/capture/event.h"
#include "proto/capture.pb-c.h"

#define FIELD(field, kind)                                                                         \
    .name = #field, .type = BT_INFO_##kind, .offset = offsetof(struct bt_info, field)

const struct bt_info_field bt_info_fields[] = {
    {FIELD(program, TEXT)},
    {FIELD(arguments, TEXTS)},
    {FIELD(pid, INTEGER)},
    {FIELD(host, TEXT)},
    {FIELD(system, TEXT)},
    {FIELD(architecture, TEXT)},
    {FIELD(processor, TEXT)},
    {FIELD(cpu_count, INTEGER)},
    {FIELD(created, INTEGER)},
    {FIELD(start, INTEGER)},
    {FIELD(end, INTEGER)},
    {FIELD(untimed, INTEGER)},
    {FIELD(trigger, TEXT)},
    {FIELD(sampler, TEXT)},
    {FIELD(lost_samples, INTEGER)},
    {FIELD(lost_zones, INTEGER)},
    {FIELD(worst_frame, INTEGER)},
    {FIELD(ending, TEXT)},
    {FIELD(writer, TEXT)},
    {FIELD(source_format, TEXT)},
    {FIELD(default_metric, TEXT)},
    {FIELD(pieces_joined, INTEGER)},
    {FIELD(warnings, TEXTS)},
    {FIELD(warning_codes, TEXTS), .is_of_warnings = true},
    {FIELD(warning_subjects, TEXTS), .is_of_warnings = true},
    {FIELD(hitch_facts, TEXTS)},
    {0},
};

void bt_info_init(struct bt_info *info)
{
    *info = (struct bt_info){.pieces_joined = 1};
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        if (field->type == BT_INFO_TEXT)
            bt_replace_text(bt_info_field_at(info, field), "");
    }
}

void bt_info_deinit(struct bt_info *info)
{
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        if (field->type == BT_INFO_TEXT)
            bt_free_pointer(bt_info_field_at(info, field));
        else if (field->type == BT_INFO_TEXTS)
            bt_texts_deinit(bt_info_field_at(info, field));
    }
    *info = (struct bt_info){0};
}

void bt_info_copy(struct bt_info *to, const struct bt_info *from)
{
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        void *target = bt_info_field_at(to, field), *source = bt_info_field_at(from, field);
        if (field->type == BT_INFO_INTEGER) {
            *(int64_t *)target = *(int64_t *)source;
        } else if (field->type == BT_INFO_TEXT) {
            bt_replace_text(target, *(char **)source);
        } else {
            bt_texts_deinit(target);
            bt_array_for_each(text, (bt_texts *)source)
                bt_texts_add(target, *text);
        }
    }
}

void bt_info_warn(struct bt_info *info, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *warning = bt_format_list(format, arguments);
    va_end(arguments);
    bt_info_warn_of(info, "", "", "%s", warning);
}

void bt_info_warn_of(struct bt_info *info, const char *code, const char *subject,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *text = bt_format_list(format, arguments);
    va_end(arguments);
    if (!bt_texts_contain(&info->warnings, text))
        bt_info_append_warning(info, (struct bt_warning){text, code, subject});
}

static void set_text_at(bt_texts *texts, size_t index, const char *text)
{
    while (*text && texts->count <= index)
        bt_texts_add(texts, "");
    if (index < texts->count)
        bt_replace_text(&texts->items[index], text);
}

void bt_info_append_warning(struct bt_info *info, struct bt_warning warning)
{
    set_text_at(&info->warning_codes, info->warnings.count, warning.code);
    set_text_at(&info->warning_subjects, info->warnings.count, warning.subject);
    bt_texts_add(&info->warnings, warning.text);
}

void bt_info_merge_warnings(struct bt_info *to, const struct bt_info *from)
{
    for (size_t i = 0; i < from->warnings.count; i++) {
        struct bt_warning warning = bt_info_warning(from, i);
        bt_info_warn_of(to, warning.code, warning.subject, "%s", warning.text);
    }
}

void bt_info_remove_warning(struct bt_info *info, size_t index)
{
    bt_texts *lists[] = {&info->warnings, &info->warning_codes, &info->warning_subjects};
    for (size_t i = 0; i < BT_COUNT_OF(lists); i++) {
        if (index >= lists[i]->count)
            continue;
        free(lists[i]->items[index]);
        bt_array_remove(lists[i], index, 1);
    }
}

static const char *text_at(const bt_texts *texts, size_t index)
{
    return index < texts->count ? texts->items[index] : "";
}

struct bt_warning bt_info_warning(const struct bt_info *info, size_t index)
{
    return (struct bt_warning){info->warnings.items[index], text_at(&info->warning_codes, index),
                               text_at(&info->warning_subjects, index)};
}

bool bt_info_is_valid(const struct bt_info *info)
{
    return info->start >= -BT_TIME_LIMIT && info->start <= info->end &&
           info->end <= BT_TIME_LIMIT && info->cpu_count >= 0 && info->lost_samples >= 0 &&
           info->lost_zones >= 0 && info->worst_frame >= 0;
}

/* The message has a field of the same name and kind for each of ours. */
struct message_field {
    void *value;
    size_t *count;
};

static struct message_field message_field(Backtrail__CaptureInfo *message, const char *name)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->base.descriptor, name);
    return (struct message_field){(char *)message + field->offset,
                                  (void *)((char *)message + field->quantifier_offset)};
}

static ProtobufCBinaryData lend_text(char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static char *copy_text(ProtobufCBinaryData bytes)
{
    return bt_format("%.*s", (int)bytes.len, bytes.len ? (const char *)bytes.data : "");
}

void bt_info_pack(const struct bt_info *info, bt_buffer *output)
{
    Backtrail__CaptureInfo message = BACKTRAIL__CAPTURE_INFO__INIT;
    BT_ARRAY(void *) lists = {0};
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        struct message_field target = message_field(&message, field->name);
        void *source = bt_info_field_at(info, field);
        if (field->type == BT_INFO_INTEGER) {
            *(int64_t *)target.value = *(int64_t *)source;
        } else if (field->type == BT_INFO_TEXT) {
            *(ProtobufCBinaryData *)target.value = lend_text(*(char **)source);
        } else {
            const bt_texts *texts = source;
            ProtobufCBinaryData *list = bt_allocate(texts->count, sizeof *list);
            for (size_t i = 0; i < texts->count; i++)
                list[i] = lend_text(texts->items[i]);
            *(ProtobufCBinaryData **)target.value = list;
            *target.count = texts->count;
            bt_array_push(&lists, list);
        }
    }
    bt_array_reserve(output, output->count + backtrail__capture_info__get_packed_size(&message));
    output->count += backtrail__capture_info__pack(&message, output->items + output->count);
    bt_array_for_each(list, &lists)
        free(*list);
    bt_array_deinit(&lists);
}

bool bt_info_unpack(const uint8_t *bytes, size_t size, struct bt_info *info)
{
    Backtrail__CaptureInfo *message = backtrail__capture_info__unpack(NULL, size, bytes);
    if (!message)
        return false;
    BT_CLEANUP(bt_info_deinit) struct bt_info unpacked = {0};
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        struct message_field source = message_field(message, field->name);
        void *target = bt_info_field_at(&unpacked, field);
        if (field->type == BT_INFO_INTEGER) {
            *(int64_t *)target = *(int64_t *)source.value;
        } else if (field->type == BT_INFO_TEXT) {
            *(char **)target = copy_text(*(ProtobufCBinaryData *)source.value);
        } else {
            const ProtobufCBinaryData *list = *(ProtobufCBinaryData **)source.value;
            for (size_t i = 0; i < *source.count; i++)
                bt_array_push((bt_texts *)target, copy_text(list[i]));
        }
    }
    backtrail__capture_info__free_unpacked(message, NULL);
    if (!bt_info_is_valid(&unpacked))
        return false;
    bt_info_copy(info, &unpacked);
    return true;
}
