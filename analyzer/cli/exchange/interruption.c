#include "analyzer/cli/exchange/interruption.h"

#include "analyzer/cli/terminal.h"

#include <signal.h>

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction previous[BT_COUNT_OF(signals)];
static volatile sig_atomic_t received;

static void on_signal(int number)
{
    received = number;
}

static bool report(void *terminal, uint64_t done, uint64_t total)
{
    const struct bt_progress *progress = terminal;
    return !received && (!progress || progress->report(progress->context, done, total));
}

const struct bt_progress *bt_interruption_begin(const char *label)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < BT_COUNT_OF(signals); i++) {
        sigaction(signals[i], NULL, &previous[i]);
        if (previous[i].sa_handler != SIG_IGN) /* as under nohup */
            sigaction(signals[i], &action, NULL);
    }
    /* A limit on the size of files then gives an error, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);
    static struct bt_progress progress = {.report = report};
    progress.context = (void *)bt_terminal_progress(label);
    return &progress;
}

void bt_interruption_end(void)
{
    bt_terminal_clear_progress();
    for (size_t i = 0; i < BT_COUNT_OF(signals); i++)
        sigaction(signals[i], &previous[i], NULL);
    if (received)
        raise(received);
}
