/* One of the user's `[BINARY:]FUNCTION` texts, as plan.h describes them. */
#pragma once

#include "common/base/memory.h"

#include <stdint.h>

struct bt_function_request {
    char *binary;   /* a pattern; "" for any */
    char *function; /* a pattern; "" for an address */
    /* A word that every symbol holds whose demangled name can match, so that the others need no
     * demangling. It may be "". */
    char *word;
    uint64_t address;
    bool is_pattern;
    bool is_everything; /* `*` */
    bool has_details;   /* parameters, or a source file */
};

void bt_request_init(struct bt_function_request *request, const char *text);
void bt_request_deinit(struct bt_function_request *request);

bool bt_request_is_for_binary(const struct bt_function_request *request, const char *path);

/* For a demangled name, its parameters, and the source file of a static function; those two may be
 * "". */
bool bt_request_matches_name(const struct bt_function_request *request, const char *name,
                             const char *parameters, const char *unit);
/* For a symbol as it is in the file. `unit` may be NULL. */
bool bt_request_matches_symbol(const struct bt_function_request *request, const char *symbol,
                               const char *unit);
