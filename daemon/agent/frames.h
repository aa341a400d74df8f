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

/* For libraries/pictures.h. Whether GL or Vulkan has presented; how many frames the calling thread
 * has ended; and the end of one, at that time or with 0 now. */
bool bt_presents_by_gpu(void);
unsigned bt_frames_of_thread(void);
void bt_frame_in_software(int64_t end);

/* BACKTRAIL_FRAME. A program that calls it knows best, and its presents no longer count. */
void bt_frame_mark(void);
/* --frame-at. The user knows better still, and those marks no longer count either. */
void bt_frame_at_return(void);
/* The frame that the next mark ends begins now, and not at the last. */
void bt_frame_mark_start(void);

/* In a forked child. */
void bt_frames_forget(void);
