/* Preloaded, it has a game that draws with SDL take turns of a few frames. */
#include "tests/bench/in_turns.h"

#include <dlfcn.h>

enum {
    FRAMES_A_TURN = 8
};

void SDL_RenderPresent(void *renderer);
void SDL_RenderPresent(void *renderer)
{
    static __typeof__(SDL_RenderPresent) *next;
    static long frames;
    if (!next)
        next = dlsym(RTLD_NEXT, "SDL_RenderPresent");
    next(renderer);
    if (++frames % FRAMES_A_TURN == 0)
        await_turn();
}
