/* Lets the agent load into programs on glibc 2.28, whichever glibc it is built against. The build
 * puts this before each of its sources, and test_old_systems.py holds the result.
 *
 * glibc 2.34 moved these functions from libdl and libpthread into libc, under a new version. Asking
 * for the old version would name the wrong library, which glibc refuses before 2.30. So the agent
 * asks for no version, and links to all three libraries.
 */
#pragma once

#define BT_ANY_VERSION(name) __asm__(".symver " #name ", " #name "@");

BT_ANY_VERSION(dladdr)
BT_ANY_VERSION(dladdr1)
BT_ANY_VERSION(dlerror)
BT_ANY_VERSION(dlvsym)
BT_ANY_VERSION(pthread_attr_getstacksize)
BT_ANY_VERSION(pthread_getcpuclockid)
BT_ANY_VERSION(pthread_key_create)
BT_ANY_VERSION(pthread_mutex_trylock)
BT_ANY_VERSION(pthread_setspecific)
BT_ANY_VERSION(__libc_single_threaded)

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's, since 2.32 */
extern char __libc_single_threaded __attribute__((weak, visibility("default")));

/* False when libc does not tell. */
static inline _Bool bt_is_single_threaded(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}
