#include "tests/fuzz/messages.h"

void *fuzz_make_message(const ProtobufCMessageDescriptor *descriptor, uint8_t number)
{
    char *message = bt_allocate(1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        bool is_choice = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
        if ((field->type == PROTOBUF_C_TYPE_MESSAGE && !number) ||
            (is_choice && i + 1 < descriptor->n_fields))
            continue;
        void *value = message + field->offset;
        if (is_choice)
            *(uint32_t *)(message + field->quantifier_offset) = field->id;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            *(size_t *)(message + field->quantifier_offset) = 1;
            value = *(void **)value = bt_new(ProtobufCBinaryData);
        }
        if (field->type == PROTOBUF_C_TYPE_BYTES)
            *(ProtobufCBinaryData *)value = bt_wire_bytes(bt_copy_text(FUZZ_TEXT));
        else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            *(void **)value = fuzz_make_message(field->descriptor, 0);
        else
            *(uint8_t *)value = field->type == PROTOBUF_C_TYPE_INT32 ? FUZZ_PID : number;
    }
    return message;
}

void fuzz_add_message(bt_buffer *stream, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    bt_buffer_add_integer(stream, size, 4);
    bt_array_reserve(stream, stream->count + size);
    stream->count += protobuf_c_message_pack(message, stream->items + stream->count);
}
