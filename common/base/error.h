/* Errors that carry their cause.
 *
 * A function that can fail returns false (or NULL) and fills the caller's `struct bt_error`, its
 * last parameter. The message says what failed, why, and what to do; only a front end prints it.
 */
#pragma once

#include <stdbool.h>

#define BT_PRINTF(format_index, first_argument)                                                    \
    __attribute__((format(printf, format_index, first_argument)))

struct bt_error {
    int code; /* an errno value when the system gave one, else 0 */
    char message[1024];
};

/* Sets the message, and the code to 0. */
void bt_error_set(struct bt_error *error, const char *format, ...) BT_PRINTF(2, 3);

/* Sets "MESSAGE: no such file or directory" from the errno value `code`. */
void bt_error_set_errno(struct bt_error *error, int code, const char *format, ...) BT_PRINTF(3, 4);

/* Puts "CONTEXT: " in front of the message that is there. */
void bt_error_prefix(struct bt_error *error, const char *format, ...) BT_PRINTF(2, 3);

/* Puts "; ADVICE" behind the message that is there. */
void bt_error_advise(struct bt_error *error, const char *format, ...) BT_PRINTF(2, 3);

/* An expression that is false, and that may also stand alone as a statement. */
static inline bool bt_failure(void)
{
    return false;
}

/* For `return bt_fail(error, ...)`. Macros, so that static analysis sees the result. */
#define bt_fail(...) (bt_error_set(__VA_ARGS__), bt_failure())
#define bt_fail_errno(...) (bt_error_set_errno(__VA_ARGS__), bt_failure())
#define bt_fail_within(...) (bt_error_prefix(__VA_ARGS__), bt_failure())
