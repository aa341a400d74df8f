#include "daemon/sources/events/catalogs.h"

#ifdef BT_HAS_LIBPFM

#include "common/base/library.h"

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

static void *library;

#define CALL(function, ...) BT_LIBRARY_FUNCTION(library, function)(__VA_ARGS__)

static void load(void)
{
    library = dlopen("libpfm.so.4", RTLD_LAZY);
    if (library)
        CALL(pfm_initialize, );
}

bool bt_has_vendor_names(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return library;
}

/* The next one that this processor has for its cores, after `*id`. */
static bool next_pmu(int *id, pfm_pmu_info_t *pmu)
{
    /* The library may know more of them than its header did. */
    while (bt_has_vendor_names() && ++*id < 4 * PFM_PMU_MAX) {
        *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
        if (CALL(pfm_get_pmu_info, (pfm_pmu_t)*id, pmu) == PFM_SUCCESS && pmu->is_present &&
            pmu->type == PFM_PMU_TYPE_CORE)
            return true;
    }
    return false;
}

static void add_code(const char *name, bt_event_codes *codes)
{
    struct perf_event_attr attributes = {.size = sizeof attributes};
    pfm_perf_encode_arg_t request = {&attributes, .size = sizeof request};
    if (CALL(pfm_get_os_event_encoding, name, PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
        return;
    bt_array_for_each(code, codes) {
        if (code->type == attributes.type)
            return;
    }
    bt_array_push(codes, (struct bt_event_code){attributes.type,
                                                .config = {attributes.config, attributes.config1,
                                                           attributes.config2}});
}

/* libpfm reads perf's `event.unit_mask` as its own `EVENT:UNIT_MASK`. */
void bt_vendor_find(const char *name, bt_event_codes *codes)
{
    pfm_pmu_info_t pmu;
    /* It would take what comes before a comma for the whole. */
    for (int id = 0; !strchr(name, ',') && next_pmu(&id, &pmu);) {
        BT_AUTO_FREE char *whole = bt_format("%s::%s", pmu.name, name);
        add_code(strstr(name, "::") ? name : whole, codes);
    }
}

static void add_name(bt_texts *names, const char *event, const char *mask)
{
    char *name = bt_format("%s%s%s", event, mask ? "." : "", mask ? mask : "");
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    bt_array_push(names, name);
}

static void list_event(int index, bt_texts *names)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (CALL(pfm_get_event_info, index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    size_t before = names->count;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (CALL(pfm_get_event_attr_info, index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            add_name(names, event.name, mask.name);
    }
    if (names->count == before)
        add_name(names, event.name, NULL);
}

void bt_vendor_list(bt_texts *names)
{
    pfm_pmu_info_t pmu;
    for (int id = 0; next_pmu(&id, &pmu);) {
        for (int index = pmu.first_event; index >= 0; index = CALL(pfm_get_event_next, index))
            list_event(index, names);
    }
}

#else

bool bt_has_vendor_names(void)
{
    return false;
}

void bt_vendor_find(const char *name, bt_event_codes *codes)
{
    (void)name, (void)codes;
}

void bt_vendor_list(bt_texts *names)
{
    (void)names;
}

#endif
