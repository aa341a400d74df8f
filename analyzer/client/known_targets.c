#include "analyzer/client/known_targets.h"

#include "common/link/records.h"
#include "common/link/wire.h"
#include "proto/trust.pb-c.h"

static const struct bt_records table = {BT_FOLDER_CONFIG, "targets.mdb",
                                        &bt__trust__target__descriptor};

void bt_known_targets_deinit(bt_known_targets *targets)
{
    bt_array_for_each(target, targets) {
        free(target->address);
        free(target->name);
    }
    bt_array_deinit(targets);
}

static void add_target(void *targets, ProtobufCBinaryData key, const void *message)
{
    const Bt__Trust__Target *record = message;
    struct bt_known_target target = {.address = bt_wire_text(key),
                                     .name = bt_wire_text(record->name),
                                     .paired = record->paired,
                                     .last_used = record->last_used};
    /* A record without a whole fingerprint keeps its zeros, which match no key. */
    if (record->fingerprint.len == sizeof target.fingerprint)
        memcpy(target.fingerprint, record->fingerprint.data, sizeof target.fingerprint);
    bt_array_push((bt_known_targets *)targets, target);
}

static int compare_by_use(const void *a, const void *b)
{
    const struct bt_known_target *first = a, *second = b;
    return BT_COMPARE(second->last_used, first->last_used);
}

bool bt_known_targets_load(bt_known_targets *targets, struct bt_error *error)
{
    if (!bt_records_read(&table, BT_EVERY_KEY, add_target, targets, error))
        return false;
    bt_array_sort(targets, compare_by_use);
    return true;
}

bool bt_known_targets_put(const struct bt_known_target *target, struct bt_error *error)
{
    Bt__Trust__Target record = BT__TRUST__TARGET__INIT;
    record.name = bt_wire_bytes(target->name);
    record.fingerprint =
        (ProtobufCBinaryData){sizeof target->fingerprint, (uint8_t *)target->fingerprint};
    record.paired = target->paired;
    record.last_used = target->last_used;
    return bt_records_put(&table, bt_wire_bytes(target->address), &record.base, error);
}

bool bt_known_targets_forget(const uint8_t fingerprint[32], struct bt_error *error)
{
    BT_CLEANUP(bt_known_targets_deinit) bt_known_targets targets = {0};
    if (!bt_known_targets_load(&targets, error))
        return false;
    bt_array_for_each(target, &targets) {
        if (memcmp(target->fingerprint, fingerprint, sizeof target->fingerprint) == 0 &&
            !bt_records_remove(&table, bt_wire_bytes(target->address), error))
            return false;
    }
    return true;
}
