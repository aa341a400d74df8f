/* Who each end of a connection is: its key, and the TLS settings that show it.
 *
 * There are no authorities, names or dates to check. A certificate merely carries a key, TLS proves
 * that the peer holds it, and its owner compares the key's fingerprint with those that it trusts.
 */
#pragma once

#include "common/base/error.h"

#include <openssl/ssl.h>
#include <stdint.h>

#define BT_FINGERPRINT_SIZE 32

enum bt_role {
    BT_ROLE_TARGET,   /* the monitor, which is the TLS server */
    BT_ROLE_ANALYZER, /* has a key of its own, so that trust has a direction */
};

/* With this user's lasting key for the role, which is made on first use. Free with SSL_CTX_free. */
SSL_CTX *bt_identity_for_network(enum bt_role role, struct bt_error *error);

/* For the Unix socket, where the kernel says who the peer is: the monitor's key is made for the
 * occasion, the analyzer has none, and the disk is not touched. */
SSL_CTX *bt_identity_for_this_machine(enum bt_role role, struct bt_error *error);

/* SHA-256 of the peer's public key. False when it showed none. */
bool bt_identity_of_peer(const SSL *tls, uint8_t fingerprint[BT_FINGERPRINT_SIZE]);

struct bt_shown_fingerprint {
    char text[17];
};

/* Its first 16 hexadecimal digits, to tell keys apart in lists and logs. */
struct bt_shown_fingerprint bt_fingerprint_show(const uint8_t fingerprint[BT_FINGERPRINT_SIZE]);
