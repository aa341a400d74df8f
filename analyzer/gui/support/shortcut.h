/* A line of Help > Keyboard Shortcuts. Each part of the window exports a table of these. */
#pragma once

struct bt_shortcut {
    const char *group;       /* a heading; NULL ends the table */
    const char *keys;        /* as the user reads them: "Ctrl+F", "W, S", "Wheel" */
    const char *description; /* "Find a function or zone" */
};
