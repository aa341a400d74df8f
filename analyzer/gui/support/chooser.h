/* The desktop's file chooser. */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

struct bt_chooser {
    const char *title;
    GtkFileChooserAction action;
    const char *accept; /* the button, with its mnemonic: "_Open" */
    const char *folder; /* where to start; may be NULL */
    const char *name;   /* the name to offer when saving; may be NULL */
    bool several;
    /* `paths` has at least one, and ends with NULL. Not called when the user cancels. */
    void (*chosen)(GtkWidget *owner, char **paths);
};

/* Opens over the window of `owner`, and returns at once. It closes if `owner` is destroyed. */
void bt_choose_path(GtkWidget *owner, const struct bt_chooser *chooser);
