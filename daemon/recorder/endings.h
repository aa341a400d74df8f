/* How a recording's processes end, as far as the kernel and the agents tell. For the drain thread.
 *
 * The program itself is left to the life cycle, since its parent may yet report. A crash of any
 * other process, or its death for lack of memory, becomes a warning and a trigger here.
 */
#pragma once

#include "daemon/recorder/tracking/recording.h"

struct bt_endings;

struct bt_endings *bt_endings_create(struct bt_recording *recording);
void bt_endings_destroy(struct bt_endings *endings);

/* After the feeds have run. Returns whether it asked for a capture. */
bool bt_endings_look(struct bt_endings *endings, int64_t now);

/* False while the program lives. Else gives its wait status, or -1 when that is not known. */
bool bt_endings_of_program(const struct bt_endings *endings, int *wait_status);

struct bt_ending {
    const char *trigger; /* "crash", "oom", or NULL when it calls for no capture */
    char text[64];       /* to follow the process's name */
};

/* Call it once for a process: each of the kernel's kills explains one ending. */
struct bt_ending bt_endings_judge(struct bt_endings *endings, int wait_status, int64_t now);
