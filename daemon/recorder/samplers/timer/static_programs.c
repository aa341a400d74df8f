#include "daemon/recorder/samplers/timer/static_programs.h"

#include "common/base/disk_call.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/launch/environment.h"
#include "common/launch/program.h"
#include "common/symbols/elf/elf_file.h"
#include "common/symbols/image.h"
#include "daemon/sources/system.h"

struct program_check {
    pid_t pid;
    char *command;
    char *folder;
    bool is_static;
};

static void check_program(void *argument)
{
    struct program_check *check = argument;
    struct bt_error ignored;
    bt_texts environment = {0};
    bt_environment_add_process(&environment, check->pid);
    BT_AUTO_FREE char *path = bt_program_find(
        check->command, bt_environment_get(&environment, "PATH"), check->folder, &ignored);
    bt_texts_deinit(&environment);
    BT_AUTO_IMAGE *image = path ? bt_image_open(path, &ignored) : NULL;
    BT_AUTO_ELF *elf = image ? bt_elf_begin(image->fd, ELF_C_READ) : NULL;
    /* The dynamic linker has no interpreter either, and may be run as a program. */
    check->is_static = elf && !bt_elf_find_segment(elf, PT_INTERP, &(GElf_Phdr){0}) &&
                       !bt_text_starts_with(bt_path_name(path), "ld-");
}

static void end_check(void *argument)
{
    struct program_check *check = argument;
    free(check->command);
    free(check->folder);
    free(check);
}

bool bt_program_is_static(pid_t pid, const char *command)
{
    struct program_check *check = bt_new(struct program_check);
    *check = (struct program_check){pid, bt_copy_text(command),
                                    bt_format("%s/proc/%d/cwd", bt_system->root, pid), false};
    if (!bt_disk_call(check_program, end_check, check))
        return false;
    bool is_static = check->is_static;
    end_check(check);
    return is_static;
}
