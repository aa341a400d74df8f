/* A small lasting table of protobuf records (proto/trust.proto), in an LMDB file of mode 0600.
 *
 * The file is opened for each call, under a lock, so any thread of any process may use it. A change
 * is on disk when its call returns.
 */
#pragma once

#include "common/base/paths.h"

#include <protobuf-c/protobuf-c.h>

struct bt_records {
    enum bt_folder folder;
    const char *name;
    const ProtobufCMessageDescriptor *record;
};

/* Keys have 1 to 511 bytes. */
bool bt_records_put(const struct bt_records *table, ProtobufCBinaryData key,
                    const ProtobufCMessage *record, struct bt_error *error);
/* An absent key is no failure. */
bool bt_records_remove(const struct bt_records *table, ProtobufCBinaryData key,
                       struct bt_error *error);

/* What it is given holds during the call, in which it must not use the table. */
typedef void bt_records_visitor(void *context, ProtobufCBinaryData key, const void *record);

#define BT_EVERY_KEY ((ProtobufCBinaryData){0})

/* Visits the record with that key if there is one; with BT_EVERY_KEY, all of them. A table that was
 * never written to is empty. */
bool bt_records_read(const struct bt_records *table, ProtobufCBinaryData key,
                     bt_records_visitor *visit, void *context, struct bt_error *error);
