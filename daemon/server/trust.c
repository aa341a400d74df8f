#include "daemon/server/trust.h"

#include "proto/trust.pb-c.h"

const struct bt_records bt_trusted_analyzers = {BT_FOLDER_CONFIG, "analyzers.mdb",
                                                &bt__trust__analyzer__descriptor};

static const struct bt_records invitations = {BT_FOLDER_CONFIG, "invitations.mdb",
                                              &bt__trust__invitation__descriptor};

static Bt__Wire__Grant grant_for(bool may_control)
{
    return may_control ? BT__WIRE__GRANT__CONTROL : BT__WIRE__GRANT__VIEW;
}

static ProtobufCBinaryData key_of(const uint8_t fingerprint[BT_FINGERPRINT_SIZE])
{
    return (ProtobufCBinaryData){BT_FINGERPRINT_SIZE, (uint8_t *)fingerprint};
}

static void take_grant(void *grant, ProtobufCBinaryData key, const void *record)
{
    (void)key;
    *(Bt__Wire__Grant *)grant = grant_for(((const Bt__Trust__Analyzer *)record)->may_control);
}

bool bt_trust_grant_of(const uint8_t fingerprint[BT_FINGERPRINT_SIZE], Bt__Wire__Grant *grant,
                       struct bt_error *error)
{
    *grant = BT__WIRE__GRANT__NONE;
    return bt_records_read(&bt_trusted_analyzers, key_of(fingerprint), take_grant, grant, error);
}

/* A clock that was set back must not lengthen a code's life by more than a small correction. */
static bool is_open(const Bt__Trust__Invitation *invitation)
{
    int64_t now = bt_clock_read(CLOCK_REALTIME);
    return now + 60 * BT_SECOND >= invitation->created && now < invitation->expires;
}

static void collect_expired(void *codes, ProtobufCBinaryData key, const void *record)
{
    if (!is_open(record))
        bt_wire_add_texts(codes, &key, 1);
}

static bool remove_expired(struct bt_error *error)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts codes = {0};
    if (!bt_records_read(&invitations, BT_EVERY_KEY, collect_expired, &codes, error))
        return false;
    bt_array_for_each(code, &codes) {
        if (!bt_records_remove(&invitations, bt_wire_bytes(*code), error))
            return false;
    }
    return true;
}

bool bt_trust_invite(struct bt_invitation *invitation, int64_t lifetime, struct bt_error *error)
{
    Bt__Trust__Invitation record = BT__TRUST__INVITATION__INIT;
    record.may_control = invitation->grant == BT__WIRE__GRANT__CONTROL;
    record.created = bt_clock_read(CLOCK_REALTIME);
    record.expires = record.created + lifetime;
    return remove_expired(error) && bt_code_make(&invitation->code, error) &&
           bt_records_put(&invitations, bt_wire_bytes(invitation->code.characters), &record.base,
                          error);
}

struct invitation_search {
    SSL *tls;
    ProtobufCBinaryData proof;
    struct bt_invitation *found;
};

static void try_invitation(void *context, ProtobufCBinaryData key, const void *record)
{
    const struct invitation_search *search = context;
    const Bt__Trust__Invitation *invitation = record;
    if (key.len != BT_CODE_LENGTH || !is_open(invitation))
        return;
    struct bt_code code = {0};
    memcpy(code.characters, key.data, key.len);
    if (bt_code_is_proven(&code, search->tls, BT_ROLE_ANALYZER, search->proof.data,
                          search->proof.len))
        *search->found = (struct bt_invitation){code, grant_for(invitation->may_control)};
}

bool bt_trust_find_invitation(SSL *tls, ProtobufCBinaryData proof, struct bt_invitation *found,
                              struct bt_error *error)
{
    *found = (struct bt_invitation){.grant = BT__WIRE__GRANT__NONE};
    struct invitation_search search = {tls, proof, found};
    return bt_records_read(&invitations, BT_EVERY_KEY, try_invitation, &search, error);
}

bool bt_trust_redeem(const struct bt_invitation *invitation,
                     const uint8_t fingerprint[BT_FINGERPRINT_SIZE], const char *name,
                     const char *address, struct bt_error *error)
{
    Bt__Trust__Analyzer record = BT__TRUST__ANALYZER__INIT;
    record.name = bt_wire_bytes(name);
    record.address = bt_wire_bytes(address);
    record.may_control = invitation->grant == BT__WIRE__GRANT__CONTROL;
    record.paired = bt_clock_read(CLOCK_REALTIME);
    /* In this order, a crash in between loses the code and cannot let it be used twice. */
    return bt_records_remove(&invitations, bt_wire_bytes(invitation->code.characters), error) &&
           bt_records_put(&bt_trusted_analyzers, key_of(fingerprint), &record.base, error);
}
