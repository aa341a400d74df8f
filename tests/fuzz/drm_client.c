/* The fdinfo of a DRM device. */
#include "daemon/sources/drm_client.h"
#include "tests/fuzz/target.h"
#include "tests/unit/replay/drm_texts.h"

static void prepare(fuzz_seeds *seeds)
{
    static const char *const texts[] = {AMDGPU("1200"), I915("7", "9288864723", "0"),
                                        XE("28257900", "7655183225"), MSM("40935"),
                                        PANFROST("18465")};
    for (size_t i = 0; i < BT_COUNT_OF(texts); i++) {
        bt_buffer seed = {0};
        bt_buffer_add_text(&seed, texts[i]);
        bt_array_push(seeds, seed);
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    BT_AUTO_BUFFER text = {0};
    bt_buffer_add(&text, bytes, size);
    struct bt_drm_client client;
    bool is_client = bt_drm_client_parse(bt_buffer_text(&text), &client);
    FUZZ_REQUIRE(client.card_memory <= client.memory, "it is a part of it");
    for (size_t i = 0; i < client.engine_count; i++)
        FUZZ_REQUIRE(client.engines[i].capacity && *client.engines[i].name &&
                         strlen(client.engines[i].name) < BT_DRM_NAME_SIZE,
                     "loads are divided by the one and shown under the other");
    return is_client;
}

const struct fuzz_target fuzz_target = {prepare, run};
