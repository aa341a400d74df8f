/* An image: a binary, or other code, that some process has mapped.
 *
 * Code is known everywhere by its image and its offset in the image's file. An image keeps that
 * file open, so it outlives deletion and renaming, and never maps it, since a mapped file that is
 * overwritten raises SIGBUS.
 *
 * Images are counted references. Only the atomic fields change. Any thread may read them all, take
 * a reference or drop one. image_cache.h finds the images of running processes.
 */
#pragma once

#include "common/base/array.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

enum bt_image_kind {
    BT_IMAGE_ELF,        /* a file, the vDSO, or what a process's memory held of a deleted file */
    BT_IMAGE_UNREADABLE, /* only the path is known, and perhaps the build id */
    BT_IMAGE_ANONYMOUS,  /* one process's generated code; offsets are addresses */
    BT_IMAGE_KERNEL,     /* the running kernel with its modules; offsets are addresses */
};

/* A loadable segment, which ties offsets in the file to the addresses in its symbols. */
struct bt_segment {
    uint64_t offset;
    uint64_t address;
    uint64_t size; /* in the file */
    bool is_code;
};

typedef BT_ARRAY(struct bt_segment) bt_segments;

struct bt_image {
    uint64_t serial; /* above 0, and never given to another image of this process */
    enum bt_image_kind kind;
    char *path;     /* as the process saw it */
    char *build_id; /* lower-case hexadecimal; "" when there is none */
    pid_t pid;      /* the first process seen to map it; 0 when there is none */

    /* An ELF image's file, or the folder that holds an anonymous image's perf-PID.map; else -1. */
    int fd;
    bool is_partial; /* copied from memory, so of its symbols only the exported ones are there */
    pid_t inner_pid; /* anonymous: the PID in that name, which differs in a container */
    uint64_t inode;
    int64_t size;
    int64_t modified; /* ns since 1970. Anonymous: a map from before this is another process's. */

    /* From the ELF headers; all zero for other kinds. */
    uint16_t machine;  /* EM_X86_64 and so on */
    uint8_t word_size; /* 4 or 8 */
    bool is_big_endian;
    bool is_program; /* as opposed to a library */
    bool is_position_independent;
    uint64_t entry;
    bt_segments segments;

    /* Anonymous: a reference to the code that the process was forked with, and how far that had
     * come. Its names hold where the process gives none of its own. */
    struct {
        struct bt_image *image;
        int64_t time;
        int64_t map_size;
    } inherited;
    _Atomic(char *) jitdump_path; /* anonymous: set once, when the process maps such a file */

    atomic_uint references;
    _Atomic(struct bt_frame_tables *) frame_tables; /* see frame_tables.h */
    /* The file has been slow, and a call on it goes on alone; see common/base/disk_call.h. */
    atomic_bool is_busy;
    /* A reference to the whole image, when this unreadable or partial one had to do at first. */
    _Atomic(struct bt_image *) opened_late;
};

/* What to use in place of an image that came from a cache. NULL gives NULL. */
static inline struct bt_image *bt_image_at_present(struct bt_image *image)
{
    struct bt_image *late = image ? image->opened_late : NULL;
    return late ? late : image;
}

/* These return one reference. */

/* An ELF file of any class, byte order and machine. Fails on anything but a regular file. */
struct bt_image *bt_image_open(const char *path, struct bt_error *error);
/* The same from an open file, which the image takes over, even on failure. */
struct bt_image *bt_image_adopt(int fd, const char *path, struct bt_error *error);
/* An image without a file. `build_id` may be NULL. */
struct bt_image *bt_image_create(enum bt_image_kind kind, const char *path,
                                 const char *build_id) BT_RETURNS_NONNULL;

/* Both ignore NULL. */
struct bt_image *bt_image_retain(struct bt_image *image);
void bt_image_release(struct bt_image *image);
void bt_image_release_pointer(struct bt_image **image);
#define BT_AUTO_IMAGE BT_CLEANUP(bt_image_release_pointer) struct bt_image

/* Whether this is an ELF image whose file has not been overwritten. Ask after reading from it. */
bool bt_image_is_intact(const struct bt_image *image);
/* The same as far as the kernel knows without the disk; a file that was touched is not. */
bool bt_image_is_untouched(const struct bt_image *image);

/* Reads from an ELF image's file, up to `*size` bytes, and sets that to how many there were. False
 * when the file is slow, and the same read may succeed later. */
bool bt_image_read(struct bt_image *image, uint64_t offset, void *bytes, size_t *size);

/* Between offsets and virtual addresses as the file's own symbols have them. False when no segment
 * holds the place. */
bool bt_segments_address_of(const bt_segments *segments, uint64_t offset, uint64_t *address);
bool bt_segments_offset_of(const bt_segments *segments, uint64_t address, uint64_t *offset);

/* The last part of the path. */
const char *bt_image_name(const struct bt_image *image);

/* Bytes as a build id is written. The caller frees it. */
char *bt_build_id_text(const uint8_t *bytes, size_t size) BT_RETURNS_NONNULL;
