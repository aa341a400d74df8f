/* The analyzers that may use this monitor, and the invitations that are open.
 *
 * Invitations are on disk too, so that a code outlives a monitor that was started only to make it.
 */
#pragma once

#include "common/link/pairing.h"
#include "common/link/records.h"
#include "common/link/wire.h"

/* Of Bt__Trust__Analyzer records, by fingerprint. */
extern const struct bt_records bt_trusted_analyzers;

/* NONE for a key that is not trusted. */
bool bt_trust_grant_of(const uint8_t fingerprint[BT_FINGERPRINT_SIZE], Bt__Wire__Grant *grant,
                       struct bt_error *error);

struct bt_invitation {
    struct bt_code code;
    Bt__Wire__Grant grant; /* VIEW or CONTROL */
};

/* Fills in the code. */
bool bt_trust_invite(struct bt_invitation *invitation, int64_t lifetime, struct bt_error *error);

/* The open invitation whose code the analyzer has proven on this connection. When there is none,
 * its grant is NONE. */
bool bt_trust_find_invitation(SSL *tls, ProtobufCBinaryData proof, struct bt_invitation *found,
                              struct bt_error *error);

/* Uses the invitation up, and trusts the key. */
bool bt_trust_redeem(const struct bt_invitation *invitation,
                     const uint8_t fingerprint[BT_FINGERPRINT_SIZE], const char *name,
                     const char *address, struct bt_error *error);
