#include "analyzer/model/annotate/parts.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/excerpts/cutting.h"
#include "common/symbols/image_cache.h"

#define MOST_BYTES_OF_HOST (512 << 10)
#define MOST_ROWS 500000
#define TOLERATED_MISFITS 0.05

struct annotator {
    struct bt_annotation *annotation;
    const struct bt_profile *profile;
    const char *given_binary;
    const struct bt_binary *binary;
    struct bt_symbols *symbols; /* of this machine's copy */
    bool has_sought;
    bool has_read_binary;
    uint32_t flags; /* of all the excerpts */
    struct bt_error decoding;
};

/* ---- Finding the code ---- */

static bool is_same_build(const struct annotator *annotator, const struct bt_image *image,
                          bool is_given)
{
    const struct bt_capture *capture = annotator->profile->capture;
    const char *id = bt_string_at(capture, annotator->binary->build_id);
    const char *path = bt_string_at(capture, annotator->binary->path);
    /* perf keeps only the first 20 bytes of a longer one. */
    return *id ? strcmp(image->build_id, id) == 0 ||
                     (strlen(id) == 40 && bt_text_starts_with(image->build_id, id))
               : is_given && strcmp(bt_image_name(image), bt_path_name(path)) == 0;
}

static struct bt_symbols *seek_binary(struct annotator *annotator)
{
    const char *path = bt_string_at(annotator->profile->capture, annotator->binary->path);
    const char *places[] = {annotator->given_binary, *path == '/' ? path : NULL};
    for (size_t i = 0; i < BT_COUNT_OF(places) && !annotator->has_sought && !annotator->symbols;
         i++) {
        BT_AUTO_IMAGE *image = places[i] ? bt_image_open(places[i], &(struct bt_error){0}) : NULL;
        if (image && is_same_build(annotator, image, i == 0))
            annotator->symbols = bt_symbols_open(image, NULL);
    }
    annotator->has_sought = true;
    return annotator->symbols;
}

static bool is_enough(const bt_excerpts *excerpts, const struct bt_annotated_site *sites,
                      size_t count, bool needs_lines)
{
    bool has_notes = false;
    bt_array_for_each(excerpt, excerpts) {
        if (excerpt->flags & BT_RUN_CUT)
            return false;
        has_notes |= excerpt->notes.count > 0;
    }
    for (size_t i = 0; i < count; i++)
        if (!bt_excerpts_find(excerpts, sites[i].offset))
            return false;
    return has_notes || !needs_lines;
}

static void find_code(struct annotator *annotator, const struct bt_annotated_site *sites,
                      size_t count, bt_excerpts *excerpts)
{
    const struct bt_capture *capture = annotator->profile->capture;
    const struct bt_function *host = bt_function_row(capture, sites->host);
    if (bt_function_has_row(sites->host))
        bt_excerpts_load(capture, host->binary, sites->host, excerpts);
    if (is_enough(excerpts, sites, count, host->line) || !seek_binary(annotator))
        return;
    BT_AUTO_FREE struct bt_hot_place *places = bt_allocate(count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = (struct bt_hot_place){sites[i].offset, .is_exact = sites[i].self != 0};
    bt_excerpts whole = {0};
    bt_excerpts_cut(annotator->symbols,
                    &(struct bt_code_request){places, count, MOST_BYTES_OF_HOST}, NULL, &whole);
    if (!whole.count)
        return;
    bt_excerpts_deinit(excerpts);
    *excerpts = whole;
    annotator->has_read_binary = true;
}

static void list_host(struct annotator *annotator, struct bt_annotated_site *sites, size_t count)
{
    struct bt_annotation *annotation = annotator->annotation;
    BT_AUTO_EXCERPTS excerpts = {0};
    find_code(annotator, sites, count, &excerpts);
    bt_array_for_each(excerpt, &excerpts) {
        BT_AUTO_DECODER *decoder =
            bt_decoder_create(bt_instruction_set_of(excerpt->machine), &annotator->decoding);
        if (!decoder || annotation->rows.count > MOST_ROWS)
            continue;
        annotator->flags |= excerpt->flags;
        bt_list_excerpt(annotation, annotator->profile->capture, excerpt, decoder, sites, count);
    }
}

static int compare_rows(const void *first, const void *second)
{
    const struct bt_code_row *a = first, *b = second;
    int order = BT_COMPARE(a->instruction.address, b->instruction.address);
    return order ? order : BT_COMPARE(fabs(b->total), fabs(a->total));
}

/* Excerpts of generated code that were read at different times can overlap. */
static void sort_rows(struct bt_annotation *annotation)
{
    bt_array_sort(&annotation->rows, compare_rows);
    size_t kept = 0;
    bt_array_for_each(row, &annotation->rows) {
        struct bt_code_row *last = kept ? &annotation->rows.items[kept - 1] : NULL;
        if (!last ||
            row->instruction.address - last->instruction.address >= last->instruction.size) {
            annotation->rows.items[kept++] = *row;
            continue;
        }
        last->self += row->self;
        last->total += row->total;
        last->samples += row->samples;
    }
    annotation->rows.count = kept;
}

/* ---- What to say ---- */

static char *explain_absence(const struct annotator *annotator)
{
    const struct bt_capture *capture = annotator->profile->capture;
    const char *path = bt_string_at(capture, annotator->binary->path);
    if (*annotator->decoding.message)
        return bt_copy_text(annotator->decoding.message);
    if (annotator->binary->flags & BT_BINARY_KERNEL)
        return bt_copy_text("the kernel's code is not kept");
    if (strcmp(path, BT_PATH_ANONYMOUS) == 0)
        return bt_copy_text(
            "the capture does not carry this generated code: it was not hot enough, "
            "was left out, or was gone before it could be read");
    if (annotator->symbols)
        return bt_format("%s has no code there that can be decoded", path);
    const char *why = bt_row_count(capture, BT_TABLE_CODE) > 1
                          ? "the capture carries only the code of its hot functions"
                          : "the capture carries no code";
    return *bt_string_at(capture, annotator->binary->build_id)
               ? bt_format("%s, and this machine does not have the same build of %s; `backtrail "
                           "symbolize` takes it from a folder",
                           why, path)
               : bt_format("%s, and %s has no build id to know it by; `backtrail annotate "
                           "--binary` takes your word for it",
                           why, path);
}

/* The part of the cost whose samples are not at the start of an instruction. */
static double count_misfits(const struct bt_annotation *annotation, const bt_code_sites *sites)
{
    struct bt_map starts = {0};
    bt_array_for_each(row, &annotation->rows)
        bt_map_put(&starts, row->offset, 1);
    double misfits = 0;
    bt_array_for_each(site, sites)
        misfits += site->is_shown && !bt_map_get(&starts, site->offset) ? fabs(site->self) : 0;
    bt_map_deinit(&starts);
    return misfits;
}

static void add_remarks(const struct annotator *annotator, const bt_code_sites *sites)
{
    static const struct {
        uint32_t flag;
        const char *text;
    } of_flags[] = {
        {BT_RUN_CUT, "The capture carries only the part of this code that is around its samples."},
        {BT_RUN_FOLLOWED, "Only the instructions that the samples lead to are shown, since nothing "
                          "says where this code ends and data begins."},
        {BT_RUN_FROM_MEMORY, "This generated code was read from memory some time after it ran."},
        {BT_RUN_CHANGED, "It changed meanwhile, so some samples are of other instructions."},
    };
    struct bt_annotation *annotation = annotator->annotation;
    const struct bt_capture *capture = annotator->profile->capture;
    uint32_t metric = annotator->profile->selection.metric;
    bool has_waits =
        metric == BT_WALL_METRIC || bt_metric_row(capture, metric)->role == BT_METRIC_WAIT;
    bt_texts *remarks = &annotation->remarks;
    if (!annotation->is_precise)
        bt_texts_add(remarks,
                     "A sample may land an instruction or more late: a cost often belongs to "
                     "what ran just before.");
    for (size_t i = 0; i < BT_COUNT_OF(of_flags); i++)
        if (annotator->flags & of_flags[i].flag)
            bt_texts_add(remarks, of_flags[i].text);
    if (annotation->missing != 0)
        bt_array_push(remarks,
                      bt_format("%s of self is in code that is not shown.",
                                bt_metric_show(capture, metric, annotation->missing).text));
    double misfits = has_waits ? 0 : count_misfits(annotation, sites);
    if (misfits > TOLERATED_MISFITS * fabs(annotation->self))
        bt_array_push(
            remarks, bt_format("%s of self is not at the start of an instruction: those places are "
                               "rounded, or other code ran there.",
                               bt_metric_show(capture, metric, misfits).text));
    if (annotator->has_read_binary)
        bt_array_push(remarks, bt_format("The code was read from %s on this machine.",
                                         bt_symbols_image(annotator->symbols)->path));
}

static const char *find_obstacle(const struct annotator *annotator, const bt_code_sites *sites)
{
    if (annotator->profile->call_source == BT_CALLS_FROM_ZONES)
        return "zones time whole calls, not instructions; choose a metric that is sampled";
    if (bt_function_is_binary(annotator->annotation->function))
        return "it is collapsed; expand it, and choose one of its functions";
    if (!sites->count)
        return "it costs nothing in the selection";
    const struct bt_function *function =
        bt_function_row(annotator->profile->capture, annotator->annotation->function);
    bt_array_for_each(site, sites)
        if (site->offset && function->binary && !(function->flags & BT_FUNCTION_PLACEHOLDER))
            return NULL;
    return "its samples have no addresses";
}

void bt_annotation_init(struct bt_annotation *annotation, const struct bt_profile *profile,
                        uint32_t function, const char *binary)
{
    const struct bt_capture *capture = profile->capture;
    *annotation = (struct bt_annotation){
        .function = function,
        .is_precise = bt_metric_row(capture, profile->selection.metric)->flags & BT_METRIC_PRECISE,
    };
    struct annotator annotator = {
        annotation, profile, binary,
        .binary = bt_binary_at(capture, bt_function_row(capture, function)->binary)};
    bt_code_sites sites = {0};
    bt_code_sites_gather(annotation, profile, &sites);
    annotation->problem = find_obstacle(&annotator, &sites);
    for (size_t first = 0, end = 0; !annotation->problem && first < sites.count; first = end) {
        while (end < sites.count && sites.items[end].host == sites.items[first].host)
            end++;
        list_host(&annotator, sites.items + first, end - first);
    }
    bt_array_for_each(site, &sites)
        annotation->missing += site->is_shown ? 0 : site->self;
    if (annotation->rows.count) {
        sort_rows(annotation);
        add_remarks(&annotator, &sites);
        bt_annotation_add_flow(annotation, profile);
        bt_annotation_draw_jumps(annotation);
    } else if (!annotation->problem) {
        annotation->problem = bt_annotation_keep(annotation, explain_absence(&annotator));
    }
    bt_symbols_close(annotator.symbols);
    bt_array_deinit(&sites);
}

void bt_annotation_deinit(struct bt_annotation *annotation)
{
    bt_array_deinit(&annotation->rows);
    bt_array_deinit(&annotation->loops);
    bt_texts_deinit(&annotation->remarks);
    bt_texts_deinit(&annotation->texts);
}

char *bt_annotation_summary(const struct bt_annotation *annotation,
                            const struct bt_profile *profile)
{
    const struct bt_capture *capture = profile->capture;
    uint32_t metric = profile->selection.metric;
    bt_buffer text = {0};
    bt_buffer_add_format(&text, "in %s, %s: self %s",
                         bt_path_name(bt_function_binary(capture, annotation->function)),
                         bt_metric_name(capture, metric),
                         bt_metric_show(capture, metric, annotation->self).text);
    if (annotation->inlined != 0)
        bt_buffer_add_format(&text, " (%s of it in inlined functions)",
                             bt_metric_show(capture, metric, annotation->inlined).text);
    bt_buffer_add_format(&text, ", total %s",
                         bt_metric_show(capture, metric, annotation->total).text);
    return bt_buffer_take_text(&text);
}
