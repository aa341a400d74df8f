#include "daemon/recorder/samplers/timer/timer_ledger.h"

#include "common/base/clock.h"

/* Less than this is left to add up. */
#define LEAST_SHOWN (5 * BT_MILLISECOND)
#define MOST_WITH_OPEN_FILES 8

void bt_cpu_ledger_deinit(struct bt_cpu_ledger *ledger)
{
    bt_array_for_each(account, &ledger->accounts)
        bt_proc_file_deinit(&account->status);
    bt_array_deinit(&ledger->accounts);
    bt_map_deinit(&ledger->has_account);
}

void bt_cpu_ledger_add_process(struct bt_cpu_ledger *ledger, pid_t pid, pid_t parent)
{
    if (bt_map_get(&ledger->has_account, (uint64_t)pid))
        return;
    bool is_first = !ledger->polls && !ledger->accounts.count;
    bt_map_put(&ledger->has_account, (uint64_t)pid, 1);
    bt_array_push(&ledger->accounts,
                  (struct bt_cpu_ledger_account){pid, parent, .is_orphan = is_first});
}

/* Returns whether it has waited for a child, which it must run to do. */
static bool read_account(struct bt_cpu_ledger *ledger, struct bt_cpu_ledger_account *account,
                         int64_t own_time)
{
    struct bt_proc_status status;
    if (own_time == account->own_time)
        return false;
    ledger->has_changed = true;
    bool is_read = bt_proc_poll_status(&account->status, account->pid, &status);
    if (!is_read || account - ledger->accounts.items >= MOST_WITH_OPEN_FILES)
        bt_proc_file_deinit(&account->status);
    if (!is_read)
        return false;
    bool has_waited = status.children_cpu_time != account->children_time;
    account->own_time = own_time;
    account->children_time = status.children_cpu_time;
    account->is_orphan |= account->first_parent && status.parent != account->first_parent &&
                          !bt_map_get(&ledger->has_account, (uint64_t)status.parent);
    return has_waited;
}

/* A zombie keeps its account, since its time is not yet its parent's. */
static bool close_if_gone(struct bt_cpu_ledger *ledger, struct bt_cpu_ledger_account *account,
                          int64_t own_time)
{
    if (own_time >= 0)
        return false;
    if (account->is_orphan)
        ledger->departed += account->own_time + account->children_time;
    bt_map_remove(&ledger->has_account, (uint64_t)account->pid);
    bt_proc_file_deinit(&account->status);
    ledger->has_changed = true;
    account->pid = 0;
    return true;
}

int64_t bt_cpu_ledger_read_total(struct bt_cpu_ledger *ledger)
{
    bool has_any_waited = false;
    ledger->has_changed = false;
    bt_array_for_each(account, &ledger->accounts) {
        int64_t own_time = bt_proc_cpu_time(account->pid);
        if (!close_if_gone(ledger, account, own_time))
            has_any_waited |= read_account(ledger, account, own_time);
    }
    /* A child that was read just before its parent waited for it must not count twice. */
    int64_t total = 0;
    size_t kept = 0;
    bt_array_for_each(account, &ledger->accounts) {
        if (!account->pid ||
            (has_any_waited && close_if_gone(ledger, account, bt_proc_cpu_time(account->pid))))
            continue;
        total += account->own_time + account->children_time;
        ledger->accounts.items[kept++] = *account;
    }
    ledger->accounts.count = kept;
    return total + ledger->departed;
}

int64_t bt_cpu_ledger_balance(struct bt_cpu_ledger *ledger, int64_t of_dead, bool is_settled)
{
    ledger->of_dead[ledger->polls++ % BT_LEDGER_DELAY] = of_dead;
    int64_t certain = of_dead;
    for (size_t i = 0; !is_settled && i < BT_LEDGER_DELAY; i++)
        certain = BT_MIN(certain, ledger->of_dead[i]);
    int64_t missing = certain - ledger->shown;
    if (missing < LEAST_SHOWN)
        return 0;
    ledger->shown = certain;
    return missing;
}
