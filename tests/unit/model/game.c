#include "tests/unit/model/game.h"

void game_deinit(struct game *game)
{
    bt_hitches_deinit(&game->hitches);
    bt_capture_destroy(game->capture);
}

void spend(struct game *game, uint32_t state, double length, const char *frames, uint32_t peer)
{
    struct bt_track track = {BT_TRACK_STATES, game->thread, metric_named(game->capture, "wait"),
                             .flags = game->state_flags};
    struct bt_event span = {.stack = stack_of(game->capture, frames), .state = state, .peer = peer};
    if (!game->has_no_states)
        add_event(game->capture, track, game->now, length, span);
    game->now += length;
}

void work(struct game *game, int length, const char *frames)
{
    add_samples(game->capture, game->thread, game->now, length, frames);
    spend(game, BT_STATE_RUNNING, length, "", 0);
}

void end_frame(struct game *game, uint32_t flags)
{
    add_frame(game->capture, game->thread, game->frame_start, game->now - game->frame_start, flags);
    game->frame_start = game->now;
}

void play(struct game *game, int frames)
{
    for (int i = 0; i < frames; i++) {
        work(game, 4, "main;update;+mix");
        spend(game, BT_STATE_BLOCKED, 12, PACING, 0);
        end_frame(game, 0);
    }
}

struct game begin(struct game game)
{
    game.capture = bt_capture_create();
    game.thread = add_thread(game.capture, 100, "main");
    play(&game, 20);
    work(&game, 4, "main;update;+mix");
    return game;
}

size_t search(struct game *game, struct bt_hitch_options options)
{
    BT_AUTO_SELECTION selection = select_all(game->capture, NULL);
    selection.folds_inlined = game->folds_inlined;
    if (game->own)
        bt_texts_add(&selection.own, game->own);
    bt_hitches_deinit(&game->hitches);
    assert_true(bt_hitches_init(&game->hitches, game->capture, &selection, &options, NULL, NULL));
    return game->hitches.found.count;
}

const struct bt_hitch *expect(struct game *game, enum bt_cause cause, const char *function,
                              const char *words)
{
    end_frame(game, 0);
    play(game, 20);
    assert_int_equal(search(game, (struct bt_hitch_options){0}), 1);
    const struct bt_hitch *hitch = &game->hitches.found.items[0];
    BT_AUTO_FREE char *sentence = bt_hitch_sentence(hitch);
    assert_contains(sentence, words);
    assert_string_equal(bt_cause_names[hitch->cause], bt_cause_names[cause]);
    assert_string_equal(hitch->function ? bt_function_name(game->capture, hitch->function) : "",
                        function);
    return hitch;
}
