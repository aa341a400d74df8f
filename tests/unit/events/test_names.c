/* The names of events, on a hybrid processor's sysfs. The codes are those of the kernel's files and
 * of Intel's lists of events. */
#include "common/base/paths.h"
#include "daemon/sources/events/catalogs.h"
#include "daemon/sources/system.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <linux/perf_event.h>
#include <stdio.h>

#define ATOM 10

static char root[] = "/tmp/backtrail-test-XXXXXX";

static struct bt_system machine = {.root = root};

static const char *const files[][3] = {
    {"cpu_core/type", "4"},
    {"cpu_core/cpus", "0-3"},
    {"cpu_core/format/event", "config:0-7,32-35"},
    {"cpu_core/format/umask", "config:8-15"},
    {"cpu_core/format/inv", "config:23"},
    {"cpu_core/format/ldlat", "config1:0-15"},
    {"cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"cpu_core/events/slots", "event=0x00,umask=0x4"},
    {"cpu_core/events/slots.scale", "2"},
    {"cpu_atom/type", "10"},
    {"cpu_atom/cpus", "4-7"},
    {"cpu_atom/format/event", "config:0-7"},
    {"cpu_atom/format/umask", "config:8-15"},
    {"cpu_atom/events/mem-loads", "event=0xd0,umask=0x5"},
    {"msr/type", "9"},
    {"msr/format/event", "config:0-63"},
    {"msr/events/smi", "event=0x04"},
    /* Another machine's. */
    {"cpu/type", "4", "/zen"},
    {"cpu/format/event", "config:0-7,32-35", "/zen"},
    {"cpu/format/umask", "config:8-15", "/zen"},
};

/* With a type of 0 and no config, that CPU must have no code. */
static void expect(const char *name, int cpu, uint32_t type, uint64_t config, uint64_t config1)
{
    BT_CLEANUP(bt_named_event_deinit) struct bt_named_event event;
    struct bt_error error;
    if (!bt_named_event_init(&event, name, &error))
        fail_msg("%s", error.message);
    const struct bt_event_code *code = bt_event_code_for(&event.codes, cpu);
    assert_int_equal(code != NULL, type || config);
    assert_int_equal(code ? code->type : 0, type);
    assert_int_equal(code ? code->config[0] : 0, config);
    assert_int_equal(code ? code->config[1] : 0, config1);
}

static void expect_refusal(const char *name, const char *words)
{
    BT_CLEANUP(bt_named_event_deinit) struct bt_named_event event;
    struct bt_error error;
    assert_false(bt_named_event_init(&event, name, &error));
    assert_contains(error.message, words);
}

UNIT_TEST(generic_names_and_raw_codes_reach_each_kind_of_core)
{
    expect("Instructions", 0, PERF_TYPE_HARDWARE, 1, 0);
    expect("instructions", 5, PERF_TYPE_HARDWARE, (uint64_t)ATOM << 32 | 1, 0);
    expect("cpu_atom/instructions/", 0, 0, 0, 0);
    expect("LLC-store-misses", 0, PERF_TYPE_HW_CACHE, 0x10102, 0);
    expect("faults", 5, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 0);
    expect("r01c4:u", 0, PERF_TYPE_RAW, 0x1c4, 0);
    expect("r0x1c4", 5, ATOM, 0x1c4, 0);
}

UNIT_TEST(sysfs_gives_names_and_the_bits_of_terms)
{
    expect("mem-loads", 0, 4, 0x1cd, 3);
    expect("mem-loads:pp", 5, ATOM, 0x5d0, 0);
    expect("slots", 5, 0, 0, 0);
    expect("cpu_core/mem-loads,ldlat=30/P", 0, 4, 0x1cd, 30);
    expect("cpu_core/event=0x28f,umask=3,inv,period=200003/", 0, 4, 0x20080038f, 0);
    expect("cpu_atom/r1a8/", 5, ATOM, 0x1a8, 0);
    expect("msr/smi/", 5, 9, 4, 0);
    expect("smi", 5, 9, 4, 0);
}

UNIT_TEST(modifiers)
{
    BT_CLEANUP(bt_named_event_deinit) struct bt_named_event event;
    assert_true(bt_named_event_init(&event, "cycles:kppp", &(struct bt_error){0}));
    assert_true(event.omits_user && !event.omits_kernel);
    assert_int_equal(event.precision, 3);
}

UNIT_TEST(mistakes_are_named)
{
    expect_refusal("mem-laods", "did you mean 'mem-loads'?");
    expect_refusal("cpu_cor/slots/", "did you mean 'cpu_core'?");
    expect_refusal("cpu_core/umsak=1/", "did you mean 'umask'?");
    expect_refusal("cpu_core/umask=0x100/", "does not fit");
    expect_refusal("cpu_core/umask=-1/", "not a number");
    expect_refusal("cpu_core/slots", "write it as");
    expect_refusal("cpu_core/slots.scale/", "has no event");
    expect_refusal("r11112222333344445", "no event of that name");
}

UNIT_TEST(the_vendor_s_names_in_perf_s_spelling)
{
    if (!bt_has_vendor_names()) {
        print_message("this build has no libpfm4\n");
        skip();
    }
    expect("mem_load_retired.l3_miss", 0, 4, 0x20d1, 0);
    expect("cpu_core/BR_MISP_RETIRED:CONDITIONAL/u", 0, 4, 0x1c5, 0);
    expect_refusal("mem_load_retired.l3_mis", "did you mean 'mem_load_retired.l3_miss'?");
}

UNIT_TEST(perf_s_own_names_come_from_perf)
{
#ifndef __x86_64__
    print_message("only perf for x86 has AMD's tables\n");
    skip();
#endif
    BT_AUTO_FREE char *zen = bt_format("%s/zen", root);
    machine.root = zen;
    expect("ex_ret_brn_misp", 0, 4, 0xc3, 0);
    expect("cpu/ls_dispatch.ld_dispatch/u", 0, 4, 0x129, 0);
    expect("ic_tag_hit_miss.instruction_cache_miss:pp", 0, 4, 0x10000188e, 0);
    expect_refusal("ex_ret_brn_mips", "did you mean 'ex_ret_brn_misp'?");
    machine.root = root;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generic_names_and_raw_codes_reach_each_kind_of_core),
        cmocka_unit_test(sysfs_gives_names_and_the_bits_of_terms),
        cmocka_unit_test(modifiers),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(the_vendor_s_names_in_perf_s_spelling),
        cmocka_unit_test(perf_s_own_names_come_from_perf),
    };
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    bt_system = &machine;
    assert_non_null(mkdtemp(root));
    BT_AUTO_FREE char *zen = bt_format("%s/zen/sys", root);
    setenv("SYSFS_PATH", zen, true);
    setenv("PERF_CPUID", "AuthenticAMD-25-1-1", true);
    for (size_t i = 0; i < BT_COUNT_OF(files); i++) {
        BT_AUTO_FREE char *path = bt_format("%s%s/sys/bus/event_source/devices/%s", root,
                                            files[i][2] ? files[i][2] : "", files[i][0]);
        BT_AUTO_FREE char *folder = bt_path_folder(path);
        assert_true(bt_path_make_folders(folder, &(struct bt_error){0}));
        FILE *file = fopen(path, "w");
        fprintf(file, "%s\n", files[i][1]);
        fclose(file);
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
