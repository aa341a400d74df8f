#include "daemon/sources/events/events.h"

#include "common/base/suggestion.h"
#include "daemon/sources/events/catalogs.h"

#include <linux/perf_event.h>

#define MODIFIERS "ukpP"
#define MOST_PRECISION 3
/* Where a generic event names the PMU that is to count it. */
#define PMU_TYPE_SHIFT 32

/* Cuts `:upp` or the like off the name. After a PMU's closing slash they need no colon. */
static void take_modifiers(struct bt_named_event *event, char *name)
{
    char *slash = strrchr(name, '/'), *colon = strrchr(name, ':');
    char *end = slash ? slash + 1 : colon;
    const char *letters = end ? end + (*end == ':') : "";
    if (!*letters || letters[strspn(letters, MODIFIERS)])
        return;
    bool has_user = strchr(letters, 'u'), has_kernel = strchr(letters, 'k');
    event->omits_user = has_kernel && !has_user;
    event->omits_kernel = has_user && !has_kernel;
    for (; *letters; letters++) {
        if (*letters == 'p')
            event->precision = BT_MIN(BT_MAX(event->precision, 0) + 1, MOST_PRECISION);
        else if (*letters == 'P')
            event->precision = MOST_PRECISION;
    }
    *end = '\0';
}

static void add_for(bt_event_codes *codes, const struct bt_pmu *pmu, struct bt_event_code code)
{
    bt_array_for_each(cpu, &pmu->cpus)
        bt_array_push(&code.cpus, *cpu);
    bt_array_push(codes, code);
}

/* On Intel's hybrid processors a generic event goes to the large cores unless it names the others.
 * Elsewhere the kernel finds the PMU by the CPU. */
static void add_generic(bt_event_codes *codes, const struct bt_pmu *pmu, struct bt_event_code code)
{
    if (strncmp(pmu->name, "cpu_", strlen("cpu_")) == 0 && pmu->type != PERF_TYPE_RAW)
        code.config[0] |= (uint64_t)pmu->type << PMU_TYPE_SHIFT;
    add_for(codes, pmu, code);
}

/* All of libpfm's codes, or with `only` that PMU's. Its type for a core's own PMU is the raw one.
 */
static void add_vendor_codes(bt_event_codes *codes, const bt_pmus *pmus, const struct bt_pmu *only,
                             const char *name)
{
    bt_event_codes found = {0};
    bt_vendor_find(name, &found);
    bt_array_for_each(code, &found) {
        const struct bt_pmu *owner = NULL;
        bt_array_for_each(pmu, pmus)
            owner = pmu->type == code->type ? pmu : owner;
        if (only && owner && owner != only)
            continue;
        owner = only ? only : owner;
        code->type = owner ? owner->type : code->type;
        add_for(codes, owner ? owner : &(struct bt_pmu){0}, *code);
    }
    bt_array_deinit(&found);
}

static bool add_terms(bt_event_codes *codes, const struct bt_pmu *pmu, const char *terms,
                      struct bt_error *error)
{
    struct bt_event_code code = {.type = pmu->type};
    if (!bt_pmu_encode(pmu, terms, &code, error))
        return false;
    add_for(codes, pmu, code);
    return true;
}

/* perf has events only for the PMUs that are there, so it is not run without a core's. */
static const bt_listed_events *listed_by_perf(const bt_pmus *pmus)
{
    static const bt_listed_events none;
    bt_array_for_each(pmu, pmus) {
        if (pmu->is_core)
            return bt_perf_list();
    }
    return &none;
}

/* All of perf's codes for the cores, or with `only` that PMU's. */
static bool add_listed_codes(bt_event_codes *codes, const bt_pmus *pmus, const struct bt_pmu *only,
                             const char *name, struct bt_error *error)
{
    const bt_listed_events *events = listed_by_perf(pmus);
    bt_array_for_each(event, events) {
        if (strcasecmp(event->name, name) != 0)
            continue;
        bool is_for_any = strcmp(event->pmu, "default_core") == 0 || *event->pmu == '(';
        bt_array_for_each(pmu, pmus) {
            if (pmu->is_core && (!only || pmu == only) &&
                (is_for_any || strcmp(pmu->name, event->pmu) == 0) &&
                !add_terms(codes, pmu, event->terms, error))
                return false;
        }
    }
    return true;
}

/* `pmu/terms/` */
static bool find_in_pmu(bt_event_codes *codes, const bt_pmus *pmus, char *name,
                        struct bt_error *error)
{
    char *rest = name;
    const char *pmu_name = strsep(&rest, "/"), *terms = strsep(&rest, "/");
    if (!rest || *rest || !*terms)
        return bt_fail(error, "write it as PMU/EVENT/ or as cpu/event=0x3c,umask=0/");
    struct bt_suggestion suggestion = {.typed = pmu_name};
    bt_array_for_each(pmu, pmus) {
        bt_suggestion_offer(&suggestion, pmu->name);
        if (strcmp(pmu->name, pmu_name) != 0)
            continue;
        struct bt_event_code code;
        if (pmu->is_core && !bt_pmu_has_event(pmu, terms) && !strchr(terms, '=')) {
            if (bt_generic_find(terms, &code) && code.type != PERF_TYPE_SOFTWARE)
                add_generic(codes, pmu, code);
            else
                add_vendor_codes(codes, pmus, pmu, terms);
            if (!codes->count && !add_listed_codes(codes, pmus, pmu, terms, error))
                return false;
        }
        return codes->count || add_terms(codes, pmu, terms, error);
    }
    bt_error_set(error, "this machine has no PMU '%s'", pmu_name);
    if (suggestion.best)
        bt_error_advise(error, "did you mean '%s'?", suggestion.best);
    return false;
}

static bool is_raw(const char *name, uint64_t *config)
{
    const char *digits = name + (strncmp(name, "r0x", 3) == 0 ? 3 : *name == 'r');
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    *config = strtoull(digits, NULL, 16);
    return digits > name && length && length <= 16 && !digits[length];
}

static bool fail_on_name(const bt_pmus *pmus, const char *name, struct bt_error *error)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts names = {0};
    bt_generic_list(&names);
    bt_array_for_each(pmu, pmus)
        bt_pmu_list(pmu, &names);
    bt_vendor_list(&names);
    const bt_listed_events *events = listed_by_perf(pmus);
    bt_array_for_each(event, events)
        bt_texts_add(&names, event->name);
    struct bt_suggestion suggestion = {.typed = name};
    bt_array_for_each(each, &names)
        bt_suggestion_offer(&suggestion, *each);
    bt_error_set(error, "this machine has no event of that name");
    if (suggestion.best)
        bt_error_advise(error, "did you mean '%s'?", suggestion.best);
    else
        bt_error_advise(error, "%s'perf list' on the target names its events",
                        bt_has_vendor_names() ? "" : "libpfm4's names are missing; ");
    return false;
}

static bool find_bare(bt_event_codes *codes, const bt_pmus *pmus, const char *name,
                      struct bt_error *error)
{
    struct bt_event_code code = {.type = PERF_TYPE_RAW};
    bool is_generic = bt_generic_find(name, &code);
    if (is_generic || is_raw(name, &code.config[0])) {
        bt_array_for_each(pmu, pmus) {
            if (!pmu->cpus.count || code.type == PERF_TYPE_SOFTWARE)
                continue;
            code.type = is_generic ? code.type : pmu->type;
            (is_generic ? add_generic : add_for)(codes, pmu, code);
        }
        if (!codes->count)
            bt_array_push(codes, code);
        return true;
    }
    /* The cores' PMUs come before any other that has the name. */
    for (int is_core = 1; is_core >= 0 && !codes->count; is_core--) {
        bt_array_for_each(pmu, pmus) {
            if (pmu->is_core == is_core && bt_pmu_has_event(pmu, name) &&
                !add_terms(codes, pmu, name, error))
                return false;
        }
    }
    if (!codes->count)
        add_vendor_codes(codes, pmus, NULL, name);
    if (!codes->count && !add_listed_codes(codes, pmus, NULL, name, error))
        return false;
    return codes->count || fail_on_name(pmus, name, error);
}

bool bt_named_event_init(struct bt_named_event *event, const char *name, struct bt_error *error)
{
    *event = (struct bt_named_event){.precision = BT_ANY_PRECISION};
    BT_AUTO_FREE char *bare = bt_copy_text(name);
    take_modifiers(event, bare);
    BT_CLEANUP(bt_pmus_deinit) bt_pmus pmus = {0};
    bt_pmus_read(&pmus);
    if (strchr(bare, '/') ? find_in_pmu(&event->codes, &pmus, bare, error)
                          : find_bare(&event->codes, &pmus, bare, error))
        return true;
    bt_error_prefix(error, "--event %s", name);
    return false;
}

void bt_named_event_deinit(struct bt_named_event *event)
{
    bt_array_for_each(code, &event->codes)
        bt_array_deinit(&code->cpus);
    bt_array_deinit(&event->codes);
}

const struct bt_event_code *bt_event_code_for(const bt_event_codes *codes, int cpu)
{
    bt_array_for_each(code, codes) {
        if (!code->cpus.count || bt_cpus_contain(&code->cpus, cpu))
            return code;
    }
    return NULL;
}
