#include "common/link/identity.h"

#include "common/base/file.h"
#include "common/base/paths.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>

enum {
    KEY_FILE_LIMIT = 64 << 10
};

static const char *const key_names[] = {
    [BT_ROLE_TARGET] = "target.key",
    [BT_ROLE_ANALYZER] = "analyzer.key",
};

static bool fail_in_openssl(const char *task, struct bt_error *error)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return bt_fail(error, "OpenSSL cannot %s: %s", task, reason ? reason : "no reason given");
}

static EVP_PKEY *make_key(struct bt_error *error)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    if (!key)
        fail_in_openssl("make a key", error);
    return key;
}

/* Of two processes that race to do this, one wins, and both then read the winner's key. */
static bool create_key_file(const char *path, struct bt_error *error)
{
    EVP_PKEY *key = make_key(error);
    if (!key)
        return false;
    BIO *pem = bt_allocated(BIO_new(BIO_s_secmem()));
    bool saved = PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL) ||
                 fail_in_openssl("write a key", error);
    char *bytes;
    long size = BIO_get_mem_data(pem, &bytes);
    saved = saved &&
            (bt_file_save(path, bytes, (size_t)size, 0600, false, error) || error->code == EEXIST);
    BIO_free(pem);
    EVP_PKEY_free(key);
    return saved;
}

static EVP_PKEY *load_key(const char *path, struct bt_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (!create_key_file(path, error))
            return NULL;
    } else if (status.st_mode & (S_IRWXG | S_IRWXO)) {
        bt_error_set(error, "other users may read the key %s; run `chmod 600` on it", path);
        return NULL;
    }
    BT_AUTO_BUFFER contents = {0};
    if (!bt_file_read(path, KEY_FILE_LIMIT, &contents, error))
        return NULL;
    char *text = bt_buffer_text(&contents);
    BIO *pem = bt_allocated(BIO_new_mem_buf(text, (int)contents.count));
    /* The empty pass phrase keeps OpenSSL from asking for one on the terminal. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, NULL, "");
    BIO_free(pem);
    OPENSSL_cleanse(text, contents.count);
    ERR_clear_error();
    if (!key)
        bt_error_set(error, "%s holds no usable key; restore it, or delete it and pair again",
                     path);
    return key;
}

static bool use_key(SSL_CTX *context, EVP_PKEY *key)
{
    X509 *certificate = bt_allocated(X509_new());
    X509_NAME *name = X509_get_subject_name(certificate);
    bool is_used = X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                              (const unsigned char *)"backtrail", -1, -1, 0) &&
                   X509_set_issuer_name(certificate, name) &&
                   ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
                   ASN1_TIME_set_string(X509_getm_notBefore(certificate), "700101000000Z") &&
                   ASN1_TIME_set_string(X509_getm_notAfter(certificate), "99991231235959Z") &&
                   X509_set_pubkey(certificate, key) && X509_sign(certificate, key, NULL) &&
                   SSL_CTX_use_certificate(context, certificate) &&
                   SSL_CTX_use_PrivateKey(context, key);
    X509_free(certificate);
    return is_used;
}

static int accept_any_certificate(X509_STORE_CTX *store, void *argument)
{
    (void)store, (void)argument;
    return 1;
}

/* Takes over `key`, which may be NULL. */
static SSL_CTX *make_context(enum bt_role role, EVP_PKEY *key, int verify, struct bt_error *error)
{
    SSL_CTX *context =
        SSL_CTX_new(role == BT_ROLE_TARGET ? TLS_server_method() : TLS_client_method());
    /* A resumed session would outlive the revocation of its key, so there are no tickets. */
    bool is_ready = context && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
                    SSL_CTX_set_num_tickets(context, 0) && (!key || use_key(context, key));
    EVP_PKEY_free(key);
    if (!is_ready) {
        fail_in_openssl("set up TLS 1.3", error);
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_verify(context, verify, NULL);
    SSL_CTX_set_cert_verify_callback(context, accept_any_certificate, NULL);
    return context;
}

SSL_CTX *bt_identity_for_network(enum bt_role role, struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_path_in(BT_FOLDER_CONFIG, key_names[role], error);
    EVP_PKEY *key = path ? load_key(path, error) : NULL;
    return key ? make_context(role, key, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, error)
               : NULL;
}

SSL_CTX *bt_identity_for_this_machine(enum bt_role role, struct bt_error *error)
{
    EVP_PKEY *key = NULL;
    if (role == BT_ROLE_TARGET && !(key = make_key(error)))
        return NULL;
    return make_context(role, key, SSL_VERIFY_NONE, error);
}

bool bt_identity_of_peer(const SSL *tls, uint8_t fingerprint[BT_FINGERPRINT_SIZE])
{
    const X509 *certificate = SSL_get0_peer_certificate(tls);
    const EVP_PKEY *key = certificate ? X509_get0_pubkey(certificate) : NULL;
    unsigned char *encoded = NULL;
    int size = key ? i2d_PUBKEY(key, &encoded) : 0;
    bool is_known =
        size > 0 && EVP_Digest(encoded, (size_t)size, fingerprint, NULL, EVP_sha256(), NULL);
    OPENSSL_free(encoded);
    return is_known;
}

struct bt_shown_fingerprint bt_fingerprint_show(const uint8_t fingerprint[BT_FINGERPRINT_SIZE])
{
    struct bt_shown_fingerprint shown;
    for (size_t i = 0; i < sizeof shown.text / 2; i++)
        snprintf(shown.text + 2 * i, 3, "%02x", fingerprint[i]);
    return shown;
}
