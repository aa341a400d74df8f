/* loader PLUGIN [HOW]: loads it, prints "ready", and after each line of input runs it for a moment.
 * HOW is `unlinked`, `apart` (by dlmopen) or `memfd`, which leave it no file, or `moved`, which
 * puts its code and the program's in anonymous memory, as is done for huge pages. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *load_from_memory(const char *path)
{
    int memfd = memfd_create("plugin", 0);
    sendfile(memfd, open(path, O_RDONLY), NULL, 1 << 24);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", memfd);
    void *plugin = dlopen(name, RTLD_NOW);
    close(memfd);
    return plugin;
}

static int move_text(struct dl_phdr_info *object, size_t size, void *path)
{
    if (*object->dlpi_name && strcmp(object->dlpi_name, path) != 0)
        return 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uintptr_t first = object->dlpi_addr + segment->p_vaddr;
        void *start = (void *)(first - first % (uintptr_t)getpagesize());
        size = first + segment->p_memsz - (uintptr_t)start;
        void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(copy, start, size);
        if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
            mprotect(start, size, PROT_READ | PROT_EXEC) != 0)
            abort();
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 1;
    const char *how = argc > 2 ? argv[2] : "";
    void *plugin = strcmp(how, "memfd") == 0   ? load_from_memory(argv[1])
                   : strcmp(how, "apart") == 0 ? dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW)
                                               : dlopen(argv[1], RTLD_NOW);
    if (!plugin)
        return 1;
    if (strcmp(how, "unlinked") == 0 || strcmp(how, "apart") == 0)
        unlink(argv[1]);
    if (strcmp(how, "moved") == 0)
        dl_iterate_phdr(move_text, argv[1]);
    void (*run)(int) = (void (*)(int))dlsym(plugin, "plugin_run");
    for (puts("ready"), fflush(stdout); getchar() == '\n'; puts("done"), fflush(stdout))
        run(200);
    return 0;
}
