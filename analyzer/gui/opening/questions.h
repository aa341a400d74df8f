/* What a file can leave open, asked in its tab. A question writes the answer into the order, which
 * must outlive it, and calls `answered`. */
#pragma once

#include "analyzer/gui/opening/reading.h"

#include <gtk/gtk.h>

struct bt_asker {
    struct bt_file_order *order;
    void (*answered)(void *context);
    void (*cancelled)(void *context);
    void *context;
};

/* Which program wrote a gmon.out. `refusal` is shown when the order named one already. */
GtkWidget *bt_binary_question_new(struct bt_asker asker, const bt_texts *suggestions,
                                  const struct bt_error *refusal);

/* Which of the captures in a file are wanted. */
GtkWidget *bt_choice_question_new(struct bt_asker asker, GPtrArray *choices);
