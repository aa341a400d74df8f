/* The helper process's side: it answers requests until the monitor closes the socket. */
#include "common/base/file.h"
#include "common/base/sanitized.h"
#include "common/code/plan.h"
#include "common/excerpts/cutting.h"
#include "daemon/names/names.h"
#include "daemon/names/open_images.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_MEMORY (UINT64_C(2) << 30)
/* Longer than the pauses between the requests for one chunk or one save. */
#define QUIET_MILLISECONDS 60
#define MILLISECONDS_BETWEEN_RESTS 1000
/* A rest for less is not worth its wake-up and the page faults after it. */
#define LEAST_GROWTH_TO_REST (768 << 10)

static void limit_resources(void)
{
    /* Half of a small device's memory, so that the helper gives up before the program is killed. */
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    rlim_t most = (rlim_t)BT_MIN(memory / 2, MOST_MEMORY);
    /* A sanitizer's shadow memory counts as data. */
    if (!BT_SANITIZED)
        setrlimit(RLIMIT_DATA, &(struct rlimit){most, most});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){most, most});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t none; /* the thread that started us may have blocked them all */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_NAME, "backtrail-names");
}

static bool receive_header(struct bt_names_request *request, int *fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *fd)];
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(BT_HELPER_SOCKET, &message, MSG_WAITALL) != sizeof *request)
        return false;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *fd = -1;
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(rights), sizeof *fd);
    return request->size <= BT_MOST_MESSAGE_BYTES;
}

static void add_text(bt_buffer *reply, const char *text)
{
    bt_buffer_add(reply, text, strnlen(text, BT_LONGEST_NAME));
    bt_buffer_add_integer(reply, 0, 1);
}

static void add_resolved(bt_buffer *reply, const struct bt_resolved *resolved)
{
    bt_buffer_add_integer(reply, resolved->is_unnamed, 1);
    bt_buffer_add_integer(reply, resolved->is_estimated, 1);
    bt_buffer_add_integer(reply, resolved->count, 1);
    for (const struct bt_level *level = resolved->levels;
         level < resolved->levels + resolved->count; level++) {
        add_text(reply, level->function);
        add_text(reply, level->parameters);
        add_text(reply, level->origin);
        add_text(reply, level->declared_file);
        add_text(reply, level->file);
        bt_buffer_add_integer(reply, level->declared_line, 4);
        bt_buffer_add_integer(reply, level->line, 4);
        bt_buffer_add_integer(reply, level->is_piece, 1);
    }
}

static void add_names(bt_open_images *images, const struct bt_names_request *request, int fd,
                      struct bt_cursor *body, bt_buffer *reply)
{
    struct bt_symbols *symbols = bt_open_images_get(images, request, fd, body);
    while (bt_cursor_remaining(body) > 0) {
        struct bt_resolved resolved;
        bt_symbols_resolve(symbols, bt_cursor_u64(body), &resolved);
        struct bt_lifetime lifetime = bt_symbols_lifetime(symbols);
        if (request->kind == BT_IMAGE_ANONYMOUS)
            bt_buffer_add(reply, &lifetime, sizeof lifetime);
        add_resolved(reply, &resolved);
    }
    add_text(reply, bt_symbols_problem(symbols));
}

static void add_plan(const struct bt_names_request *request, int fd, struct bt_cursor *body,
                     bt_buffer *reply)
{
    BT_AUTO_IMAGE *image = bt_image_adopt(fd, bt_cursor_text(body), &(struct bt_error){0});
    BT_CLEANUP(bt_texts_deinit) bt_texts texts = {0};
    while (bt_cursor_remaining(body) > 0)
        bt_texts_add(&texts, bt_cursor_text(body));
    BT_CLEANUP(bt_plan_deinit) struct bt_plan plan = {0};
    if (image) {
        image->pid = request->pid;
        bt_plan_make(image, &texts, &plan);
    }
    bt_plan_write(&plan, reply);
}

static void add_code(bt_open_images *images, const struct bt_names_request *request, int fd,
                     struct bt_cursor *body, bt_buffer *reply)
{
    struct bt_symbols *symbols = bt_open_images_get(images, request, fd, body);
    size_t limit = (size_t)bt_cursor_u64(body), size = bt_cursor_remaining(body);
    BT_AUTO_FREE struct bt_hot_place *places = bt_copy_bytes(bt_cursor_bytes(body, size), size);
    BT_AUTO_EXCERPTS excerpts = {0};
    bt_excerpts_cut(symbols, &(struct bt_code_request){places, size / sizeof *places, limit}, NULL,
                    &excerpts);
    bt_excerpts_pack(&excerpts, reply);
}

static bool answer_request(bt_open_images *images)
{
    struct bt_names_request request;
    int fd;
    if (!receive_header(&request, &fd))
        return false;
    BT_AUTO_FREE uint8_t *bytes = bt_allocate(request.size, 1);
    if (recv(BT_HELPER_SOCKET, bytes, request.size, MSG_WAITALL) != (ssize_t)request.size)
        return false;
    alarm(2 *
          BT_HELPER_PATIENCE_SECONDS); /* for when the monitor is not there to end a long loop */
    struct bt_cursor body = bt_cursor_over(bytes, request.size);
    BT_AUTO_BUFFER reply = {0};
    if (request.job == BT_HELPER_PLAN)
        add_plan(&request, fd, &body, &reply);
    else if (request.job == BT_HELPER_CODE)
        add_code(images, &request, fd, &body, &reply);
    else
        add_names(images, &request, fd, &body, &reply);
    alarm(0);
    uint32_t size = (uint32_t)reply.count;
    return bt_file_write_all(BT_HELPER_SOCKET, &size, sizeof size) &&
           bt_file_write_all(BT_HELPER_SOCKET, reply.items, reply.count);
}

static int64_t resident_bytes(int statm)
{
    char text[64] = "";
    const char *second = pread(statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static bool stays_quiet(int milliseconds)
{
    return poll(&(struct pollfd){BT_HELPER_SOCKET, POLLIN, 0}, 1, milliseconds) == 0;
}

void bt_names_run_helper_if_asked(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[1], BT_HELPER_ARGUMENT) != 0)
        return;
    limit_resources();
    bt_open_images images = {0};
    int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    for (int64_t rested = 0; answer_request(&images);) {
        bool has_grown = resident_bytes(statm) - rested >= LEAST_GROWTH_TO_REST;
        for (int wait = QUIET_MILLISECONDS; has_grown && stays_quiet(wait);
             wait = MILLISECONDS_BETWEEN_RESTS) {
            has_grown = !bt_open_images_rest(&images);
            rested = has_grown ? 0 : resident_bytes(statm);
        }
    }
    _exit(0);
}
