/* The calls of Xlib and xcb that put an image on a window or a pixmap. */
#include "daemon/agent/libraries/exports.h"
#include "daemon/agent/libraries/pictures.h"

#include <stddef.h>

/* As a struct, since i386 returns one in another way than its one member. */
typedef struct {
    unsigned sequence;
} cookie;

/* Defines a wrapper. The parameters must include these five names. */
#define PUT(type, wrapper, parameters, arguments)                                                  \
    BT_WRAPPER type wrapper(void *real, BT_WITHOUT_BRACKETS parameters)                            \
    {                                                                                              \
        bt_patch_begin();                                                                          \
        type result = ((type(*) parameters)real)arguments; /* NOLINT: lists in brackets */         \
        bt_patch_end(&(struct bt_picture_patch){drawable, x, y, width, height});                   \
        return result;                                                                             \
    }

// clang-format off
#define XLIB_PARAMETERS void *display, unsigned long drawable, void *context, void *image,         \
    int from_x, int from_y, int x, int y, unsigned width, unsigned height
#define XLIB_ARGUMENTS display, drawable, context, image, from_x, from_y, x, y, width, height

#define XCB_PARAMETERS (void *connection, uint8_t format, uint32_t drawable, uint32_t context,     \
    uint16_t width, uint16_t height, int16_t x, int16_t y, uint8_t padding, uint8_t depth,         \
    uint32_t size, const void *bytes)
#define XCB_ARGUMENTS (connection, format, drawable, context, width, height, x, y, padding, depth, \
    size, bytes)

#define SHM_PARAMETERS (void *connection, uint32_t drawable, uint32_t context,                     \
    uint16_t whole_width, uint16_t whole_height, uint16_t from_x, uint16_t from_y, uint16_t width, \
    uint16_t height, int16_t x, int16_t y, uint8_t depth, uint8_t format, uint8_t notifies,        \
    uint32_t segment, uint32_t offset)
#define SHM_ARGUMENTS (connection, drawable, context, whole_width, whole_height, from_x, from_y,   \
    width, height, x, y, depth, format, notifies, segment, offset)

PUT(int, put_by_xlib, (XLIB_PARAMETERS), (XLIB_ARGUMENTS))
PUT(int, share_by_xlib, (XLIB_PARAMETERS, int notifies), (XLIB_ARGUMENTS, notifies))
PUT(cookie, put_by_xcb, XCB_PARAMETERS, XCB_ARGUMENTS)
PUT(cookie, share_by_xcb, SHM_PARAMETERS, SHM_ARGUMENTS)

BT_DEFINE_EXPORT(int, XPutImage, put_by_xlib, (XLIB_PARAMETERS), (XLIB_ARGUMENTS))
BT_DEFINE_EXPORT(int, XShmPutImage, share_by_xlib, (XLIB_PARAMETERS, int notifies),
                 (XLIB_ARGUMENTS, notifies))
BT_DEFINE_EXPORT(cookie, xcb_put_image, put_by_xcb, XCB_PARAMETERS, XCB_ARGUMENTS)
BT_DEFINE_EXPORT(cookie, xcb_put_image_checked, put_by_xcb, XCB_PARAMETERS, XCB_ARGUMENTS)
BT_DEFINE_EXPORT(cookie, xcb_shm_put_image, share_by_xcb, SHM_PARAMETERS, SHM_ARGUMENTS)
BT_DEFINE_EXPORT(cookie, xcb_shm_put_image_checked, share_by_xcb, SHM_PARAMETERS, SHM_ARGUMENTS)
// clang-format on

struct bt_export *const bt_x11_exports[] = {
    &XPutImage_export,
    &XShmPutImage_export,
    &xcb_put_image_export,
    &xcb_put_image_checked_export,
    &xcb_shm_put_image_export,
    &xcb_shm_put_image_checked_export,
    NULL,
};
