#include "common/symbols/symbol_list.h"

#include "common/symbols/by_address.h"
#include "common/symbols/elf/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_MAP_BYTES (512 << 20)
/* kallsyms has no sizes, and between modules the next symbol can be far away. */
#define LARGEST_KERNEL_FUNCTION 65536

void bt_symbol_list_deinit(struct bt_symbol_list *list)
{
    bt_array_for_each(symbol, &list->symbols)
        free(symbol->name);
    bt_array_deinit(&list->symbols);
    *list = (struct bt_symbol_list){0};
}

static void add(struct bt_symbol_list *list, uint64_t address, uint64_t size, const char *name)
{
    bt_array_push(&list->symbols, (struct bt_listed_symbol){address, size, list->symbols.count,
                                                            bt_copy_text(name)});
    list->largest = BT_MAX(list->largest, size);
}

/* Anyone can write to /tmp, and a map outlives the process whose number it bears. */
static bool is_trustworthy(const struct stat *map, const struct bt_image *image)
{
    return (map->st_uid == geteuid() || map->st_uid == 0 || geteuid() == 0) &&
           bt_file_time(map->st_mtim) >= image->modified && map->st_size <= MOST_MAP_BYTES;
}

/* "START SIZE name", in hexadecimal. */
static void add_jit_line(struct bt_symbol_list *list, char *line)
{
    char *after_address, *name;
    uint64_t address = strtoull(line, &after_address, 16);
    uint64_t size = strtoull(after_address, &name, 16);
    size_t spaces = strspn(name, " \t");
    name[strcspn(name, "\r\n")] = '\0';
    if (address && size && spaces && name[spaces])
        add(list, address, size, name + spaces);
}

void bt_symbol_list_read_jit_map(struct bt_symbol_list *list, const struct bt_image *image)
{
    BT_AUTO_FREE char *name = bt_format("perf-%d.map", image->inner_pid);
    int fd = bt_open_regular_file(image->fd, name, O_NOFOLLOW);
    struct stat status;
    bool has_changed = fd >= 0 && fstat(fd, &status) == 0 && is_trustworthy(&status, image) &&
                       status.st_size != list->bytes_read;
    FILE *file = has_changed ? fdopen(fd, "r") : NULL;
    if (!file) {
        bt_close_pointer(&fd);
        return;
    }
    if (status.st_size < list->bytes_read) /* it was written anew */
        bt_symbol_list_deinit(list);
    fseeko(file, (off_t)list->bytes_read, SEEK_SET);
    BT_AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (ssize_t size; (size = getline(&line, &room, file)) > 0 && line[size - 1] == '\n';) {
        list->bytes_read += size;
        add_jit_line(list, line);
    }
    fclose(file);
    bt_array_sort(&list->symbols, bt_compare_starts);
}

void bt_symbol_list_read_kernel(struct bt_symbol_list *list, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    BT_AUTO_FREE char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0) { /* "ADDRESS t name\t[module]" */
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        rest[strcspn(rest, "\t\n")] = '\0';
        if (address && strlen(rest) > 3 && strchr("tTwW", rest[1]))
            add(list, address, LARGEST_KERNEL_FUNCTION, rest + 3);
    }
    fclose(file);
    bt_array_sort(&list->symbols, bt_compare_starts);
    uint64_t next = UINT64_MAX;
    for (size_t i = list->symbols.count; i-- > 0;) {
        struct bt_listed_symbol *symbol = &list->symbols.items[i];
        symbol->size = BT_MIN(symbol->size, next - symbol->address);
        next = symbol->address;
    }
}

const char *bt_symbol_list_find(const struct bt_symbol_list *list, uint64_t address)
{
    const struct bt_listed_symbol *found = NULL;
    for (size_t i = bt_count_up_to(&list->symbols, address); i-- > 0;) {
        const struct bt_listed_symbol *symbol = &list->symbols.items[i];
        if (address - symbol->address >= list->largest)
            break;
        if (address - symbol->address < symbol->size && (!found || symbol->order > found->order))
            found = symbol;
    }
    return found ? found->name : NULL;
}
