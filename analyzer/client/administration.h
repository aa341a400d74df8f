/* What only this machine's user may ask of its monitor. Returned texts are the caller's. */
#pragma once

#include "analyzer/client/client.h"

/* Opens the port at [ADDRESS][:PORT], or with NULL closes it; later monitors do the same. */
bool bt_client_listen(struct bt_client *client, const char *address, struct bt_error *error);

/* A new pairing code, or NULL. A `lifetime` of 0 is ten minutes. */
char *bt_client_invite(struct bt_client *client, bool may_control, int64_t lifetime,
                       struct bt_error *error);

/* An analyzer that may use this machine's monitor. */
struct bt_trusted_analyzer {
    uint8_t fingerprint[32];
    char *name;
    char *address; /* where it paired from */
    bool may_control;
    int64_t paired; /* ns since 1970 */
};

typedef BT_ARRAY(struct bt_trusted_analyzer) bt_trusted_analyzers;

void bt_trusted_analyzers_deinit(bt_trusted_analyzers *analyzers);
bool bt_client_peers(struct bt_client *client, bt_trusted_analyzers *analyzers,
                     struct bt_error *error);

/* Also cuts that analyzer's connections. */
bool bt_client_revoke(struct bt_client *client, const uint8_t fingerprint[32],
                      struct bt_error *error);

/* Returns once the monitor has saved what it was saving, and has gone. */
bool bt_client_shut_down(struct bt_client *client, struct bt_error *error);

/* The same, but only for a monitor that would exit anyway once this client has left, or that this
 * client started and that only a remembered port would keep. */
void bt_client_leave_no_monitor(struct bt_client *client);
