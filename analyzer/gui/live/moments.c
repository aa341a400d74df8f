#include "analyzer/gui/live/moments.h"

#include "analyzer/gui/opening/opening.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/request.h"

struct moment_request {
    struct bt_request request;
    int pid;
    struct bt_live_frame frame;
    char *path;
};

const char *bt_moment_obstacle(const struct bt_live_view *view, int64_t time)
{
    const struct bt_live_recording *recording = bt_live_shown(view);
    if (recording->is_over)
        return "the recording is over";
    if (!bt_live_latest(recording)->held_from)
        return "“backtrail record” writes the whole run to its file";
    if (time <= bt_live_latest(recording)->held_from)
        return "it is older than what the recording holds";
    return view->feed.state == BT_FEED_WATCHING ? NULL : "there is no connection to the target";
}

const char *bt_moment_path(const struct bt_live_view *view, int64_t time)
{
    bt_array_for_each(moment, &view->saved) {
        if (moment->time == time && g_file_test(moment->path, G_FILE_TEST_EXISTS))
            return moment->path;
    }
    return NULL;
}

void bt_moments_clear(struct bt_live_view *view)
{
    bt_array_for_each(moment, &view->saved)
        free(moment->path);
    bt_array_deinit(&view->saved);
}

static char *fetch_named(struct bt_client *client, const char *name,
                         const struct bt_progress *progress, struct bt_error *error)
{
    BT_CLEANUP(bt_listing_deinit) bt_listing listing = {0};
    if (!bt_client_list(client, &listing, error))
        return NULL;
    bt_array_for_each(capture, &listing) {
        if (g_str_equal(capture->name, name))
            return bt_client_fetch(client, capture, progress, error);
    }
    bt_error_set(error, "%s was saved, but is gone already", name);
    return NULL;
}

static bool perform(struct bt_request *request, const struct bt_progress *progress,
                    struct bt_error *error)
{
    struct moment_request *moment = (struct moment_request *)request;
    BT_CLEANUP(bt_saves_deinit) bt_saves saves;
    if (!bt_client_save_moment(request->client, moment->pid, moment->frame.end, &saves, error))
        return false;
    if (!saves.count || !*saves.items[0].name)
        return bt_fail(error, "could not save that moment: %s",
                       saves.count ? saves.items[0].failure : "the program has ended");
    moment->path = fetch_named(request->client, saves.items[0].name, progress, error);
    return moment->path != NULL;
}

static void open_on_frame(struct bt_live_view *view, const char *path, struct bt_live_frame frame)
{
    bt_open_file(view->workspace, path,
                 &(struct bt_opening_options){.frame_at = frame.end - (frame.duration + 1) / 2});
}

static void finish(struct bt_request *request, const struct bt_error *error)
{
    struct moment_request *moment = (struct moment_request *)request;
    struct bt_live_view *view = request->owner;
    if (error) {
        bt_notice_show_error(view->workspace->notice, error);
        return;
    }
    if (moment->pid == view->pid)
        bt_array_push(&view->saved,
                      (struct bt_saved_moment){moment->frame.end, bt_copy_text(moment->path)});
    open_on_frame(view, moment->path, moment->frame);
}

static void deinit(struct bt_request *request)
{
    free(((struct moment_request *)request)->path);
}

void bt_moment_open(struct bt_live_view *view, struct bt_live_frame frame)
{
    static const struct bt_request_type type = {sizeof(struct moment_request), perform, finish,
                                                deinit};
    const char *path = bt_moment_path(view, frame.end);
    const char *obstacle = bt_moment_obstacle(view, frame.end);
    if (path) {
        open_on_frame(view, path, frame);
    } else if (obstacle) {
        bt_notice_show(view->workspace->notice, BT_NOTICE_WARNING,
                       "That moment cannot be saved: %s.", obstacle);
    } else if (!view->saving) {
        struct moment_request *request = bt_request_create(view->target, &type, view);
        request->pid = view->pid;
        request->frame = frame;
        bt_notice_hide(view->workspace->notice);
        bt_gui_job_start(&view->saving, &bt_request_job, request);
        bt_gui_job_show_progress(view->saving, view->progress);
    }
}
