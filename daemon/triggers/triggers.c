#include "daemon/triggers/triggers.h"

#include "common/launch/environment.h"
#include "daemon/sources/procfs.h"
#include "daemon/triggers/announcer.h"
#include "daemon/triggers/chord.h"
#include "daemon/triggers/desktop.h"

#include <sys/stat.h>
#include <unistd.h>

#define DEBOUNCE (500 * BT_MILLISECOND)
#define READY_PATIENCE (3 * BT_SECOND)
#define LONG_AGO (-BT_SECOND)
#define MOST_GENERATIONS 256

/* A desktop, for as long as a recording is on it. */
struct place {
    struct bt_triggers *triggers;
    struct bt_desktop *desktop;
};

struct recording {
    pid_t pid;
    struct place *place;
    int64_t last_press;
};

/* A `ready` call that is due. */
struct question {
    pid_t pid;
    int64_t deadline;
    bt_hotkey_ready *ready;
    void *context;
};

struct bt_triggers {
    struct bt_recorder *recorder;
    struct bt_chord chord; /* its text is empty for none */
    struct bt_announcer announcer;
    BT_ARRAY(struct recording) recordings;
    BT_ARRAY(struct question) questions; /* oldest first */
    uv_timer_t answering;
    int64_t last_claim;
    struct bt_listener *screen_lock; /* while something is recorded on a display */
};

static struct recording *find(const struct bt_triggers *triggers, pid_t pid)
{
    bt_array_for_each(recording, &triggers->recordings) {
        if (recording->pid == pid)
            return recording;
    }
    return NULL;
}

/* ---- Whom a press is meant for. ---- */

static pid_t parent_of(pid_t pid)
{
    struct bt_proc_status status;
    return bt_proc_read_status(pid, 0, &status) ? status.parent : 0;
}

static bool is_part_of(const struct bt_triggers *triggers, const struct recording *recording,
                       pid_t pid)
{
    pid_t ancestor = pid;
    for (int i = 0; i < MOST_GENERATIONS && ancestor > 1; i++, ancestor = parent_of(ancestor)) {
        if (find(triggers, ancestor))
            return ancestor == recording->pid;
    }
    /* A game whose launcher has exited has lost its ancestry, and could be any recording's. */
    return bt_recorder_records(triggers->recorder, pid);
}

/* Not so when the program has a window, and the focus is known to be in another program's. */
static bool is_meant_for(const struct bt_triggers *triggers, const struct recording *recording,
                         const struct bt_press *press)
{
    if (!press->focus || is_part_of(triggers, recording, press->focus))
        return true;
    bt_array_for_each(owner, &press->windows) {
        if (is_part_of(triggers, recording, *owner))
            return false;
    }
    return true;
}

static void on_pressed(void *context, const struct bt_press *press)
{
    const struct place *place = context;
    struct bt_triggers *triggers = place->triggers;
    int64_t now = bt_now();
    bt_array_for_each(recording, &triggers->recordings) {
        if (recording->place != place ||
            now - BT_MAX(recording->last_press, triggers->last_claim) < DEBOUNCE ||
            !is_meant_for(triggers, recording, press))
            continue;
        recording->last_press = now;
        bt_recorder_trigger(triggers->recorder, recording->pid, "hotkey", NULL, NULL);
    }
}

bool bt_triggers_claim_press(struct bt_triggers *triggers)
{
    int64_t now = bt_now(), last = triggers->last_claim;
    bt_array_for_each(recording, &triggers->recordings)
        last = BT_MAX(last, recording->last_press);
    if (now - last < DEBOUNCE)
        return false;
    triggers->last_claim = now;
    return true;
}

/* ---- Saying which hotkey works. ---- */

static bool read_status(const struct bt_triggers *triggers, pid_t pid,
                        struct bt_hotkey_status *status)
{
    const struct recording *recording = find(triggers, pid);
    return bt_desktop_status(recording ? recording->place->desktop : NULL, status);
}

void bt_triggers_status(const struct bt_triggers *triggers, pid_t pid,
                        struct bt_hotkey_status *status)
{
    read_status(triggers, pid, status);
}

/* Answers those that are settled or overdue by `now`. A callback may add and remove recordings. */
static void answer_questions(struct bt_triggers *triggers, int64_t now)
{
    for (size_t i = 0; i < triggers->questions.count;) {
        struct question question = triggers->questions.items[i];
        struct bt_hotkey_status status;
        if (!read_status(triggers, question.pid, &status) && now < question.deadline) {
            i++;
            continue;
        }
        bt_array_remove(&triggers->questions, i, 1);
        question.ready(question.context, &status);
        i = 0;
    }
}

static void on_answering(uv_timer_t *timer)
{
    struct bt_triggers *triggers = timer->data;
    int64_t now = bt_now();
    answer_questions(triggers, now);
    if (triggers->questions.count && !uv_is_active((uv_handle_t *)timer)) {
        int64_t wait = triggers->questions.items[0].deadline - now;
        uv_timer_start(timer, on_answering, (uint64_t)(wait / BT_MILLISECOND + 1), 0);
    }
}

static void answer_soon(struct bt_triggers *triggers)
{
    if (triggers->questions.count)
        uv_timer_start(&triggers->answering, on_answering, 0, 0);
}

static void on_changed(void *context)
{
    const struct place *place = context;
    answer_soon(place->triggers);
}

/* ---- Recordings. ---- */

/* Another user's variables are not followed: they could make root's helper run that user's code. */
static void read_variables(pid_t pid, bt_texts *variables)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts environment = {0};
    BT_AUTO_FREE char *path = bt_format("/proc/%d", pid);
    struct stat status;
    if (stat(path, &status) != 0 || status.st_uid != geteuid() ||
        !bt_environment_add_process(&environment, pid))
        bt_environment_add_own(&environment);
    bt_desktop_variables(&environment, variables);
}

static struct place *join_place(struct bt_triggers *triggers, bt_texts *variables)
{
    bt_array_for_each(recording, &triggers->recordings) {
        if (bt_desktop_is(recording->place->desktop, variables)) {
            bt_desktop_retry(recording->place->desktop);
            return recording->place;
        }
    }
    struct place *place = bt_new(struct place);
    place->triggers = triggers;
    place->desktop = bt_desktop_create(
        triggers->answering.loop, variables, *triggers->chord.text ? triggers->chord.text : NULL,
        &(struct bt_listener_callbacks){on_changed, on_pressed, place});
    return place;
}

static void on_lock_changed(void *context)
{
    const struct bt_triggers *triggers = context;
    const struct bt_listener_state *state = bt_listener_state(triggers->screen_lock);
    bt_recorder_note_screen(triggers->recorder, state->stage == BT_LISTENER_READY &&
                                                    strcmp(state->text, "locked") == 0);
}

static void watch_screen_lock(struct bt_triggers *triggers)
{
    const char *variable = "DBUS_SYSTEM_BUS_ADDRESS";
    BT_CLEANUP(bt_texts_deinit) bt_texts environment = {0};
    bt_environment_set(&environment, variable, getenv(variable));
    triggers->screen_lock = bt_listener_start(
        triggers->answering.loop, "lock", BT_DEFAULT_CHORD, &environment,
        &(struct bt_listener_callbacks){.changed = on_lock_changed, .context = triggers});
}

void bt_triggers_add(struct bt_triggers *triggers, pid_t pid, const bt_texts *environment,
                     bt_hotkey_ready *ready, void *context)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts variables = {0};
    if (environment)
        bt_desktop_variables(environment, &variables);
    else
        read_variables(pid, &variables);
    bt_triggers_remove(triggers, pid);
    bt_array_push(&triggers->recordings,
                  (struct recording){pid, join_place(triggers, &variables), LONG_AGO});
    if (!triggers->screen_lock &&
        bt_desktop_has_display(bt_array_last(&triggers->recordings).place->desktop))
        watch_screen_lock(triggers);
    else if (triggers->screen_lock)
        on_lock_changed(triggers);
    if (ready)
        bt_array_push(&triggers->questions,
                      (struct question){pid, bt_now() + READY_PATIENCE, ready, context});
    answer_soon(triggers);
}

void bt_triggers_remove(struct bt_triggers *triggers, pid_t pid)
{
    const struct recording *removed = find(triggers, pid);
    if (!removed)
        return;
    struct place *place = removed->place;
    bt_array_remove(&triggers->recordings, (size_t)(removed - triggers->recordings.items), 1);
    answer_soon(triggers);
    if (!triggers->recordings.count) {
        bt_listener_stop(triggers->screen_lock);
        triggers->screen_lock = NULL;
    }
    bt_array_for_each(recording, &triggers->recordings) {
        if (recording->place == place)
            return;
    }
    bt_desktop_destroy(place->desktop);
    free(place);
}

void bt_triggers_announce(struct bt_triggers *triggers, const struct bt_saved *saved)
{
    const struct recording *recording = find(triggers, saved->pid);
    if (!recording)
        return;
    /* A machine without a display stays quiet, unless somebody is at its keyboard. */
    const struct bt_desktop *desktop = recording->place->desktop;
    const bt_texts *environment = bt_desktop_environment(desktop);
    bool is_attended = bt_desktop_has_display(desktop) || strcmp(saved->trigger, "hotkey") == 0;
    if (is_attended || bt_environment_get(environment, "DBUS_SESSION_BUS_ADDRESS"))
        bt_announce(&triggers->announcer, environment, saved, is_attended);
}

/* ---- The whole. ---- */

static bool parse_hotkey(const char *hotkey, struct bt_chord *chord, struct bt_error *error)
{
    *chord = (struct bt_chord){0};
    if (hotkey && bt_chord_is_none(hotkey))
        return true;
    return bt_chord_parse(hotkey ? hotkey : BT_DEFAULT_CHORD, chord, error);
}

bool bt_hotkey_check(const char *hotkey, struct bt_error *error)
{
    struct bt_chord chord;
    return parse_hotkey(hotkey, &chord, error);
}

struct bt_triggers *bt_triggers_create(uv_loop_t *loop, struct bt_recorder *recorder,
                                       const struct bt_trigger_options *options,
                                       struct bt_error *error)
{
    struct bt_chord chord;
    if (!parse_hotkey(options->hotkey, &chord, error))
        return NULL;
    struct bt_triggers *triggers = bt_new(struct bt_triggers);
    *triggers = (struct bt_triggers){.recorder = recorder,
                                     .chord = chord,
                                     .announcer = {.loop = loop,
                                                   .with_sound = !options->no_sound,
                                                   .with_notification = !options->no_notification},
                                     .answering.data = triggers,
                                     .last_claim = LONG_AGO};
    uv_timer_init(loop, &triggers->answering);
    return triggers;
}

static void on_closed(uv_handle_t *timer)
{
    free(timer->data);
}

void bt_triggers_close(struct bt_triggers *triggers)
{
    answer_questions(triggers, INT64_MAX);
    while (triggers->recordings.count)
        bt_triggers_remove(triggers, triggers->recordings.items[0].pid);
    bt_array_deinit(&triggers->recordings);
    bt_array_deinit(&triggers->questions);
    bt_announcer_deinit(&triggers->announcer);
    uv_close((uv_handle_t *)&triggers->answering, on_closed);
}
