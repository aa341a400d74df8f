#include "daemon/recorder/tracking/start.h"

#include "common/base/paths.h"
#include "daemon/recorder/tracking/states.h"
#include "daemon/sources/procfs.h"

#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>

static void describe(struct bt_info *info, const struct bt_recording_request *request)
{
    bt_info_init(info);
    if (request->arguments) {
        bt_array_for_each(argument, request->arguments)
            bt_texts_add(&info->arguments, *argument);
    } else {
        bt_proc_read_arguments(request->pid, &info->arguments);
    }
    if (info->arguments.count)
        bt_replace_text(&info->program, bt_path_name(info->arguments.items[0]));
    struct utsname system;
    uname(&system);
    BT_AUTO_FREE char *kernel = bt_format("%s %s", system.sysname, system.release);
    BT_AUTO_FREE char *processor = bt_proc_processor_name();
    bt_replace_text(&info->host, system.nodename);
    bt_replace_text(&info->system, kernel);
    bt_replace_text(&info->architecture, system.machine);
    bt_replace_text(&info->processor, processor);
    bt_replace_text(&info->writer, "backtrail " BT_VERSION);
    info->pid = request->pid;
    info->cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
    info->created = bt_system->read_clock(CLOCK_REALTIME);
    info->start = info->end = bt_system_now();
}

static void meet_threads(struct bt_recording *recording)
{
    bt_pids family = {0}, tids = {0};
    if (recording->is_held)
        bt_array_push(&family, recording->pid);
    else
        bt_proc_list_family(recording->pid, &family);
    bt_array_for_each(pid, &family) {
        tids.count = 0;
        bt_proc_list_threads(*pid, &tids);
        bt_array_for_each(tid, &tids) {
            struct bt_proc_status status;
            /* No record would ever tell of a zombie's end. */
            if (!bt_proc_read_status(*pid, *tid, &status) || status.state == 'Z')
                continue;
            struct bt_live_thread *thread = bt_meet_thread(recording, *pid, *tid);
            /* One that sleeps from now until the trigger is never seen to switch. */
            if (!recording->is_held && status.state != 'R')
                bt_enter_state(recording, thread, BT_STATE_BLOCKED, status.cpu, bt_system_now());
        }
    }
    bt_array_deinit(&family);
    bt_array_deinit(&tids);
}

bool bt_recording_init(struct bt_recording *recording, const struct bt_recording_request *request,
                       struct bt_error *error)
{
    struct bt_proc_status status;
    if (request->pid <= 0 || !bt_proc_read_status(request->pid, 0, &status))
        return bt_fail_errno(error, ESRCH, "cannot record process %d", request->pid);
    recording->pid = request->pid;
    recording->is_held = request->is_held;
    recording->name_follows_exec = !request->is_held;
    bt_recording_options_copy(&recording->options, request->options);
    describe(&recording->info, request);
    bt_info_init(&recording->timing_warnings);
    if (!request->is_held && (strlen(status.name) < 15 || !recording->info.program[0]))
        bt_replace_text(&recording->info.program, status.name);
    recording->ring.memory = recording->options.memory;
    /* With a margin, since a trigger is for a moment a little before it is heard of. */
    recording->ring.retention =
        recording->options.window + recording->options.after + BT_SECOND / 2;
    recording->ring.now = recording->info.start;
    meet_threads(recording);
    if (request->is_held)
        bt_commands_expect(recording, &recording->info.arguments);
    return true;
}

void bt_recording_deinit(struct bt_recording *recording)
{
    bt_forget_threads(recording, INT64_MAX);
    bt_map_deinit(&recording->threads);
    bt_map_deinit(&recording->processes);
    bt_commands_deinit(&recording->commands);
    bt_ring_deinit(&recording->ring);
    bt_info_deinit(&recording->info);
    bt_info_deinit(&recording->timing_warnings);
    bt_recording_options_deinit(&recording->options);
    bt_array_deinit(&recording->told_deaths);
    bt_array_deinit(&recording->wanted);
}
