/* A view of the selection: one page under the timeline.
 *
 * A page type says how to compute an answer and how to show it. This does the rest: it asks only
 * while the page is in sight, on another thread, and drops answers that a newer question overtook.
 */
#pragma once

#include "analyzer/gui/scope/function_menu.h"
#include "analyzer/gui/widgets/table_view.h"

#define BT_TYPE_PAGE (bt_page_get_type())
G_DECLARE_FINAL_TYPE(BtPage, bt_page, BT, PAGE, GtkWidget)

/* The scope as it was when the answer was asked for. */
struct bt_question {
    const struct bt_profile *profile;
    struct bt_place place;
    struct bt_hitch_place revealed;
    enum bt_grouping grouping;
    char *source_folders;
    bool is_repeated; /* the first answer was a draft */
};

struct bt_page_type {
    const char *title;
    unsigned asks_on;       /* the changes, besides a new profile, that need a new answer */
    unsigned shows_on;      /* those after which the same answer is shown again */
    bool shows_nothing_too; /* otherwise a hint replaces it when the selection is empty */
    size_t answer_size;
    size_t widgets_size;

    /* Before the first `show`: fills `page->widgets`, and returns the page's contents. */
    GtkWidget *(*build)(BtPage *page);
    /* On a worker thread. The answer starts zeroed. Fails only when it is cancelled. */
    bool (*compute)(const struct bt_question *question, void *answer,
                    const struct bt_progress *progress, struct bt_error *error);
    /* Optional: whether the first answer lacks what is slow to compute. It is then shown, and the
     * question is asked again. */
    bool (*is_draft)(const struct bt_question *question);
    /* Also of an answer that is zeroed or half made. */
    void (*clear)(void *answer);
    /* `changes` has BT_CHANGED_PROFILE whenever the answer is new. */
    void (*show)(BtPage *page, unsigned changes);
};

extern const struct bt_page_type bt_functions_page, bt_top_down_page, bt_bottom_up_page,
    bt_callers_page, bt_flame_page, bt_source_page, bt_summary_page, bt_instructions_page;

struct _BtPage {
    GtkWidget parent;
    const struct bt_page_type *type;
    BtScope *scope;
    void *widgets;
    /* What is shown; NULL before the first `show`. */
    const struct bt_question *question;
    void *answer;

    struct bt_asking *shown;
    struct bt_gui_job *job;
    bool is_outdated;   /* the job answers a newer question than the one shown */
    bool is_answer_new; /* during its first `show` */
    unsigned missed;    /* changes that came while it was out of sight */
    guint slow_timer;
    bool wants_focus;
    GtkWidget *contents; /* NULL before the first answer */
    GtkWidget *hint;
};

GtkWidget *bt_page_new(const struct bt_page_type *type, BtScope *scope);

/* The notation and the filter that go with the page's answer. */
struct bt_table_rows bt_page_rows(const BtPage *page, size_t count);

/* Makes the notice say so if the answer's figures are upper bounds, and else hides it. */
void bt_page_note_upper_bounds(const BtPage *page, GtkWidget *notice);

/* A bar with a bold name and a dim remark, whose labels it hands out. More may be appended. */
GtkWidget *bt_page_heading_new(GtkWidget **name, GtkWidget **remark);
