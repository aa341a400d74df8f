/* Pairing codes, and the proof of knowing one.
 *
 * The proof is an HMAC over a value that only the two ends of one TLS session share. A relay that
 * ends TLS itself has two sessions, so a proof from one is worthless in the other.
 */
#pragma once

#include "common/link/identity.h"

#define BT_CODE_LENGTH 20 /* characters of five bits each */
#define BT_PROOF_SIZE 32

/* In Crockford's base 32: capitals and digits, with no separators. */
struct bt_code {
    char characters[BT_CODE_LENGTH + 1];
};

bool bt_code_make(struct bt_code *code, struct bt_error *error);

/* Reads a code as people type and paste it: in any case, with any separators, O for 0, I or L for
 * 1. The message never repeats the text. */
bool bt_code_parse(const char *text, struct bt_code *code, struct bt_error *error);

/* In groups: `7M2KD-Q9XWP-03TFH-VB8RA`. The caller frees it. */
char *bt_code_show(const struct bt_code *code);

/* What `role` sends on this connection. */
bool bt_code_prove(const struct bt_code *code, SSL *tls, enum bt_role role,
                   uint8_t proof[BT_PROOF_SIZE]);

/* Whether that is what `role` sent, in constant time. */
bool bt_code_is_proven(const struct bt_code *code, SSL *tls, enum bt_role role,
                       const uint8_t *proof, size_t size);
