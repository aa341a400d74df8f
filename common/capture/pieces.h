/* A compiler may split a function into a head and a piece that the head calls: `CL_Frame` and
 * `CL_Frame.part.0`. Either may be inlined. The two are one frame, and no recursion. */
#pragma once

#include "common/capture/capture.h"

/* The stack `parent` with one more frame. When that is a piece (BT_LOCATION_PIECE) and `parent`
 * ends in its head, it takes the head's place. */
uint32_t bt_push_location(struct bt_capture *capture, uint32_t parent, struct bt_location location);

/* The first release kept head and piece as two frames, and did not mark them. This joins those that
 * their lines give away. Stacks keep their ids. Other captures are left as they are. */
void bt_join_old_pieces(struct bt_capture *capture);
