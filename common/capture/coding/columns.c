#include "common/capture/coding/columns.h"

#include "common/base/cursor.h"

#include <endian.h>
#include <pthread.h>
#include <zstd.h>

#define BATCH_BYTES 64

enum coding {
    CONSTANT, /* one value for all rows */
    PLAIN,
    DELTA, /* each value less the one before */
};

enum {
    ROWS_TRIED = 256,
    LEAST_BYTES_PACKED_APART = 200,
};

struct effort {
    int level;
    int shortest_match;  /* 0 for the level's own */
    bool forces_huffman; /* which levels below 1 leave out */
};

static const struct effort usual = {3, .shortest_match = 0};
/* Times are noise, in which short matches cost more time, and more bytes, than they save. */
static const struct effort quick = {1, .shortest_match = 7};
/* Looks for next to no matches. */
static const struct effort hasty = {-1000, .forces_huffman = true};
static const struct effort tight = {2, .shortest_match = 6};
/* Likewise among hexadecimal digits. Higher levels take ten times as long, for 4% less. */
static const struct effort tight_for_text = {9, .shortest_match = 7};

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
        contexts->decompress = bt_allocated(ZSTD_createDCtx());
        pthread_setspecific(contexts_key, contexts);
    }
    return contexts;
}

static ZSTD_CCtx *compressor(struct effort effort)
{
    struct contexts *contexts = thread_contexts();
    if (!contexts->compress)
        contexts->compress = bt_allocated(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(contexts->compress, ZSTD_c_compressionLevel, effort.level);
    ZSTD_CCtx_setParameter(contexts->compress, ZSTD_c_minMatch, effort.shortest_match);
    /* Its other name, ZSTD_c_literalCompressionMode, is only for static linking. */
    ZSTD_CCtx_setParameter(contexts->compress, ZSTD_c_experimentalParam5, effort.forces_huffman);
    return contexts->compress;
}

void bt_compression_rest(void)
{
    ZSTD_freeCCtx(thread_contexts()->compress);
    thread_contexts()->compress = NULL;
}

static void compress(const bt_buffer *input, struct effort effort, bt_buffer *output)
{
    ZSTD_CCtx *context = compressor(effort);
    size_t room = ZSTD_compressBound(input->count);
    bt_array_reserve(output, output->count + room);
    size_t size =
        ZSTD_compress2(context, output->items + output->count, room, input->items, input->count);
    /* With that much room, only an allocation can have failed. */
    if (ZSTD_isError(size))
        bt_out_of_memory();
    output->count += size;
}

void bt_compress(const bt_buffer *input, bt_buffer *output)
{
    compress(input, usual, output);
}

void bt_compress_tightly(const bt_buffer *text, bt_buffer *output)
{
    compress(text, tight_for_text, output);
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
    if (rows && memcmp(values, values + 1, (rows - 1) * sizeof *values) == 0)
        return CONSTANT;
    /* Either coding is right, so some rows are enough. An odd step does not beat with a pattern
     * of two or four, such as running and blocked. */
    size_t plain_bits = 0, delta_bits = 0;
    for (size_t i = 1; i < rows; i += rows / ROWS_TRIED | 1) {
        plain_bits += significant_bits(values[i]);
        delta_bits += significant_bits(difference(values[i], values[i - 1]));
    }
    /* Ids repeat, which zstd finds more easily than their differences: those must win clearly. */
    return delta_bits * 4 < plain_bits * 3 ? DELTA : PLAIN;
}

static void add_column(bt_buffer *raw, enum coding coding, const int64_t *values, size_t rows)
{
    size_t count = coding == CONSTANT ? 1 : rows;
    bt_array_reserve(raw, raw->count + (count + 1) * BT_LONGEST_VARINT);
    uint8_t *next = bt_put_varint(raw->items + raw->count, coding);
    for (size_t i = 0; i < count && coding != DELTA; i++)
        next = bt_put_varint(next, bt_zigzag(values[i]));
    for (size_t i = 0; i < count && coding == DELTA; i++)
        next = bt_put_varint(next, bt_zigzag(difference(values[i], i ? values[i - 1] : 0)));
    raw->count = (size_t)(next - raw->items);
}

static void encode(const struct bt_columns *columns, struct effort effort, bt_buffer *output)
{
    BT_AUTO_BUFFER raw = {0};
    for (size_t column = 0; column < columns->count; column++) {
        const int64_t *values = bt_columns_at(columns, column);
        add_column(&raw, choose_coding(values, columns->rows), values, columns->rows);
    }
    compress(&raw, effort, output);
}

void bt_columns_encode(const struct bt_columns *columns, bt_buffer *output)
{
    encode(columns, usual, output);
}

void bt_columns_encode_quickly(const struct bt_columns *columns, bt_buffer *output)
{
    encode(columns, quick, output);
}

void bt_columns_encode_sparse(const int64_t *const *columns, size_t count, size_t rows,
                              bool is_in_haste, bt_buffer *output)
{
    BT_AUTO_BUFFER raw = {0};
    for (size_t i = 0; i < count; i++) {
        if (columns[i])
            add_column(&raw, choose_coding(columns[i], rows), columns[i], rows);
        else
            add_column(&raw, CONSTANT, &(int64_t){0}, 1);
    }
    compress(&raw, is_in_haste ? hasty : quick, output);
}

/* Packs some rows both ways. */
static enum coding try_codings(const int64_t *values, size_t rows)
{
    enum coding guess = choose_coding(values, rows);
    if (guess == CONSTANT || rows < ROWS_TRIED)
        return guess;
    size_t tried = BT_MIN(rows, BT_MAX(rows / 8, ROWS_TRIED)), sizes[DELTA + 1];
    for (enum coding coding = PLAIN; coding <= DELTA; coding++) {
        BT_AUTO_BUFFER raw = {0};
        BT_AUTO_BUFFER packed = {0};
        add_column(&raw, coding, values + (rows - tried) / 2, tried);
        compress(&raw, quick, &packed);
        sizes[coding] = packed.count;
    }
    return sizes[DELTA] < sizes[PLAIN] ? DELTA : PLAIN;
}

static void compress_part(ZSTD_CCtx *context, ZSTD_inBuffer *input, ZSTD_EndDirective directive,
                          bt_buffer *output)
{
    for (size_t left = ZSTD_compressBound(input->size - input->pos); left;) {
        bt_array_reserve(output, output->count + left);
        ZSTD_outBuffer room = {output->items, output->capacity, output->count};
        left = ZSTD_compressStream2(context, &room, input, directive);
        if (ZSTD_isError(left))
            bt_out_of_memory();
        output->count = room.pos;
    }
}

/* A frame is made of blocks, each with a Huffman code of its own. So a long column ends one. */
void bt_columns_encode_tightly(const struct bt_columns *columns, bt_buffer *output)
{
    BT_AUTO_BUFFER raw = {0};
    BT_AUTO_FREE size_t *starts = bt_allocate(columns->count + 1, sizeof *starts);
    for (size_t column = 0; column < columns->count; column++) {
        const int64_t *values = bt_columns_at(columns, column);
        add_column(&raw, try_codings(values, columns->rows), values, columns->rows);
        starts[column + 1] = raw.count;
    }
    ZSTD_CCtx *context = compressor(tight);
    ZSTD_CCtx_setPledgedSrcSize(context, raw.count);
    ZSTD_inBuffer input = {raw.items, 0, 0};
    for (size_t column = 1; column < columns->count; column++) {
        input.size = starts[column];
        if (BT_MIN(input.size - input.pos, raw.count - input.size) >= LEAST_BYTES_PACKED_APART)
            compress_part(context, &input, ZSTD_e_flush, output);
    }
    input.size = raw.count;
    compress_part(context, &input, ZSTD_e_end, output);
}

/* A varint of `size` bytes, at most 8, that begins a word. */
static inline uint64_t varint_in_word(uint64_t word, size_t size)
{
    word &= UINT64_MAX >> (64 - 8 * size);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

static inline uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* Reads the short varints that end in the next 64 bytes, and returns how many. Finding all their
 * ends first avoids a branch on each one's length, which no processor predicts. */
static size_t read_batch(struct bt_cursor *cursor, int64_t *values)
{
    const uint8_t *bytes = cursor->bytes + cursor->position;
    uint64_t ends = 0;
    for (size_t i = 0; i < BATCH_BYTES; i += 8)
        ends |= ((~word_at(bytes + i) & 0x8080808080808080) * 0x0002040810204081 >> 56) << i;
    size_t count = 0, start = 0;
    for (; ends; ends &= ends - 1) {
        size_t end = (size_t)__builtin_ctzll(ends) + 1;
        if (end - start > 8)
            break;
        values[count++] = bt_unzigzag(varint_in_word(word_at(bytes + start), end - start));
        start = end;
    }
    cursor->position += start;
    return count;
}

static void read_values(struct bt_cursor *cursor, int64_t *values, size_t rows)
{
    for (size_t done = 0; done < rows;) {
        bool has_room =
            rows - done >= BATCH_BYTES && bt_cursor_remaining(cursor) >= BATCH_BYTES + 8;
        size_t count = has_room ? read_batch(cursor, values + done) : 0;
        if (!count)
            values[done++] = bt_unzigzag(bt_cursor_varint(cursor));
        done += count;
    }
}

bool bt_columns_decode(const uint8_t *bytes, size_t size, struct bt_columns *columns)
{
    BT_AUTO_BUFFER raw = {0};
    if (!bt_decompress(bytes, size, &raw))
        return false;
    struct bt_cursor cursor = bt_cursor_over(raw.items, raw.count);
    size_t rows = columns->rows;
    for (size_t column = 0; column < columns->count && bt_cursor_remaining(&cursor); column++) {
        int64_t *values = bt_columns_at(columns, column);
        uint64_t coding = bt_cursor_varint(&cursor), sum = 0;
        if (coding == CONSTANT) {
            int64_t value = bt_unzigzag(bt_cursor_varint(&cursor));
            for (size_t i = 0; value && i < rows; i++)
                values[i] = value;
        } else if (coding == PLAIN || coding == DELTA) {
            read_values(&cursor, values, rows);
            for (size_t i = 0; coding == DELTA && i < rows; i++)
                values[i] = (int64_t)(sum += (uint64_t)values[i]);
        } else {
            return false;
        }
    }
    return !cursor.failed;
}
