/* What the target of the replies has in place of the network and TLS: a channel that plays back a
 * stream of messages. No input can reach a socket. Both keys and both pairing proofs are all zeros.
 */
#pragma once

#include "common/base/cursor.h"

/* In place of a message's length: the connection is cut, and what follows is for the next one. */
#define PLAYBACK_CUT UINT32_MAX

/* Sets what clients hear from now on, `burst` messages at a turn of their loop. One that connects
 * when nothing is left is cancelled, since `fetch --follow` would try for ever. */
void playback_start(struct bt_cursor messages, int burst);
