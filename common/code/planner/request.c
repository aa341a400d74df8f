#include "common/code/planner/request.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/symbols/demangle.h"

#include <ctype.h>

/* Stands in a pattern for a `*` that is no part of a name, as the one in `draw(char*)` is. */
#define ANYTHING '\1'

/* What demangling writes although the symbol does not hold it. */
static const char implied_words[] =
    "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits anonymous "
    "namespace lambda closure shim unnamed type non virtual thunk to covariant return transaction "
    "clone for TLS init wrapper function void bool unsigned signed short int long float double "
    "wchar_t char8_t char16_t char32_t __int128 __float128 decltype nullptr const volatile true "
    "false auto abi as";

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static char *pattern_of(const char *text, size_t length)
{
    char *pattern = bt_format("%.*s", (int)length, text);
    int depth = 0;
    for (char *at = pattern; *at; at++) {
        depth += (*at == '(' || *at == '<') - (depth > 0 && (*at == ')' || *at == '>'));
        bool is_pointer = depth > 0 && !strchr("(<, ", at[-(at > pattern)]);
        bool is_operator = at - pattern >= 8 && strncmp(at - 8, "operator", 8) == 0;
        if (*at == '*' && !is_pointer && !is_operator)
            *at = ANYTHING;
    }
    return pattern;
}

static bool matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *resumed = NULL;
    while (*text) {
        if (*pattern == ANYTHING) {
            after_star = ++pattern;
            resumed = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++resumed;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, (char[]){ANYTHING, 0})];
}

static char *word_of(const char *pattern)
{
    const char *end = pattern + strcspn(pattern, "(<{["), *start;
    while (end > pattern && !is_word_character(end[-1]))
        end--;
    for (start = end; start > pattern && is_word_character(start[-1]);)
        start--;
    char *word = bt_format("%.*s", (int)(end - start), start);
    if (strstr(implied_words, word) || strstr("operator new delete", word) ||
        isdigit((unsigned char)*word))
        *word = '\0';
    return word;
}

/* A colon by itself, before any of a name's brackets. */
static const char *find_separator(const char *text)
{
    for (const char *at = text; *at && !strchr("(<[", *at); at++)
        if (*at == ':' && *++at != ':')
            return at - 1;
    return NULL;
}

void bt_request_init(struct bt_function_request *request, const char *text)
{
    *request = (struct bt_function_request){0};
    const char *separator = find_separator(text), *function = separator ? separator + 1 : text;
    const char *plus = strrchr(function, '+');
    size_t digits =
        plus && bt_text_starts_with(plus, "+0x") ? strspn(plus + 3, "0123456789abcdefABCDEF") : 0;
    if (digits && digits <= 16 && !plus[3 + digits]) {
        request->address = strtoull(plus + 3, NULL, 16);
        request->binary = pattern_of(function, (size_t)(plus - function));
        function = "";
    } else {
        request->binary = pattern_of(text, separator ? (size_t)(separator - text) : 0);
    }
    request->function = pattern_of(function, strlen(function));
    request->word = word_of(request->function);
    request->is_pattern = strchr(request->function, ANYTHING);
    request->is_everything = request->is_pattern && matches(request->function, "");
    request->has_details = strpbrk(request->function, "([");
}

void bt_request_deinit(struct bt_function_request *request)
{
    free(request->binary);
    free(request->function);
    free(request->word);
}

bool bt_request_is_for_binary(const struct bt_function_request *request, const char *path)
{
    const char *wanted = request->binary, *name = bt_path_name(path);
    if (!*wanted || matches(wanted, path))
        return true;
    /* The path that was typed may be relative, or lead through links. */
    wanted = bt_path_name(wanted);
    size_t length = strlen(wanted);
    return matches(wanted, name) ||
           (strncmp(wanted, name, length) == 0 && strchr(".-", name[length]));
}

bool bt_request_matches_name(const struct bt_function_request *request, const char *name,
                             const char *parameters, const char *unit)
{
    if (matches(request->function, name))
        return true;
    if (!request->has_details)
        return false;
    BT_AUTO_FREE char *overload = bt_format("%s%s", name, parameters);
    BT_AUTO_FREE char *in_file = bt_format("%s [%s]", name, unit);
    BT_AUTO_FREE char *both = bt_format("%s [%s]", overload, unit);
    return matches(request->function, overload) || matches(request->function, in_file) ||
           matches(request->function, both);
}

bool bt_request_matches_symbol(const struct bt_function_request *request, const char *symbol,
                               const char *unit)
{
    if (!*request->function || !strstr(symbol, request->word))
        return false;
    /* `*E` does not mean every method. */
    bool is_mangled = bt_symbol_is_mangled(symbol);
    if ((!is_mangled || *request->function == '_' || request->is_everything) &&
        matches(request->function, symbol))
        return true;
    BT_AUTO_FREE char *name = bt_demangle(symbol);
    BT_AUTO_FREE char *parameters = bt_demangle_parameters(request->has_details ? symbol : "");
    return bt_request_matches_name(request, name, parameters, unit ? unit : "");
}
