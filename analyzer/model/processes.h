/* Which threads make up one process, and its command line as people read it. */
#pragma once

#include "analyzer/model/selection.h"

/* By thread, the one that stands for its process: the main thread where the capture has that. Two
 * processes that had one pid in turn stay apart. The caller frees it. */
uint32_t *bt_process_leaders(const struct bt_capture *capture);

/* How often the processes of each name use each word. */
struct bt_command_words {
    const struct bt_capture *capture;
    struct bt_map uses;
};

void bt_command_words_init(struct bt_command_words *words, const struct bt_capture *capture);
void bt_command_words_deinit(struct bt_command_words *words);

/* A thread's command line as a new string, which says so where that is unknown, cut or the
 * parent's. With `words`, a long one keeps only what tells it from its namesakes, as in
 * `cc1 … ball.c …`. It is "" for what is not a recorded thread. */
char *bt_command_describe(const struct bt_capture *capture, uint32_t thread,
                          const struct bt_command_words *words);

/* For a main thread whose process has namesakes with other arguments: the file's name, or failing
 * that the word, that best tells it from them. A new string, or NULL. */
char *bt_command_telling_word(const struct bt_command_words *words, uint32_t thread);
