/* A PMU's folder has its `type`, a file in `format/` for each term with the bits that it fills, and
 * a file in `events/` for each name with the terms that it stands for. */
#include "common/base/suggestion.h"
#include "daemon/sources/events/catalogs.h"
#include "daemon/sources/system.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>

#define DEVICES "/sys/bus/event_source/devices"
#define LONGEST_FILE 512

static const char *const config_names[] = {"config", "config1", "config2"};

/* Those with a dot tell of another's unit or scale. */
static void list_folder(const char *pmu, const char *folder, bt_texts *names)
{
    BT_AUTO_FREE char *path = bt_format("%s" DEVICES "/%s/%s", bt_system->root, pmu, folder);
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (!strchr(entries[i]->d_name, '.'))
            bt_texts_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

void bt_pmus_read(bt_pmus *pmus)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts names = {0};
    list_folder("", "", &names);
    bt_array_for_each(name, &names) {
        char text[LONGEST_FILE];
        if (!BT_SYSTEM_READ(text, sizeof text, DEVICES "/%s/type", *name))
            continue;
        struct bt_pmu pmu = {bt_copy_text(*name), (uint32_t)strtoul(text, NULL, 10),
                             .is_core = strcmp(*name, "cpu") == 0};
        if (BT_SYSTEM_READ(text, sizeof text, DEVICES "/%s/cpus", *name)) {
            bt_cpus_parse(text, &pmu.cpus);
            pmu.is_core = true;
        }
        bt_array_push(pmus, pmu);
    }
}

void bt_pmus_deinit(bt_pmus *pmus)
{
    bt_array_for_each(pmu, pmus) {
        free(pmu->name);
        bt_array_deinit(&pmu->cpus);
    }
    bt_array_deinit(pmus);
}

void bt_pmu_list(const struct bt_pmu *pmu, bt_texts *names)
{
    list_folder(pmu->name, "events", names);
}

/* Only a name that the folder lists is opened, so what a user types never becomes a path. */
static bool read_entry(const struct bt_pmu *pmu, const char *folder, const char *name,
                       char text[LONGEST_FILE])
{
    BT_CLEANUP(bt_texts_deinit) bt_texts names = {0};
    list_folder(pmu->name, folder, &names);
    bt_array_for_each(each, &names) {
        if (strcasecmp(*each, name) != 0 ||
            !BT_SYSTEM_READ(text, LONGEST_FILE, DEVICES "/%s/%s/%s", pmu->name, folder, *each))
            continue;
        text[strcspn(text, "\n")] = '\0';
        return true;
    }
    return false;
}

bool bt_pmu_has_event(const struct bt_pmu *pmu, const char *name)
{
    return read_entry(pmu, "events", name, (char[LONGEST_FILE]){0});
}

/* A format is `config:0-7,32-35`: the value's low bits go first. False when it does not fit. */
static bool set_field(const char *format, uint64_t value, struct bt_event_code *code)
{
    size_t length = strcspn(format, ":"), word = 0;
    while (word < BT_COUNT_OF(config_names) &&
           (strncmp(format, config_names[word], length) != 0 || config_names[word][length]))
        word++;
    char *next = (char *)format + length;
    while (word < BT_COUNT_OF(config_names) && (*next == ':' || *next == ',')) {
        unsigned long first = strtoul(next + 1, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            code->config[word] = (code->config[word] & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return !value;
}

static bool read_number(const char *text, int base, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, base);
    return isxdigit((unsigned char)*text) && !*end && !errno;
}

static bool fail_on_term(const struct bt_pmu *pmu, const char *term, struct bt_error *error)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts names = {0};
    list_folder(pmu->name, "format", &names);
    bt_pmu_list(pmu, &names);
    struct bt_suggestion suggestion = {.typed = term};
    bt_array_for_each(name, &names)
        bt_suggestion_offer(&suggestion, *name);
    bt_error_set(error, "%s has no event or term '%s'", pmu->name, term);
    if (suggestion.best)
        bt_error_advise(error, "did you mean '%s'?", suggestion.best);
    return false;
}

static bool apply_term(const struct bt_pmu *pmu, char *term, struct bt_event_code *code,
                       struct bt_error *error)
{
    char *given = term, format[LONGEST_FILE];
    const char *name = strsep(&given, "=");
    uint64_t value = 1;
    /* Backtrail chooses the period. In an event's own terms, `?` is left for the user to give. */
    if (strcmp(name, "period") == 0 || strcmp(name, "name") == 0 || (given && *given == '?'))
        return true;
    if (given && !read_number(given, strncasecmp(given, "0x", 2) == 0 ? 16 : 10, &value))
        return bt_fail(error, "'%s' is not a number", given);
    for (size_t i = 0; i < BT_COUNT_OF(config_names); i++) {
        if (strcmp(name, config_names[i]) == 0) {
            code->config[i] = value;
            return true;
        }
    }
    if (read_entry(pmu, "format", name, format))
        return set_field(format, value, code) ||
               bt_fail(error, "%s does not fit in %s, which is %s", given ? given : "1", name,
                       format);
    return (!given && *name == 'r' && read_number(name + 1, 16, &code->config[0])) ||
           fail_on_term(pmu, name, error);
}

bool bt_pmu_encode(const struct bt_pmu *pmu, const char *terms, struct bt_event_code *code,
                   struct bt_error *error)
{
    BT_AUTO_FREE char *copy = bt_copy_text(terms);
    for (char *rest = copy, *term; (term = strsep(&rest, ","));) {
        char own[LONGEST_FILE];
        for (char *parts = read_entry(pmu, "events", term, own) ? own : term, *part;
             (part = strsep(&parts, ","));) {
            if (!apply_term(pmu, part, code, error))
                return false;
        }
    }
    return true;
}
