/* Frames, from the graphics hooks or from the program's own marks.
 *
 * A frame runs from the process's last present to this one, whichever threads made them, since an
 * engine may present from any of its workers.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Around a call that presents. One within another, as when GL runs on Vulkan, is not a frame. */
int64_t bt_present_begin(bool is_gl);
void bt_present_end(int64_t began);

/* Whether any call to swap GL's buffers has been seen. */
bool bt_presents_by_gl(void);

/* BACKTRAIL_FRAME. A program that calls it knows best, and its presents no longer count. */
void bt_frame_mark(void);

/* In a forked child. */
void bt_frames_forget(void);
