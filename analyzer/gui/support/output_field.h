/* The Output File of a dialog: an entry with Browse, which asks before a file is overwritten. */
#pragma once

#include "analyzer/gui/support/dialog.h"

struct bt_output_field {
    GtkWidget *widget;

    struct bt_dialog *dialog;
    GtkWidget *entry;
    char *offered;     /* the last path that the program put there */
    char *replaceable; /* the path that the user agreed to overwrite */
};

/* The field must stay where it is until bt_output_field_deinit. */
void bt_output_field_init(struct bt_output_field *field, struct bt_dialog *dialog);
void bt_output_field_deinit(struct bt_output_field *field);

/* Fills in a path, unless the user has chosen another. */
void bt_output_field_offer(struct bt_output_field *field, const char *path);

/* The absolute path, or NULL. A name without a dot gets `extension`. Free with g_free. */
char *bt_output_field_path(const struct bt_output_field *field, const char *extension,
                           struct bt_error *error);

/* Whether the user has agreed to lose what is at `path`. */
bool bt_output_field_may_replace(const struct bt_output_field *field, const char *path);

/* For work that failed with EEXIST: asks, and on a yes presses the dialog's accept button again. */
void bt_output_field_ask_to_replace(struct bt_output_field *field, const char *path);
