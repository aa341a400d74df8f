/* The protocol's numbers, and the way between its messages and C values. */
#pragma once

#include "common/base/recording_options.h"
#include "proto/protocol.pb-c.h"

#define BT_PROTOCOL_OLDEST 1
#define BT_PROTOCOL_NEWEST 1
#define BT_SOFTWARE "backtrail " BT_VERSION

#define BT_MESSAGE_LIMIT ((size_t)1 << 20)
#define BT_DIGEST_SIZE 32

/* Borrows `text`. NULL is empty. */
ProtobufCBinaryData bt_wire_bytes(const char *text);
/* An array for a repeated field, which borrows the texts. The caller frees it. */
ProtobufCBinaryData *bt_wire_list(const bt_texts *texts);

/* A new string. A zero byte, which no name may hold, becomes '?'. */
char *bt_wire_text(ProtobufCBinaryData bytes) BT_RETURNS_NONNULL;
/* The same, made safe for a message or a log, and cut to `limit` of the peer's bytes. */
char *bt_wire_printable(ProtobufCBinaryData bytes, size_t limit) BT_RETURNS_NONNULL;
void bt_wire_add_texts(bt_texts *texts, const ProtobufCBinaryData *list, size_t count);

/* Whether the bytes name a visible file within a folder, and nothing beyond it. */
bool bt_wire_is_plain_name(ProtobufCBinaryData name);

/* "user@host", by which the other side lists this one. */
char *bt_wire_own_name(void) BT_RETURNS_NONNULL;

/* The message borrows from `options`. */
Bt__Wire__Options bt_wire_from_options(const struct bt_recording_options *options);
void bt_wire_options_deinit(Bt__Wire__Options *message);

/* The highest field of the options that this release knows. */
uint32_t bt_wire_last_option(void);
/* Adds a sentence for each chosen option that a monitor with this `last_option` has ignored. */
void bt_wire_note_ignored_options(const Bt__Wire__Options *message, uint32_t last_option,
                                  bt_texts *notes);

/* Sets initialised options from a message, which may be NULL, and checks them. */
bool bt_wire_to_options(const Bt__Wire__Options *message, struct bt_recording_options *options,
                        struct bt_error *error);
