/* Sends a capture to a connection, one at a time.
 *
 * A chunk is read, on the thread pool, only when the last one has nearly left. So a slow reader
 * costs a few chunks of memory and no thread, and other replies overtake the file.
 */
#pragma once

#include "daemon/server/connection.h"

/* Both do nothing when the connection has no transfer. */
void bt_transfer_continue(struct bt_connection *connection);
void bt_transfer_abandon(struct bt_connection *connection);

/* Copies a peer's name for a capture into `stored`, or fails the request. */
bool bt_take_capture_name(struct bt_ticket ticket, ProtobufCBinaryData name,
                          struct bt_stored *stored);
