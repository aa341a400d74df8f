#include "common/base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy first, since the arguments may point into the old message. */
BT_PRINTF(2, 0)
static void format_message(struct bt_error *error, const char *format, va_list arguments)
{
    char text[sizeof error->message];
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(error->message, text, strlen(text) + 1);
}

static void append(struct bt_error *error, const char *separator, const char *text)
{
    size_t length = strlen(error->message);
    for (const char **part = (const char *[]){separator, text, NULL}; *part; part++) {
        size_t fitting = strnlen(*part, sizeof error->message - 1 - length);
        memcpy(error->message + length, *part, fitting);
        length += fitting;
    }
    error->message[length] = 0;
}

void bt_error_set(struct bt_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);
    error->code = 0;
}

void bt_error_set_errno(struct bt_error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);

    char scratch[128], cause[128];
    snprintf(cause, sizeof cause, "%s", strerror_r(code, scratch, sizeof scratch));
    cause[0] = (char)tolower((unsigned char)cause[0]);
    append(error, ": ", cause);
    error->code = code;
}

void bt_error_prefix(struct bt_error *error, const char *format, ...)
{
    struct bt_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);
    append(error, ": ", cause.message);
}

void bt_error_advise(struct bt_error *error, const char *format, ...)
{
    struct bt_error advice;
    va_list arguments;
    va_start(arguments, format);
    format_message(&advice, format, arguments);
    va_end(arguments);
    append(error, "; ", advice.message);
}
