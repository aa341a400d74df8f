#include "common/symbols/demangle.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

static void drop_clone_suffix(char *name)
{
    static const char *const numbered[] = {".part.",        ".isra.",   ".constprop.",
                                           ".lto_priv.",    ".cold.",   ".llvm.",
                                           ".specialized.", ".__uniq.", ".localalias."};
    static const char *const plain[] = {".cold", ".localalias"};
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        bool is_suffix = false;
        for (size_t i = 0; i < BT_COUNT_OF(numbered); i++) {
            size_t length = strlen(numbered[i]);
            is_suffix |= strncmp(dot, numbered[i], length) == 0 && isdigit((uint8_t)dot[length]);
        }
        for (size_t i = 0; i < BT_COUNT_OF(plain); i++)
            is_suffix |= strcmp(dot, plain[i]) == 0;
        if (is_suffix && dot > name) {
            *dot = '\0';
            return;
        }
    }
}

char *bt_demangle(const char *symbol)
{
    BT_AUTO_FREE char *name = bt_copy_text(symbol);
    const char *tail = strstr(symbol, "@plt");
    if (tail)
        name[tail - symbol] = '\0';
    drop_clone_suffix(name);
    BT_AUTO_FREE char *demangled = name[0] == '_' ? cplus_demangle(name, DMGL_AUTO) : NULL;
    return bt_format("%s%s", demangled && *demangled ? demangled : name, tail ? tail : "");
}
