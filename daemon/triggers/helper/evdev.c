/* The chord from the kernel's keyboards, for consoles, boards and compositors without the portal.
 *
 * Devices are read and never grabbed, so every key still goes where it went. The kernel is asked to
 * send no keys but the chord's. There is no layout here: keys go by their places on a US keyboard.
 */
#include "common/base/text.h"
#include "daemon/triggers/helper/backends.h"
#include "daemon/triggers/helper/report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libevdev/libevdev.h>
#include <limits.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FOLDER "/dev/input"
#define KEY_WENT_DOWN 1 /* 2 is a repeat */

struct keyboard {
    char *name;
    struct libevdev *device;
};

struct evdev {
    const struct bt_chord *chord;
    int inotify;
    BT_ARRAY(struct keyboard) keyboards;
    bool was_refused;
};

static void allow_key(unsigned long *keys, unsigned code)
{
    keys[code / LONG_BIT] |= 1UL << code % LONG_BIT;
}

static void hide_other_keys(int fd, const struct bt_chord *chord)
{
    unsigned long keys[KEY_CNT / LONG_BIT] = {0}, types = 1UL << EV_KEY;
    allow_key(keys, chord->code);
    for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
        allow_key(keys, bt_modifiers[i].codes[0]);
        allow_key(keys, bt_modifiers[i].codes[1]);
    }
    /* The mask of type 0 is that of the types. Scan codes would give the other keys away. */
    ioctl(fd, EVIOCSMASK, &(struct input_mask){0, sizeof types, (uintptr_t)&types});
    ioctl(fd, EVIOCSMASK, &(struct input_mask){EV_KEY, sizeof keys, (uintptr_t)keys});
}

static bool has_key(const struct keyboard *keyboard, unsigned code)
{
    return libevdev_has_event_code(keyboard->device, EV_KEY, code);
}

static void close_keyboard(struct keyboard *keyboard)
{
    close(libevdev_get_fd(keyboard->device));
    libevdev_free(keyboard->device);
    free(keyboard->name);
}

static void open_keyboard(struct evdev *evdev, const char *name)
{
    bt_array_for_each(keyboard, &evdev->keyboards) {
        if (strcmp(keyboard->name, name) == 0)
            return;
    }
    BT_AUTO_FREE char *path = bt_format(FOLDER "/%s", name);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    evdev->was_refused |= fd < 0 && errno == EACCES;
    struct keyboard keyboard = {0};
    if (fd < 0 || libevdev_new_from_fd(fd, &keyboard.device) != 0) {
        bt_close_pointer(&fd);
        return;
    }
    keyboard.name = bt_copy_text(name);
    if (has_key(&keyboard, evdev->chord->code) || has_key(&keyboard, KEY_LEFTCTRL)) {
        hide_other_keys(fd, evdev->chord);
        bt_array_push(&evdev->keyboards, keyboard);
    } else {
        close_keyboard(&keyboard);
    }
}

static void find_keyboards(struct evdev *evdev)
{
    char events[4096];
    while (read(evdev->inotify, events, sizeof events) > 0)
        continue;
    /* The folder comes with the first device. A node is made first, and given to its group later.
     */
    inotify_add_watch(evdev->inotify, "/dev", IN_CREATE);
    inotify_add_watch(evdev->inotify, FOLDER, IN_CREATE | IN_ATTRIB);
    evdev->was_refused = false;
    DIR *folder = opendir(FOLDER);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (bt_text_starts_with(entry->d_name, "event"))
            open_keyboard(evdev, entry->d_name);
    }
    if (folder)
        closedir(folder);
}

static void report_state(const struct evdev *evdev)
{
    if (evdev->keyboards.count)
        bt_report_ready(evdev->chord->text, "keyboards in " FOLDER);
    else if (evdev->was_refused)
        bt_report_unavailable("the keyboards in " FOLDER " may not be read");
    else
        bt_report_unavailable("there is no keyboard in " FOLDER);
}

/* Of all devices together, since some keyboards are several. */
static unsigned held_modifiers(const struct evdev *evdev)
{
    unsigned held = 0;
    bt_array_for_each(keyboard, &evdev->keyboards) {
        for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
            if (libevdev_get_event_value(keyboard->device, EV_KEY, bt_modifiers[i].codes[0]) ||
                libevdev_get_event_value(keyboard->device, EV_KEY, bt_modifiers[i].codes[1]))
                held |= 1U << i;
        }
    }
    return held;
}

/* False when it has been unplugged. */
static bool read_keyboard(const struct evdev *evdev, const struct keyboard *keyboard)
{
    for (;;) {
        struct input_event event;
        int result = libevdev_next_event(keyboard->device, LIBEVDEV_READ_FLAG_NORMAL, &event);
        if (result < 0)
            return result == -EAGAIN;
        /* After an overflow, libevdev brings the state up to date at the next call. */
        if (libevdev_event_is_code(&event, EV_KEY, evdev->chord->code) &&
            event.value == KEY_WENT_DOWN && held_modifiers(evdev) == evdev->chord->modifiers)
            bt_report_press(0, NULL);
    }
}

static bool wait_and_read(struct evdev *evdev)
{
    size_t count = evdev->keyboards.count;
    BT_AUTO_FREE struct pollfd *polled = bt_allocate(count + 1, sizeof *polled);
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){libevdev_get_fd(evdev->keyboards.items[i].device), POLLIN, 0};
    polled[count] = (struct pollfd){evdev->inotify, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(polled, count + 1, -1)) < 0)
        return false;

    for (size_t i = count; i-- > 0;) {
        if (polled[i].revents && !read_keyboard(evdev, &evdev->keyboards.items[i])) {
            close_keyboard(&evdev->keyboards.items[i]);
            bt_array_remove(&evdev->keyboards, i, 1);
        }
    }
    if (polled[count].revents || evdev->keyboards.count != count) {
        find_keyboards(evdev);
        report_state(evdev);
    }
    return true;
}

bool bt_evdev_listen(const struct bt_chord *chord, struct bt_error *error)
{
    struct evdev evdev = {.chord = chord, .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    find_keyboards(&evdev);
    report_state(&evdev);
    while (wait_and_read(&evdev))
        continue;
    bt_error_set_errno(error, errno, "cannot wait for the keyboards");
    bt_array_for_each(keyboard, &evdev.keyboards)
        close_keyboard(keyboard);
    bt_array_deinit(&evdev.keyboards);
    bt_close_pointer(&evdev.inotify);
    return false;
}
