#include "common/symbols/demangle.h"

#include "common/base/buffer.h"
#include "common/base/text.h"

#include <ctype.h>
#include <pthread.h>
#include <setjmp.h>
#include <zlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

/* libiberty works on the stack, and so refuses longer symbols unless it is told not to. */
#define LONGEST_SHORT_SYMBOL 1024
#define LONGEST_SYMBOL (128 << 10)
#define STACK_PER_BYTE 1024
/* Back references let a name grow exponentially. */
#define MOST_DEMANGLED_BYTES (1 << 20)
#define LONGEST_NAME 4000
#define LONGEST_PARAMETERS 240

size_t bt_symbol_stem_length(const char *symbol)
{
    static const char *const numbered[] = {".part.",        ".isra.",   ".constprop.",
                                           ".lto_priv.",    ".cold.",   ".llvm.",
                                           ".specialized.", ".__uniq.", ".localalias."};
    static const char *const plain[] = {".cold", ".localalias"};
    for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
        bool is_suffix = false;
        for (size_t i = 0; i < BT_COUNT_OF(numbered); i++) {
            size_t length = strlen(numbered[i]);
            is_suffix |= strncmp(dot, numbered[i], length) == 0 && isdigit((uint8_t)dot[length]);
        }
        for (size_t i = 0; i < BT_COUNT_OF(plain); i++)
            is_suffix |= strcmp(dot, plain[i]) == 0;
        if (is_suffix && dot > symbol)
            return (size_t)(dot - symbol);
    }
    return strlen(symbol);
}

bool bt_symbol_is_mangled(const char *symbol)
{
    return bt_text_starts_with(symbol, "_Z") || bt_text_starts_with(symbol, "_R");
}

const char *bt_symbol_rust_hash(const char *symbol)
{
    size_t length = bt_symbol_stem_length(symbol), size = strlen("17h0123456789abcdefE");
    if (length <= size || !bt_text_starts_with(symbol + length - size, "17h"))
        return NULL;
    const char *hash = symbol + length - size + 2;
    return strspn(hash + 1, "0123456789abcdef") == 16 ? hash : NULL;
}

bool bt_symbol_is_piece(const char *symbol)
{
    size_t length = bt_symbol_stem_length(symbol);
    if (strstr(symbol + length, ".part."))
        return true;
    /* D0 is the destructor that goes on to delete. */
    const char *end = symbol + length;
    return bt_text_starts_with(symbol, "_Z") && length > 6 && end[-4] == 'D' &&
           strchr("124", end[-3]) && strncmp(end - 2, "Ev", 2) == 0;
}

struct demangling {
    const char *symbol;
    int options;
    bt_buffer text;
    jmp_buf is_too_long; /* the demanglers that call back hold no memory meanwhile */
};

static void add_piece(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;
    bt_buffer_add(&demangling->text, piece, size);
    if (demangling->text.count > MOST_DEMANGLED_BYTES)
        longjmp(demangling->is_too_long, 1);
}

static void *run_demanglers(void *context)
{
    struct demangling *demangling = context;
    if (setjmp(demangling->is_too_long))
        return NULL;
    /* Rust's older names are also valid as C++. */
    if (rust_demangle_callback(demangling->symbol, demangling->options, add_piece, demangling))
        return NULL;
    demangling->text.count = 0;
    int options = demangling->options | DMGL_NO_RECURSE_LIMIT;
    if (!cplus_demangle_v3_callback(demangling->symbol, options, add_piece, demangling))
        demangling->text.count = 0;
    return NULL;
}

/* "" when the symbol is not mangled. */
static char *demangle(const char *symbol, int options)
{
    struct demangling demangling = {.symbol = symbol, .options = options};
    size_t length = strlen(symbol);
    if (*symbol == '_' && length <= LONGEST_SHORT_SYMBOL) {
        run_demanglers(&demangling);
    } else if (*symbol == '_' && length <= LONGEST_SYMBOL) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, (length + 4096) * STACK_PER_BYTE);
        if (pthread_create(&thread, &attributes, run_demanglers, &demangling) == 0)
            pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
    }
    return bt_buffer_take_text(&demangling.text);
}

/* The end stays, since that is where a method's own name is. */
static char *shorten(const char *text, const char *symbol, size_t longest, const char *tail)
{
    size_t length = strlen(text), kept = longest / 2 - 8;
    if (length <= longest)
        return bt_format("%s%s", text, tail);
    return bt_format("%.*s...%08lx...%s%s", (int)kept, text,
                     crc32(0, (const Bytef *)symbol, (uInt)strlen(symbol)), text + length - kept,
                     tail);
}

static char *stem_of(const char *symbol)
{
    const char *tail = strstr(symbol, "@plt");
    return bt_format("%.*s", (int)(tail ? (size_t)(tail - symbol) : bt_symbol_stem_length(symbol)),
                     symbol);
}

char *bt_demangle(const char *symbol)
{
    BT_AUTO_FREE char *stem = stem_of(symbol);
    BT_AUTO_FREE char *name = demangle(stem, DMGL_NO_OPTS);
    const char *tail = strstr(symbol, "@plt");
    return shorten(*name ? name : stem, stem, LONGEST_NAME, tail ? tail : "");
}

char *bt_demangle_parameters(const char *symbol)
{
    if (!bt_text_starts_with(symbol, "_Z") || bt_symbol_rust_hash(symbol))
        return bt_copy_text("");
    BT_AUTO_FREE char *stem = stem_of(symbol);
    BT_AUTO_FREE char *whole = demangle(stem, DMGL_PARAMS | DMGL_RET_DROP);
    /* They are the last pair of brackets. */
    const char *start = strrchr(whole, ')');
    for (size_t depth = 0; start && start > whole; start--) {
        depth += *start == ')';
        if (*start == '(' && --depth == 0)
            break;
    }
    return shorten(start && start > whole ? start : "", stem, LONGEST_PARAMETERS, "");
}
