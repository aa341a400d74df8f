#include "analyzer/formats/export.h"

#include "analyzer/formats/exporter.h"
#include "analyzer/formats/open.h"
#include "analyzer/formats/subset.h"
#include "analyzer/model/warnings.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/scan.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of two extensions that a name ends with, the longer comes first. */
const struct bt_exporter *const bt_exporters[] = {
    &bt_xml_exporter,    &bt_csv_exporter,
    &bt_trail_exporter,  &bt_folded_exporter,
    &bt_pprof_exporter,  &bt_firefox_exporter,
    &bt_chrome_exporter, &bt_svg_exporter,
    &bt_sqlite_exporter, NULL,
};

const struct bt_time_unit bt_time_units[] = {{"ns", 0}, {"us", 3}, {"ms", 6}, {"s", 9}, {0}};

const struct bt_exporter *bt_find_exporter(const char *name)
{
    const struct bt_exporter *const *format = bt_exporters;
    while (*format && strcmp((*format)->name, name) != 0)
        format++;
    return *format;
}

/* The items as a format's writer wants them. */
struct prepared {
    BT_ARRAY(struct bt_export_item) items;
    BT_ARRAY(struct bt_selection) selections;
    bt_captures copies;
    uint64_t event_count;
};

static void prepared_deinit(struct prepared *prepared)
{
    bt_array_for_each(selection, &prepared->selections)
        bt_selection_deinit(selection);
    bt_array_deinit(&prepared->selections);
    bt_array_deinit(&prepared->items);
    bt_captures_deinit(&prepared->copies);
}

static bool prepare_item(struct prepared *prepared, size_t index, const struct bt_exporter *format,
                         const struct bt_export_options *options, struct bt_error *error)
{
    struct bt_export_item *item = &prepared->items.items[index];
    struct bt_selection *selection = &prepared->selections.items[index];
    if (item->selection)
        bt_selection_copy(selection, item->selection);
    else
        bt_selection_init(selection, item->capture);
    item->selection = selection;
    item->name = item->name ? item->name : item->capture->info.program;

    /* Sums are taken over the whole capture with the selection, exactly as a report takes them. */
    struct bt_subset subset = {.selection = format->keeps_events ? selection : NULL,
                               .only_metric = format->keeps_events && options->only_metric,
                               .leave_out = options->leave_out,
                               .own = &selection->own};
    if (!bt_subset_is_all(&subset, item->capture)) {
        struct bt_capture *copy = bt_subset_copy(&subset, item->capture, options->progress, error);
        if (!copy)
            return false;
        bt_array_push(&prepared->copies, copy);
        item->capture = copy;
    }
    if (format->keeps_events && selection->parts.count)
        bt_export_note(
            options,
            "%s holds one range of time, so what lies between the selected ones is in it too",
            format->title);
    if (format->keeps_events) {
        if (selection->folds_inlined || selection->collapsed.count)
            bt_export_note(options, "%s keeps whole stacks, so no frame is hidden or collapsed",
                           format->name);
        bt_selection_deinit(selection);
        bt_selection_init(selection, item->capture);
        for (uint32_t track = 1; track < bt_row_count(item->capture, BT_TABLE_TRACKS); track++)
            prepared->event_count += bt_track_events_at(item->capture, track)->count;
    }
    return true;
}

struct job {
    const struct bt_exporter *format;
    const struct bt_export_item *items;
    size_t count;
    const struct bt_export_options *options;
    const char *path;
};

static bool write_to(int fd, const struct job *job, struct bt_error *error)
{
    BT_CLEANUP(prepared_deinit) struct prepared prepared = {0};
    bt_array_resize(&prepared.selections, job->count);
    for (size_t i = 0; i < job->count; i++) {
        bt_array_push(&prepared.items, job->items[i]);
        if (!prepare_item(&prepared, i, job->format, job->options, error))
            return false;
    }
    bool gzip = job->format->is_gzipped ||
                (!job->format->is_compressed && bt_text_ends_with(job->path, ".gz"));
    if (!gzip && bt_text_ends_with(job->path, ".gz"))
        bt_export_note(job->options, "%s is not gzipped, since its format is compressed already",
                       job->path);
    BT_CLEANUP(bt_sink_deinit) struct bt_sink sink;
    if (!bt_sink_init(&sink, fd, gzip, job->options->progress, error))
        return false;
    sink.step_count = prepared.event_count;
    if (!job->format->write(prepared.items.items, job->count, job->options, &sink, error))
        return false;
    for (const struct bt_export_item *item = job->items; item < job->items + job->count; item++) {
        if (atomic_load(&item->capture->found_bad_block))
            bt_export_note(job->options, "%s: " BT_WARNING_BAD_BLOCK, item->capture->info.program);
    }
    return bt_sink_finish(&sink, error);
}

static bool write_in_place(const struct job *job, struct bt_error *error)
{
    BT_AUTO_CLOSE int fd = open(job->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return bt_fail_errno(error, errno, "opening failed");
    return write_to(fd, job, error);
}

/* `old` is the file that is there, or NULL. A link to it stays a link, and its mode is kept. */
static bool write_atomically(const struct job *job, const struct stat *old, struct bt_error *error)
{
    BT_AUTO_FREE char *target = old ? realpath(job->path, NULL) : NULL;
    const char *path = target ? target : job->path;
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    BT_CLEANUP(bt_new_file_deinit) struct bt_new_file file;
    return bt_new_file_init(&file, folder, old ? old->st_mode & 0777 : 0666, error) &&
           write_to(file.fd, job, error) &&
           bt_new_file_commit(&file, path, job->options->replace, error);
}

/* Even when it leads to a regular file, that is one which the shell has already opened for us. */
static bool names_descriptor(const char *path)
{
    return bt_text_starts_with(path, "/dev/std") || bt_text_starts_with(path, "/dev/fd/") ||
           bt_text_starts_with(path, "/proc/self/fd/");
}

static bool run_job(const struct job *job, struct bt_error *error)
{
    if (job->count != 1 && !(job->count && job->format->takes_several))
        return bt_fail(error, "%s holds one capture, and there are %zu; export each by itself",
                       job->format->title, job->count);
    if (strcmp(job->path, "-") == 0)
        return write_to(STDOUT_FILENO, job, error);
    struct stat old;
    if (stat(job->path, &old) != 0)
        return write_atomically(job, NULL, error);
    if (S_ISDIR(old.st_mode))
        return bt_fail(error, "it is a folder; name a file in it");
    if (!S_ISREG(old.st_mode) || names_descriptor(job->path))
        return write_in_place(job, error);
    if (job->options->replace)
        return write_atomically(job, &old, error);
    *error = (struct bt_error){EEXIST, "it already exists"};
    return false;
}

bool bt_export(const struct bt_exporter *format, const struct bt_export_item *items, size_t count,
               const struct bt_export_options *options, const char *path, struct bt_error *error)
{
    return run_job(&(struct job){format, items, count, options, path}, error) ||
           bt_fail_within(error, "cannot export to %s",
                          strcmp(path, "-") == 0 ? "standard output" : path);
}
