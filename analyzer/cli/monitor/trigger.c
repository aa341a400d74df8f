/* `backtrail trigger`, for this machine or for several targets at the same moment. */
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/cli/terminal.h"

#include <pthread.h>

struct trigger_order {
    struct bt_client *client;
    int pid;
    pthread_t thread;
    bool has_thread;

    bool succeeded;
    bt_saves saves;
    struct bt_error error;
};

typedef BT_ARRAY(struct trigger_order) order_list;

static void orders_deinit(order_list *orders)
{
    bt_array_for_each(order, orders) {
        bt_client_destroy(order->client);
        bt_saves_deinit(&order->saves);
    }
    bt_array_deinit(orders);
}

static bool read_orders(const struct bt_call *call, order_list *orders, struct bt_error *error)
{
    int pid = 0;
    if (call->operands.count > 0 && !bt_read_pid(call->operands.items[0], &pid, error))
        return false;
    size_t position = 0;
    for (const char *target; (target = bt_option_next(call, "target", &position));) {
        if (!bt_check_address(target, error))
            return false;
        bt_array_push(orders,
                      (struct trigger_order){.client = bt_client_create(target), .pid = pid});
    }
    if (orders->count == 0)
        bt_array_push(orders, (struct trigger_order){.client = bt_client_create(NULL), .pid = pid});
    return true;
}

static void *carry_out(void *context)
{
    struct trigger_order *order = context;
    order->succeeded = bt_client_connect(order->client, &order->error) &&
                       bt_client_trigger(order->client, order->pid, BT_TRIGGER_BY_COMMAND,
                                         &order->saves, &order->error);
    if (order->succeeded && order->saves.count == 0)
        order->succeeded = bt_fail(&order->error, "the program ended before it could be saved");
    return NULL;
}

/* Whether all went well. With several targets, each line begins with the one that it is about. */
static bool report(const struct trigger_order *order, bool is_one_of_several)
{
    if (!order->succeeded) {
        bt_say("%s", order->error.message);
        return false;
    }
    BT_AUTO_FREE char *prefix =
        is_one_of_several ? bt_format("%s ", bt_client_target(order->client)) : bt_copy_text("");
    bool is_all_saved = true;
    bt_array_for_each(save, &order->saves) {
        bt_array_for_each(warning, &save->warnings)
            bt_warn("%s%s: %s", prefix, save->program, *warning);
        if (save->name[0])
            bt_print_line("%s%s", prefix, save->name);
        else
            bt_say("%s%s (pid %d) was not saved: %s", prefix, save->program, save->pid,
                   save->failure);
        is_all_saved &= save->name[0] != 0;
    }
    fflush(stdout);
    return is_all_saved;
}

static bool trigger(struct bt_call *call, struct bt_error *error)
{
    BT_CLEANUP(orders_deinit) order_list orders = {0};
    if (!read_orders(call, &orders, error))
        return false;
    /* A thread for each, so that a dead target does not make the others miss the moment. */
    bt_array_for_each(order, &orders)
        order->has_thread =
            orders.count > 1 && pthread_create(&order->thread, NULL, carry_out, order) == 0;
    bt_array_for_each(order, &orders) {
        if (order->has_thread)
            pthread_join(order->thread, NULL);
        else
            carry_out(order);
        if (!report(order, orders.count > 1))
            call->exit_status = EXIT_FAILURE;
    }
    return true;
}

static const struct bt_option trigger_options[] = {
    {"target", "ADDRESS[:PORT]", "a paired target, instead of this machine; repeatable", 't', NULL},
    {0},
};

const struct bt_command bt_trigger_command = {
    .name = "trigger",
    .operands = "[PID]",
    .summary = "save a capture of each recorded program",
    .details = "Prints each capture's name once the file is safe on disk. With a PID, saves only "
               "that recording. Several targets are triggered at the same moment, and each name "
               "then follows its target's address.",
    .example = "backtrail trigger\n"
               "backtrail trigger --target 192.0.2.7 --target 192.0.2.8",
    .options = {trigger_options},
    .most_operands = 1,
    .run = trigger,
};
