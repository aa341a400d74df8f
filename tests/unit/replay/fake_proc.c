#include "tests/unit/replay/fake_proc.h"

#include "common/base/paths.h"
#include "tests/unit/replay/fake_machine.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* In place, for whoever has it open. Takes over the text. */
static void write_file(const char *folder, const char *name, char *text)
{
    BT_AUTO_FREE char *path = bt_format("%s/%s", folder, name);
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_true(bt_file_write_all(fd, text, strlen(text)));
    assert_int_equal(ftruncate(fd, (off_t)strlen(text)), 0);
    free(text);
}

static char state_letter(const struct fake_thread *thread)
{
    return thread->state == BT_STATE_BLOCKED ? 'S' : 'R';
}

static void write_stat(const char *folder, const struct fake_thread *thread)
{
    write_file(folder, "stat",
               bt_format("%d (%s) %c %d 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 0 4096 100 "
                         "0 0 0 0 0 0 0 0 0 0 0 0 0 17 %d\n",
                         thread->tid, thread->name, state_letter(thread), thread->parent,
                         thread->cpu));
}

static void write_task(const char *folder, const struct fake_thread *thread)
{
    if (access(folder, F_OK) != 0)
        assert_true(bt_path_make_folders(folder, &(struct bt_error){0}));
    write_stat(folder, thread);
    write_file(folder, "status",
               bt_format("Name:\t%s\nState:\t%c\nNSpid:\t%d\nVmLib:\t100 kB\n"
                         "voluntary_ctxt_switches:\t%" PRIu64
                         "\nnonvoluntary_ctxt_switches:\t%" PRIu64 "\n",
                         thread->name, state_letter(thread), thread->tid, thread->sleeps,
                         thread->preemptions));
    write_file(folder, "schedstat",
               bt_format("%" PRId64 " %" PRId64 " 1\n", thread->running, thread->waiting));
    write_file(folder, "syscall",
               thread->state == BT_STATE_BLOCKED
                   ? bt_format("%s 0x1000 0x%" PRIxPTR "\n", *thread->call ? thread->call : "-1",
                               thread->pc)
                   : bt_copy_text("running\n"));
}

/* Emptied first, so that a reader who has it open learns of the end too. */
static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)place;
    return (kind == FTW_F && S_ISREG(status->st_mode) && truncate(path, 0) != 0) ||
           remove(path) != 0;
}

void fake_remove_folder(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void fake_proc_write(void)
{
    for (struct fake_thread *thread = fake.threads; thread < fake.threads + fake.thread_count;
         thread++) {
        if (!thread->is_changed)
            continue;
        thread->is_changed = false;
        BT_AUTO_FREE char *process = bt_format("%s/proc/%d", bt_system->root, thread->pid);
        BT_AUTO_FREE char *task = bt_format("%s/task/%d", process, thread->tid);
        if (!thread->state) {
            fake_remove_folder(thread->tid == thread->pid ? process : task);
            continue;
        }
        write_task(task, thread);
        if (thread->tid == thread->pid)
            write_stat(process, thread);
    }
}
