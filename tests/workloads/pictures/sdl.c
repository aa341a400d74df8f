/* Shows 30 pictures through SDL 2, or with -DOLD through SDL 1.2. It ends before SDL_Quit. */
#include <string.h>

#ifdef OLD
#include <SDL/SDL.h>
#else
#include <SDL2/SDL.h>
#endif

int main(int count, char **arguments)
{
    if (count != 2 || SDL_Init(SDL_INIT_VIDEO))
        return 2;
    const char *way = arguments[1];
#ifdef OLD
    SDL_Surface *screen = SDL_SetVideoMode(128, 96, 32, 0);
    /* The versions that are built on SDL 2 have shown a black picture by now. */
    for (unsigned i = SDL_Linked_Version()->patch >= 50; i < 30; i++) {
        SDL_FillRect(screen, NULL, i);
        if (!strcmp(way, "flip"))
            SDL_Flip(screen);
        else
            SDL_UpdateRect(screen, 0, 0, 0, 0);
    }
#else
    SDL_Window *window = SDL_CreateWindow("", 0, 0, 128, 96, 0);
    SDL_SetHint(SDL_HINT_FRAMEBUFFER_ACCELERATION, strcmp(way, "surface-on-gl") ? "0" : "opengl");
    SDL_SetHint(SDL_HINT_RENDER_DRIVER, way);
    SDL_Renderer *renderer = strstr(way, "surface") ? NULL : SDL_CreateRenderer(window, -1, 0);
    for (int i = 0; i < 30; i++) {
        if (renderer)
            SDL_RenderPresent(renderer);
        else if (!SDL_GetWindowSurface(window) ||
                 (i % 2 ? SDL_UpdateWindowSurface(window)
                        : SDL_UpdateWindowSurfaceRects(
                              window, (SDL_Rect[]){{0, 0, 90, 90}, {0, 0, 91, 91}}, 2)))
            return 1;
    }
#endif
    return 0;
}
