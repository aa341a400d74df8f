#include "common/link/pairing.h"

#include "common/base/buffer.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>

#define EXPORTER_LABEL "EXPORTER-backtrail-pairing"

enum {
    EXPORTED_SIZE = 32,
    GROUP_LENGTH = 5
};

static const char alphabet[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

static const char *const role_labels[] = {
    [BT_ROLE_TARGET] = "target",
    [BT_ROLE_ANALYZER] = "analyzer",
};

bool bt_code_make(struct bt_code *code, struct bt_error *error)
{
    unsigned char random[BT_CODE_LENGTH];
    if (RAND_priv_bytes(random, sizeof random) != 1)
        return bt_fail(error, "OpenSSL has no random numbers to make a code from");
    *code = (struct bt_code){0};
    for (size_t i = 0; i < BT_CODE_LENGTH; i++)
        code->characters[i] = alphabet[random[i] % 32];
    return true;
}

bool bt_code_parse(const char *text, struct bt_code *code, struct bt_error *error)
{
    *code = (struct bt_code){0};
    size_t length = 0;
    for (; *text; text++) {
        int letter = *text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text;
        if (!(letter >= 'A' && letter <= 'Z') && !(letter >= '0' && letter <= '9'))
            continue;
        if (letter == 'O')
            letter = '0';
        if (letter == 'I' || letter == 'L')
            letter = '1';
        if (length < BT_CODE_LENGTH)
            code->characters[length] = (char)letter;
        length++;
    }
    if (length != BT_CODE_LENGTH)
        return bt_fail(error,
                       "the pairing code is wrong: it has %zu letters and digits, not %d; "
                       "`backtrail invite` on the target prints one",
                       length, BT_CODE_LENGTH);
    return true;
}

char *bt_code_show(const struct bt_code *code)
{
    bt_buffer shown = {0};
    for (size_t i = 0; i < BT_CODE_LENGTH; i += GROUP_LENGTH)
        bt_buffer_add_format(&shown, "%s%.*s", i ? "-" : "", GROUP_LENGTH, code->characters + i);
    return bt_buffer_take_text(&shown);
}

bool bt_code_prove(const struct bt_code *code, SSL *tls, enum bt_role role,
                   uint8_t proof[BT_PROOF_SIZE])
{
    uint8_t exported[EXPORTED_SIZE];
    if (SSL_export_keying_material(tls, exported, sizeof exported, EXPORTER_LABEL,
                                   strlen(EXPORTER_LABEL), NULL, 0, 0) != 1)
        return false;
    BT_AUTO_BUFFER message = {0};
    bt_buffer_add_text(&message, role_labels[role]);
    bt_buffer_add(&message, exported, sizeof exported);
    return HMAC(EVP_sha256(), code->characters, BT_CODE_LENGTH, message.items, message.count, proof,
                NULL) != NULL;
}

bool bt_code_is_proven(const struct bt_code *code, SSL *tls, enum bt_role role,
                       const uint8_t *proof, size_t size)
{
    uint8_t expected[BT_PROOF_SIZE];
    return size == sizeof expected && bt_code_prove(code, tls, role, expected) &&
           CRYPTO_memcmp(proof, expected, sizeof expected) == 0;
}
