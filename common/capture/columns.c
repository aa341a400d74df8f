#include "common/capture/columns.h"

#include "common/base/cursor.h"

#include <pthread.h>
#include <zstd.h>

enum coding {
    CONSTANT, /* one value for all rows */
    PLAIN,
    DELTA, /* each value less the one before */
};

enum {
    COMPRESSION_LEVEL = 3
};

/* Setting up a zstd context costs more than a small block does, so each thread keeps its own. */
struct contexts {
    ZSTD_CCtx *compress;
    ZSTD_DCtx *decompress;
};

static pthread_key_t contexts_key;

static void destroy_contexts(void *pointer)
{
    struct contexts *contexts = pointer;
    ZSTD_freeCCtx(contexts->compress);
    ZSTD_freeDCtx(contexts->decompress);
    free(contexts);
}

static void create_key(void)
{
    pthread_key_create(&contexts_key, destroy_contexts);
}

static struct contexts *thread_contexts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    struct contexts *contexts = pthread_getspecific(contexts_key);
    if (!contexts) {
        contexts = bt_new(struct contexts);
        contexts->compress = bt_allocated(ZSTD_createCCtx());
        contexts->decompress = bt_allocated(ZSTD_createDCtx());
        pthread_setspecific(contexts_key, contexts);
    }
    return contexts;
}

void bt_compress(const bt_buffer *input, bt_buffer *output)
{
    size_t room = ZSTD_compressBound(input->count);
    bt_array_reserve(output, output->count + room);
    size_t size = ZSTD_compressCCtx(thread_contexts()->compress, output->items + output->count,
                                    room, input->items, input->count, COMPRESSION_LEVEL);
    /* With that much room, only an allocation can have failed. */
    if (ZSTD_isError(size))
        bt_out_of_memory();
    output->count += size;
}

bool bt_decompress(const uint8_t *bytes, size_t size, bt_buffer *output)
{
    /* The codes for "unknown" and "malformed" are above any limit. */
    unsigned long long stated = ZSTD_getFrameContentSize(bytes, size);
    if (stated > BT_MOST_UNPACKED_BYTES)
        return false;
    bt_array_reserve(output, output->count + (size_t)stated);
    if (ZSTD_decompressDCtx(thread_contexts()->decompress, output->items + output->count,
                            (size_t)stated, bytes, size) != stated)
        return false;
    output->count += (size_t)stated;
    return true;
}

void bt_columns_init(struct bt_columns *columns, size_t count, size_t rows)
{
    *columns = (struct bt_columns){bt_allocate(count * rows, sizeof(int64_t)), rows, count};
}

void bt_columns_deinit(struct bt_columns *columns)
{
    free(columns->values);
    *columns = (struct bt_columns){0};
}

/* Differences wrap around, so that every 64-bit value survives. */
static int64_t difference(int64_t value, int64_t previous)
{
    return (int64_t)((uint64_t)value - (uint64_t)previous);
}

static unsigned significant_bits(int64_t value)
{
    return 64 - (unsigned)__builtin_clzll(bt_zigzag(value) | 1);
}

static enum coding choose_coding(const int64_t *values, size_t rows)
{
    size_t plain_bits = 0, delta_bits = 0;
    bool is_constant = rows > 0;
    for (size_t i = 1; i < rows; i++) {
        is_constant &= values[i] == values[0];
        plain_bits += significant_bits(values[i]);
        delta_bits += significant_bits(difference(values[i], values[i - 1]));
    }
    /* Ids repeat, which zstd finds more easily than their differences: those must win clearly. */
    return is_constant ? CONSTANT : delta_bits * 4 < plain_bits * 3 ? DELTA : PLAIN;
}

void bt_columns_encode(const struct bt_columns *columns, bt_buffer *output)
{
    BT_AUTO_BUFFER raw = {0};
    for (size_t column = 0; column < columns->count; column++) {
        const int64_t *values = bt_columns_at(columns, column);
        enum coding coding = choose_coding(values, columns->rows);
        bt_buffer_add_varint(&raw, coding);
        for (size_t i = 0; i < (coding == CONSTANT ? 1 : columns->rows); i++) {
            int64_t previous = coding == DELTA && i ? values[i - 1] : 0;
            bt_buffer_add_varint(&raw, bt_zigzag(difference(values[i], previous)));
        }
    }
    bt_compress(&raw, output);
}

bool bt_columns_decode(const uint8_t *bytes, size_t size, struct bt_columns *columns)
{
    BT_AUTO_BUFFER raw = {0};
    if (!bt_decompress(bytes, size, &raw))
        return false;
    struct bt_cursor cursor = bt_cursor_over(raw.items, raw.count);
    for (size_t column = 0; column < columns->count && bt_cursor_remaining(&cursor); column++) {
        int64_t *values = bt_columns_at(columns, column);
        uint64_t coding = bt_cursor_varint(&cursor), sum = 0;
        if (coding == CONSTANT) {
            int64_t value = bt_unzigzag(bt_cursor_varint(&cursor));
            for (size_t i = 0; value && i < columns->rows; i++)
                values[i] = value;
        } else if (coding == PLAIN || coding == DELTA) {
            for (size_t i = 0; i < columns->rows; i++) {
                sum =
                    (coding == DELTA ? sum : 0) + (uint64_t)bt_unzigzag(bt_cursor_varint(&cursor));
                values[i] = (int64_t)sum;
            }
        } else {
            return false;
        }
    }
    return !cursor.failed;
}
