#include "common/symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_DYNAMIC_BYTES 65536
#define MOST_BUILD_ID_BYTES 64

static bool check_regular(const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status->st_mode);
}

int bt_open_regular_file(int folder, const char *path, int extra_flags)
{
    struct stat status;
    if (fstatat(folder, path, &status, 0) != 0 || !check_regular(&status))
        return -1;
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | extra_flags);
    if (fd >= 0 && (fstat(fd, &status) != 0 || !check_regular(&status))) {
        close(fd);
        return -1;
    }
    return fd;
}

static void choose_version(void)
{
    elf_version(EV_CURRENT);
}

Elf *bt_elf_begin(int fd, Elf_Cmd command)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_version);
    Elf *elf = fd >= 0 ? elf_begin(fd, command, NULL) : NULL;
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

void bt_elf_end_pointer(Elf **elf)
{
    elf_end(*elf);
}

void bt_elf_rest(Elf *elf)
{
    size_t size;
    char *bytes = elf_rawfile(elf, &size);
    /* libelf copies a file that cannot be mapped, and a copy would be lost. The kernel tells the
     * two apart: it refuses to mark a file's pages for wiping. */
    if (bytes && madvise(bytes, size, MADV_WIPEONFORK) != 0)
        madvise(bytes, size, MADV_DONTNEED);
}

Elf_Scn *bt_elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool bt_elf_find_segment(Elf *elf, uint32_t type, GElf_Phdr *header)
{
    for (int i = 0; gelf_getphdr(elf, i, header); i++)
        if (header->p_type == type)
            return true;
    return false;
}

uint64_t bt_elf_dynamic_value(Elf *elf, int64_t tag)
{
    GElf_Phdr segment;
    if (!bt_elf_find_segment(elf, PT_DYNAMIC, &segment) || segment.p_filesz > MOST_DYNAMIC_BYTES)
        return 0;
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, (size_t)segment.p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

bool bt_elf_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (header->sh_type == SHT_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

char *bt_elf_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return bt_build_id_text(bytes, size > 0 && size <= MOST_BUILD_ID_BYTES ? (size_t)size : 0);
}
