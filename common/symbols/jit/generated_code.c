#include "common/symbols/jit/generated_code.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/symbols/elf/elf_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_MAP_BYTES (512 << 20)
#define ENDING_BYTES 128

struct map_name {
    char text[32];
};

static struct map_name map_name_of(const struct bt_image *image)
{
    struct map_name name;
    snprintf(name.text, sizeof name.text, "perf-%d.map", image->inner_pid);
    return name;
}

void bt_generated_code_deinit(struct bt_generated_code *code)
{
    bt_symbol_list_deinit(&code->map);
    bt_jitdump_deinit(&code->dump);
    if (code->dump_file)
        fclose(code->dump_file);
    code->dump_file = NULL;
}

/* Anyone can write to /tmp, and a file outlives the process whose number it bears. */
static FILE *open_trusted(const struct bt_image *image, int folder, const char *path, int64_t *size)
{
    int fd = bt_open_regular_file(folder, path, O_NOFOLLOW);
    struct stat status;
    bool is_trusted = fd >= 0 && fstat(fd, &status) == 0 &&
                      (status.st_uid == geteuid() || status.st_uid == 0 || geteuid() == 0) &&
                      bt_file_time(status.st_mtim) >= image->modified;
    FILE *file = is_trusted ? fdopen(fd, "r") : NULL;
    if (file)
        *size = status.st_size;
    else
        bt_close_pointer(&fd);
    return file;
}

/* "START SIZE name", in hexadecimal. */
static void add_line(struct bt_symbol_list *list, char *line)
{
    char *after_address, *name;
    uint64_t address = strtoull(line, &after_address, 16);
    uint64_t size = strtoull(after_address, &name, 16);
    size_t spaces = strspn(name, " \t");
    name[strcspn(name, "\r\n")] = '\0';
    if (address && size && spaces && name[spaces])
        bt_symbol_list_add(list, address, size, list->bytes_read, name + spaces);
}

static uint64_t hash_before(FILE *file, int64_t end)
{
    uint8_t bytes[ENDING_BYTES];
    size_t size = (size_t)BT_MIN(end, ENDING_BYTES);
    return size && bt_file_read_at(fileno(file), (uint64_t)end - size, bytes, size)
               ? bt_hash_bytes(bytes, size)
               : 0;
}

static void read_map(struct bt_generated_code *code, FILE *file)
{
    struct bt_symbol_list *list = &code->map;
    if (hash_before(file, list->bytes_read) != code->map_ending) /* it was written anew */
        bt_symbol_list_deinit(list);
    fseeko(file, (off_t)list->bytes_read, SEEK_SET);
    BT_AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (ssize_t size; (size = getline(&line, &room, file)) > 0 && line[size - 1] == '\n';) {
        list->bytes_read += size;
        add_line(list, line);
    }
    code->map_ending = hash_before(file, list->bytes_read);
    bt_symbol_list_sort(list);
}

void bt_generated_code_read(struct bt_generated_code *code, const struct bt_image *image,
                            const char *dump_path)
{
    int64_t size = 0;
    FILE *file = open_trusted(image, image->fd, map_name_of(image).text, &size);
    if (file && size <= MOST_MAP_BYTES)
        read_map(code, file);
    if (file)
        fclose(file);
    /* The folder leads into the process's root even when that has ended. */
    BT_AUTO_FREE char *from_folder =
        *dump_path ? bt_format("..%s", dump_path) : bt_format("jit-%d.dump", image->inner_pid);
    file = open_trusted(image, image->fd, from_folder, &size);
    if (!file && *dump_path)
        file = open_trusted(image, AT_FDCWD, dump_path, &size);
    if (!file)
        return;
    bt_jitdump_read(&code->dump, file, size);
    if (code->dump_file)
        fclose(code->dump_file);
    code->dump_file = file;
}

const char *bt_generated_code_find(const struct bt_generated_code *code, uint64_t address,
                                   struct bt_moment when, struct bt_lifetime *lifetime)
{
    *lifetime = (struct bt_lifetime){BT_ALWAYS, BT_ALWAYS};
    const char *name =
        bt_symbol_list_find_at(&code->dump.list, address, when.time, &lifetime->time);
    return name ? name
                : bt_symbol_list_find_at(&code->map, address, when.map_size, &lifetime->map_size);
}

bool bt_generated_code_function(const struct bt_generated_code *code, uint64_t address,
                                struct bt_moment when, struct bt_generated_function *function)
{
    struct bt_range holds = BT_ALWAYS;
    const struct bt_listed_symbol *symbol =
        bt_symbol_list_covering(&code->dump.list, address, when.time, &holds);
    if (!symbol)
        symbol = bt_symbol_list_covering(&code->map, address, when.map_size, &holds);
    *function = (struct bt_generated_function){0};
    if (symbol)
        *function = (struct bt_generated_function){
            .address = symbol->address,
            .size = symbol->size,
            .is_replaced = holds.to != INT64_MAX,
            .dump_position = (uint64_t)symbol->code_position,
            .dump = code->dump_file ? fileno(code->dump_file) : -1,
            .machine = code->dump.machine,
        };
    return symbol;
}

bool bt_path_is_jitdump(const char *path)
{
    return *path == '/' && fnmatch("jit-[0-9]*.dump", bt_path_name(path), 0) == 0;
}

int64_t bt_jit_map_size(const struct bt_image *image, int64_t *modified)
{
    struct statx status;
    if (image->fd < 0 ||
        statx(image->fd, map_name_of(image).text, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC,
              STATX_SIZE | STATX_MTIME, &status) != 0)
        return 0;
    *modified = bt_file_time(
        (struct timespec){(time_t)status.stx_mtime.tv_sec, (long)status.stx_mtime.tv_nsec});
    return (int64_t)BT_MIN(status.stx_size, MOST_MAP_BYTES);
}
