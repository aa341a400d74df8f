/* Proof that the catalog's file is as LMDB left it.
 *
 * LMDB trusts every byte that it maps, so a damaged file can crash it at any later time. It is
 * therefore given only a file that matches the checksum written at a clean close, PATH.seal.
 */
#pragma once

#include <stdbool.h>

/* `fd` is open on the file at `path`. */
bool bt_seal_matches(const char *path, int fd);

/* A failure costs only a rebuild at the next start, so none is reported. */
void bt_seal_write(const char *path, int fd);
