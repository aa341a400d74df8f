#include "analyzer/gui/support/precedence.h"

#include <glib.h>

static GMutex lock;
static GCond given_up;
static unsigned holders;

void bt_precedence_take(void)
{
    g_mutex_lock(&lock);
    holders++;
    g_mutex_unlock(&lock);
}

void bt_precedence_give_up(void)
{
    g_mutex_lock(&lock);
    holders--;
    g_cond_broadcast(&given_up);
    g_mutex_unlock(&lock);
}

void bt_precedence_wait(void)
{
    g_mutex_lock(&lock);
    while (holders)
        g_cond_wait(&given_up, &lock);
    g_mutex_unlock(&lock);
}
