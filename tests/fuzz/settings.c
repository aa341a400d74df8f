/* The settings file, and through it durations, sizes, recording options, chords and addresses.
 * The hotkey is also read as a desktop's words for one. */
#include "common/base/settings.h"
#include "common/base/paths.h"
#include "common/link/address.h"
#include "daemon/triggers/chord.h"
#include "tests/fuzz/target.h"

static void prepare(fuzz_seeds *seeds)
{
    bt_buffer seed = {0};
    bt_buffer_add_text(&seed, "# mine\nhotkey = Ctrl+Alt+F12\nlisten = [::1]:7400\nquota = 1.5G\n"
                              "captures = \"~/my traces\"\r\nsound = no\nrate = high\n"
                              "window = 30s\nmemory = 32M\nafter = 250ms\nsampler = timer\n"
                              "event = cycles\ntrigger-zone = draw:33ms\nwait-stacks = yes\n");
    bt_array_push(seeds, seed);
    seed = (bt_buffer){0};
    bt_buffer_add_text(&seed, "hotkey = Press <Shift><Control>t or <Hyper>F9\n");
    bt_array_push(seeds, seed);
}

static bool run(const uint8_t *bytes, size_t size)
{
    struct bt_error error;
    BT_AUTO_FREE char *path = bt_path_in(BT_FOLDER_CONFIG, "settings", &error);
    FUZZ_REQUIRE(path, error.message);
    fuzz_write(path, bytes, size);
    BT_AUTO_SETTINGS settings;
    if (!bt_settings_init(&settings, &error))
        return false;
    struct bt_chord chord;
    if (settings.hotkey.text && bt_chord_parse(settings.hotkey.text, &chord, &error))
        FUZZ_REQUIRE(bt_chord_parse(chord.text, &(struct bt_chord){0}, &error), error.message);
    if (settings.hotkey.text)
        free(bt_chord_from_description(settings.hotkey.text));
    struct bt_address address;
    if (settings.listen.text && bt_address_parse(settings.listen.text, &address, &error))
        bt_address_show(&address);
    return true;
}

const struct fuzz_target fuzz_target = {prepare, run};
