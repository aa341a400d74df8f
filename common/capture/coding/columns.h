/* The coding of tables and events: columns of integers, as varints, under zstd. */
#pragma once

#include "common/base/buffer.h"

/* `rows` values for each column, one column after the other. */
struct bt_columns {
    int64_t *values;
    size_t rows;
    size_t count;
};

#define BT_MOST_ROWS 65536
/* No compressed part of a file may unpack to more. */
#define BT_MOST_UNPACKED_BYTES (32U << 20)

/* The values start as zeros. */
void bt_columns_init(struct bt_columns *columns, size_t count, size_t rows);
void bt_columns_deinit(struct bt_columns *columns);
#define BT_AUTO_COLUMNS BT_CLEANUP(bt_columns_deinit) struct bt_columns

static inline int64_t *bt_columns_at(const struct bt_columns *columns, size_t column)
{
    return columns->values + column * columns->rows;
}

void bt_columns_encode(const struct bt_columns *columns, bt_buffer *output);
/* For events, which may come by the million each second. The same format. */
void bt_columns_encode_quickly(const struct bt_columns *columns, bt_buffer *output);
/* The same for columns of at least one row that lie apart. NULL stands for zeros. In haste, it
 * takes half the time, and some more bytes. */
void bt_columns_encode_sparse(const int64_t *const *columns, size_t count, size_t rows,
                              bool is_in_haste, bt_buffer *output);
/* For a file that is finished: smaller, and some times slower. The same format. */
void bt_columns_encode_tightly(const struct bt_columns *columns, bt_buffer *output);

/* Fills initialised columns. Those that the bytes lack stay zero, and extra ones are skipped, which
 * lets either side be the newer. False when the bytes are malformed. */
bool bt_columns_decode(const uint8_t *bytes, size_t size, struct bt_columns *columns);

/* One zstd frame that states its size. All append to `output`. */
void bt_compress(const bt_buffer *input, bt_buffer *output);
void bt_compress_tightly(const bt_buffer *text, bt_buffer *output);
bool bt_decompress(const uint8_t *bytes, size_t size, bt_buffer *output);

/* Frees the megabytes that packing tightly has left with this thread. */
void bt_compression_rest(void);

/* The bits of a double, as a column holds them. */
static inline int64_t bt_double_to_bits(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double bt_double_from_bits(int64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
