#include "analyzer/formats/source.h"

#include "common/base/clock.h"
#include "common/base/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* Real profiles shrink to a fiftieth at best, and gzip can make a thousandth of a long run. */
#define FREELY_UNPACKED (INT64_C(128) << 20)
#define HIGHEST_RATIO 200

/* The longer marks come first, since UTF-32's begins like UTF-16's. */
static const struct {
    const char *bytes;
    size_t size;
    const char *encoding;
} byte_order_marks[] = {
    {"\xff\xfe\0\0", 4, "UTF-32LE"}, {"\0\0\xfe\xff", 4, "UTF-32BE"}, {"\xef\xbb\xbf", 3, "UTF-8"},
    {"\xff\xfe", 2, "UTF-16LE"},     {"\xfe\xff", 2, "UTF-16BE"},
};

/* The caller's "cannot open FILE" says what failed. */
static bool fail_plainly(int code, struct bt_error *error)
{
    bt_error_set_errno(error, code, "%s", "");
    memmove(error->message, error->message + 2, strlen(error->message + 2) + 1);
    return false;
}

/* Appends up to BT_HEAD_SIZE bytes, and fewer only at the end. */
static bool read_more(struct bt_source *source, bt_buffer *output, struct bt_error *error)
{
    bt_array_reserve(output, output->count + BT_HEAD_SIZE + 1);
    int got = gzread(source->file, output->items + output->count, BT_HEAD_SIZE);
    int cause = errno, status;
    gzerror(source->file, &status);
    int64_t offset = BT_MAX(gzoffset(source->file), 0);
    if (status == Z_ERRNO)
        return fail_plainly(cause, error);
    if (status != Z_OK) {
        bt_error_set(error, "its gzip stream is %s",
                     status == Z_BUF_ERROR ? "cut short" : "damaged");
        if (source->file_size)
            bt_error_set(error, "%s at byte %" PRId64, error->message, offset);
        bt_error_advise(error, "get the file again");
        return false;
    }
    output->count += (size_t)got;
    int64_t unpacked = gztell(source->file);
    if (offset && unpacked > FREELY_UNPACKED && unpacked / offset > HIGHEST_RATIO)
        return bt_fail(error,
                       "by byte %" PRId64 " it unpacks to more than the limit of %d times its "
                       "size; if it really is a profile, unpack it first",
                       offset, HIGHEST_RATIO);
    return bt_progress_report(source->progress, (uint64_t)offset, source->file_size, error);
}

/* Fills `piece` from `undecoded`, in which only a part of a character stays behind. */
static bool decode(struct bt_source *source, struct bt_error *error)
{
    size_t left = source->undecoded.count, room = 2 * left;
    bt_array_reserve(&source->piece, room + 1);
    char *input = (char *)source->undecoded.items, *output = (char *)source->piece.items;
    bool is_valid = iconv(source->decoder, &input, &left, &output, &room) != (size_t)-1 ||
                    (errno == EINVAL && !gzeof(source->file));
    if (!is_valid)
        return bt_fail(error, "its %s text is %s at byte %" PRIu64, source->encoding,
                       errno == EINVAL ? "cut short" : "damaged",
                       (uint64_t)gztell(source->file) - left);
    source->piece.count = (size_t)(output - (char *)source->piece.items);
    bt_array_remove(&source->undecoded, 0, source->undecoded.count - left);
    return true;
}

static bool take_byte_order_mark(struct bt_source *source, struct bt_error *error)
{
    for (size_t i = 0; i < BT_COUNT_OF(byte_order_marks) && !source->encoding; i++) {
        size_t size = byte_order_marks[i].size;
        if (source->piece.count >= size &&
            memcmp(source->piece.items, byte_order_marks[i].bytes, size) == 0) {
            source->encoding = byte_order_marks[i].encoding;
            bt_array_remove(&source->piece, 0, size);
        }
    }
    if (!source->encoding || strcmp(source->encoding, "UTF-8") == 0)
        return true;
    iconv_t decoder = iconv_open("UTF-8", source->encoding);
    if (decoder == (iconv_t)-1)
        return bt_fail_errno(error, errno, "its %s text cannot be converted", source->encoding);
    source->decoder = decoder;
    bt_buffer_add(&source->undecoded, source->piece.items, source->piece.count);
    return decode(source, error);
}

bool bt_source_init(struct bt_source *source, const char *path, const struct bt_progress *progress,
                    struct bt_error *error)
{
    *source = (struct bt_source){.plain_fd = -1, .progress = progress, .piece_is_new = true};
    BT_AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_plainly(errno, error);
    if (S_ISDIR(status.st_mode))
        return bt_fail(error, "it is a folder; name a file in it");
    if (S_ISREG(status.st_mode)) {
        source->file_size = (uint64_t)status.st_size;
        source->modified = status.st_mtim.tv_sec * BT_SECOND + status.st_mtim.tv_nsec;
        source->plain_fd = lseek(fd, 0, SEEK_CUR) == 0 ? fd : -1;
    }
    source->file = bt_allocated(gzdopen(fd, "rb"));
    fd = -1;
    if (!read_more(source, &source->piece, error) || !take_byte_order_mark(source, error))
        return false;
    source->is_gzipped = !gzdirect(source->file);
    if (source->is_gzipped || source->encoding)
        source->plain_fd = -1;
    bt_buffer_text(&source->piece);
    return true;
}

void bt_source_deinit(struct bt_source *source)
{
    if (source->file)
        gzclose(source->file);
    if (source->decoder)
        iconv_close(source->decoder);
    bt_buffer_deinit(&source->undecoded);
    bt_buffer_deinit(&source->piece);
    *source = (struct bt_source){0};
}

bool bt_source_next(struct bt_source *source, uint64_t size, struct bt_error *error)
{
    if (source->piece_is_new) {
        source->piece_is_new = false;
        return true;
    }
    source->offset += source->piece.count;
    source->piece.count = 0;
    bt_buffer *raw = source->decoder ? &source->undecoded : &source->piece;
    do {
        if (!read_more(source, raw, error))
            return false;
    } while (raw->count < size && !gzeof(source->file));
    if (source->decoder && !decode(source, error))
        return false;
    bt_buffer_text(&source->piece);
    return true;
}

bool bt_source_check_size(const struct bt_source *source, uint64_t limit, struct bt_error *error)
{
    if (source->file_size <= limit && source->offset + source->piece.count <= limit)
        return true;
    bt_error_set(error, "it is larger%s than the limit of %s for its format",
                 source->is_gzipped ? ", unpacked," : "", bt_show_size(limit).text);
    error->code = EFBIG;
    return false;
}

bool bt_source_read_all(struct bt_source *source, uint64_t limit, bt_buffer *contents,
                        struct bt_error *error)
{
    limit = BT_MIN(limit, SIZE_MAX / 4);
    if (!bt_source_check_size(source, limit, error))
        return false;
    bt_array_reserve(contents, contents->count + (size_t)source->file_size + 1);
    do {
        if (!bt_source_next(source, 0, error) || !bt_source_check_size(source, limit, error))
            return false;
        bt_buffer_add(contents, source->piece.items, source->piece.count);
    } while (source->piece.count);
    return true;
}
