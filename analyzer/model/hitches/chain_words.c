#include "analyzer/model/hitches/chain.h"
#include "analyzer/model/hitches/wording.h"
#include "common/base/paths.h"
#include "common/base/units.h"

#include <inttypes.h>

#define say(...) bt_buffer_add_format(text, __VA_ARGS__)

/* Threads that were given no name all have the program's. */
void bt_chain_word_thread(const struct bt_capture *capture, uint32_t id, bt_buffer *text)
{
    const struct bt_thread *thread = bt_thread_at(capture, id);
    bool is_shared = !thread->name;
    for (uint32_t other = 1; other < bt_row_count(capture, BT_TABLE_THREADS); other++)
        is_shared |= other != id && bt_thread_at(capture, other)->name == thread->name;
    say("%s", thread->name ? bt_string_at(capture, thread->name) : "a thread");
    if (is_shared)
        say(" (tid %" PRId64 ")", thread->tid);
}

static void say_threads(const struct bt_capture *capture, const struct bt_chain_link *link,
                        bt_buffer *text)
{
    bt_chain_word_thread(capture, link->thread, text);
    if (link->companions == 1) {
        say(" and ");
        bt_chain_word_thread(capture, link->companion, text);
    } else if (link->companions) {
        say(" and %" PRIu32 " other threads", link->companions);
    }
    if (link->is_inferred)
        say(" (inferred)");
}

static void say_file(const struct bt_chain *chain, const struct bt_capture *capture,
                     const char *lead_in, bt_buffer *text)
{
    say("%s%s%s", lead_in, bt_string_at(capture, chain->file),
        chain->is_file_inferred ? " (inferred)" : "");
}

/* The words keep to the states of the tables, where a thread is blocked until it runs. */
static void say_starved(const struct bt_chain_link *link, bt_buffer *text)
{
    if (link->waking <= link->preempted / 4) {
        say("preempted");
    } else if (link->companions) {
        say("kept from a CPU (preempted, or still blocked after being woken)");
    } else {
        say("kept from a CPU (");
        if (link->preempted)
            say("%s preempted, and ", bt_show_duration((double)link->preempted).text);
        say("%s still blocked after being woken)", bt_show_duration((double)link->waking).text);
    }
}

static void say_delays(const struct bt_chain_link *link, bt_buffer *text)
{
    if (link->companions) {
        if (link->preempted + link->waking > link->waited / 4)
            say(", and kept from a CPU for part of that");
        return;
    }
    if (link->preempted > link->duration / 4)
        say(", and preempted for %s of that", bt_show_duration((double)link->preempted).text);
    if (link->waking > link->duration / 4)
        say(", and still blocked for %s after being woken",
            bt_show_duration((double)link->waking).text);
}

static void say_state(const struct bt_chain *chain, const struct bt_capture *capture,
                      const struct bt_chain_link *link, bt_buffer *text)
{
    if (link->state == BT_STATE_PREEMPTED) {
        say_starved(link, text);
        return;
    }
    say("%s", bt_state_names[link->state]);
    if (link->function || link->library_call)
        say(link->state == BT_STATE_BLOCKED ? " in " : " ");
    if (link->function)
        say("%s%s", bt_function_name(capture, link->function), link->library_call ? " > " : "");
    if (link->library_call)
        say("%s", bt_public_name(bt_function_name(capture, link->library_call)));
    if (link->library)
        say(" in %s",
            bt_path_name(bt_string_at(capture, bt_binary_at(capture, link->library)->path)));
    if (link->has_one_sample && (link->function || link->library))
        say(" (by its one sample)");
    if (chain->file)
        say_file(chain, capture, " on ", text);
    say_delays(link, text);
}

static void say_link(const struct bt_chain *chain, const struct bt_capture *capture, size_t index,
                     bt_buffer *text)
{
    const struct bt_chain_link *link = &chain->links[index];
    bool is_lock = link->kind == BT_WAIT_LOCK, is_last = index + 1 == chain->count;
    say(" for %s", is_lock ? "a lock that " : "");
    say_threads(capture, link, text);
    if (is_lock)
        say(link->companions ? " held in turn" : " held");
    if (!is_last) {
        say(is_lock ? " while waiting" : ", which waited");
        if (chain->kind == BT_WAIT_DEADLOCK && link->function)
            say(" in %s", bt_function_name(capture, link->function));
    } else if (link->state && chain->kind != BT_WAIT_DEADLOCK) {
        say(is_lock ? " while " : link->companions ? ", which were " : ", which was ");
        say_state(chain, capture, link, text);
    }
}

void bt_chain_word(const struct bt_chain *chain, const struct bt_capture *capture,
                   const char *place, bt_buffer *text)
{
    if (chain->kind == BT_WAIT_NONE)
        return;
    say("%swaited %s%s", chain->kind == BT_WAIT_DEADLOCK ? "a deadlock: " : "",
        bt_show_duration((double)chain->waited).text, place ? place : "");
    if (chain->kind == BT_WAIT_FILE)
        say_file(chain, capture, " for the file ", text);
    for (size_t i = 0; i < chain->count; i++)
        say_link(chain, capture, i, text);
}
