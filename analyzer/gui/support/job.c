#include "analyzer/gui/support/job.h"

#include "analyzer/gui/support/precedence.h"

#include <stdatomic.h>

enum {
    PROGRESS_PERIOD_MS = 100,
    FRACTION_SCALE = 10000,
};

struct bt_gui_job {
    const struct bt_gui_job_type *type;
    void *data;
    struct bt_gui_job **slot; /* NULL once cancelled */
    GtkWidget *bar;           /* a weak pointer */
    guint progress_timer;
    atomic_bool cancelled;
    atomic_int fraction; /* of FRACTION_SCALE; negative while unknown */
    struct bt_error error;
};

static unsigned job_count;

static bool note_progress(void *context, uint64_t done, uint64_t total)
{
    struct bt_gui_job *job = context;
    job->fraction = total ? (int)(FRACTION_SCALE * (double)MIN(done, total) / (double)total) : -1;
    bt_precedence_wait();
    return !job->cancelled;
}

static gboolean show_progress(gpointer context)
{
    struct bt_gui_job *job = context;
    int fraction = job->fraction;
    if (job->bar && fraction < 0)
        gtk_progress_bar_pulse(GTK_PROGRESS_BAR(job->bar));
    else if (job->bar)
        gtk_progress_bar_set_fraction(GTK_PROGRESS_BAR(job->bar),
                                      (double)fraction / FRACTION_SCALE);
    return G_SOURCE_CONTINUE;
}

static void run_work(GTask *task, G_GNUC_UNUSED gpointer source, gpointer context,
                     G_GNUC_UNUSED GCancellable *cancellable)
{
    struct bt_gui_job *job = context;
    struct bt_progress progress = {note_progress, job};
    g_task_return_boolean(task,
                          !job->cancelled && job->type->work(job->data, &progress, &job->error));
}

static void leave_slot(struct bt_gui_job *job)
{
    g_clear_handle_id(&job->progress_timer, g_source_remove);
    if (job->bar)
        gtk_widget_set_visible(job->bar, FALSE);
    g_clear_weak_pointer(&job->bar);
    *job->slot = NULL;
    job->slot = NULL;
}

static void on_work_ended(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer context)
{
    struct bt_gui_job *job = context;
    bool succeeded = g_task_propagate_boolean(G_TASK(result), NULL);
    if (job->slot) {
        leave_slot(job);
        job->type->finish(job->data, succeeded ? NULL : &job->error);
    }
    job->type->destroy(job->data);
    g_free(job);
    job_count--;
}

void bt_gui_job_start(struct bt_gui_job **slot, const struct bt_gui_job_type *type, void *data)
{
    bt_gui_job_cancel(slot);
    struct bt_gui_job *job = *slot = g_new0(struct bt_gui_job, 1);
    job->type = type;
    job->data = data;
    job->slot = slot;
    job->fraction = -1;
    job_count++;

    GTask *task = g_task_new(NULL, NULL, on_work_ended, job);
    g_task_set_task_data(task, job, NULL);
    g_task_run_in_thread(task, run_work);
    g_object_unref(task);
}

void bt_gui_job_show_progress(struct bt_gui_job *job, GtkWidget *bar)
{
    g_set_weak_pointer(&job->bar, bar);
    gtk_progress_bar_set_fraction(GTK_PROGRESS_BAR(bar), 0);
    gtk_widget_set_visible(bar, TRUE);
    job->progress_timer = g_timeout_add(PROGRESS_PERIOD_MS, show_progress, job);
}

void bt_gui_job_cancel(struct bt_gui_job **slot)
{
    struct bt_gui_job *job = *slot;
    if (!job)
        return;
    job->cancelled = true;
    if (job->type->interrupt)
        job->type->interrupt(job->data);
    leave_slot(job);
}

unsigned bt_gui_job_count(void)
{
    return job_count;
}
