/* A played-out game: each ordinary frame works for 4 ms and sleeps for 12. */
#pragma once

#include "analyzer/model/hitches.h"
#include "tests/unit/model/builder.h"

#define PACING "main;pace;libc:__GI___nanosleep"

struct game {
    struct bt_capture *capture;
    uint32_t thread;
    uint32_t state_flags;
    bool has_no_states;
    bool folds_inlined;
    const char *own;
    double now;
    double frame_start;
    struct bt_hitches hitches;
};

void game_deinit(struct game *game);
#define AUTO_GAME BT_CLEANUP(game_deinit) struct game

void spend(struct game *game, uint32_t state, double length, const char *frames, uint32_t peer);
void work(struct game *game, int length, const char *frames);
void end_frame(struct game *game, uint32_t flags);
void play(struct game *game, int frames);
/* Plays 20 frames, and the work of the next. */
struct game begin(struct game game);
size_t search(struct game *game, struct bt_hitch_options options);
/* Ends the frame and plays on. There must be just one hitch, with this verdict. */
const struct bt_hitch *expect(struct game *game, enum bt_cause cause, const char *function,
                              const char *words);
